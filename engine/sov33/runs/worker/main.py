"""The worker: it runs its jobs one after another, and may then wait warm for more."""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import anyio

from sov33 import processes
from sov33.errors import Error
from sov33.runs import jobs
from sov33.runs.jobs import Job, Lease
from sov33.runs.worker.attempt import Attempt
from sov33.runs.worker.evaluation import Queue
from sov33.runs.worker.host import Host
from sov33.runs.worker.recorder import Recorder
from sov33.store import locks, runs, workers
from sov33.store.db import Db, opened, renew_host, transaction
from sov33.store.workers import Pulse
from sov33.tasks import first

log = logging.getLogger("sov33")

_TICK = 0.25
_LOOP = {"use_uvloop": True}


def work(job: Job) -> None:
    """Be the worker of a job that was submitted with `foreground`. SIGTERM and Ctrl-C pause it.

    Call it from the main thread. Meanwhile this process's output goes to the worker's log.
    """
    if job.lease is not None:
        with logging_to(job.lease.worker_id):
            _serve(job.lease)


class _Worker:
    def __init__(self, worker_id: str, db: Db, recorder: Recorder) -> None:
        self._id, self._db, self._recorder = worker_id, db, recorder
        self._keep_warm = next(w.keep_warm for w in workers.alive(db) if w.id == worker_id)
        self._attempts: list[Attempt] = []
        self._stopping = False

    async def serve(self) -> None:
        self._recorder.put(workers.set_pid, self._id, os.getpid())
        async with anyio.create_task_group() as group:
            host = Host(self._id, self._db, self._recorder, group)
            group.start_soon(self._pause_on_signal)
            try:
                while job_id := await self._next_job(host):
                    await self._run_job(job_id, host)
            finally:
                with anyio.CancelScope(shield=True):
                    await host.unload()
                host.release()
                group.cancel_scope.cancel()

    async def _next_job(self, host: Host) -> str | None:
        """Leaving is a transaction, so that no job is handed to a worker that has left."""
        self._recorder.put(workers.set_state, self._id, "idle")
        self._recorder.flush()
        deadline = time.monotonic() + (self._keep_warm if host.loaded else 0)
        while not workers.next_job(self._db, self._id):
            if self._stopping or time.monotonic() >= deadline or self._in_the_way(host):
                with transaction(self._db):
                    if not workers.next_job(self._db, self._id):
                        workers.set_state(self._db, self._id, "gone")
                        return None
            await anyio.sleep(0.05)
        self._recorder.put(workers.set_state, self._id, "busy")
        return workers.next_job(self._db, self._id) or await self._next_job(host)

    def _in_the_way(self, host: Host) -> bool:
        others = (worker for worker in workers.alive(self._db) if worker.id != self._id)
        if host.device == "cpu":
            return any(worker.device == "cpu" and worker.state == "busy" for worker in others)
        return any(worker.state == "waiting" for worker in others)

    async def _run_job(self, job_id: str, host: Host) -> None:
        spec = jobs.spec_of(self._db, job_id)
        with transaction(self._db):
            claimed = runs.claim(self._db, job_id)
        self._attempts = [Attempt(run_id, spec, self._db, self._recorder) for run_id in claimed]
        # Longest first, so that short replies fill the batch while the long ones finish.
        self._attempts.sort(key=lambda attempt: -attempt.plan.decoding_for(None).max_tokens)
        queue_for = cache(lambda capacity: Queue(spec.concurrency or capacity))
        async with anyio.create_task_group() as watcher:
            watcher.start_soon(self._watch, job_id, host)
            async with anyio.create_task_group() as group:
                for attempt in self._attempts:
                    group.start_soon(attempt.run, host, queue_for)
            watcher.cancel_scope.cancel()
        if any(attempt.failed for attempt in self._attempts):
            await host.unload()

    async def _watch(self, job_id: str, host: Host) -> None:
        """Pass on what viewers ask for, and tell them how it goes."""
        last = None
        while True:
            self._recorder.check()
            asked = runs.requests(self._db, job_id)
            for attempt in self._attempts:
                if self._stopping or attempt.run_id in asked:
                    attempt.stop(asked.get(attempt.run_id, "paused"))
                attempt.report()
            live = {a.run_id: a.meter.pulse() for a in self._attempts if a.meter is not None}
            if (pulse := Pulse(*host.activity, live)) != last:
                self._recorder.put(workers.beat, self._id, last := pulse)
            renew_host()
            await anyio.sleep(_TICK)

    async def _pause_on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            async for number in signals:
                log.info("Pausing on %s", signal.Signals(number).name)
                self._stopping = True


def _serve(lease: Lease) -> None:
    os.set_inheritable(lease.descriptor, False)
    gc.set_threshold(20_000)  # Rows make few cycles, and collecting took an eighth of the time.
    spared = processes.children()
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with opened() as db, closing(Recorder()) as recorder:
            anyio.run(_Worker(lease.worker_id, db, recorder).serve, backend_options=_LOOP)
    except ExceptionGroup as errors:
        raise first(errors) from None
    finally:
        processes.kill_children(spared)  # An engine that was still starting.
        log.removeHandler(handler)
        locks.remove(lease.worker_id)
        os.close(lease.descriptor)


@contextmanager
def logging_to(worker_id: str) -> Iterator[None]:
    """By descriptor, as engines print from native code and from child processes."""
    with jobs.log_path(worker_id).open("ab") as file, ExitStack() as restore:
        for stream, descriptor in ((sys.stdout, 1), (sys.stderr, 2)):
            stream.flush()
            saved = os.dup(descriptor)
            restore.callback(os.close, saved)
            restore.callback(os.dup2, saved, descriptor)
            restore.callback(stream.flush)
            os.dup2(file.fileno(), descriptor)
        yield


if __name__ == "__main__":
    try:
        _serve(Lease(sys.argv[1], int(sys.argv[2])))
    except Error as error:
        print(error, file=sys.stderr)
    # A download or a load that was left behind must not keep the process.
    sys.stdout.flush()
    os._exit(0)
