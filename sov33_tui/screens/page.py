"""What every full screen has: a header, a footer, help, and a pace for live updates."""

import os
import shlex
import time
from collections.abc import Callable, Iterable
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import Widget

from sov33 import display
from sov33.errors import Error
from sov33_tui.lines import Line, spread
from sov33_tui.pacing import Pacer
from sov33_tui.screens.settling import Settling
from sov33_tui.widgets.canvas import Canvas, Panel
from sov33_tui.widgets.keybar import KeyBar

T = TypeVar("T")

_SHARE_OF_A_CORE = 0.025
"""For reading and laying out. Textual's painting then takes about as much again."""
_LONGEST_WAIT = 2.0
WIDTHS = [(0, "narrow"), (140, "wide")]
HEIGHTS = [(0, "short"), (40, "tall")]


def _size_class(classes: list[tuple[int, str]], cells: int) -> str:
    return max(it for it in classes if it[0] <= cells)[1]


class Page(Settling[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back"),
        Binding("question_mark,f1", "help", "Help", tooltip="Show help"),
        Binding("exclamation_mark", "command", "Command", show=False, tooltip="Run any command"),
    ]
    BLANK = True
    live = False
    """Whether to read again even if nothing was written, as a dying worker writes nothing."""

    def __init__(self) -> None:
        super().__init__()
        # Textual adds these after a first layout, and then styles and paints everything again.
        width, height = self.app.size
        self.add_class(_size_class(WIDTHS, width), _size_class(HEIGHTS, height), update=False)
        self._due = self._read_at = 0.0
        self._stale = False
        self._trouble = ""
        self._pacer = Pacer()

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def path(self) -> list[str]:
        """Where this screen is, below its section."""
        return []

    def corner(self) -> Line:
        return []

    def read(self) -> None:
        """Take up what has changed in the store."""

    def compose(self) -> ComposeResult:
        yield Panel("header", self._header)
        yield from self.body()
        yield KeyBar()

    def tick(self) -> None:
        """A busy run is drawn less often, which keeps a slow link and a shared core free."""
        now = time.monotonic()
        ticking = self.live or bool(self.console.working)
        self._stale |= self.console.listing.changed() or (ticking and now > self._read_at + 1)
        if now >= self._due:
            started = time.thread_time()
            if self._stale:
                self._read()
                self._pacer.want(self.query(Canvas))
            self._pacer.draw(now)
            self._due = now + min((time.thread_time() - started) / _SHARE_OF_A_CORE, _LONGEST_WAIT)

    def update(self) -> None:
        self._read()
        self.redraw()

    def show(self, urgent: bool) -> None:
        """Draw now what a user is waiting for, and other news in its turn."""
        if self.is_active:
            self.redraw() if urgent else self._pacer.want(self.query(Canvas))

    def _read(self) -> None:
        self._stale, self._read_at = False, time.monotonic()
        try:
            self.read()
        except Error as error:
            if self._trouble != (trouble := str(error)):
                self._trouble = trouble
                self.console.tell(trouble, bad=True)

    def redraw(self) -> None:
        for canvas in self.query(Canvas):
            canvas.redraw()

    def ask(self, dialog: Screen[T], then: Callable[[T], object]) -> None:
        """Nothing follows if the user backs out."""

        def answered(answer: T | None) -> None:
            if answer is not None:
                then(answer)

        self.app.push_screen(dialog, answered)

    def ask_flags(
        self, title: str, text: str, hint: str, then: Callable[[list[str]], object]
    ) -> None:
        from sov33_tui.screens.dialogs import Prompt

        def split(line: str) -> None:
            try:
                flags = [os.path.expanduser(word) for word in shlex.split(line)]  # noqa: PTH111
            except ValueError as error:
                self.console.tell(f"The flags cannot be read: {error}.", bad=True)
            else:
                then(flags)

        self.ask(Prompt(title, text, hint), split)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        self.update()

    def on_click(self, event: events.Click) -> None:
        if event.screen_y == 0:
            edge = len(" SOV33 ")
            for name, label in self._tabs():
                if edge <= event.screen_x < (edge := edge + len(label)):
                    self.app.call_later(self.console.action_section, name)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "back" or self is not self.app.screen_stack[0]

    def action_back(self) -> None:
        self.app.pop_screen()

    def action_command(self) -> None:
        def run(words: list[str]) -> None:
            if words := words[words[:1] == ["sov33"] :]:
                self.console.show_output(words)

        text = "Any `sov33` command, such as doctor, keys list or trigger log:"
        self.ask_flags("Command", text, "--help lists them", run)

    def action_help(self) -> None:
        from sov33_tui.screens.dialogs import Help

        self.app.push_screen(Help(self))

    def _tabs(self) -> list[tuple[str, str]]:
        """Below a section, the header is the way back to it."""
        tabs = [(name, f" {n} {name} ") for n, name in enumerate(self.app.MODES, 1)]
        return [tab for tab in tabs if tab[0] == self.app.current_mode or not self.path()]

    def _header(self, width: int, height: int) -> list[Line]:
        left = [(" SOV33 ", "accent mark")]
        for name, label in self._tabs():
            left.append((label, "bold accent" if name == self.app.current_mode else "muted"))
        for step in self.path():
            left += [("› ", "muted"), (f"{step} ", "bold")]
        right = [(" ", "")]
        for errand, name in list(self.console.working.items())[-1:]:
            said = f"… {name} {display.duration(errand.seconds)} {errand.latest}"
            right.append((f"{said[: width // 2].rstrip()}  ", "accent"))
        return [spread(left, [*right, *self.corner(), (" ", "")], width)]
