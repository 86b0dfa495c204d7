"""Named values, a line each. One field moves among them: a widget for each is slow to mount."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from textual import events
from textual.containers import Vertical
from textual.widget import Widget

from sov33_tui.lines import Line, fit
from sov33_tui.widgets.canvas import Panel
from sov33_tui.widgets.fields import Field

_LABEL = 13
_HELP_FROM = 80
"""The width at which each line has its help beside it."""


class Entry(NamedTuple):
    placeholder: str
    help: str


class Form(Vertical):
    def __init__(self, id: str, title: str, entries: Mapping[str, Entry]) -> None:
        super().__init__(id=id, classes="box")
        self.border_title = title
        self._entries, self._names = entries, list(entries)
        self._values = dict.fromkeys(entries, "")
        self.at = 0
        self._panel = Panel("entries", self._lines)
        self.field = Field("entry", entries[self.current].placeholder)

    @property
    def current(self) -> str:
        return self._names[self.at]

    @property
    def values(self) -> dict[str, str]:
        return self._values | {self.current: self.field.value}

    def compose(self) -> Iterable[Widget]:
        return self._panel, self.field

    def fill(self, name: str, value: str) -> None:
        self._values = self.values | {name: value}
        self._show(self.at)

    def go(self, at: int) -> None:
        self._values = self.values
        self._show(at)
        self.post_message(Field.Changed(self.field, self.field.value))  # Even if it is the same.

    def on_resize(self) -> None:
        self._place()

    def on_click(self, event: events.Click) -> None:
        at = self._top + (event.screen_y - self._panel.region.y) // self._pitch
        if 0 <= at < len(self._names):
            if at != self.at:
                self.go(at)
            self.field.focus()

    @property
    def _pitch(self) -> int:
        return 2 if self.size.height >= 2 * len(self._names) else 1

    @property
    def _top(self) -> int:
        return max(self.at - self.size.height + 1, 0)

    @property
    def _room(self) -> int:
        room = max(self.size.width - _LABEL, 1)
        return room // 3 if self.size.width >= _HELP_FROM else room

    def _show(self, at: int) -> None:
        self.at = at
        self.field.placeholder = self._entries[self.current].placeholder
        self.field.fill(self._values[self.current])
        self._place()
        self._panel.redraw()

    def _place(self) -> None:
        self.field.styles.offset = _LABEL, (self.at - self._top) * self._pitch
        self.field.styles.width = self._room

    def _lines(self, width: int, height: int) -> list[Line]:
        lines: list[Line] = []
        for name in self._names[self._top :]:
            value, entry = self._values[name], self._entries[name]
            shown = (value, "field") if value else (entry.placeholder, "muted italic field")
            here = name == self.current and self.field.has_focus
            label = fit([(name, "bold accent" if here else "muted")], _LABEL)
            line = [*label, *fit([shown], self._room), (f"  {entry.help}", "muted")]
            lines += [fit(line, width) if width >= _HELP_FROM else line, *[[]] * (self._pitch - 1)]
        return lines
