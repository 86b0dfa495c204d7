"""A run's unsigned rows, and what each still lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from sov33.benchmarks.base import Benchmark, JudgeRequest
from sov33.records import Decoding, Grading, Item, Turn
from sov33.store import rows
from sov33.store.db import Db

_PAGE = 64
_LONG_BYTES, _BYTES_PER_TOKEN = 50_000, 40


def bulk(turn: Turn) -> int:
    """About how many bytes of memory its thinking and token ids take."""
    return len(turn.thinking or "") + _BYTES_PER_TOKEN * len(turn.tokens or ())


@dataclass
class OpenRow:
    i: int
    item: Item
    samples: list[list[Turn]]
    failed_before: bool
    given_up: bool
    """It failed before, and the user has asked not to try again."""
    samples_left: int
    retry: bool = False
    """It lacks something that `resume` may yet get, so it is not to be signed."""
    shelved: set[tuple[int, int]] = field(default_factory=set)
    """By sample and turn, the replies whose thinking and tokens are only in the store."""

    def shelve(self, sample: int) -> None:
        """Thousands of stored replies may wait for a judge, or for their rows' other samples."""
        turns = self.samples[sample]
        for t, turn in enumerate(turns):
            if bulk(turn) > _LONG_BYTES:
                turns[t] = replace(turn, thinking=None, tokens=None)
                self.shelved.add((sample, t))

    def lacks_reply(self, bench: Benchmark) -> bool:
        wanted = bench.turns(self.item.question)
        return not self.given_up and any(len(turns) < wanted for turns in self.samples)

    def unjudged(
        self, sample: int, bench: Benchmark, grading: Grading
    ) -> Iterator[tuple[int, JudgeRequest]]:
        """The turns that await a verdict, and what to ask about each."""
        turns = self.samples[sample]
        for t, turn in enumerate(turns):
            if turn.judge is None and (
                request := bench.judge_request(self.item, turns[: t + 1], grading)
            ):
                yield t, request

    def lacks_verdict(self, bench: Benchmark, grading: Grading) -> bool:
        return self.lacks_reply(bench) or (
            not self.given_up
            and any(any(self.unjudged(s, bench, grading)) for s in range(len(self.samples)))
        )


def open_rows(
    db: Db,
    run_id: str,
    bench: Benchmark,
    decoding: Decoding,
    *,
    finalize: bool,
    first: Sequence[int] = (),
) -> Iterator[OpenRow]:
    """The rows `first`, then the others in dataset order, read a page at a time."""
    failed = rows.failures(db, run_id)
    order = list(dict.fromkeys([*first, *rows.open_rows(db, run_id)]))
    for start in range(0, len(order), _PAGE):
        wanted = order[start : start + _PAGE]
        page = {}
        for i, item in rows.items(db, run_id, wanted).items():
            samples: list[list[Turn]] = [[] for _ in bench.temperatures(item.question, decoding)]
            page[i] = OpenRow(i, item, samples, i in failed, finalize and i in failed, len(samples))
        for i, sample, turn in rows.turns(db, run_id, wanted):
            page[i].samples[sample].append(turn)
            page[i].shelve(sample)
        yield from map(page.pop, wanted)
