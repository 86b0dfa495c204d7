"""Read an entrant's rating from a sealed board, for the release gate."""

import msgspec
from msgspec import Struct

from sov33.arena.entering import commitment, identity_of
from sov33.arena.ratings import Ratings
from sov33.arena.selection import parse_anchor
from sov33.arena.terms import Terms
from sov33.arena.veil import Entrant
from sov33.benchmarks.arena import Votes, terms_of
from sov33.receipts.verdicts import Verification
from sov33.records import Metric, ModelId, Row
from sov33.runs.checks.verifying import verify
from sov33.stats import UNMEASURED
from sov33.store import entrants, rows, runs
from sov33.store.db import Db, opened


class SealedRating(Struct, frozen=True):
    run_id: str
    verification: Verification
    terms: Terms
    entrant: Entrant
    """While its `name` is null, showing this rating beside the model's name would unmask it."""
    rating: Metric
    """Its interval is of the distance from the anchor, so it holds the doubt about both."""
    reason: str | None
    """Why the rating is null."""


def sealed_rating(model: ModelId | str, anchor: str) -> SealedRating | None:
    """From the newest overall board, without style control, that has votes on these weights.

    `model` is a run's `generation.model`, or the digest of the weights. `anchor` is MODEL=RATING,
    and need not be the board's own, since the rating is fitted again from the verified votes.
    """
    identity = model if isinstance(model, str) else identity_of(model)
    with opened() as db:
        own = {commitment(it) for it in entrants.every(db) if it.identity == identity}
        for run in runs.select(db, "bench = 'arena' AND runs.state = 'sealed'"):
            if (terms := _terms(db, run.id)) and terms.overall and not terms.style_control:
                for entrant in terms.entrants:
                    if entrant.identity == identity or entrant.commitment in own:
                        return _rate(db, run.id, terms, entrant, anchor)
    return None


def _terms(db: Db, run_id: str) -> Terms | None:
    try:
        return terms_of(config.experiment) if (config := runs.config(db, run_id)) else None
    except (KeyError, msgspec.DecodeError):
        return None


def _rate(db: Db, run_id: str, terms: Terms, entrant: Entrant, anchor: str) -> SealedRating:
    verification = verify(run_id)
    if verification.status == "failed":
        return SealedRating(run_id, verification, terms, entrant, UNMEASURED, "it is damaged")
    signed = (msgspec.json.decode(line, type=Row) for line in rows.lines(db, run_id))
    votes = Votes((row.id, row.key["votes"]) for row in signed)
    fixed = parse_anchor(anchor, votes.names, terms.entrants)
    ratings = Ratings(votes.battles, votes.names, fixed)
    reasons = {it.model: it.reason for it in ratings.standings({})}
    reason = reasons.get(entrant.alias)
    if fixed and fixed[0] not in reasons:
        reason = f"the board has no votes on the anchor, {fixed[0]}"
    rating = ratings.against_anchor(entrant.alias)
    return SealedRating(run_id, verification, terms, entrant, rating, reason)
