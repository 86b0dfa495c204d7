"""A run as a map, with a cell for each row."""

from itertools import groupby
from operator import itemgetter
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.geometry import Offset, Size

from sov33.runs.viewing.progress import Progress, Stage
from sov33_tui import marks
from sov33_tui.lines import Line, Part, joined, spread, width_of
from sov33_tui.widgets.cursor import Cursored

_HEIGHTS = [(sign, "good") for sign in "▁▂▃▄▅▆▇█"]
_TOP = len(_HEIGHTS) - 1
_LEGEND_LINES = 2
_UNBLENDED = (
    Stage.GENERATING,
    Stage.FAILED,
    Stage.REPLIED,
    Stage.WAITING,
    Stage.SCORED,
    Stage.UNKNOWN,
)
"""One such row gives its sign to a cell of many, the first of them winning."""


class RowMap(Cursored):
    """A run that does not fit is shown whole, several rows to a cell, until it is zoomed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "cells(1)", "Next row", show=False),
        Binding("left", "cells(-1)", "Previous row", show=False),
        Binding("z", "zoom", "Zoom", tooltip="A cell for each row, or the whole run"),
    ]
    foot_lines = _LEGEND_LINES

    def __init__(self, progress: Progress) -> None:
        super().__init__("map", "Rows")
        self.progress, self.count = progress, len(progress.stages)
        self._zoomed = False
        self._following = True

    @property
    def crowded(self) -> bool:
        return self.count > self.window.width * self.room

    @property
    def per_cell(self) -> int:
        cells = max(self.window.width * self.room, 1)
        return 1 if self._zoomed else max(-(-self.count // cells), 1)

    @property
    def per_line(self) -> int:
        return max(self.window.width // self._pitch, 1) * self.per_cell

    @property
    def _pitch(self) -> int:
        return 2 if self.count <= self.window.width // 2 * self.room else 1

    def show(self, progress: Progress) -> None:
        self.progress, self.cursor = progress, 0
        self.set_count(len(progress.stages))
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return _LEGEND_LINES + -(-self.count // max((width - 1) // 2, 1))

    def index_at(self, place: Offset) -> int:
        return place.y * self.per_line + place.x // self._pitch * self.per_cell

    def follow(self) -> None:
        """Turn the page when new rows leave the view, until the user moves the cursor."""
        if self._zoomed and self._following and self.progress.arrived:
            line = self.line_of(self.progress.arrived[-1])
            if line >= self.scroll_offset.y + self.room:
                self.cursor = self.progress.arrived[-1]
                self.scroll_to(y=line - 1, animate=False, force=True)

    def move(self, index: int) -> None:
        self._following = False
        super().move(index)

    def action_cells(self, cells: int) -> None:
        self.move(self.cursor + cells * self.per_cell)

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self.set_count(self.count)
        self.call_after_refresh(self.reveal, self.cursor)
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "zoom" or self.crowded or self._zoomed

    def on_resize(self) -> None:
        self.refresh_bindings()

    def lines(self, top: int, width: int, height: int) -> list[Line]:
        drawn: list[Line] = []
        step, per_line, gap = self.per_cell, self.per_line, " " * (self._pitch - 1)
        stages, top = self.progress.stages, top if self._zoomed else 0
        for first in range(top * per_line, self.count, per_line)[: self.room]:
            starts = range(first, min(first + per_line, self.count), step)
            if step == 1:
                cells = [marks.STAGES[stage] for stage in stages[starts.start : starts.stop]]
            else:
                cells = _blended(stages[starts.start : starts.stop], step)
            line = [
                (gap.join([sign for sign, _ in same]) + gap, style)
                for style, same in groupby(cells, itemgetter(1))
            ]
            if first <= self.cursor < starts.stop:
                line = _pointed(line, (self.cursor - first) // step * self._pitch)
            drawn.append(line)
        return drawn + [[]] * (self.room - len(drawn)) + self._legend(width)

    def _legend(self, width: int) -> list[Line]:
        step = self.per_cell
        first = self.cursor - self.cursor % step
        stages = list(self.progress.counts())
        place = [(f"row {self.cursor:,}", "muted")]
        keys = [marks.stage(stage) for stage in stages]
        if step > 1:
            place = [(f"rows {first:,}–{min(first + step, self.count) - 1:,}", "muted")]
            keys = [[("▄ share right", "good")]] * any(s not in _UNBLENDED for s in stages)
            keys += [marks.stage(stage) for stage in stages if stage in _UNBLENDED]
        keys = [[(key[:1], style), (key[1:], "muted")] for ((key, style),) in keys]
        lower = keys if width_of(joined([*keys, place])) <= width else []
        upper: Line = []
        while not lower and keys and width_of(joined([upper, keys[0]])) <= width:
            upper = joined([upper, keys.pop(0)])
        return [upper, spread(joined(keys), [(" ", ""), *place], width)]


def _blended(stages: bytearray, step: int) -> list[Part]:
    signs, right = [stage for stage in _UNBLENDED if stage in stages], int(Stage.RIGHT)

    def blend(cell: bytearray) -> Part:
        for stage in signs:
            if stage in cell:
                return marks.STAGES[stage]
        return _HEIGHTS[round(cell.count(right) * _TOP / len(cell))]

    return [blend(stages[start : start + step]) for start in range(0, len(stages), step)]


def _pointed(line: Line, x: int) -> Line:
    for n, (text, style) in enumerate(line):
        if x < len(text):
            split = [(text[:x], style), (text[x], "accent point"), (text[x + 1 :], style)]
            return [*line[:n], *split, *line[n + 1 :]]
        x -= len(text)
    return line
