"""Read runs, live or finished, from the store, a run folder or an exported file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from types import TracebackType
from typing import Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sov33 import benchmarks
from sov33.benchmarks.base import Reading
from sov33.errors import BadInput, Error
from sov33.receipts import format as fmt
from sov33.records import Config, Row, Sample, Summary
from sov33.runs.checks.opening import Opened, is_path, open_receipt
from sov33.runs.jobs import log_path
from sov33.store import rows, runs
from sov33.store.db import connect, transaction
from sov33.store.rows import Mark
from sov33.store.runs import Run

T = TypeVar("T")


class Report(Struct, frozen=True):
    """What a run says of itself. Only `verify` says whether that is true."""

    run: Run | None
    """Null outside the store."""
    config: Config | None
    summary: Summary | None
    """Provisional until there is a root."""
    root: fmt.Root | None
    folder: str | None


class RowDetail(Struct, frozen=True):
    row: Row
    """For an unsigned row: the question and the replies so far, without grades."""
    link: fmt.Link | None
    readings: list[list[Reading | None]]
    """By sample and turn: where today's scorer finds the answer, and by which rule."""
    failure: str | None


class Viewer:
    """A connection to the store, for one thread at a time. RUN is an id or a unique prefix."""

    def __init__(self) -> None:
        self._db = connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def runs(self) -> list[Run]:
        return runs.select(self._db)

    def run(self, run: str) -> Run:
        return runs.find(self._db, run)

    def job(self, run: Run) -> Sequence[Run]:
        """The runs that share its job."""
        return runs.select(self._db, "job_id = ?", run.job_id)[::-1] or [run]

    def marks(self, run: Run, after: int = 0) -> Sequence[Mark]:
        return rows.marks(self._db, run.id, after)

    def links(self, run: Run, start: int, count: int) -> Sequence[fmt.Link]:
        return rows.links(self._db, run.id, start, count)

    def chain_head(self, run: Run) -> fmt.Link | None:
        return rows.chain_head(self._db, run.id)

    def failures(self, run: Run) -> dict[int, str]:
        return rows.failures(self._db, run.id)

    def log(self, run: Run, last_bytes: int = 2**16) -> str:
        path = log_path(run.worker_id or "none")
        if not path.exists():
            return ""
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - last_bytes))
            return file.read().decode(errors="replace")

    def report(self, run: str) -> Report:
        """RUN may also be a run folder or an exported file."""
        if is_path(run):
            with open_receipt(run) as source:
                return _report(None, source.receipt.documents, str(Path(run).absolute()))
        found = self.run(run)
        documents = runs.documents(self._db, found.id)
        if summary := runs.summary(self._db, found.id):
            documents[fmt.SUMMARY] = summary.encode()
        return _report(found, documents, found.folder)

    def row(self, run: str, i: int, sample: int | None = None) -> RowDetail:
        """RUN may also be a run folder or an exported file. Given a `sample`, only it is read."""
        report, failure, row = self.report(run), None, None
        link: fmt.Link | None = None
        if report.run is None:
            with open_receipt(run) as source:
                pairs = zip(_rows_of(source), source.receipt.links or (), strict=False)
                if 0 <= i < 2**53 and (pair := next(islice(pairs, i, None), None)):
                    row, link = (
                        decoded(pair[0], Row, fmt.ROWS),
                        decoded(pair[1], fmt.Link, fmt.CHAIN),
                    )
        elif 0 <= i < report.run.n_questions:
            with transaction(self._db, write=False):
                row, link = self._stored_row(report.run.id, i)
            failure = self.failures(report.run).get(i)
        if row is None:
            raise BadInput(f"That run has no row {i}.", "Rows count from zero.")
        return RowDetail(row, link, readings_of(row, report.config, sample), failure)

    def rows(self, run: str) -> Iterator[Row]:
        """A sealed run's rows in order, one at a time. RUN may be anywhere."""
        with open_receipt(run) as source:
            yield from (decoded(line, Row, fmt.ROWS) for line in _rows_of(source))

    def _stored_row(self, run_id: str, i: int) -> tuple[Row | None, fmt.Link | None]:
        if (item := rows.item(self._db, run_id, i)) is not None:
            samples = [Sample(turns, None) for turns in rows.replies(self._db, run_id, i).values()]
            return Row(
                i, item.id, item.tags, item.question, item.key, samples, None, None, {}
            ), None
        signed = zip(
            list(rows.lines(self._db, run_id, i, 1)),
            rows.links(self._db, run_id, i, 1),
            strict=False,
        )
        return next(((decoded(line, Row, fmt.ROWS), link) for line, link in signed), (None, None))


def _report(run: Run | None, documents: dict[str, bytes], path: str | None) -> Report:
    if run is None and fmt.ROOT not in documents:
        raise BadInput(f"{path} is not a run folder: it has no {fmt.ROOT}.")

    def read(name: str, shape: type[T]) -> T | None:
        return decoded(documents[name], shape, name) if name in documents else None

    root = read(fmt.ROOT, fmt.Root)
    if root is not None and root.bft_council is not None:
        root = replace(root, bft_council=_quorum(documents))
    return Report(run, read(fmt.CONFIG, Config), read(fmt.SUMMARY, Summary), root, path)


def _quorum(documents: dict[str, bytes]) -> str | None:
    """The root's own word is unsigned, so a quorum is shown only after it is counted."""
    from sov33.keys.trust import Trust
    from sov33.receipts import council
    from sov33.receipts.integrity import check_root
    from sov33.receipts.verify import check_council

    try:
        members = council.of(documents, check_root(fmt.Receipt(documents, None, [])))
    except fmt.Broken:
        return None
    return check_council(members, Trust())[1] if members else None


def _rows_of(source: Opened) -> Iterable[bytes]:
    if source.receipt.rows is None:
        raise BadInput("That receipt does not hold its rows.")
    return source.receipt.rows


def decoded(data: bytes, shape: type[T], file: str) -> T:
    try:
        return fmt.read(data, shape, file)
    except fmt.Broken as broken:
        raise Error(f"{broken}.", "`sov33 verify` says more.") from broken


def readings_of(row: Row, config: Config | None, only: int | None) -> list[list[Reading | None]]:
    unread: list[list[Reading | None]] = [[None] * len(sample.turns) for sample in row.samples]
    if config is None:
        return unread
    generation = config.experiment.generation
    try:
        with fmt.blaming(fmt.ROWS):
            bench = benchmarks.find(generation.bench)
            return [
                [bench.read(row.question, turn, generation.protocol) for turn in sample.turns]
                if only in (None, s)
                else unread[s]
                for s, sample in enumerate(row.samples)
            ]
    except fmt.Broken:  # A stranger's row, or a newer release's, can still be shown.
        return unread
