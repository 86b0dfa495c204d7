"""Where each row of a run stands, in a few bytes a row, and the running score."""

import math
from array import array
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from itertools import compress

from sov33 import stats
from sov33.records import Metric


class Stage(IntEnum):
    WAITING = 0
    GENERATING = 1
    REPLIED = 2
    """It has a reply, and waits for a judge or for more turns."""
    RIGHT = 3
    WRONG = 4
    SCORED = 5
    UNANSWERED = 6
    CUT_OFF = 7
    FAILED = 8
    UNKNOWN = 9
    """Withheld, damaged, or of a benchmark that this release does not have."""

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", " ")


_OF_OUTCOME = {stage.name.lower(): stage for stage in Stage}


class Progress:
    def __init__(self, n: int, stage: Stage = Stage.WAITING) -> None:
        self.stages = bytearray([stage]) * n
        self.categories: dict[str, array[int]] = {}
        """The signed rows of each."""
        self.arrived = array("I")
        """The signed rows, in the order that they finished."""
        self.seq = 0
        """The store's number for the last of them."""
        self._counts: dict[Stage, int] = {}
        self._open: dict[int, Stage] = {}
        self._signed = bytearray(n)
        self._sums, self._squares = array("d", [0]), array("d", [0])
        self._binary = True

    def add(self, i: int, category: str | None, outcome: str, score: float | None) -> None:
        """A row that a damaged store lists wrongly is left for `verify` to explain."""
        if not (isinstance(i, int) and 0 <= i < len(self.stages)) or self._signed[i]:
            return
        self._counts.clear()
        self.stages[i], self._signed[i] = _OF_OUTCOME.get(outcome, Stage.FAILED), True
        self.arrived.append(i)
        if category is not None:
            if category not in self.categories:
                self.categories[category] = array("I")
            self.categories[category].append(i)
        if isinstance(score, int | float) and abs(score) < 1e6:
            self._binary = self._binary and score in (0, 1)
            self._sums.append(self._sums[-1] + score)
            self._squares.append(self._squares[-1] + score * score)

    def set_open(self, stages: Mapping[Stage, Iterable[int]]) -> None:
        """Say where the unsigned rows stand. Later stages in `stages` win."""
        now = {i: stage for stage, rows in stages.items() for i in rows}
        for i, stage in (dict.fromkeys(self._open, Stage.WAITING) | now).items():
            if 0 <= i < len(self.stages) and not self._signed[i]:
                self.stages[i] = stage
                self._counts.clear()
        self._open = now

    def counts(self) -> dict[Stage, int]:
        if not self._counts:
            self._counts = {stage: n for stage in Stage if (n := self.stages.count(stage))}
        return dict(self._counts)

    @property
    def scored(self) -> int:
        return len(self._sums) - 1

    def running(self, n: int) -> Metric:
        """The mean of the first `n` scores to arrive, with its 95% interval."""
        if self._binary:
            return stats.wilson(self._sums[n], n)
        mean = self._sums[n] / n
        spread = max(self._squares[n] / n - mean**2, 0)
        reach = stats.Z95 * math.sqrt(spread / (n - 1)) if n > 1 else math.inf
        return stats.metric(mean, mean - reach, mean + reach)

    def select(
        self, stage: Stage | None, category: str | None, among: Collection[int] | None
    ) -> range | list[int]:
        """The rows, in order, that meet every condition that is given."""
        rows: range | list[int] = range(len(self.stages)) if among is None else sorted(among)
        if category is not None:
            members = self.categories.get(category, ())
            rows = sorted(members if among is None else set(members).intersection(among))
        if stage is None:
            return rows
        mask = self.stages.translate(bytes(value == stage for value in range(256)))
        return list(
            compress(rows, mask if isinstance(rows, range) else map(mask.__getitem__, rows))
        )
