"""One run's rows: graded, signed, chained and at last sealed."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from sov33 import benchmarks, home
from sov33.benchmarks import rows as grading
from sov33.benchmarks.base import Result
from sov33.errors import Error
from sov33.receipts import folder
from sov33.receipts.chain import Chain, sigil_message
from sov33.receipts.digests import canon, digest, from_hex, to_hex
from sov33.receipts.format import MAX_FILE
from sov33.receipts.seal import seal
from sov33.receipts.signatures import Signer
from sov33.records import Config, Experiment, Item, Row, Summary, Turn
from sov33.runs.worker.recorder import Recorder
from sov33.store import rows, runs
from sov33.store.db import opened
from sov33.store.progress import Chained, Signed


class Ledger:
    def __init__(
        self, run_id: str, experiment: Experiment, signer: Signer, recorder: Recorder
    ) -> None:
        """Takes up whatever the store already holds of the run."""
        self.run_id, self.experiment = run_id, experiment
        self.bench = benchmarks.find(experiment.generation.bench)
        self._signer, self._recorder = signer, recorder
        self._digest = digest(canon(experiment))
        self._chain = Chain()
        self.results: dict[int, Result] = {}
        """Of signed rows, and of failed ones as they would count if finalized."""
        with opened() as db:
            for line, link in zip(rows.lines(db, run_id), rows.links(db, run_id), strict=True):
                if to_hex(digest(line)) != link.row:
                    raise Error(f"Row {link.i} was changed in the store.", "Start a new run.")
                row = msgspec.json.decode(line, type=Row)
                self.results[link.i] = grading.result_of(self.bench, row)
                self._fold(link.i, from_hex(link.sigil), stored=link.chain)

    @property
    def complete(self) -> bool:
        return self._chain.length == self.experiment.generation.selected.count

    def grade(self, i: int, item: Item, samples: Sequence[list[Turn]]) -> Row:
        """Count a row in the provisional score."""
        row = grading.build_row(self.bench, i, item, samples, self.experiment)
        self.results[i] = grading.result_of(self.bench, row)
        return row

    def sign(self, row: Row) -> None:
        if len(line := canon(row)) >= MAX_FILE:  # No verifier would read it.
            raise Error(
                f"Row {row.i} is over a receipt's limit of {MAX_FILE // 2**20} MiB.",
                "Start a run with fewer --samples or a lower --max-tokens.",
            )
        row_digest = digest(line)
        sigil = self._signer.sign(sigil_message(self._digest, row.i, row_digest))
        signed = Signed(row.i, self.results[row.i], line, to_hex(row_digest), to_hex(sigil))
        self._recorder.add(self.run_id, signed, len(line))
        self._fold(row.i, sigil)

    def summary(self) -> Summary:
        return grading.summarize(self.bench, self._in_order(), self.experiment)

    def seal(self, config: Config, out: str | None) -> None:
        """The folder comes first, so that a sealed run always has one."""
        self._recorder.flush()
        path = (Path(out) if out else home.folder("sov33-runs")) / self.run_id
        care = grading.care_score(self._in_order())
        with opened() as db:
            links = rows.links(db, self.run_id)
            documents = seal(self.run_id, config, self.summary(), care, links, self._signer)
            lines = None if config.environment.dataset.withheld else rows.lines(db, self.run_id)
            try:
                folder.write(path, documents, lines, map(msgspec.json.encode, links))
            except OSError as error:
                raise Error(
                    f"Cannot write {path}: {error.strerror}.",
                    "The rows are safe in the store: make room and resume, or resume with --out.",
                ) from error
        self._recorder.put(runs.seal, self.run_id, documents, str(path))
        self._recorder.flush()

    def _in_order(self) -> list[Result]:
        return [self.results[i] for i in sorted(self.results)]

    def _fold(self, i: int, sigil: bytes, stored: str = "") -> None:
        for j, head in self._chain.add(i, sigil):
            if (chain := to_hex(head)) != stored:
                self._recorder.add(self.run_id, Chained(j, chain))
