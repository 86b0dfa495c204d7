"""The store's runs as a list that is cheap to keep current, to filter and to sort."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from sov33 import home
from sov33.errors import Error
from sov33.keys.trust import Trust
from sov33.receipts.format import stamp
from sov33.store import browsing, runs
from sov33.store.db import connect
from sov33.store.faults import explained
from sov33.store.runs import Run, State

_TRUST_SECONDS = 30
_STATES = get_args(State)
_ONE_BY_ONE = 50
_NEWEST = "runs.id IN (SELECT id FROM runs ORDER BY created DESC LIMIT 100)"

ORDERS: dict[str, Callable[[Run], Any]] = {
    "started": lambda run: -run.created,
    "model": lambda run: run.model.casefold(),
    "benchmark": lambda run: run.bench,
    "state": lambda run: _STATES.index(run.state) if run.state in _STATES else len(_STATES),
    "rows": lambda run: run.done / max(run.n_questions, 1),
    "score": lambda run: 1 if run.score is None or run.score.value is None else -run.score.value,
}


class Listing:
    """It begins with a screenful of the newest runs, and `refresh` reads the rest."""

    @explained()
    def __init__(self) -> None:
        self._db, self._version = connect(), -1
        self._stamps: dict[str, tuple[str, int, str | None]] = {}
        self.runs = {run.id: run for run in runs.select(self._db, _NEWEST)}

    def close(self) -> None:
        self._db.close()

    def changed(self) -> bool:
        """Whether anyone wrote since the last call. A worker that dies writes nothing."""
        before, self._version = self._version, browsing.version(self._db)
        return before != self._version

    @property
    def live(self) -> list[Run]:
        return [run for run in self.runs.values() if run.active]

    @explained()
    def refresh(self) -> None:
        """Read again only the runs that a worker holds, and those that have changed."""
        before, self._stamps = self._stamps, browsing.stamps(self._db)
        stale = {run_id for run_id, _ in before.items() ^ self._stamps.items()}
        stale.update(run.id for run in self.live)
        stale.update(self.runs.keys() - self._stamps.keys())
        if len(stale) > _ONE_BY_ONE:
            self.runs = {run.id: run for run in runs.select(self._db)}
            return
        for run_id in stale:
            if found := runs.select(self._db, "runs.id = ?", run_id):
                self.runs[run_id] = found[0]
            else:
                self.runs.pop(run_id, None)


def arrange(found: Iterable[Run], words: str, order: str, *, reverse: bool = False) -> list[Run]:
    """The runs whose id, model, benchmark or state hold every word. Ties go newest first."""
    for word in words.casefold().split():
        found = [r for r in found if word in f"{r.id} {r.model} {r.bench} {r.state}".casefold()]
    return sorted(sorted(found, key=ORDERS["started"]), key=ORDERS[order], reverse=reverse)


def standing(run: Run) -> str:
    """Of the key that the store names, when the run began. Only `verify` proves who signed."""
    trust = _trust(home.home(), int(time.monotonic() / _TRUST_SECONDS))
    try:
        # Only a published list makes the time matter.
        return _standing(trust, run.verify_key, int(run.created) if trust.lists else 0)
    except Error:  # A damaged key or list is reported by whatever needs it.
        return "unknown"


@lru_cache(256)
def _standing(trust: Trust, verify_key: str, created: int) -> str:
    return trust.standing(verify_key, stamp(datetime.fromtimestamp(created, UTC)))[0]


@lru_cache(1)
def _trust(folder: Path, period: int) -> Trust:
    """The arguments only say when to read the files again."""
    return Trust()
