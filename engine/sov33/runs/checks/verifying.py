"""Verify a run, wherever it lies, with what this machine knows of data and keys."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from sov33.benchmarks.base import Result
from sov33.keys.trust import Trust
from sov33.receipts import format as fmt
from sov33.receipts.integrity import Signed
from sov33.receipts.verdicts import Check, Verification
from sov33.receipts.verify import Verifier
from sov33.runs.checks.known_data import KnownData
from sov33.runs.checks.opening import Opened, open_receipt, open_stored
from sov33.runs.checks.spreading import spread
from sov33.store import rows, runs
from sov33.store.db import Db, opened
from sov33.store.runs import Run

OnCheck = Callable[[Check], None]


def verify(
    run: str,
    *,
    trust: Sequence[str] = (),
    data: str | None = None,
    on_check: OnCheck = lambda _: None,
) -> Verification:
    """`trust` holds public keys in hex. `data` is a copy that the questions must match."""
    with open_receipt(run) as source:
        return verify_opened(source, trust=trust, data=data, on_check=on_check)[0]


def verify_all(*, trust: Sequence[str] = ()) -> Iterator[Verification]:
    """Every sealed run in the store, newest first."""
    with opened() as db:
        sealed = runs.sealed(db)
    for run_id in sealed:
        with open_stored(run_id) as source:
            yield replace(verify_opened(source, trust=trust)[0], run_id=run_id)


def verify_opened(
    source: Opened,
    *,
    trust: Sequence[str] = (),
    data: str | None = None,
    on_check: OnCheck = lambda _: None,
) -> tuple[Verification, Signed | None]:
    verifier = Verifier(source.receipt, KnownData(data), Trust(trust), spread)
    verification, signed = verifier.run(on_check), verifier.signed
    if source.db and source.run and signed and verification.status != "failed":
        held = 0 if source.receipt.rows is None else signed.root.n_questions
        check = _check_index(source.db, source.run, signed.root, held, verifier.results)
        on_check(check)
        verification = replace(verification, checks=[*verification.checks, check])
    return verification, signed


def _check_index(
    db: Db, run: Run, root: fmt.Root, held: int, results: list[Result] | None
) -> Check:
    """Lists and maps are drawn from unsigned copies of signed facts, so those must agree too."""
    listed = (run.id, run.model, run.bench, run.n_questions, run.done, run.verify_key, run.state)
    signed = (root.run_id, root.model, root.bench, root.n_questions, held, root.verify_key)
    if listed != (*signed, "sealed"):
        return Check("store", "failed", f"{fmt.ROOT}: the store lists it differently", fmt.ROOT)
    # A viewer would show such a question in place of the signed row.
    if unsigned := rows.open_rows(db, run.id):
        detail = f"{fmt.ROWS}, row {unsigned[0]}: the store holds an unsigned copy"
        return Check("store", "failed", detail, fmt.ROWS)
    if results is not None:
        marks = {mark.i: mark for mark in rows.marks(db, run.id)}
        for i, result in enumerate(results):
            mark = marks.get(i)
            if not mark or (mark.id, mark.category, mark.outcome, mark.score) != rows.indexed(
                result
            ):
                detail = f"{fmt.ROWS}, row {i}: the store lists it differently"
                return Check("store", "failed", detail, fmt.ROWS, i)
    return Check("store", "passed", "the store's lists agree with the receipt")
