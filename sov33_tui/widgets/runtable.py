"""Runs as the rows of a table."""

from collections.abc import Collection, Iterable, Mapping

from sov33 import display
from sov33.runs.viewing.listing import standing
from sov33.store.runs import ACTIVE, Run
from sov33_tui import marks
from sov33_tui.lines import Line
from sov33_tui.widgets.table import Column, from_width

COLUMNS = (
    Column("run", 12, shown=from_width(135)),
    Column("started", 16, shown=from_width(155)),
    Column("model", 12, grow=3),
    Column("benchmark", 14, shown=from_width(100)),
    Column("benchmark", 10, shown=range(100)),
    Column("state", 13),
    Column("progress", 8, grow=1, shown=from_width(170)),
    Column("rows", 15, right=True, shown=from_width(115)),
    Column("rows", 6, right=True, shown=range(115)),
    Column("score", 25, shown=from_width(130)),
    Column("score", 19, shown=range(130)),
    Column("gate", 12, shown=from_width(180)),
    Column("gate", 4, shown=range(180)),
    Column("signer", 18, shown=from_width(170)),
    Column("signer", 9, shown=range(95, 170)),
    Column("pace", 22, shown=from_width(196)),
)


def idle_columns(runs: Iterable[Run]) -> Collection[str]:
    """Those that none of these runs would fill. Their room goes to the models' names."""
    states = {run.state for run in runs}
    return ["progress"] * (states <= {"sealed"}) + ["pace"] * states.isdisjoint(ACTIVE)


def cells(run: Run, widths: Mapping[str, int], gate: tuple[str, str] | None) -> dict[str, Line]:
    rows = f"{run.done:,}/{run.n_questions:,}"
    if run.done == run.n_questions:
        rows = f"{run.done:,}"
    elif widths["rows"] < len(rows):
        rows = f"{run.done * 100 // max(run.n_questions, 1)}%"
    found = {
        "run": [(run.id, "muted")],
        "started": [(display.moment(run.created), "muted")],
        "model": [(marks.model(run.model, widths.get("model", 0)), "")],
        "benchmark": [(run.bench, "")],
        "state": marks.state(run.state),
        "rows": [(rows, "")],
        "score": marks.score(
            run.headline.primary if run.headline else "",
            run.score,
            provisional=run.state != "sealed",
            tight=widths["score"] < 25,
        ),
        "pace": [(pace(run), "muted")],
    }
    if gate is not None and not run.active:
        found["gate"] = marks.gate(gate[0])[: 1 if widths["gate"] < 12 else 2]
    if "signer" in widths:
        found["signer"] = signer(run)[: 1 if widths["signer"] < 18 else 2]
    if "progress" in widths and run.state != "sealed":
        found["progress"] = marks.progress(run, widths["progress"])
    return found


def pace(run: Run) -> str:
    if run.activity and run.state in ("queued", "loading"):
        return run.activity + ("" if run.fraction is None else f" {run.fraction:.0%}")
    if run.pulse is None:
        return ""
    left = run.pulse.seconds_left
    speed = f"{run.pulse.tokens_per_second:,.0f} tok/s"
    return speed if left is None else f"{speed}, {display.duration(left)} left"


def signer(run: Run) -> Line:
    return [*marks.standing(standing(run)), (f" {run.verify_key[:8]}", "muted")]
