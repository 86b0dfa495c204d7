"""Gates and comparisons as plain cells: the same in a terminal, in Markdown and on a page."""

from typing import TYPE_CHECKING

from sov33 import display
from sov33.records import Metric
from sov33.reports.results import weights_label

if TYPE_CHECKING:
    from sov33.reports.comparing import Table
    from sov33.reports.exporting import Sealed
    from sov33.reports.gating import Decision
    from sov33.reports.paired import Difference
    from sov33.reports.pairing import Pair

Grid = list[list[str]]
"""The first row is the heading."""


def change(metric: str, found: Metric) -> str:
    """A rate changes by percentage points."""
    scale, unit = (100, " points") if display.is_rate(metric) else (1, "")
    value, low, high = (f"{(it or 0) * scale:+.2f}" for it in (found.value, found.low, found.high))
    return value + unit + ("" if found.low is None else f" ({low} to {high})")


def test(difference: "Difference") -> str:
    p = "p < 0.0001" if difference.p < 1e-4 else f"p = {difference.p:.4f}"
    return f"{p}, {difference.test}"


def score_grid(table: "Table") -> tuple[Grid, list[str]]:
    """Also returns a note per benchmark. Letters tell apart the runs of a mixed column."""
    grid = [["Model", *table.benches]] + [[line.label] for line in table.lines]
    notes, mixed = [], False
    for bench in table.benches:
        marks = {run_id: f" [{it}]" for run_id, it in table.letters(bench).items()}
        mixed |= bool(marks)
        for line, row in zip(table.lines, grid[1:], strict=True):
            if (entry := line.cells.get(bench)) is None or entry.headline is None:
                row.append("-")
                continue
            metric, mark = entry.headline.primary, marks.get(entry.run_id, "")
            row.append(display.score(metric, entry.score) + mark)
            notes.append(f"{bench}{mark}: {metric}; {entry.terms}")
    if mixed:
        notes.append("Scores with different letters differ in their questions or their terms.")
    return grid, list(dict.fromkeys(notes))


def pair_grid(pairs: "list[Pair]") -> Grid:
    grid = [["Benchmark", "Paired", "Change (95% interval)", "Gained", "Lost", "Test", "Verdict"]]
    for pair in pairs:
        found, gained = pair.difference, sum(flip.gained for flip in pair.flips)
        paired = f"{pair.n:,}" + " (without {:,} and {:,})".format(*pair.left_out) * any(
            pair.left_out
        )
        counts = f"{gained:,}", f"{len(pair.flips) - gained:,}"
        moved = change(pair.metric, found.change)
        grid.append([pair.bench, paired, moved, *counts, test(found), found.verdict])
    return grid


def card_grid(runs: "list[Sealed]") -> Grid:
    grid = [["Benchmark", "Metric", "Score", "Terms"]]
    for run in runs:
        metric = run.summary.primary
        grid.append(
            [run.root.bench, metric, display.score(metric, run.entry.score), run.entry.terms]
        )
    return grid


def receipt_grid(runs: "list[Sealed]") -> Grid:
    grid = [
        ["Model", "Benchmark", "Run", "Cut off", "Unanswered", "Errors", "Content root", "Check"]
    ]
    for run in runs:
        counts = (f"{run.summary.counts.get(it, 0):,}" for it in display.LOSSES)
        root = run.root
        grid.append([run.label, root.bench, root.run_id, *counts, root.content_root, run.standing])
    return grid


def gate_grids(decision: "Decision") -> list[Grid]:
    """The results, those against a baseline if there are any, and what each gate stands for."""
    results = [["Gate", "Result", "Score (95% interval)", "Needs", "Run", "Note"]]
    against = [["Gate", "Baseline", "Change (95% interval)", "Test"]]
    terms = [["Gate", "Metric", "Protocol", "Judge", "Reason"]]
    for it in decision.findings:
        gate, found = it.gate, it.difference
        score = display.score(gate.metric, it.score)
        results.append([gate.bench, it.status, score, gate.needs, it.run_id or "-", it.why])
        if it.baseline is not None:
            paired = [change(it.tested or "", found.change), test(found)] if found else ["-", "-"]
            against.append([gate.bench, display.score(gate.metric, it.baseline), *paired])
        how = ", ".join(
            filter(None, [gate.protocol, gate.split and f"split {gate.split}", gate.anchor])
        )
        terms.append([gate.bench, gate.metric, how, gate.judge or "rules", gate.reason])
    return [grid for grid in (results, against, terms) if len(grid) > 1]


def gate_title(decision: "Decision") -> str:
    known = decision.weights.weights or decision.weights.served_name
    against = f", against {decision.baseline}" if decision.baseline else ""
    return decision.model + f" ({weights_label(decision.weights)})" * bool(known) + against


def gate_verdict(decision: "Decision") -> list[str]:
    statuses = [finding.status for finding in decision.findings]
    counts = {name: statuses.count(name) for name in ("passed", "failed", "unmeasured")}
    word = "PASSED" if decision.passed else "NOT PASSED"
    left_out = [f"Left out: {', '.join(decision.left_out)}."] * bool(decision.left_out)
    return [*decision.notices, *left_out, f"{word}: {display.counts(counts)}."]
