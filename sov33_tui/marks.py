"""The sign and the colour of each state. No two states share a sign, so colour is never needed."""

import time
from collections.abc import Mapping

from sov33 import display
from sov33.records import Metric, Summary
from sov33.runs.viewing.progress import Stage
from sov33.store.runs import Run
from sov33_tui.lines import Line, Part, bar

STAGES: dict[int, Part] = {
    Stage.WAITING: ("·", "border"),
    Stage.GENERATING: ("○", "accent"),
    Stage.REPLIED: ("◐", "accent"),
    Stage.RIGHT: ("■", "good"),
    Stage.WRONG: ("×", "bad"),
    Stage.SCORED: ("◆", "good"),
    Stage.UNANSWERED: ("?", "warning"),
    Stage.CUT_OFF: ("»", "warning"),
    Stage.FAILED: ("!", "special"),
    Stage.UNKNOWN: ("□", "muted"),
}
CHECKS: dict[str, Part] = {
    "passed": ("✓", "good"),
    "failed": ("✗", "bad"),
    "unconfirmed": ("?", "warning"),
}
GATES: dict[str, Part] = {
    "passed": CHECKS["passed"],
    "failed": CHECKS["failed"],
    "unmeasured": ("–", "muted"),
}
_STATES: dict[str, Part] = {
    "queued": ("◌", "muted"),
    "loading": ("○", "accent"),
    "running": ("●", "accent"),
    "judging": ("◐", "accent"),
    "paused": ("‖", "warning"),
    "interrupted": ("↯", "warning"),
    "incomplete": ("◔", "warning"),
    "failed": ("✗", "bad"),
    "cancelled": ("–", "muted"),
    "sealed": ("■", "good"),
    "following": ("●", "accent"),
    "stopped": ("–", "muted"),
}
_SWEEP = 4
_STANDINGS = {"sovereign": "good", "trusted": "good", "revoked": "bad"}


def state(name: str) -> Line:
    sign, style = _STATES.get(name, ("?", "muted"))
    return [(f"{sign} {name}", style)]


def stage(value: int) -> Line:
    sign, style = STAGES[value]
    return [(f"{sign} {Stage(value).word}", style.replace("border", "muted"))]


def gate(status: str) -> Line:
    sign, style = GATES[status]
    return [(sign, style), (f" {status}", style)]


def gate_reason(found: tuple[str, str] | None) -> Line:
    return [("gate ", "muted"), *gate(found[0]), (f": {found[1]}", "muted")] if found else []


def model(name: str, width: int) -> str:
    """Its owner or folder goes first, and then its middle, as checkpoints differ at the end."""
    name = name if len(name) <= width else name.rpartition("/")[2]
    end = max(width, 3) // 2
    return name if len(name) <= width else f"{name[: max(width - end - 1, 0)]}…{name[-end:]}"


def standing(name: str) -> Line:
    return [(name, _STANDINGS.get(name, "warning"))]


def score(name: str, metric: Metric | None, *, provisional: bool, tight: bool = False) -> Line:
    if metric is None or metric.value is None:
        return [(" -", "muted")]
    bounds = display.interval(name, metric)
    if tight and display.is_elo(name) and metric.low is not None:
        bounds = f"{metric.low:.0f}–{metric.high:.0f}"
    elif tight:
        bounds = bounds.replace("%", "").replace(" to ", "–").replace("100.00", "100")
    value = ("~" if provisional else " ") + display.figure(name, metric.value)
    return [(value.rjust(7), "bold"), (f" {bounds}", "muted")]


def headline(summary: Summary, *, provisional: bool) -> Line:
    metric = summary.metrics.get(summary.primary)
    (value, style), *bounds = score(summary.primary, metric, provisional=provisional)
    return [(value.strip(), style), *bounds]


def losses(counts: Mapping[str, int]) -> str:
    return display.counts({name: counts.get(name, 0) for name in display.LOSSES})


def progress(run: Run, width: int) -> Line:
    """Before there are rows, a download fills the bar, and work of unknown length sweeps it."""
    if run.state not in ("queued", "loading"):
        return bar(run.done / max(run.n_questions, 1), width, "accent" if run.active else "muted")
    if run.fraction is not None:
        return bar(run.fraction, width, "accent")
    start = int(time.monotonic()) * _SWEEP % max(width, 1)
    rest = width - start
    return [*bar(0, start, ""), *bar(_SWEEP / max(rest, 1), rest, "accent")]


def short(digest: str, digits: int = 8) -> str:
    return digest if len(digest) <= 2 * digits + 3 else f"{digest[: digits + 2]}…{digest[-digits:]}"
