"""Put our own models in the pool, under aliases."""

import secrets
from pathlib import Path

from sov33.arena.veil import NAMED_AT, Entrant
from sov33.errors import BadInput
from sov33.options import Options
from sov33.receipts.digests import fingerprint
from sov33.records import ModelId
from sov33.store import entrants as stored
from sov33.store.db import Db, opened, transaction
from sov33.store.entrants import Entry


def identity_of(model: ModelId) -> str:
    """What votes are tied to: the weights' digest, or else the served name."""
    if model.weights is None:
        return f"served:{model.served_name}"
    return model.weights if model.adapter is None else f"{model.weights}+{model.adapter}"


def enter(model: str, options: Options | None = None, *, alias: str | None = None) -> Entrant:
    """The same weights get the same alias again. `alias` is for one that a vote's host chose."""
    if alias is not None and not (alias := alias.strip()):
        raise BadInput("The alias is empty.", "Leave out --alias to get a random one.")
    name, identity = _identify(model, options or Options())
    with opened() as db, transaction(db):
        entries = stored.every(db)
        if (own := next((it for it in entries if it.identity == identity), None)) is None:
            chosen = alias or f"anon-{secrets.token_hex(4)}"
            if chosen in [it.alias for it in entries] + list(stored.local_names(db).values()):
                raise BadInput(f"The alias {chosen!r} is another model's.", "Choose another.")
            stored.add(db, own := Entry(chosen, name, identity, secrets.token_hex(16)))
        elif alias not in (None, own.alias):
            raise BadInput("These weights are entered already.", "Leave out --alias.")
        return next(it for it in entrants(db) if it.alias == own.alias)


def entrants(db: Db) -> list[Entrant]:
    return [
        Entrant(it.alias, it.votes, it.name, it.identity, commitment(it))
        if it.votes >= NAMED_AT
        else Entrant(it.alias, it.votes, None, None, commitment(it))
        for it in stored.every(db)
    ]


def commitment(entry: Entry) -> str:
    return fingerprint([entry.salt, entry.identity])


def _identify(model: str, options: Options) -> tuple[str, str]:
    from sov33 import settings
    from sov33.arena.replies import Shelf
    from sov33.backends import family
    from sov33.backends.local.locating import fetch, identify

    model, options = settings.load().resolve(model, options)
    served = identity_of(ModelId(served_name=model))
    with opened() as db:
        was_served = not Path(model).is_dir() and served in {it.identity for it in Shelf().runs(db)}
    if was_served or options.base_url or options.backend in ("endpoint", "typesafe"):
        return model, served
    spec = family(options.backend).choose_model(model, options)
    return spec.name, identity_of(identify(spec, *fetch(spec, lambda *_: None)))
