"""The base of every widget here: it draws visible lines only, and sends only those that change."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, cast

from rich.style import Style
from textual.binding import Binding, BindingType
from textual.filter import LineFilter
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sov33_tui.lines import Line, paint

if TYPE_CHECKING:
    from sov33_tui.app import Console

MOVING_KEYS: list[BindingType] = [
    Binding("down,j", "lines(1)", "Down", show=False),
    Binding("up,k", "lines(-1)", "Up", show=False),
    Binding("pagedown,ctrl+d", "pages(1)", "Page down", show=False),
    Binding("pageup,ctrl+u", "pages(-1)", "Page up", show=False),
    Binding("home,g", "ends(False)", "First", show=False),
    Binding("end,G", "ends(True)", "Last", show=False),
]
_BYTES_PER_STYLE = 42


class Canvas(ScrollView, can_focus=False, inherit_bindings=False):
    ALLOW_SELECT = False

    def __init__(self, id: str, title: str = "") -> None:
        super().__init__(id=id, classes="box" if title else None)
        self.auto_links = False
        self.border_title = title or None
        self._shown: list[Line] = []
        self._paint: Callable[[Line], Strip] = lambda line: Strip([])
        self._window: Region | None = None

    def lines(self, top: int, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    @property
    def window(self) -> Region:
        width, height = self.scrollable_content_region.size
        return Region(0, self.scroll_offset.y, width, height)

    def redraw(self) -> int:
        """Return about how many bytes this sends to the terminal."""
        window, before = self.window, self._shown
        if not (self.display and window.area):
            self._window = None  # What it last drew may be out of date when it appears again.
            return 0
        if window != self._window:
            self._window = None
            self.refresh()
            return window.area * 3
        self._draw(window)
        changed = [y for y, line in enumerate(self._shown) if line != before[y]]
        if changed:
            self.refresh(*(Region(0, y, window.width, 1) for y in changed))
        return sum(_cost(self._shown[y], window.width) for y in changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        if (window := self.window) != self._window:
            self._draw(window)
            self._styles_cache.clear()
        ground = Style(bgcolor=self.background_colors[1].rich_color)
        width, palette = self.size.width, cast("Console", self.app).palette
        self._paint = lambda line: paint(line, width, palette, ground)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._paint(self._shown[y] if y < len(self._shown) else [])

    def get_line_filters(self) -> Sequence[LineFilter]:
        """A theme's colours need no converting."""
        return super().get_line_filters() if self.app.no_color else ()

    def _draw(self, window: Region) -> None:
        drawn = self.lines(window.y, window.width, window.height)[: window.height]
        self._shown, self._window = drawn + [[]] * (window.height - len(drawn)), window


class Panel(Canvas):
    """Lines from a function of the width and height."""

    def __init__(self, id: str, draw: Callable[[int, int], list[Line]], title: str = "") -> None:
        super().__init__(id, title)
        self._drawer = draw

    def lines(self, top: int, width: int, height: int) -> list[Line]:
        return self._drawer(width, height)


class Note(Canvas):
    """Lines from a function of the width. With `height: auto` it is as tall as they are."""

    def __init__(self, id: str, draw: Callable[[int], list[Line]], title: str = "") -> None:
        super().__init__(id, title)
        self._drawer, self._height = draw, 0

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._height = len(self._drawer(width))
        return self._height

    def redraw(self) -> int:
        if self.size.width and len(self._drawer(self.size.width)) != self._height:
            self.refresh(layout=True)
        return super().redraw()

    def lines(self, top: int, width: int, height: int) -> list[Line]:
        return self._drawer(width)


def _cost(line: Line, width: int) -> int:
    styles = 2 + sum(a[1] != b[1] for a, b in pairwise(line))
    wide = sum(2 * len(text) for text, _ in line if not text.isascii())
    return styles * _BYTES_PER_STYLE + width + wide
