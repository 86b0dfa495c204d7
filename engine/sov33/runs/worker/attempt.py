"""One worker's attempt at one run, from taking it up to leaving it in its next state."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack

import anyio
import msgspec
from msgspec.structs import replace

from sov33 import keys
from sov33.errors import Error
from sov33.receipts import format as fmt
from sov33.records import Config, Judge
from sov33.runs.jobs import JobSpec
from sov33.runs.plan import CHOOSING, PLAN, Plan
from sov33.runs.worker import backlog, endings
from sov33.runs.worker.configuring import next_config, refuse_changes
from sov33.runs.worker.evaluation import Evaluation, Queue
from sov33.runs.worker.host import Host
from sov33.runs.worker.judging import Judging, choose_judge
from sov33.runs.worker.ledger import Ledger
from sov33.runs.worker.meter import SPENT, Meter, Spent
from sov33.runs.worker.recorder import Recorder
from sov33.store import lengths, rows, runs
from sov33.store.db import Db
from sov33.store.runs import State
from sov33.tasks import first

log = logging.getLogger("sov33")

_JUDGING_ONLY = 64
_SUMMARY_SHARE = 0.03
_PLACES_PER_LONG_ROW = 4
"""So few go first that they finish among ordinary rows, and prefixes are still shared."""


class Attempt:
    def __init__(self, run_id: str, spec: JobSpec, db: Db, recorder: Recorder) -> None:
        self.run_id, self._spec, self._db, self._recorder = run_id, spec, db, recorder
        documents = runs.documents(db, run_id)
        self.plan = msgspec.json.decode(documents[PLAN], type=Plan)
        self._earlier = msgspec.json.decode(documents.get(fmt.CONFIG, b"null"), type=Config | None)
        self._spent = msgspec.json.decode(documents.get(SPENT, b"{}"), type=Spent)
        self._scope = anyio.CancelScope()
        self._stopped_as: State = "paused"
        self._ledger: Ledger | None = None
        self._summarized, self._summary_due = 0, 0.0
        self.meter: Meter | None = None
        self.failed = False

    def stop(self, state: State) -> None:
        self._stopped_as = state
        self._scope.cancel()

    async def run(self, host: Host, queue_for: Callable[[int], Queue]) -> None:
        state: State
        try:
            with self._scope:
                message = await self._evaluate(host, queue_for)
                if message is None:
                    log.info("Run %s is sealed", self.run_id)
                    return
            state, message = (
                (self._stopped_as, None)
                if self._scope.cancelled_caught
                else ("incomplete", message)
            )
        except Exception as error:
            state, self.failed = "failed", True
            message = endings.failed(self._db, self.run_id, self.plan, first(error))
        log.info("Run %s is %s. %s", self.run_id, state, message or "")
        self._summary_due = 0
        self.report()
        self.meter = None
        self._recorder.put(runs.set_state, self.run_id, state, message)

    def report(self) -> None:
        """Store the provisional score, as often as a small share of the time allows."""
        ledger, started = self._ledger, time.monotonic()
        if ledger is None or self.meter is None:
            return
        if len(ledger.results) == self._summarized or started < self._summary_due:
            return
        self._summarized = len(ledger.results)
        self._recorder.put(
            runs.put_document, self.run_id, SPENT, msgspec.json.encode(self.meter.spent())
        )
        try:
            self._recorder.put(runs.set_provisional, self.run_id, ledger.summary())
        except Exception:  # Replies cost more than a provisional score, so the run goes on.
            log.exception("No provisional score for run %s", self.run_id)
        self._summary_due = started + (time.monotonic() - started) / _SUMMARY_SHARE

    async def _evaluate(self, host: Host, queue_for: Callable[[int], Queue]) -> str | None:
        """Seal the run, or return why it is incomplete."""
        started, spec, db = time.monotonic(), self._spec, self._db
        signer = keys.signer(spec.key)
        if signer.verify_key != runs.find(db, self.run_id).verify_key:
            raise Error("The key changed since this run was submitted.", "Start a new run.")
        async with AsyncExitStack() as stack:
            judge, judging = await self._open_judge(stack)
            lacks_replies = self._lacks_replies()
            long = self._long_rows() if lacks_replies else []
            backend = await host.backend(spec.model) if lacks_replies else None
            config = next_config(self.plan, spec.model, backend, judge, self._earlier)
            if self._earlier is not None:
                refuse_changes(db, self.run_id, self._earlier, config)
            self._recorder.put(runs.put_document, self.run_id, fmt.CONFIG, fmt.pretty(config))
            ledger = self._ledger = Ledger(self.run_id, config.experiment, signer, self._recorder)
            left = config.experiment.generation.selected.count - len(ledger.results)
            meter = self.meter = Meter(self._spent, time.monotonic() - started, left)
            queue = queue_for(backend.capacity) if backend else Queue(_JUDGING_ONLY)
            self._recorder.put(runs.set_state, self.run_id, "running")
            log.info("Run %s: %d rows of %s to do", self.run_id, left, self.plan.bench)
            await Evaluation(
                db, ledger, self._recorder, meter, queue, backend, judging, spec.finalize
            ).run(self._open_rows(config, first=long[: queue.concurrency // _PLACES_PER_LONG_ROW]))
        if not ledger.complete:
            self._recorder.flush()
            return endings.incomplete(db, self.run_id, self.plan, judge, judging)
        spent, self.meter = meter.spent(), None
        environment = replace(
            config.environment,
            concurrency=queue.concurrency if backend else None,
            timings=spent.timings,
            usage=spent.usage,
        )
        await anyio.to_thread.run_sync(
            ledger.seal, replace(config, environment=environment), self.plan.out
        )
        return None

    def _open_rows(self, config: Config, first: Sequence[int] = ()) -> Iterator[backlog.OpenRow]:
        bench, decoding = self.plan.benchmark, config.experiment.generation.decoding
        return backlog.open_rows(
            self._db, self.run_id, bench, decoding, finalize=self._spec.finalize, first=first
        )

    def _long_rows(self) -> list[int]:
        """Begun last, these would hold up the end of the run in a batch that is nearly empty."""
        if self.plan.protocol in CHOOSING:
            return []
        model = self._spec.model.name
        return lengths.long_rows(self._db, self.run_id, model, self.plan.bench, self.plan.protocol)

    def _lacks_replies(self) -> bool:
        """Judging, grading and sealing need no model."""
        earlier, bench = self._earlier, self.plan.benchmark
        if earlier is None:
            return True
        imported = earlier.environment.repeatability["generation"] == "imported"
        return not imported and any(row.lacks_reply(bench) for row in self._open_rows(earlier))

    async def _open_judge(self, stack: AsyncExitStack) -> tuple[Judge | None, Judging | None]:
        """The run's judge, and a way to ask it if that is needed and possible."""
        earlier, bench = self._earlier, self.plan.benchmark
        judge = earlier.experiment.grading.judge if earlier else None
        if not bench.judges:
            return None, None
        if earlier and judge:
            grading = earlier.experiment.grading
            if not any(row.lacks_verdict(bench, grading) for row in self._open_rows(earlier)):
                return judge, None
        bound = judge if rows.has_grades(self._db, self.run_id) else None
        client = await choose_judge(self.plan, self.run_id, self._db, bound, self._spec.concurrency)
        if client is None:
            return bound, None
        stack.push_async_callback(client.aclose)
        return client.judge, Judging(client, self.run_id, self._db, self._recorder)
