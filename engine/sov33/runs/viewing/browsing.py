"""One run, held open to be looked at again and again. Nothing here is verified."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from sov33.errors import Error
from sov33.paths import expanded
from sov33.receipts import format as fmt
from sov33.receipts.chain import GENESIS, extend
from sov33.receipts.digests import from_hex
from sov33.records import Summary
from sov33.runs.checks.opening import is_path
from sov33.runs.viewing import briefs
from sov33.runs.viewing.briefs import Brief
from sov33.runs.viewing.progress import Progress, Stage
from sov33.runs.viewing.viewer import Report, RowDetail, Viewer
from sov33.store import browsing, runs
from sov33.store.db import Db, opened, transaction
from sov33.store.faults import explained
from sov33.store.runs import Run

_SLICE = 2000
_KEPT = 4
_SEARCH_SLICE = 5000


class OpenRun(ABC):
    name: str
    """What the commands call it: an id or a path."""
    model: str
    bench: str
    progress: Progress
    report: Report
    """Its parts are null where they cannot be read."""
    run: Run | None = None
    """Null for a receipt from outside the store."""
    job: Sequence[Run] = ()
    head: fmt.Link | None = None
    behind = False
    """Whether `refresh` has more to read at once."""

    def __len__(self) -> int:
        return len(self.progress.stages)

    @abstractmethod
    def refresh(self) -> None:
        """Take a few milliseconds to read what is new."""

    @abstractmethod
    def brief(self, i: int) -> Brief | None: ...

    @abstractmethod
    def detail(self, i: int, sample: int = 0) -> RowDetail:
        """With the readings of that sample alone, as long replies are slow to read."""

    @abstractmethod
    def link(self, i: int) -> fmt.Link | None: ...

    @abstractmethod
    def texts(self) -> Iterator[tuple[int, bytes]]:
        """All that can be searched, by row. This may be called from another thread."""

    def search(self, text: str, stopped: Callable[[], bool] = lambda: False) -> set[int]:
        return {i for i in briefs.search(self.texts(), text, stopped) if 0 <= i < len(self)}

    def catch_up(self) -> Iterator[None]:
        """A step for each `refresh`."""
        while self.behind:
            yield
            self.refresh()

    def log(self) -> str:
        return ""

    def follows(self, i: int) -> bool:
        """Whether link `i` is the hash of the one before it and its own sigil."""
        link, before = self.link(i), self.link(i - 1) if i else None
        if link is None or (i and before is None):
            return False
        try:
            head = from_hex(before.chain) if before else GENESIS
            return extend(head, from_hex(link.sigil)) == from_hex(link.chain)
        except ValueError:
            return False


class StoredRun(OpenRun):
    run: Run

    def __init__(self, viewer: Viewer, db: Db, run: Run, progress: Progress) -> None:
        self._viewer, self._db, self.progress = viewer, db, progress
        self.name, self.model, self.bench, self.run = run.id, run.model, run.bench, run
        self._read_report()
        self.refresh()

    @explained()
    def refresh(self) -> None:
        # The run comes first: once it reads as sealed, all its rows are there to be read.
        before, self.run = self.run, self._viewer.run(self.name)
        self.job = self._viewer.job(self.run)
        if self.run.state != before.state:
            self._read_report()
        elif self.run.headline != before.headline:
            self._read_summary()
        with transaction(self._db, write=False):
            arrivals = browsing.arrivals(self._db, self.name, self.progress.seq, _SLICE)
            replied = browsing.replied(self._db, self.name)
        for seq, i, category, outcome, score in arrivals:
            self.progress.seq = seq
            self.progress.add(i, category, outcome, score)
        self.behind = len(arrivals) == _SLICE
        self.head = self._viewer.chain_head(self.run)
        self.progress.set_open(
            {
                Stage.REPLIED: replied,
                Stage.FAILED: self._viewer.failures(self.run),
                Stage.GENERATING: self.run.pulse.in_flight if self.run.pulse else (),
            }
        )

    def brief(self, i: int) -> Brief | None:
        with transaction(self._db, write=False):
            start = browsing.start_of_long_row(self._db, self.name, i)
        if start and (short := briefs.without_samples(*start)):
            return short
        found = list(browsing.texts(self._db, self.name, i, i + 1))
        return briefs.brief(found[0][1]) if found else None

    @explained()
    def detail(self, i: int, sample: int = 0) -> RowDetail:
        return self._viewer.row(self.name, i, sample)

    def link(self, i: int) -> fmt.Link | None:
        return next((link for link in self._viewer.links(self.run, i, 1) if link.i == i), None)

    def texts(self) -> Iterator[tuple[int, bytes]]:
        # In slices, as one long read would keep a live run's write-ahead log from shrinking.
        with opened() as db:
            yield from browsing.reply_texts(db, self.name)
            yield from chain.from_iterable(
                browsing.texts(db, self.name, start, start + _SEARCH_SLICE)
                for start in range(0, len(self), _SEARCH_SLICE)
            )

    def log(self) -> str:
        return self._viewer.log(self.run)

    def _read_report(self) -> None:
        try:
            self.report = self._viewer.report(self.name)
        except Error:  # A damaged run must still open, so that the inspector can explain it.
            self.report = Report(self.run, None, None, None, self.run.folder)

    def _read_summary(self) -> None:
        with suppress(msgspec.DecodeError):
            summary = msgspec.json.decode(runs.summary(self._db, self.name) or "", type=Summary)
            self.report = msgspec.structs.replace(self.report, summary=summary)


class Browser(Viewer):
    """A viewer that holds runs open, and keeps what it has read of the last few large ones."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[tuple[str, float], Progress] = {}

    @explained()
    def open(self, name: str) -> OpenRun:
        """A folder or an export is read whole, which may take seconds, and needs no store."""
        if (path := outside(name)) is None:
            run = self.run(name)
            return StoredRun(self, self._db, run, self._progress(run))
        from sov33.runs.viewing.received import ReceivedRun

        return ReceivedRun(path)

    def read_ahead(self, run: Run) -> Iterator[None]:
        """In steps, so that a large run is whole when it opens. Opening says what is wrong."""
        if run.done > _SLICE:
            with suppress(Error):
                yield from self.open(run.id).catch_up()

    def _progress(self, run: Run) -> Progress:
        blank = Stage.UNKNOWN if run.state == "sealed" and not run.done else Stage.WAITING
        key = run.id, run.created  # An id comes back if its run is deleted and imported.
        progress = self._kept.pop(key, None) or Progress(run.n_questions, blank)
        if run.done > _SLICE:
            self._kept = dict([*self._kept.items(), (key, progress)][-_KEPT:])
        return progress


def outside(name: str) -> Path | None:
    path = expanded(name)
    return path.absolute() if is_path(str(path) if name.startswith("~") else name) else None
