"""The words on a run's screen."""

from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING

from sov33 import display
from sov33.runs.viewing.browsing import OpenRun
from sov33_tui import marks
from sov33_tui.lines import Line, bar, field, fit, joined, spread, width_of, wrap
from sov33_tui.widgets import charts, runtable

if TYPE_CHECKING:
    from sov33.gpus import Gpu

_FLIGHT_COLUMN = 30


def status(
    run: OpenRun, gpus: Sequence["Gpu"], gate: tuple[str, str] | None, width: int
) -> list[Line]:
    stored, summary, root = run.run, run.report.summary, run.report.root
    lines = []
    if stored is not None:
        rows = f" {stored.done:,}/{stored.n_questions:,} rows"
        pace = runtable.pace(stored)
        right = [(rows, ""), (f"  {pace}" * bool(pace), "muted")]
        room = min(max(width // 3, 12), 70)
        lines.append([*fit(marks.state(stored.state), 14), *marks.progress(stored, room), *right])
        if width_of(lines[0]) > width:
            lines = [lines[0][:-1], [(pace, "muted")]]
    if summary is not None:
        score = marks.headline(summary, provisional=root is None)
        losses = f"  {marks.losses(summary.counts)}"
        lines += field(summary.primary, [*score, (losses, "muted")], width)
    if gate is not None and root is not None:
        lines += field("gate", marks.gate_reason(gate)[1:], width)
    lines.append(spread(_chain(run, width - 32 * bool(gpus)), _load(run, gpus), width))
    if stored is not None and stored.message:
        lines += wrap([(stored.message, "bad" if stored.state == "failed" else "warning")], width)
    return lines


def in_flight(run: OpenRun, width: int, height: int) -> list[Line]:
    """The longest replies first, against the most tokens that one may have."""
    pulse, config = run.run and run.run.pulse, run.report.config
    if not pulse or not pulse.in_flight:
        return [[("No reply is being written.", "muted")]]
    columns, height = max(width // _FLIGHT_COLUMN, 1), max(height - 1, 1)
    longest = nlargest(columns * height, pulse.in_flight.items(), key=lambda row: row[1])
    limit = max(config.experiment.generation.decoding.max_tokens if config else 1, longest[0][1], 1)
    columns = -(-len(longest) // height)
    digits = len(f"{len(run):,}")
    room = max((width + 2) // columns - digits - 15, 0)
    cells = [
        [(f"row {i:>{digits},} {tokens:>6,} ", ""), *bar(tokens / limit, room, "accent")]
        for i, tokens in longest
    ]
    total = f"{len(pulse.in_flight):,} rows, {sum(pulse.in_flight.values()):,} tokens so far"
    return [[(total, "muted")], *(joined(cells[y::height], "   ") for y in range(height))]


def groups(run: OpenRun, width: int) -> list[Line]:
    summary = run.report.summary
    if summary is None:
        return [[("No row has a score yet.", "muted")]]
    lines: list[Line] = []
    kinds = {kind: found for kind, found in summary.groups.items() if len(found) > 1}
    for kind in sorted(kinds, key=lambda kind: kind != "category"):
        lines += [[(f"by {kind}", "muted")]] * (len(kinds) > 1)
        lines += charts.bars(kinds[kind].items(), summary.primary, width)
    if len(summary.metrics) > 1 or not lines:
        lines += [[("overall", "muted")]] * bool(lines)
        lines += charts.overall(summary.metrics, summary.primary, summary.n_questions, width)
    return lines


def details(run: OpenRun, width: int) -> list[Line]:
    config, summary, root = run.report.config, run.report.summary, run.report.root
    facts = [("model", run.model)]
    if config is not None:
        generation, environment = config.experiment.generation, config.environment
        named = (environment.stack.get(name) for name in ("backend", "device", "dtype"))
        stack = ", ".join(str(part) for part in named if part)
        repeats = environment.repeatability.get("generation", "")
        judge, timings = config.experiment.grading.judge, environment.timings.items()
        facts += [
            ("protocol", f"{generation.protocol}, split {generation.split}"),
            ("repeats", f"{repeats} ({stack})" if stack else repeats),
            ("decoding", f"{generation.decoding.max_tokens:,} tokens, seed {generation.seed}"),
            ("judge", judge.name if judge else ""),
            ("time", ", ".join(f"{k.split('_')[0]} {display.duration(v)}" for k, v in timings)),
            ("usage", display.usage(environment.usage)),
            ("data", environment.dataset.name),
        ]
    if summary is not None:
        rows = f"{summary.n_questions:,} of {summary.n_available:,}"
        facts.append(("rows", f"{rows}: {display.counts(summary.counts)}"))
    if root is not None:
        facts += [("signer", root.verify_key), ("content", root.content_root)]
    facts.append(("folder", run.report.folder or ""))
    return [line for name, text in facts if text for line in field(name, [(text, "")], width, 10)]


def _chain(run: OpenRun, width: int) -> Line:
    if run.head is None:
        return [("chain".ljust(14), "muted"), ("no link yet", "muted")]
    name = "root_chain" if run.report.root else "chain head"
    digest = run.head.chain if width >= 100 else marks.short(run.head.chain)
    return [(name.ljust(14), "muted"), (digest, ""), (f"  {run.head.i + 1:,} links", "muted")]


def _load(run: OpenRun, gpus: Sequence["Gpu"]) -> Line:
    if not (gpus and run.run and run.run.active):
        return []
    total, used = sum(g.total for g in gpus), sum(g.total - g.free for g in gpus)
    loads = [gpu.load for gpu in gpus if gpu.load is not None]
    load = f"{sum(loads) / len(loads):.0%} " if loads else ""
    return [("GPU ", "muted"), (f"{load}{used / 2**30:.1f}/{total / 2**30:.0f} GiB", "")]
