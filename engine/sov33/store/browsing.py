"""Narrow queries, for a reader that asks several times a second."""

from collections.abc import Iterator

from sov33.store.db import Db

_LONG = 2**16

Arrival = tuple[int, int, str | None, str, float | None]
"""A signed row's `seq`, index, category, outcome and score."""


def version(db: Db) -> int:
    """It changes whenever another connection writes."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])


def stamps(db: Db) -> dict[str, tuple[str, int, str | None]]:
    """By run: what changes whenever a run that no worker holds does."""
    found = db.execute("SELECT id, state, done, job_id FROM runs")
    return {run_id: (state, done, job_id) for run_id, state, done, job_id in found}


def arrivals(db: Db, run_id: str, after: int, limit: int) -> list[Arrival]:
    query = (
        "SELECT seq, i, category, outcome, score FROM rows"
        " WHERE run_id = ? AND seq > ? ORDER BY seq LIMIT ?"
    )
    return db.execute(query, (run_id, after, limit)).fetchall()


def replied(db: Db, run_id: str) -> list[int]:
    """The unsigned rows that have a reply."""
    return [i for (i,) in db.execute("SELECT DISTINCT i FROM replies WHERE run_id = ?", (run_id,))]


def texts(db: Db, run_id: str, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    """Each row's line, or its item while it is unsigned."""
    within = "WHERE run_id = :id AND i >= :start AND i < :stop"
    query = (
        f"SELECT i, CAST(line AS BLOB) FROM rows {within}"
        f" UNION ALL SELECT i, CAST(item AS BLOB) FROM items {within}"
    )
    return db.execute(query, {"id": run_id, "start": start, "stop": stop})


def start_of_long_row(db: Db, run_id: str, i: int) -> tuple[bytes, str | None, float | None] | None:
    """With its category and score. A query would read the whole line, which may be megabytes."""
    query = (
        "SELECT seq, CAST(category AS TEXT), CAST(score AS REAL) FROM rows"
        " WHERE run_id = ? AND i = ?"
    )
    for seq, category, score in db.execute(query, (run_id, i)):
        with db.blobopen("rows", "line", seq, readonly=True) as line:
            return (line.read(_LONG), category, score) if len(line) > _LONG else None
    return None


def reply_texts(db: Db, run_id: str) -> Iterator[tuple[int, bytes]]:
    return db.execute("SELECT i, CAST(body AS BLOB) FROM replies WHERE run_id = ?", (run_id,))


def recent_job_specs(db: Db, limit: int) -> list[str]:
    found = db.execute("SELECT spec FROM jobs ORDER BY created DESC LIMIT ?", (limit,))
    return [spec for (spec,) in found]
