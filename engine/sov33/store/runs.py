"""Runs: their state, and their small documents."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sov33 import home
from sov33.errors import BadInput
from sov33.receipts import format as fmt
from sov33.records import Config, Metric
from sov33.store import locks
from sov33.store.db import Db
from sov33.store.workers import Pulse, RunPulse

State = Literal[
    "queued", "loading", "running", "judging",
    "paused", "interrupted", "failed", "incomplete",
    "cancelled", "sealed",
]  # fmt: skip
ACTIVE = ("queued", "loading", "running", "judging")
RESUMABLE = ("paused", "interrupted", "failed", "incomplete")
_FULL = 2**24


class Headline(Struct, frozen=True):
    """The part of a summary that a list shows."""

    primary: str
    metrics: dict[str, Metric]
    counts: dict[str, int]
    n_available: int


class Run(Struct, frozen=True):
    id: str
    job_id: str | None
    created: float
    model: str
    bench: str
    n_questions: int
    done: int
    verify_key: str
    state: State
    message: str | None
    """Why it failed or is incomplete."""
    folder: str | None
    worker_id: str | None
    pid: int | None
    device: str | None
    headline: Headline | None = None
    """Provisional until the run is sealed."""
    activity: str = ""
    fraction: float | None = None
    pulse: RunPulse | None = None

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def resumable(self) -> bool:
        return self.state in RESUMABLE

    @property
    def score(self) -> Metric | None:
        return self.headline.metrics.get(self.headline.primary) if self.headline else None


_SELECT = f"""
SELECT runs.id, job_id, runs.created, runs.model, bench, n_questions, done, verify_key,
       iif(runs.state = 'loading' AND workers.state = 'waiting', 'queued', runs.state),
       message, folder, worker_id, pid, device, coalesce(documents.body, provisional), pulse
