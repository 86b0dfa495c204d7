"""A receipt from outside the store, held open. Any part of it may be damaged or hostile."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from sov33 import benchmarks
from sov33.benchmarks.rows import result_of
from sov33.errors import BadInput, Error
from sov33.receipts import format as fmt
from sov33.records import Row
from sov33.runs.checks.opening import open_receipt
from sov33.runs.viewing import briefs
from sov33.runs.viewing.briefs import Brief
from sov33.runs.viewing.browsing import OpenRun
from sov33.runs.viewing.progress import Progress, Stage
from sov33.runs.viewing.viewer import Report, RowDetail, Viewer, decoded, readings_of


class _Spool:
    """Lines by number, kept in a nameless file so that a large receipt takes little memory."""

    def __init__(self, lines: Iterable[bytes] | None) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115, as it lives as long as this does.
        weakref.finalize(self, self._file.close)
        self._ends = array("Q", [0])
        with suppress(fmt.Broken):  # The lines before the damage can still be shown.
            for line in lines or ():
                self._ends.append(self._ends[-1] + self._file.write(line))
        self._file.flush()

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, i: int) -> bytes:
        """Empty where there is no such line."""
        if not 0 <= i < len(self):
            return b""
        return os.pread(self._file.fileno(), self._ends[i + 1] - self._ends[i], self._ends[i])


class ReceivedRun(OpenRun):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        with open_receipt(self.name) as source:
            self._rows, self._links = _Spool(source.receipt.rows), _Spool(source.receipt.links)
            root = None
            with suppress(fmt.Broken):
                root = fmt.read(source.receipt.documents.get(fmt.ROOT, b""), fmt.Root, fmt.ROOT)
        self.report = Report(None, None, None, root, self.name)
        with Viewer() as viewer, suppress(Error):  # The inspector says what is wrong with it.
            self.report = viewer.report(self.name)
        self.model, self.bench = (root.model, root.bench) if root else (path.name, "")
        self.progress = Progress(max(len(self._rows), len(self._links)), Stage.UNKNOWN)
        self.head = self.link(len(self._links) - 1)
        if benchmarks.exists(self.bench):
            self._read_outcomes()

    def refresh(self) -> None:
        pass

    def brief(self, i: int) -> Brief | None:
        return briefs.brief(self._rows[i])

    def detail(self, i: int, sample: int = 0) -> RowDetail:
        if not self._rows[i]:
            raise BadInput(f"That receipt does not hold row {i}.")
        row = decoded(self._rows[i], Row, fmt.ROWS)
        return RowDetail(row, self.link(i), readings_of(row, self.report.config, sample), None)

    def link(self, i: int) -> fmt.Link | None:
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(self._links[i], type=fmt.Link)
        return None

    def texts(self) -> Iterator[tuple[int, bytes]]:
        return ((i, self._rows[i]) for i in range(len(self._rows)))

    def _read_outcomes(self) -> None:
        bench = benchmarks.find(self.bench)
        for i, line in self.texts():
            with suppress(fmt.Broken, RecursionError), fmt.blaming(fmt.ROWS):
                result = result_of(bench, msgspec.json.decode(line, type=Row))
                self.progress.add(i, result.tags.get("category"), result.outcome, result.score)
