"""Take a run's open rows through the model and the judge, to the ledger."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count

import anyio
from msgspec.structs import replace

from sov33.backends.base import Backend, Request
from sov33.benchmarks.base import JudgeRequest
from sov33.errors import ReplyFailed, ReplyImpossible
from sov33.records import Row, Turn, Verdict
from sov33.runs.asking import ask, failed_turn, request_for
from sov33.runs.worker.backlog import OpenRow, bulk
from sov33.runs.worker.judging import Judging
from sov33.runs.worker.ledger import Ledger
from sov33.runs.worker.meter import Meter
from sov33.runs.worker.recorder import Recorder
from sov33.store import rows, runs
from sov33.store.db import Db
from sov33.store.progress import Replied

MOST_FAILURES_IN_A_ROW = 50
_BURST = 64
"""Samples that are taken up together, so that neither the engine nor a viewer waits for more."""


class AllFailing(Exception):
    """So many requests failed in a row that the fault must be the setup's."""

    def __init__(self, last_row: int) -> None:
        self.last_row = last_row


class Queue:
    """The one queue that all of a job's runs feed, each in its turn."""

    def __init__(self, concurrency: int) -> None:
        self.concurrency = concurrency
        self.places = anyio.Semaphore(concurrency, fast_acquire=True)
        self.turn = anyio.Lock()


@dataclass
class Evaluation:
    db: Db
    ledger: Ledger
    recorder: Recorder
    meter: Meter
    queue: Queue
    backend: Backend | None
    """Null when no reply is left to ask for."""
    judging: Judging | None
    finalize: bool

    async def run(self, open_rows: Iterable[OpenRow]) -> None:
        self._generating = 1  # The feeding itself counts, until it is done.
        self._failures_in_a_row = 0
        # Until a run has a reply, a failure may be the setup's and not the row's: none is signed.
        self._has_replies = rows.has_work(self.db, self.ledger.run_id)
        self._held: list[Row] = []
        self._taken = count(1)
        waiting = ((row, sample) for row in open_rows for sample in range(len(row.samples)))
        async with anyio.create_task_group() as self._group:
            async with self.queue.turn:
                await self._open_lanes(waiting)
            self._generated()

    async def _open_lanes(self, waiting: Iterator[tuple[OpenRow, int]]) -> None:
        """One for each place that comes free, until no sample waits."""
        for opened in count(1):
            await self.queue.places.acquire()
            if (first := next(waiting, None)) is None:
                self.queue.places.release()
                return
            self._generating += 1
            self._group.start_soon(self._lane, chain([first], waiting))
            if not opened % _BURST:
                await anyio.lowlevel.checkpoint()

    async def _lane(self, waiting: Iterator[tuple[OpenRow, int]]) -> None:
        """Takes one sample after another, as a task for each would cost more than its grade."""
        try:
            for row, sample in waiting:
                await self._generate(row, sample)
                if self.ledger.bench.judges:
                    row.shelve(sample)
                    self._group.start_soon(self._judge, row, sample)
                else:
                    self._finish(row, sample)
                if not next(self._taken) % _BURST:  # Stored replies need no other wait.
                    await anyio.lowlevel.checkpoint()
        finally:
            self.queue.places.release()
        self._generated()

    def _finish(self, row: OpenRow, sample: int) -> None:
        row.samples_left -= 1
        if row.samples_left:
            row.shelve(sample)
        else:
            samples = [
                [self._whole(row, s, t) for t in range(len(turns))]
                for s, turns in enumerate(row.samples)
            ]
            graded = self.ledger.grade(row.i, row.item, samples)
            row.samples = []  # A lane refers to its first row for as long as it lives.
            self.meter.row_done()
            if not row.retry:
                self._held.append(graded)
        while self._held and (self._has_replies or self.finalize):
            self.ledger.sign(self._held.pop())

    async def _generate(self, row: OpenRow, sample: int) -> None:
        """A failed turn is never stored, and it ends its conversation."""
        bench, generation = self.ledger.bench, self.ledger.experiment.generation
        turns, failed = row.samples[sample], row.given_up
        while len(turns) < bench.turns(row.item.question):
            request = request_for(bench, generation, row.item.id, row.item.question, sample, turns)
            turn = None if failed else await self._ask(row, sample, request)
            failed = turn is None
            turns.append(turn or failed_turn(request))
            if not failed:
                self._store(row, sample, len(turns) - 1)

    async def _ask(self, row: OpenRow, sample: int, request: Request) -> Turn | None:
        assert self.backend is not None, "the model is loaded whenever a reply is missing"
        choice = self.ledger.bench.choice(row.item.question, self.ledger.experiment.generation)
        tokens = self.meter.in_flight[row.i, sample] = [0]
        try:
            turn, usage = await ask(self.backend, request, choice, partial(tokens.__setitem__, 0))
        except ReplyFailed as error:
            self._failed(row, error, str(error))
            self._stop_if_all_fail(row, error)
            return None
        finally:
            del self.meter.in_flight[row.i, sample]
        self._has_replies, self._failures_in_a_row = True, 0
        self.meter.add(usage)
        return turn

    async def _judge(self, row: OpenRow, sample: int) -> None:
        grading, turns = self.ledger.experiment.grading, row.samples[sample]
        if grading.judge is None:  # Every sigil covers the judge's name.
            row.retry = True
        else:
            for t, request in row.unjudged(sample, self.ledger.bench, grading):
                verdict = await self._verdict(row, request)
                turns[t] = replace(turns[t], judge=verdict)
                if verdict is None:
                    row.retry = True
                elif verdict.text is not None:
                    self._store(row, sample, t)
        self._finish(row, sample)

    async def _verdict(self, row: OpenRow, request: JudgeRequest) -> Verdict | None:
        """Nothing when there is no judge to ask."""
        if not row.given_up:
            if self.judging is None:
                return None
            try:
                verdict, usage = await self.judging.verdict(request)
            except ReplyFailed as error:
                self._failed(row, error, f"The judge failed. {error}")
            else:
                self.meter.add(usage)
                return verdict
        return Verdict(request.messages, None, None)

    def _store(self, row: OpenRow, sample: int, t: int) -> None:
        turn = self._whole(row, sample, t)
        self.recorder.add(self.ledger.run_id, Replied(row.i, sample, t, turn), bulk(turn))

    def _whole(self, row: OpenRow, sample: int, t: int) -> Turn:
        """A turn, with whatever was shelved of it."""
        turn = row.samples[sample][t]
        if (sample, t) not in row.shelved:
            return turn
        read = partial(rows.reply, self.db, self.ledger.run_id, row.i, sample, t)
        if (stored := read()) is None:
            self.recorder.flush()
            stored = read()
        assert stored is not None, "only stored replies are shelved"
        return replace(stored, judge=turn.judge)

    def _failed(self, row: OpenRow, error: ReplyFailed, message: str) -> None:
        self.recorder.put(rows.put_failure, self.ledger.run_id, row.i, message)
        row.retry |= not (self.finalize or isinstance(error, ReplyImpossible))

    def _stop_if_all_fail(self, row: OpenRow, error: ReplyFailed) -> None:
        """Rows that are known to fail do not count, so that `resume` always gets further."""
        own_fault = self._has_replies and isinstance(error, ReplyImpossible)
        self._failures_in_a_row += not (own_fault or row.failed_before or self.finalize)
        if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            self.recorder.flush()  # The message quotes the stored failure.
            raise AllFailing(row.i)

    def _generated(self) -> None:
        self._generating -= 1
        if not self._generating and self.judging is not None:
            self.recorder.put(runs.set_state, self.ledger.run_id, "judging")