FROM runs
LEFT JOIN jobs ON jobs.id = job_id
LEFT JOIN workers ON workers.id = worker_id
LEFT JOIN documents ON documents.run_id = runs.id AND name = '{fmt.SUMMARY}'
"""


def select(db: Db, where: str = "true", *values: object) -> list[Run]:
    """Newest first. A run whose worker has died reads as interrupted."""
    found = db.execute(f"{_SELECT} WHERE {where} ORDER BY runs.created DESC, runs.rowid", values)
    return [_run(db, Run(*fields), summary, pulse) for *fields, summary, pulse in found.fetchall()]


def find(db: Db, prefix: str) -> Run:
    found = select(db, "runs.id >= ? AND runs.id < ?", prefix, prefix + "\U0010ffff")
    if not prefix or not found:
        raise BadInput(f"There is no run or run folder {prefix!r}.", "`sov33 ls` lists the runs.")
    if len(found) > 1:
        raise BadInput(f"{len(found)} runs start with {prefix!r}.", "Give more of the id.")
    return found[0]


def sealed(db: Db) -> list[str]:
    """Their ids, newest first."""
    query = "SELECT id FROM runs WHERE state = 'sealed' ORDER BY created DESC, rowid"
    return [run_id for (run_id,) in db.execute(query)]


def unfinished(db: Db, command: str) -> list[Run]:
    return select(db, "command = ? AND runs.state NOT IN ('sealed', 'cancelled')", command)


def set_command(db: Db, run_id: str, command: str) -> None:
    db.execute("UPDATE runs SET command = ? WHERE id = ?", (command, run_id))


def add(
    db: Db, run_id: str, model: str, bench: str, n: int, verify_key: str, command: str | None
) -> None:
    db.execute(
        "INSERT INTO runs (id, created, model, bench, n_questions, verify_key, command, state)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, 'queued')",
        (run_id, time.time(), model, bench, n, verify_key, command),
    )


def enqueue(db: Db, run_id: str, job_id: str) -> None:
    db.execute("UPDATE runs SET job_id = ? WHERE id = ?", (job_id, run_id))
    set_state(db, run_id, "queued")


def set_state(db: Db, run_id: str, state: State, message: str | None = None) -> None:
    """A request outlives only the steps that a worker takes by itself."""
    db.execute(
        "UPDATE runs SET state = ?, message = ?, request = iif(?, request, NULL) WHERE id = ?",
        (state, message, state in ACTIVE[1:], run_id),
    )


def request(db: Db, run_id: str, state: Literal["paused", "cancelled"]) -> None:
    """A run that no worker has begun stops at once."""
    db.execute("UPDATE runs SET request = ? WHERE id = ?", (state, run_id))
    db.execute("UPDATE runs SET state = ? WHERE id = ? AND state = 'queued'", (state, run_id))


def claim(db: Db, job_id: str) -> list[str]:
    query = "UPDATE runs SET state = 'loading' WHERE job_id = ? AND state = 'queued' RETURNING id"
    return [run_id for (run_id,) in db.execute(query, (job_id,)).fetchall()]


def remove(db: Db, run_id: str) -> None:
    db.execute("DELETE FROM runs WHERE id = ?", (run_id,))


def requests(db: Db, job_id: str) -> dict[str, State]:
    query = "SELECT id, request FROM runs WHERE job_id = ? AND request IS NOT NULL"
    return dict(db.execute(query, (job_id,)))


def set_provisional(db: Db, run_id: str, summary: object) -> None:
    body = msgspec.json.encode(summary).decode()
    db.execute("UPDATE runs SET provisional = ? WHERE id = ?", (body, run_id))


def seal(db: Db, run_id: str, documents: Mapping[str, bytes], folder: str) -> None:
    """The receipt's files take the place of the run's working documents."""
    db.execute("DELETE FROM documents WHERE run_id = ?", (run_id,))
    for name, body in documents.items():
        put_document(db, run_id, name, body)
    db.execute("UPDATE runs SET folder = ?, provisional = NULL WHERE id = ?", (folder, run_id))
    set_state(db, run_id, "sealed")


def put_document(db: Db, run_id: str, name: str, body: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", (run_id, name, body.decode()))


def documents(db: Db, run_id: str) -> dict[str, bytes]:
    query = "SELECT name, CAST(body AS BLOB) FROM documents WHERE run_id = ?"
    return dict(db.execute(query, (run_id,)))


def config(db: Db, run_id: str) -> Config | None:
    """Nothing for one that is missing or damaged: `verify` says how."""
    with suppress(KeyError, msgspec.DecodeError):
        return msgspec.json.decode(documents(db, run_id)[fmt.CONFIG], type=Config)
    return None


def summary(db: Db, run_id: str) -> str | None:
    """The signed summary, or else the provisional one."""
    query = (
        "SELECT coalesce((SELECT body FROM documents WHERE run_id = id AND name = ?), provisional)"
        " FROM runs WHERE id = ?"
    )
    body: str | None = db.execute(query, (fmt.SUMMARY, run_id)).fetchone()[0]
    return body


def _likely_end() -> str:
    """A worker that is killed, or cannot write, leaves no word of why."""
    if shutil.disk_usage(home.home()).free < _FULL:
        return f"The disk of {home.home()} is full: make room first."
    return "Its worker was killed; if nobody did that, the machine may have run out of memory."


def _run(db: Db, run: Run, summary: str | None, pulse: str | None) -> Run:
    if summary is not None:
        with suppress(msgspec.DecodeError):  # A damaged run is still listed; verify explains it.
            run = replace(run, headline=msgspec.json.decode(summary, type=Headline))
    if not run.active:
        return replace(run, pid=None)
    if run.worker_id is None or not locks.held(run.worker_id):
        # The worker may have finished the run and left since it was read.
        now = db.execute("SELECT state, job_id FROM runs WHERE id = ?", (run.id,)).fetchone()
        if now is None or (now[0] in ACTIVE and now[1] == run.job_id):
            return replace(run, state="interrupted", pid=None, message=_likely_end())
        return find(db, run.id)
    beat = msgspec.json.decode(pulse or "{}", type=Pulse)
    return replace(run, activity=beat.activity, fraction=beat.fraction, pulse=beat.runs.get(run.id))
