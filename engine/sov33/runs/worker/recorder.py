"""Writes to the store, in order and in batches, on a thread that busy grading cannot hold up."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, ParamSpec

from sov33.errors import Error
from sov33.store import progress
from sov33.store.db import Db, connect, transaction
from sov33.store.faults import explained

P = ParamSpec("P")
_Write = Callable[[], object] | tuple[str, progress.Step]
_INTERVAL = 0.1
_MOST_WAITING_BYTES = 2**24


class Recorder:
    def __init__(self) -> None:
        self._db = connect()
        self._waiting: deque[_Write] = deque()
        self._waiting_bytes = 0
        self._writing = threading.Lock()
        self._closed = threading.Event()
        self._failure: Error | None = None
        self._thread = threading.Thread(target=self._loop, name="recorder", daemon=True)
        self._thread.start()

    def put(
        self, write: Callable[Concatenate[Db, P], object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        self._waiting.append(lambda: write(self._db, *args, **kwargs))

    def add(self, run_id: str, step: progress.Step, size: int = 0) -> None:
        """Steps are written last in their batch, so flush before a write that must follow them."""
        self._waiting.append((run_id, step))
        self._waiting_bytes += size
        if self._waiting_bytes > _MOST_WAITING_BYTES:  # Replies can outrun a disk.
            self.flush()

    def check(self) -> None:
        """Raise if the last batch could not be written."""
        if self._failure is not None:
            raise self._failure

    def flush(self) -> None:
        """A batch that fails is kept for the next try, so that nothing is skipped."""
        with self._writing:
            self._waiting_bytes = 0
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                if batch:
                    with explained(), transaction(self._db):
                        self._write(batch)
                self._failure = None
            except Error as error:
                self._waiting.extendleft(reversed(batch))
                self._failure = error
        self.check()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        try:
            self.flush()
        finally:
            self._db.close()

    def _write(self, batch: list[_Write]) -> None:
        steps: dict[str, list[progress.Step]] = defaultdict(list)
        for write in batch:
            if isinstance(write, tuple):
                steps[write[0]].append(write[1])
            else:
                write()
        for run_id, taken in steps.items():
            progress.record(self._db, run_id, taken)

    def _loop(self) -> None:
        while not self._closed.wait(_INTERVAL):
            with suppress(Error):  # The worker learns of it through `check`.
                self.flush()
