"""Two runs of one benchmark, question by question."""

import hashlib
import sys
from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct

from sov33.benchmarks import translations
from sov33.errors import BadInput
from sov33.receipts import format as fmt
from sov33.records import Config
from sov33.reports import paired
from sov33.reports.paired import Difference, Share
from sov33.reports.results import Entry
from sov33.reports.subjects import read_entry
from sov33.runs.changes import differences
from sov33.runs.checks.opening import open_receipt


class Flip(Struct, frozen=True, gc=False):
    """A question whose score differs. Each pair is of the first run, then the second."""

    id: str
    category: str | None
    rows: tuple[int, int]
    answers: tuple[str | None, str | None]
    scores: tuple[float, float]

    @property
    def gained(self) -> bool:
        return self.scores[1] > self.scores[0]


class Pair(Struct, frozen=True):
    bench: str
    metric: str
    runs: tuple[str, str]
    """What opens each: an id or a path."""
    n: int
    left_out: tuple[int, int]
    """Each run's questions that the other lacks, or that a judge left unrated in either."""
    values: tuple[float, float]
    """The scores on the `n` paired questions."""
    difference: Difference
    flips: list[Flip]
    """The largest loss first, and the largest gain last."""
    settings: list[str]
    """What differs in the experiments and the stacks."""


# Only what pairing needs, as both runs are held in memory.
class _Tags(Struct, gc=False):
    category: str | None = None
    split: str | None = None


class _Scores(Struct, gc=False):
    turns: list[float | None] | None = None
    length_gap: int | None = None


class _Row(Struct, gc=False):
    i: int
    id: str
    category: str | None
    answer: str | None
    score: float | None
    turns: list[float | None] | None
    length_gap: int | None


class _Line(Struct, gc=False):
    i: int
    id: str
    tags: _Tags
    question: msgspec.Raw
    key: msgspec.Raw
    answer: str | None
    score: float | None
    scores: _Scores


def pair(first: str, second: str, *, common: bool = False) -> Pair:
    """Each is a sealed run. Unless `common` is set, both must have asked the same questions."""
    return pair_entries(read_entry(first), read_entry(second), common=common)


def pair_entries(first: Entry, second: Entry, *, common: bool = False) -> Pair:
    names = f"Runs {first.run_id} and {second.run_id}"
    if first.bench != second.bench:
        raise BadInput(f"{names} are of different benchmarks: {first.bench} and {second.bench}.")
    if first.headline is None or first.bench == "arena":
        raise BadInput(f"{names} have no scores by question.")
    metric = first.headline.primary
    (old, old_config), (new, new_config) = _read(first), _read(second)
    shared = [key for key in old if key in new]
    if not shared or (not common and not len(old) == len(new) == len(shared)):
        raise BadInput(
            f"{names} did not ask the same {first.bench} questions: they have {len(old):,} and"
            f" {len(new):,}, and share {len(shared):,}.",
            "Run both with the same --data, --split, --n and --seed"
            + (", or pass --common to pair the shared ones." if shared else "."),
        )
    rated = [key for key in shared if old[key].score is not None and new[key].score is not None]
    if not rated:
        raise BadInput(f"{names} have no question with a score in both.")
    before, after = [old[key] for key in rated], [new[key] for key in rated]
    with fmt.blaming(fmt.ROWS):
        shares = _shares(before, metric, old_config), _shares(after, metric, new_config)
    if not all(shares):
        raise BadInput(f"{names} have no {metric}.")
    flips = [
        Flip(a.id, a.category, (a.i, b.i), (a.answer, b.answer), (a.score, b.score))
        for a, b in zip(before, after, strict=True)
        if a.score is not None and b.score is not None and a.score != b.score
    ]
    flips.sort(key=lambda flip: flip.scores[1] - flip.scores[0])
    if {*shares[0], *shares[1]} <= {(0, 1), (1, 1)}:
        gained = sum(flip.gained for flip in flips)
        difference = paired.mcnemar(gained, len(flips) - gained, len(rated))
    else:
        difference = paired.bootstrap(*shares)
    return Pair(
        bench=first.bench,
        metric=metric,
        runs=(first.ref, second.ref),
        n=len(rated),
        left_out=(len(old) - len(rated), len(new) - len(rated)),
        values=(_mean(shares[0]), _mean(shares[1])),
        difference=difference,
        flips=flips,
        settings=differences(_settings(old_config), _settings(new_config)),
    )


def _read(entry: Entry) -> tuple[dict[bytes, _Row], Config]:
    """The rows of the headline score. An id alone does not prove that a question is the same."""
    decode, found = msgspec.json.Decoder(_Line).decode, {}
    with open_receipt(entry.ref) as source, fmt.blaming(fmt.ROWS):
        config = fmt.read(source.receipt.documents[fmt.CONFIG], Config, fmt.CONFIG)
        for it in map(decode, source.receipt.rows or ()):
            if entry.split != "all" or it.tags.split == "test":
                asked = hashlib.shake_128(it.id.encode() + it.question + it.key).digest(15)
                category = it.tags.category and sys.intern(it.tags.category)
                extras = it.scores.turns, it.scores.length_gap
                found[asked] = _Row(it.i, it.id, category, it.answer, it.score, *extras)
        withheld = source.receipt.rows is None
    if withheld:
        raise BadInput(f"The rows of run {entry.run_id} are withheld, so it cannot be paired.")
    return found, config


def _shares(rows: list[_Row], metric: str, config: Config) -> list[Share]:
    """Such that the sum of the first parts over the sum of the second is the metric."""
    if len(config.experiment.generation.languages) > 1:
        return translations.by_question([(row.id, row.score) for row in rows])
    scores = [row.score or 0.0 for row in rows]
    if metric == "macro_accuracy":
        from sov33.benchmarks.bbh_tasks import task_of

        tasks = [task_of(row.category or "") for row in rows]
        sizes = Counter(tasks)
        if len(sizes) > 1:
            return [(s / sizes[t], 1 / sizes[t]) for s, t in zip(scores, tasks, strict=True)]
    if metric == "lc_win_rate":
        from sov33.benchmarks.length_control import contributions

        ids, gaps = [row.id for row in rows], [row.length_gap or 0 for row in rows]
        scores = contributions(ids, scores, gaps, config.experiment.grading.tables["df_gamed.csv"])
    if rows[0].turns is not None:
        ratings = [[it for it in row.turns or () if it is not None] for row in rows]
        return [(sum(each), len(each)) for each in ratings]
    alike = {score: (score, 1) for score in set(scores)}
    return [alike[score] for score in scores]


def _mean(shares: list[Share]) -> float:
    return round(sum(part for part, _ in shares) / sum(whole for _, whole in shares), 6)


def _settings(config: Config) -> dict[str, Any]:
    experiment, environment = config.experiment, config.environment
    return (
        msgspec.structs.asdict(experiment.generation)
        | msgspec.structs.asdict(experiment.grading)
        | {"stack": environment.stack, "git_sha": environment.git_sha}
    )
