"""A job is one model on one or more runs. This hands jobs to workers."""

import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from sov33 import home, keys
from sov33.backends import folders
from sov33.backends.base import ModelSpec
from sov33.receipts.digests import fingerprint
from sov33.store import locks, runs, workers
from sov33.store.db import Db
from sov33.store.runs import Run


class JobSpec(Struct, frozen=True, kw_only=True):
    model: ModelSpec
    key: str | None
    concurrency: int | None
    finalize: bool = False


class Lease(Struct, frozen=True):
    """A new worker's lock. It is taken before the job is stored, so the job is never orphaned."""

    worker_id: str
    descriptor: int


class Job(Struct, frozen=True):
    run_ids: list[str]
    notices: list[str]
    """What the user should be told, such as that a run was resumed."""
    lease: Lease | None = None
    """Set when the caller asked to be the worker: pass it to `work`."""


def new_id() -> str:
    return secrets.token_hex(6)


def new_lease() -> Lease:
    descriptor = locks.take(worker_id := new_id())
    assert descriptor is not None, "nobody else knows this id yet"
    return Lease(worker_id, descriptor)


def spec_of(db: Db, job_id: str) -> JobSpec:
    return msgspec.json.decode(workers.job_spec(db, job_id), type=JobSpec)


def model_key(spec: ModelSpec) -> str:
    """Equal for the same model, loaded the same way, from files that have not changed."""
    places = filter(None, (spec.folder, spec.base.folder if spec.base else None))
    return fingerprint([spec, [folders.stamp(Path(place)) for place in places]])


def engine_key(spec: ModelSpec) -> str:
    """Equal for models that one loaded engine can serve: a base under any of its adapters."""
    if spec.base is not None:
        spec = replace(spec, base=None, **asdict(spec.base))
    return model_key(spec)


def resuming(run: Run) -> str:
    return f"{run.bench}: resuming run {run.id} at {run.done} of {run.n_questions} rows."


def log_path(worker_id: str) -> Path:
    return home.folder("logs") / f"{worker_id}.log"


def enqueue(
    db: Db, queued: Sequence[tuple[JobSpec, Sequence[str]]], *, keep_warm: float, alone: bool
) -> Lease | None:
    """Give jobs and their runs to one worker. Call this in a transaction.

    Returns a lease unless a warm worker takes them. That one has an earlier command's
    environment, so jobs that need a secret go `alone`.
    """
    if not queued:
        return None
    model, shares, lease = queued[-1][0].model, None, None
    if all(spec.model.device for spec, _ in queued):
        shares = fingerprint([engine_key(model), os.environ.get("CUDA_VISIBLE_DEVICES")])
    alone = alone or shares is None or any(keys.needs_secret(spec.key) for spec, _ in queued)
    warm = [] if alone else [w.id for w in workers.alive(db) if w.keep_warm and w.shares == shares]
    if warm:
        worker_id = warm[0]
    else:
        lease = new_lease()
        worker_id = lease.worker_id
        names = ", ".join(spec.model.name for spec, _ in queued)
        workers.add(db, worker_id, names, shares, keep_warm * 60 if shares else 0)
    for spec, run_ids in queued:
        job_id = new_id()
        workers.add_job(db, job_id, worker_id, spec)
        for run_id in run_ids:
            runs.enqueue(db, run_id, job_id)
    return lease


def start(run_ids: list[str], notices: list[str], lease: Lease | None, *, foreground: bool) -> Job:
    """Call this once the transaction is committed."""
    if lease is None or foreground:
        return Job(run_ids, notices, lease)
    detach(lease)
    return Job(run_ids, notices)


def detach(lease: Lease, module: str = "sov33.runs.worker.main") -> None:
    """Start a worker in its own session. It inherits the lock and this process's environment."""
    command = [sys.executable, "-P", "-m", module, lease.worker_id, str(lease.descriptor)]
    try:
        with log_path(lease.worker_id).open("ab") as log:
            worker = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lease.descriptor],
                start_new_session=True,
                env=os.environ | {"SOV33_HOME": str(home.home())},
            )
        # A console lives long, and must not collect zombies.
        threading.Thread(target=worker.wait, daemon=True).start()
    finally:
        os.close(lease.descriptor)
