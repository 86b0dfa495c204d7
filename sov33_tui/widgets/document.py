"""Wrapped text that scrolls."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType
from textual.geometry import Size

from sov33_tui.lines import Line
from sov33_tui.widgets.canvas import MOVING_KEYS, Canvas


class Document(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = MOVING_KEYS

    def __init__(self, id: str, write: Callable[[int], list[Line]], title: str = "") -> None:
        super().__init__(id, title)
        self._write = write
        self._written_for: Size | None = None
        self.text: list[Line] = []

    def outdate(self) -> None:
        """The next `redraw` writes the text again."""
        self._written_for = None

    def rewrite(self) -> None:
        self.outdate()
        self.redraw()

    def redraw(self) -> int:
        if (size := self.window.size).width and size != self._written_for:
            self._written_for = size
            self.text = self._write(size.width)
            self.virtual_size = Size(0, len(self.text))
        return super().redraw()

    def lines(self, top: int, width: int, height: int) -> list[Line]:
        return self.text[top : top + height]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._write(width - self.styles.scrollbar_size_vertical))

    def on_resize(self) -> None:
        self.redraw()

    def show_line(self, y: int) -> None:
        self.scroll_to(y=y, animate=False, force=True)

    def action_lines(self, lines: int) -> None:
        self.show_line(self.scroll_offset.y + lines)

    def action_ends(self, last: bool) -> None:
        self.show_line(len(self.text) if last else 0)

    def action_pages(self, pages: int) -> None:
        self.action_lines(pages * max(self.window.height - 1, 1))
