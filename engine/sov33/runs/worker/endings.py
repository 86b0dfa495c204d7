"""What to tell the user of a run that stopped short."""

import logging

from sov33.errors import Error
from sov33.records import Judge
from sov33.runs.plan import Plan
from sov33.runs.worker.evaluation import MOST_FAILURES_IN_A_ROW, AllFailing
from sov33.runs.worker.judging import Judging
from sov33.store import rows
from sov33.store.db import Db

log = logging.getLogger("sov33")


def incomplete(
    db: Db, run_id: str, plan: Plan, judge: Judge | None, judging: Judging | None
) -> str:
    resume = f"sov33 resume {run_id}"
    if judging is not None and judging.lost is not None:
        return f"The judge was lost. {judging.lost} The replies are kept for `{resume}`."
    if judging is None and judge is not None:
        return f"Its judge, {judge.name}, has no key here. Set that again, and run `{resume}`."
    if judging is None and plan.benchmark.judges:
        return (
            "No judge is configured; the replies are kept. Set OPENAI_API_KEY and run "
            f"`{resume}`, or `{resume} --judge NAME --judge-url URL`."
        )
    left = rows.open_rows(db, run_id)
    return (
        f"{len(left)} of {plan.selected.count} rows failed. {_failure(db, run_id, plan, left[0])} "
        f"`{resume}` tries them again; --finalize counts them as errors."
    )


def failed(db: Db, run_id: str, plan: Plan, error: Exception) -> str:
    if isinstance(error, AllFailing):
        last = _failure(db, run_id, plan, error.last_row)
        return f"{MOST_FAILURES_IN_A_ROW} requests in a row failed. {last}"
    if isinstance(error, Error):
        return str(error)
    log.error("Run %s failed", run_id, exc_info=error)
    if isinstance(error, MemoryError):
        return "There is too little memory. Close other programs, or choose a smaller model."
    cause = " ".join(str(error).split())[:300]
    return f"{type(error).__name__}: {cause} (`sov33 show {run_id} --log` has more.)"


def _failure(db: Db, run_id: str, plan: Plan, i: int) -> str:
    """A server's error may quote the question, and a withheld one must stay in the store."""
    if plan.origin.withheld:
        return f"`sov33 show {run_id} --row {i}` says why."
    return f"Row {i}: {rows.failures(db, run_id)[i]}"
