"""The running score as a curve, and a summary's groups as bars."""

import math
from collections.abc import Collection, Mapping

from sov33 import display
from sov33.records import Group, Metric
from sov33.runs.viewing.progress import Progress
from sov33_tui.lines import Line, bar, fit, spread
from sov33_tui.widgets import plot
from sov33_tui.widgets.plot import Bounds, Scale

_ELO_MARGIN = 50


def curve(
    progress: Progress, metric: str, gate: float | None, width: int, height: int
) -> list[Line]:
    """The mean so far as a line, inside its 95% interval, by the number of rows scored."""
    n, columns, rows = progress.scored, width - plot.AXIS, height - 1
    if not n or columns < 2 or rows < 2:
        return [[(f"No row has a score{' yet' * (not progress.arrived)}." * (not n), "muted")]]
    # The axes move in big steps, so that a live plot changes only at its tip.
    extent = n if len(progress.arrived) == len(progress.stages) else 4 ** math.ceil(math.log(n, 4))
    extent = min(max(extent, 16), len(progress.stages))
    steps = [math.ceil((x + 1) * extent / (2 * columns)) for x in range(2 * columns)]
    reached = [step for step in steps if step <= n] or [n]
    points = [bounds(progress.running(step), metric) for step in reached]
    drawn = plot.curve(points, scale(points[len(points) // 6 :], metric, gate), columns, rows)
    legend = "" if gate is None else f"   ╌ gate {display.figure(metric, gate)}"
    left = [("      0", "muted"), (legend, "warning")]
    return [*drawn, spread(left, [(f"{extent:,} rows", "muted")], width)]


def bars(groups: Collection[tuple[str, Group]], primary: str, width: int) -> list[Line]:
    names = min(max((len(name) for name, _ in groups), default=0), max(width * 9 // 20, 8))
    # The Elo scale has no top, so a board's bars are of the range that it has.
    values = [it.value for _, group in groups for it in group.metrics.values() if it.value]
    elo = display.is_elo(primary) and values
    floor, span = (min(values) - _ELO_MARGIN, max(values) - min(values)) if elo else (0, 0)
    drawn = []
    for name, group in groups:
        shown = primary if primary in group.metrics else next(iter(group.metrics), primary)
        metric = group.metrics.get(shown, Metric(None, None, None))
        figures = [(f" {display.figure(shown, metric.value):>7}", "")]
        if width >= 64:
            figures += [(f" {display.interval(shown, metric):>17}", "muted")]
        figures += [(f" {group.n:>6,}", "muted")] * (width >= 44)
        room = max(width - names - 1 - sum(len(text) for text, _ in figures), 0)
        best = span + _ELO_MARGIN if elo else top(shown)
        filled = bar(((metric.value or 0) - floor) / best, room, "accent")
        label = name if len(name) <= names else name.rpartition(":")[2]
        drawn.append([*fit([(label, "")], names), (" ", ""), *filled, *figures])
    return drawn


def overall(metrics: Mapping[str, Metric], primary: str, n: int, width: int) -> list[Line]:
    """Each of the whole run's metrics, the primary one first."""
    names = sorted(metrics, key=lambda name: name != primary)
    return bars([(name, Group(n, {name: metrics[name]})) for name in names], primary, width)


def bounds(found: Metric, metric: str) -> Bounds:
    value, low, high = (min(max(end, 0), top(metric)) for end in plot.ends(found))
    return value, low, high


def scale(points: list[Bounds], metric: str, gate: float | None) -> Scale:
    """Round ends that take in every interval, and the gate."""
    best, ends = top(metric), [end for point in points for end in point[1:]]
    ends += [] if gate is None else [gate]
    step = best / 10 if max(ends) - min(ends) > best / 10 else best / 50
    low = min(max(math.floor(min(ends) / step) * step, 0), best - step)
    high = min(max(math.ceil(max(ends) / step) * step, low + step), best)
    return Scale(low, high, ("{:.0%}" if best == 1 else "{:.1f}").format, gate)


def top(metric: str) -> int:
    """The best value: a rate is shown as a percentage, and a judge's rating is out of ten."""
    return 1 if display.is_rate(metric) else 10
