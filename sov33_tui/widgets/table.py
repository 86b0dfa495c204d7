"""A table of any length, which asks only for the rows that are in view."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from textual import events
from textual.message import Message

from sov33_tui.lines import Line, fit, styled, wrap
from sov33_tui.widgets.cursor import Cursored

GAP = "  "


class Column(NamedTuple):
    name: str
    width: int
    grow: int = 0
    """Its share of the spare width."""
    right: bool = False
    shown: range = range(10**6)
    """The table's widths at which it appears."""


def from_width(width: int) -> range:
    return range(width, 10**6)


Cells = Callable[[int, Mapping[str, int]], Mapping[str, Line]]
"""From a row's position, and the widths of the columns in view, to its cells."""


class Table(Cursored):
    class HeaderClicked(Message):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

    def __init__(
        self, id: str, columns: Sequence[Column], cells: Cells, title: str = "", headed: bool = True
    ) -> None:
        super().__init__(id, title)
        self._columns, self._cells, self.head_lines = columns, cells, int(headed)
        self.sorted_by: tuple[str, str] = ("", "")
        """A column, and its arrow."""
        self.hidden: Collection[str] = ()
        self.empty: Line = []
        """Shown in place of no rows."""
        self.titles: Callable[[Mapping[str, int]], Mapping[str, str]] = lambda widths: {}
        """For the columns that are not headed by their names."""

    def columns(self, width: int) -> list[Column]:
        return fitted([it for it in self._columns if it.name not in self.hidden], width)

    def column_at(self, x: int) -> str | None:
        edge = 0
        for column in self.columns(self.window.width):
            if x < (edge := edge + column.width + len(GAP)):
                return column.name
        return None

    def lines(self, top: int, width: int, height: int) -> list[Line]:
        if not self.count:
            return [[], *wrap(self.empty, width, [("  ", "")])]
        columns = self.columns(width)
        widths = {column.name: column.width for column in columns}
        drawn = [header(columns, self.titles(widths), *self.sorted_by)] * self.head_lines
        for index in range(top, min(top + height - self.head_lines, self.count)):
            line = row(columns, self._cells(index, widths))
            if index == self.cursor and self.can_focus:
                line = fit([("▌", "accent"), *line[1:]], width)
                line = styled(line, "cursor") if self.has_focus else line
            drawn.append(line)
        return drawn

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if place is not None and place.y < self.head_lines and (name := self.column_at(place.x)):
            self.post_message(self.HeaderClicked(name))


def fitted(columns: Sequence[Column], width: int) -> list[Column]:
    """The columns that appear at this width, with the spare width shared out."""
    columns = [column for column in columns if width in column.shown]
    spare = width - sum(column.width + len(GAP) for column in columns) + 1
    shares, result = sum(column.grow for column in columns), []
    for column in columns:
        extra = spare * column.grow // shares if column.grow else 0
        spare, shares = spare - extra, shares - column.grow
        result.append(column._replace(width=max(column.width + extra, 1)))
    return result


def header(
    columns: Sequence[Column], titles: Mapping[str, str], sorted_by: str = "", arrow: str = ""
) -> Line:
    titles = {column.name: titles.get(column.name, column.name.upper()) for column in columns}
    cells = {name: [(title, "muted")] for name, title in titles.items()}
    return row(columns, cells | {sorted_by: [(titles.get(sorted_by, "") + arrow, "accent")]})


def row(columns: Sequence[Column], cells: Mapping[str, Line]) -> Line:
    line = [(" ", "")]
    for column in columns:
        line += fit(cells.get(column.name, []), column.width, right=column.right)
        line.append((GAP, line[-1][1]))  # In the cell's own style, which saves an escape code.
    return line[:-1]
