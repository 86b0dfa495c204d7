"""Small windows over a screen: a question, a line to type, a choice, and help."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

from sov33_tui.lines import Line, field, wrap
from sov33_tui.screens.settling import Settling
from sov33_tui.widgets.canvas import Note
from sov33_tui.widgets.document import Document
from sov33_tui.widgets.fields import Field
from sov33_tui.widgets.keybar import KeyBar
from sov33_tui.widgets.table import Column, Table

T = TypeVar("T")


class Dialog(Settling[T], ModalScreen[T]):
    CSS_PATH = "dialogs.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "Back")]

    def __init__(self, title: str, *content: Widget) -> None:
        super().__init__()
        self._frame = Vertical(*content, KeyBar(), id="dialog")
        self._frame.border_title = title

    def compose(self) -> ComposeResult:
        yield self._frame

    def action_back(self) -> None:
        self.dismiss(None)


def _words(text: str) -> Note:
    return Note("words", lambda width: [*wrap([(text, "")], width), []])


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n", "dismiss(None)", "No"),
    ]

    def __init__(self, title: str, text: str) -> None:
        super().__init__(title, _words(text))


class Prompt(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept", "OK", priority=True)]

    def __init__(self, title: str, text: str, placeholder: str = "", value: str = "") -> None:
        self._field, self._value = Field("answer", placeholder), value
        super().__init__(title, _words(text), self._field)

    def on_mount(self) -> None:
        self._field.fill(self._value)

    def action_accept(self) -> None:
        self.dismiss(self._field.value.strip())


class Pick(Dialog[int]):
    """Gives the position of the choice."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept", "Choose")]

    def __init__(self, title: str, choices: Sequence[tuple[str, int | None]], current: int) -> None:
        def cells(index: int, widths: Mapping[str, int]) -> dict[str, Line]:
            name, rows = choices[index]
            return {"name": [(name, "")], "rows": [("" if rows is None else f"{rows:,}", "muted")]}

        columns = [Column("name", 10, grow=1), Column("rows", 9, right=True)]
        self._table = Table("choices", columns, cells, headed=False)
        self._table.set_count(len(choices))
        self._table.cursor = current
        super().__init__(title, self._table)

    @on(Table.Chosen)
    def action_accept(self) -> None:
        self.dismiss(self._table.cursor)


class Help(Dialog[None]):
    """A screen's docstring is its help, followed by the keys that work there."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "back", show=False)]

    def __init__(self, screen: Screen[Any]) -> None:
        paragraphs = inspect.cleandoc(screen.__doc__ or "").split("\n\n")
        self._about = [" ".join(paragraph.split()) for paragraph in paragraphs]
        self._keys: dict[str, list[str]] = {}
        active = screen.active_bindings.values()
        for node, binding, _, _ in sorted(active, key=lambda found: not found.binding.show):
            if binding.description and not binding.system and not isinstance(node, Field):
                keys = self._keys.setdefault(binding.tooltip or binding.description, [])
                keys.append(screen.app.get_key_display(binding))
        self._keys.pop("Copy selected text", None)
        super().__init__("Help", Document("help", self._write))

    def _write(self, width: int) -> list[Line]:
        text = [line for about in self._about for line in (*wrap([(about, "")], width), [])]
        for meaning, keys in self._keys.items():
            text += field(" ".join(keys), [(meaning, "")], width, 16, "bold accent")
        return text
