"""The words on a receipt's screen. An errand prints each check, then the whole verification."""

from typing import Any

from sov33.runs.viewing.browsing import OpenRun
from sov33_tui import marks
from sov33_tui.errands import Errand
from sov33_tui.lines import Line, field, wrap

_VERDICTS = {"passed": "Verified", "unconfirmed": "Intact, but unconfirmed", "failed": "FAILED"}
_DIFFERENCES = 20


def verdict(errand: Errand, width: int) -> list[Line]:
    if (whole := _whole(errand)) is None:
        if errand.running:
            return [[("… Verifying", "accent bold")]]
        return wrap([("✗ Not verified  ", "bad bold"), (errand.problem, "")], width)
    sign, style = marks.CHECKS[whole["status"]]
    line = [(f"{sign} {_VERDICTS[whole['status']]}", f"{style} bold")]
    if whole["status"] == "failed":
        return wrap([*line, (f"  {whole['checks'][-1]['detail']}", "")], width)[:3]
    line += [("  signer ", "muted"), *marks.standing(whole["signer"])]
    line += [("  council ", "muted"), (whole.get("council") or "none", "")]
    if doubts := [check["name"] for check in whole["checks"] if check["status"] != "passed"]:
        line += [("  unconfirmed ", "muted"), (", ".join(doubts), "warning")]
    return wrap(line, width)


def intact(errand: Errand) -> bool:
    whole = _whole(errand)
    return whole is not None and whole["status"] != "failed"


def bad_row(errand: Errand) -> int | None:
    failed = (check for check in _checks(errand) if check["status"] == "failed")
    return next((check["row"] for check in failed), None)


def checks(errand: Errand, width: int) -> list[Line]:
    lines = []
    for check in _checks(errand):
        sign, style = marks.CHECKS[check["status"]]
        lines += field(f"{sign} {check['name']}", [(check["detail"], "")], width, style=style)
    if errand.running and not _whole(errand):
        lines += wrap([("… ", "accent"), (errand.latest, "muted")], width)
    return lines


def recheck(kind: str, errand: Errand, width: int) -> list[Line]:
    whole = _whole(errand)
    lines = [
        [(f"{kind.title()}  ", "bold"), ("running" * (errand.running and not whole), "accent")]
    ]
    if whole is not None:
        sign, style = marks.CHECKS[whole["status"]]
        lines[0].append((f"{sign} {whole['status']}", f"{style} bold"))
        for i, difference in list(whole.get("differing_rows", {}).items())[:_DIFFERENCES]:
            lines += field(f"  row {i}", [(difference, "")], width)
    elif not errand.running:
        lines += wrap([(f"✗ {errand.problem}", "bad")], width)
    return [*lines, *checks(errand, width)]


def facts(run: OpenRun, errand: Errand, width: int) -> list[Line]:
    root, summary = run.report.root, run.report.summary
    if root is None:
        return []
    lines = [[("The receipt says" if intact(errand) else "The receipt claims, unproved", "bold")]]
    if summary is not None:
        lines += field(summary.primary, marks.headline(summary, provisional=False), width)
    for name, value in (
        ("model", root.model),
        ("benchmark", f"{root.bench}, {root.n_questions:,} rows"),
        ("care score", f"{root.care_score:.2%}"),
        ("signed", root.timestamp),
        ("signer", root.verify_key),
        ("root_chain", root.root_chain),
        ("content_root", root.content_root),
        ("experiment", root.experiment),
        ("run", root.run_id),
    ):
        lines += field(name, [(value, "")], width)
    return lines


def link(run: OpenRun, i: int, width: int) -> list[Line]:
    found, before = run.link(i), run.link(i - 1) if i else None
    if found is None:
        return [[(f"Link {i:,} is missing or cannot be read.", "bad")]]
    follows = run.follows(i)
    sign, style = marks.CHECKS["passed" if follows else "failed"]
    sum_ = f"{sign} chain {'is' if follows else 'is not'} Keccak-256(previous + sigil)"
    root = run.report.root
    if root and i == len(run) - 1:
        sum_ += ", and is root_chain" if found.chain == root.root_chain else "; NOT root_chain"
    parts = (
        ("digest", found.row),
        ("previous", before.chain if before else "missing" if i else "64 zeros"),
        ("sigil", found.sigil),
        ("chain", found.chain),
    )
    lines = [line for name, value in parts for line in field(name, [(value, "")], width, 10)]
    return [*lines, [(sum_, style)]]


def _whole(errand: Errand) -> dict[str, Any] | None:
    return next((result for result in errand.results if "checks" in result), None)


def _checks(errand: Errand) -> list[dict[str, Any]]:
    whole = _whole(errand)
    return errand.results if whole is None else list(whole["checks"])
