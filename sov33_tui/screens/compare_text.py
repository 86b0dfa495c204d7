"""The words and figures of the table of models."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sov33 import display
from sov33_tui import marks
from sov33_tui.lines import Line, fit, joined, styled, wrap
from sov33_tui.widgets import charts, plot

if TYPE_CHECKING:
    from sov33.reports.comparing import Line as Model
    from sov33.reports.gates import Gate
    from sov33.reports.results import Entry
    from sov33.runs.viewing.overview import Overview

BEGIN: Line = [
    ("No sealed runs yet.\n\n", "bold"),
    ("Each model gets a line here once a run of it has finished. ", ""),
    ("Press 1, then n, to start one.", ""),
]
_WITH_INTERVAL = 24
_ABOUT_LINES = 3


def cell(
    entry: "Entry | None", overview: "Overview | None", letters: Mapping[str, str], width: int
) -> Line:
    if entry is None or entry.headline is None or overview is None:
        return [("      -   ", "muted")]
    score = marks.score(entry.headline.primary, entry.score, provisional=False, tight=True)
    status, _ = overview.statuses.get(entry.run_id, ("unmeasured", ""))
    sign = marks.GATES[status] if status != "unmeasured" else (" ", "")
    letter = (letters.get(entry.run_id, " "), "warning")
    return [score[0], (" ", ""), sign, letter, *score[1:] * (width >= _WITH_INTERVAL)]


def pointed(cell: Line) -> Line:
    """With a sign, as without colours the cursor's whole line is marked."""
    return [("▸" + "".join(text for text, _ in cell)[1:], "accent mark")]


def about(model: "Model", bench: str, overview: "Overview", width: int) -> list[Line]:
    from sov33.reports.results import weights_label

    first = [[(model.label, "bold")], [(weights_label(model.weights), "muted")]]
    if (entry := model.cells.get(bench)) is None or entry.headline is None:
        rest = [[(f"It has no sealed run of {bench}.", "muted")]]
    else:
        primary = entry.headline.primary
        first.append([(f"run {entry.run_id}", "muted")])
        score = [(f"{primary} ", "muted"), (display.score(primary, entry.score), "")]
        gate = marks.gate_reason(overview.statuses.get(entry.run_id))
        rest = [*wrap(joined([score, gate]), width), *wrap([(entry.terms, "muted")], width)]
    lines = [fit(joined(first), width), *rest, *[[]] * (_ABOUT_LINES - len(rest))]
    return lines + (wrap([(overview.problem, "bad")], width) if overview.problem else [])


def spans(
    models: "Sequence[Model]",
    own: "Model",
    bench: str,
    gate: "Gate | None",
    width: int,
    height: int,
) -> list[Line]:
    """One benchmark's scores on one scale, best first, around those of `own`."""
    entries = ((model, model.cells.get(bench)) for model in models)
    scored = [(m, e.headline.primary, e.score) for m, e in entries if e and e.headline and e.score]
    if not scored:
        return []
    scored.sort(key=lambda it: -(it[2].value or 0))
    metric = scored[0][1]
    bar = gate.min if gate and gate.metric == metric else None
    scale = charts.scale([charts.bounds(score, metric) for *_, score in scored], metric, bar)
    names = min(max(len(model.label) for model in models), width // 3)
    room = width - names - 29
    title = bench + (f", gate {gate.needs}" if gate else "")
    lines = [[*fit([(title, "bold")], names + 29), (plot.ruler(scale, room), "muted")]]
    at = next((i for i, it in enumerate(scored) if it[0] is own), 0)
    top = max(min(at - height // 2, len(scored) - height + 1), 0)
    for model, _, score in scored[top : top + height - 1]:
        name = fit([(marks.model(model.label, names), "")], names)
        figures = fit([(" ", ""), *marks.score(metric, score, provisional=False)], 29)
        style = "accent" if model is own else "muted"
        span = plot.span(charts.bounds(score, metric), scale, room, style)
        lines.append([*styled(name, "bold accent" * (model is own)), *figures, *span])
    return lines
