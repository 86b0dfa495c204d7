"""A sealed Arena board. No model runs: a row holds one model's votes, and the summary rates them.

A vote stands in the row of whichever of its two models sorts first, and equal votes are counted
together. Times are left out, since the window has been applied.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from msgspec import Meta

from sov33.arena import veil
from sov33.arena.fit import Battles
from sov33.arena.ratings import Ratings, Standing
from sov33.arena.terms import FILE, Terms
from sov33.benchmarks.base import Benchmark, Grade, Result, Scores
from sov33.records import (
    Decoding,
    Experiment,
    Generation,
    Group,
    Item,
    Message,
    Metric,
    Question,
    Record,
    Turn,
)
from sov33.stats import UNMEASURED


class Cell(Record, frozen=True, array_like=True, order=True):
    """Equal votes on the row's model."""

    opponent: str
    categories: tuple[str, ...]
    halves: Annotated[int, Meta(ge=0, le=2)]
    """2 for a win, 1 for a tie and 0 for a loss."""
    style: tuple[Annotated[float, Meta(ge=-1, le=1)], ...]
    """Under style control: (own - opponent's) / their sum, for each feature."""
    count: Annotated[int, Meta(ge=1, le=2**53)]


class Votes:
    def __init__(self, rows: Iterable[tuple[str, Any]]) -> None:
        """Each row is a model's name and its cells."""
        owned = [(name, it) for name, cells in rows for it in msgspec.convert(cells, list[Cell])]
        self.names = sorted({name for model, it in owned for name in (model, it.opponent)})
        number = {name: at for at, name in enumerate(self.names)}
        self._cells = cells = [it for _, it in owned]
        self.battles = Battles(
            np.array([number[model] for model, _ in owned], np.intp),
            np.array([number[it.opponent] for it in cells], np.intp),
            np.array([it.halves / 2 for it in cells]),
            np.array([it.count for it in cells], float),
            np.array([it.style for it in cells] or np.zeros((0, 0))),
        )

    def by_category(self) -> Iterable[tuple[str, Battles]]:
        for name in sorted({name for it in self._cells for name in it.categories}):
            yield name, self.battles.where(np.array([name in it.categories for it in self._cells]))


def terms_of(experiment: Experiment) -> Terms:
    return msgspec.json.decode(experiment.grading.tables[FILE], type=Terms)


class Arena(Benchmark):
    name = "arena"
    title = "Arena"
    protocols: ClassVar[tuple[str, ...]] = ("votes",)
    primary: ClassVar[str] = "rating_of_leader"
    judges: ClassVar[tuple[str, ...]] = ("voters",)

    def prompts(self, protocol: str) -> dict[str, str]:
        return {}

    def decoding(self, protocol: str, thinking: bool) -> Decoding:
        return Decoding(max_tokens=0)

    def turns(self, question: Question) -> int:
        return 0

    def messages(
        self, question: Question, generation: Generation, earlier: Sequence[str]
    ) -> list[Message]:
        return []

    def grade(self, item: Item, samples: Sequence[Sequence[Turn]], experiment: Experiment) -> Grade:
        # A summary sees only a row's scores.
        return Grade([None], None, None, {"votes": item.key["votes"]})

    def answered(self, grade: Grade, turns: Sequence[Turn]) -> bool:
        return True

    def summarize(self, results: Sequence[Result], experiment: Experiment) -> Scores:
        if not results:
            return Scores({self.primary: UNMEASURED})
        terms, votes = terms_of(experiment), Votes((it.id, it.scores["votes"]) for it in results)

        def rate(battles: Battles, overall: bool) -> list[Standing]:
            ratings = Ratings(battles, votes.names, terms.anchor)
            return veil.standings(ratings, terms.entrants, overall=overall)

        board = rate(votes.battles, terms.overall)
        groups = {"model": _groups(board)}
        if not terms.category:
            for name, battles in votes.by_category():
                groups[f"model in {name}"] = _groups(rate(battles, overall=False))
        return Scores(
            {self.primary: _metric(board[0])}, groups, {"votes": int(votes.battles.votes.sum())}
        )


def _metric(standing: Standing) -> Metric:
    return Metric(standing.rating, standing.low, standing.high)


def _groups(board: list[Standing]) -> dict[str, Group]:
    return {it.model: Group(it.votes, {"rating": _metric(it)}) for it in board}


BENCHMARK = Arena()
