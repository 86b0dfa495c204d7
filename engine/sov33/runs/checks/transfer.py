"""Runs out of this machine and into it."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from sov33 import benchmarks, home
from sov33.benchmarks.rows import result_of
from sov33.errors import BadInput, Error
from sov33.paths import expanded
from sov33.receipts import bundle, folder
from sov33.receipts import format as fmt
from sov33.receipts.integrity import check_root
from sov33.receipts.verdicts import Verification
from sov33.records import Row
from sov33.runs.checks.opening import is_path, open_receipt
from sov33.runs.checks.verifying import verify_opened
from sov33.sources import catalog
from sov33.store import progress, runs
from sov33.store.db import Db, opened, transaction
from sov33.writing import replacing

_STEPS_AT_ONCE = 200
_RUN_ID = re.compile("[0-9a-f]{12}")


class Imported(Struct, frozen=True):
    verification: Verification
    stored: bool
    """False when it failed, or when the store held this very receipt already."""


def export(run: str, output: str | None = None) -> Path:
    """Write a bundle. `output` is a file, or a folder for `RUN_ID.zip`: by default, this one."""
    with open_receipt(run) as source:
        root = _exportable(source.receipt)
        name = root.run_id if _RUN_ID.fullmatch(root.run_id) else "run"
        path = expanded(output or ".")
        path = path / f"{name}.zip" if path.is_dir() else path
        with replacing(path) as file:
            bundle.write(file, _publishable(source.receipt, root), name)
    return path


def export_receipt(run: str) -> bytes:
    """The single-file receipt: the root, with the chain inline."""
    with open_receipt(run) as source:
        check_root(source.receipt)
        return bundle.single_file(source.receipt)


def import_run(path: str, *, trust: Sequence[str] = (), data: str | None = None) -> Imported:
    """Verify a folder or a bundle, and store it unless it fails."""
    if not is_path(path):
        raise BadInput(f"There is no file or folder {path}.", "Give a run folder or a bundle.")
    with open_receipt(path) as source:
        verification, _ = verify_opened(source, trust=trust, data=data)
        if verification.status == "failed":
            return Imported(verification, stored=False)
        root = _exportable(source.receipt)
        if not _RUN_ID.fullmatch(root.run_id):
            raise BadInput(f"{path} cannot be stored: its `run_id` is not 12 hex digits.")
        if not benchmarks.exists(root.bench):
            raise BadInput(f"{path} is of a benchmark that this SOV33 lacks.", "Upgrade SOV33.")
        with opened() as db, transaction(db):
            if stored := not _held(db, root):
                _store(db, source.receipt, root)
    return Imported(verification, stored)


def _exportable(receipt: fmt.Receipt) -> fmt.Root:
    if receipt.bare:
        raise BadInput(
            "A single-file receipt holds only the root and the chain.", "Use the run's bundle."
        )
    return check_root(receipt)


def _publishable(receipt: fmt.Receipt, root: fmt.Root) -> fmt.Receipt:
    withheld = root.withheld or catalog.withheld(root.bench)
    return msgspec.structs.replace(receipt, rows=None) if withheld else receipt


def _held(db: Db, root: fmt.Root) -> bool:
    if not runs.select(db, "runs.id = ?", root.run_id):
        return False
    if root.signature.encode() not in runs.documents(db, root.run_id).get(fmt.ROOT, b""):
        raise Error(
            f"The store holds another run with the id {root.run_id}.",
            f"Keep this one outside the store, or `sov33 rm {root.run_id}` first.",
        )
    return True


def _store(db: Db, receipt: fmt.Receipt, root: fmt.Root) -> None:
    run_id, bench = root.run_id, benchmarks.find(root.bench)
    runs.add(db, run_id, root.model, root.bench, root.n_questions, root.verify_key, None)
    links = [fmt.read(line, fmt.Link, fmt.CHAIN) for line in receipt.links or ()]
    if receipt.rows is None:
        values = ((run_id, *msgspec.structs.astuple(link)) for link in links)
        db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?)", values)
    else:
        steps: list[progress.Step] = []
        for link, line in zip(links, receipt.rows, strict=True):
            with fmt.blaming(fmt.ROWS, link.i):
                result = result_of(bench, fmt.read(line, Row, fmt.ROWS, link.i))
            signed = progress.Signed(link.i, result, line, link.row, link.sigil)
            steps += signed, progress.Chained(link.i, link.chain)
            if len(steps) >= _STEPS_AT_ONCE or link is links[-1]:
                progress.record(db, run_id, steps)
                steps.clear()
    # An editor's byte-order mark or line endings must not reach the script or the viewers.
    documents = {name: body.removeprefix(BOM_UTF8) for name, body in receipt.documents.items()}
    documents[fmt.SCRIPT] = fmt.SCRIPT_TEXT
    path = home.folder("sov33-runs") / run_id
    runs.seal(db, run_id, documents, str(path))
    folder.write(path, documents, _publishable(receipt, root).rows, receipt.links or ())
