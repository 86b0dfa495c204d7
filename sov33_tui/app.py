"""The console: its sections, what they share, and its one clock."""

import asyncio
import gc
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events, work
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from sov33.errors import Error
from sov33.runs.viewing.listing import Listing
from sov33.text import printable
from sov33_tui.chores import Chores
from sov33_tui.errands import Errand
from sov33_tui.lookups import Lookup
from sov33_tui.screens.page import HEIGHTS, WIDTHS, Page
from sov33_tui.screens.runs import RunsScreen
from sov33_tui.themed import Themed

if TYPE_CHECKING:
    from sov33.runs.viewing.browsing import Browser, OpenRun
    from sov33.runs.viewing.overview import Overview


def _later(module: str, name: str) -> Callable[[], Page]:
    """Only the first screen is imported before the first paint."""
    return lambda: getattr(import_module(f"sov33_tui.screens.{module}"), name)()


SECTIONS: dict[str, Callable[[], Page]] = {
    "Runs": RunsScreen,
    "Arena": _later("arena", "ArenaScreen"),
    "Compare": _later("compare", "CompareScreen"),
}
"""The top-level screens. Each gets a number key, a tab in the header and its own history."""

_TICK = 0.25
_STYLED = ("live", "rows", "dialogs", "inspector", "new_run", "arena", "compare")
_UNCONFIRMED = 3


class Console(Themed):
    TITLE = "SOV33"
    CSS_PATH = ["app.tcss", "screens/runs.tcss"]  # noqa: RUF012
    MODES: ClassVar[dict[str, Any]] = SECTIONS
    DEFAULT_MODE = next(iter(SECTIONS))
    ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = WIDTHS
    VERTICAL_BREAKPOINTS = HEIGHTS
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(n), f"section('{name}')", name, show=False, tooltip=f"Go to {name}")
            for n, name in enumerate(SECTIONS, 1)
        ),
        Binding("colon", "command_palette", "Commands", show=False, tooltip="The command palette"),
        Binding("ctrl+q", "quit", "Quit", show=False, priority=True, tooltip="Quit; runs go on"),
        Binding("T", "next_theme", "Theme", show=False, tooltip="Take the next theme"),
        Binding("q,ctrl+c", "quit", "Quit", show=False, tooltip="Quit; runs go on"),
    ]

    def __init__(self, run: str | None = None) -> None:
        super().__init__()
        self.animation_level = "none"
        self.listing = Listing()
        self.chores = Chores(self)
        self.overview: Lookup[object, Overview] = Lookup(self, self._survey, self._show_news)
        self.warm = False
        """Whether the first paint is over."""
        self.working: dict[Errand, str] = {}
        """The commands that are running for the user, with the name that every header gives."""
        self.rechecks: dict[tuple[str, str], Errand] = {}
        """Audits and replays by run and kind. They go on while other screens are shown."""
        self.opened: str | None = None
        """The run for the list's cursor to go to, as it was the last to be opened."""
        self._first = None if run is None else self.browser.open(run)

    @cached_property
    def browser(self) -> "Browser":
        from sov33.runs.viewing.browsing import Browser

        return Browser()

    def on_mount(self) -> None:
        if self._first is not None:
            self.show_run(self._first)
        for problem in self.theme_problems:
            self.tell(problem, bad=True)
        self.set_interval(_TICK, self._tick)

    def on_ready(self) -> None:
        self.chores.hold()
        self.chores.add("warm up", self._warm_up())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown):
            self.chores.hold()
        await super().on_event(event)

    def on_unmount(self) -> None:
        self.listing.close()
        if "browser" in vars(self):
            self.browser.close()

    def read_runs(self) -> None:
        if self.warm:
            self.listing.refresh()
            self.overview.want({run.id: run.state for run in self.listing.runs.values()})

    def gate_of(self, run_id: str) -> tuple[str, str] | None:
        return self.overview.value.statuses.get(run_id) if self.overview.value else None

    def show_output(self, arguments: list[str]) -> None:
        from sov33_tui.screens.output import OutputScreen

        self.push_screen(OutputScreen(arguments))

    def show_run(self, run: "OpenRun") -> None:
        """A receipt from elsewhere opens on its checks, as nothing in it is believed yet."""
        from sov33_tui.screens.live import LiveScreen

        self.opened = run.name if self.current_mode == self.DEFAULT_MODE else None
        self.push_screen(LiveScreen(run))
        if run.run is None:
            self.inspect(run)

    def inspect(self, run: "OpenRun") -> None:
        from sov33_tui.screens.inspector import InspectorScreen

        self.push_screen(InspectorScreen(run))

    def open(self, name: str, then: "Callable[[OpenRun], object] | None" = None) -> None:
        from sov33.runs.viewing.browsing import outside

        if outside(name):
            self._open_outside(name)
            return
        try:
            (then or self.show_run)(self.browser.open(name))
        except Error as error:
            self.tell(str(error), bad=True)

    @work
    async def command(
        self, arguments: list[str], done: str | Callable[[dict[str, object]], str] = ""
    ) -> None:
        """Run a `sov33` command to its end, and say if it fails. `done` may word its JSON."""
        errand = Errand(arguments)
        self.working[errand] = " ".join(arguments[: 2 if arguments[0] == "arena" else 1])
        self._show_news()
        await errand.run(outlive=True)
        del self.working[errand]
        self._show_news()
        if errand.exit_code not in (0, _UNCONFIRMED):
            self.tell(errand.problem, bad=True)
        elif isinstance(done, str):
            self.tell(done) if done else None
        elif errand.results:
            self.tell(done(errand.results[0]))

    def copy(self, what: str, text: str) -> None:
        self.copy_to_clipboard(text)
        self.tell(f"Sent {what} to the terminal's clipboard.")

    def tell(self, text: str, *, bad: bool = False) -> None:
        severity: Any = "error" if bad else "information"
        self.notify(printable(text), severity=severity, timeout=10 if bad else 4, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from sov33_tui.commands import commands

        return commands(self, screen)

    def delay_update(self, delay: float = 0.05) -> None:
        """Textual waits on a change of section, to hide a layout that here is right at once."""

    async def action_section(self, name: str) -> None:
        if name != self.current_mode:
            await self.switch_mode(name)
        else:
            for _ in self.screen_stack[1:]:
                self.pop_screen()

    @work(group="open", exclusive=True)
    async def _open_outside(self, name: str) -> None:
        self.tell(f"Reading {name}")
        try:
            self.show_run(await asyncio.to_thread(self.browser.open, name))
            self.clear_notifications()
        except Error as error:
            self.tell(str(error), bad=True)

    def _warm_up(self) -> Iterator[None]:
        """Do what the first paint had no time for, before a key has to wait for it."""
        self.warm = True
        self.read_runs()
        self._show_news()
        for name in _STYLED:
            yield
            module = import_module(f"sov33_tui.screens.{name}")
            self.stylesheet.read(Path(str(module.__file__)).resolve().with_suffix(".tcss"))
            self.stylesheet.parse()
        if not gc.isenabled():
            gc.freeze()
            gc.set_threshold(20_000)  # About what painting one screen allocates.
            gc.enable()

    def _survey(self, states: object) -> "Overview":
        from sov33.runs.viewing.overview import overview

        return overview(list(self.listing.runs.values()), self.overview.value)

    def _show_news(self, urgent: bool = True) -> None:
        if self.screen_stack and isinstance(self.screen, Page):
            self.screen.update()

    def _tick(self) -> None:
        if self.screen_stack and isinstance(self.screen, Page):
            self.screen.tick()
