"""A value inside its interval, drawn as a curve or as a span on a scale."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sov33.records import Metric
from sov33_tui.lines import Line

_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))
"""A braille cell's bits, by column and by row from the top."""
AXIS = 6
_ROWS_A_TICK = 3

Bounds = tuple[float, float, float]
"""A value, and the low and the high end of its interval."""


class Scale(NamedTuple):
    low: float
    high: float
    label: Callable[[float], str]
    gate: float | None = None

    def place(self, value: float, steps: int) -> int:
        share = (value - self.low) / (self.high - self.low or 1)
        return round(min(max(share, 0), 1) * (steps - 1))


def ends(found: Metric) -> Bounds:
    """Without an interval, the value stands for both its ends."""
    value = found.value or 0
    low, high = (value if end is None else end for end in (found.low, found.high))
    return value, low, high


def curve(points: Sequence[Bounds | None], scale: Scale, columns: int, rows: int) -> list[Line]:
    """Two points to a column, after an axis of `AXIS` cells."""

    def dot(value: float) -> int:
        return 4 * rows - 1 - scale.place(value, 4 * rows)

    grid: list[Line] = [[(" ", "")] * columns for _ in range(rows)]
    labels = {dot(tick) // 4: tick for tick in (*_ticks(scale, rows), scale.low, scale.high)}
    gate_row = None if scale.gate is None else dot(scale.gate) // 4
    if scale.gate is not None and gate_row is not None:
        grid[gate_row] = [("╌", "warning")] * columns
        labels[gate_row] = scale.gate
    for column in range(-(-len(points) // 2)):
        edges: dict[int, int] = {}
        trace: dict[int, int] = {}
        for x in range(2 * column, min(2 * column + 2, len(points))):
            if (point := points[x]) is None:
                continue
            here, before = dot(point[0]), dot((points[max(x - 1, 0)] or point)[0])
            for y in range(min(here, before + 1), max(here, before - 1) + 1):
                trace[y // 4] = trace.get(y // 4, 0) | _DOTS[x % 2][y % 4]
        if (point := points[2 * column]) is not None:
            for y in range(dot(point[2]) // 4, dot(point[1]) // 4 + 1):
                grid[y][column] = (grid[y][column][0], f"{grid[y][column][1] or 'accent'} band")
            for y in (dot(edge) for edge in point[1:] if scale.low <= edge <= scale.high):
                edges[y // 4] = edges.get(y // 4, 0) | _DOTS[0][y % 4]
        for style, dots in (("muted band", edges), ("accent band", trace)):
            for y, bits in dots.items():
                grid[y][column] = (chr(0x2800 + bits), style)
    axis = [f"{scale.label(labels[y]):>5}┤" if y in labels else "     │" for y in range(rows)]
    return [[(axis[y], "warning" if y == gate_row else "muted"), *grid[y]] for y in range(rows)]


def span(bounds: Bounds, scale: Scale, width: int, style: str = "accent") -> Line:
    """`━━●━━` on a dotted track, which the gate crosses as `┃`."""
    if width < 1:
        return []
    value, low, high = (scale.place(x, width) for x in bounds)
    cells = [("━", style) if low <= x <= high else ("·", "border") for x in range(width)]
    cells[value] = ("●", style)
    if scale.gate is not None:
        at = scale.place(scale.gate, width)
        at += (at == value) * (1 if bounds[0] < scale.gate else -1)  # Neither hides the other.
        cells[at : at + 1] = [("┃", "warning")] * (0 <= at < width)
    return cells


def _ticks(scale: Scale, rows: int) -> list[float]:
    """Round values, a few rows apart, that their labels give exactly."""
    least = (scale.high - scale.low) * _ROWS_A_TICK / rows or 1
    power = 10 ** math.floor(math.log10(least))
    step = next(power * n for n in (1, 2, 5, 10) if power * n >= least)
    if scale.label(step) in (scale.label(0), scale.label(2 * step)):
        return []
    inner = range(math.ceil(scale.low / step + 0.5), math.floor(scale.high / step - 0.5) + 1)
    return [n * step for n in inner]


def ruler(scale: Scale, width: int) -> str:
    """The two ends of the spans below it."""
    low, high = scale.label(scale.low), scale.label(scale.high)
    return low + high.rjust(width - len(low)) if width > len(low + high) else ""
