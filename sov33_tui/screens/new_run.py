"""The form for a new run."""

import asyncio
import shlex
from collections.abc import Iterable, Mapping
from typing import ClassVar

from textual import events, on, work
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widget import Widget

from sov33.cli import drafts
from sov33.errors import Error
from sov33.runs.viewing import models
from sov33_tui.errands import Errand
from sov33_tui.lines import Line
from sov33_tui.screens.new_run_text import ENTRIES, FLAGS, HINTS, MORE, command
from sov33_tui.screens.page import Page
from sov33_tui.widgets.canvas import Note
from sov33_tui.widgets.cursor import Cursored
from sov33_tui.widgets.fields import Field
from sov33_tui.widgets.form import Form
from sov33_tui.widgets.groups import Across, Down
from sov33_tui.widgets.table import Column, Table


class NewRunScreen(Page):
    """Name a model, tick benchmarks, and start. Tab moves on. An empty option takes its default,
    from sov33.toml if that has one.

    The command line below does exactly the same. Options are checked as you type; the model and
    the data are checked when you start, before anything is stored. The worker keeps the model
    loaded for ten minutes, so that the next run begins at once.
    """

    CSS_PATH = "new_run.tcss"
    AUTO_FOCUS = "#model"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "start", "Start", tooltip="Start the run"),
        Binding("space", "take", "Tick"),
        Binding("enter", "enter", "Next", priority=True),
        Binding("tab", "move(1)", "Move", priority=True),
        Binding("down", "move(1)", show=False),
        Binding("up,shift+tab", "move(-1)", show=False),
        Binding("ctrl+r", "forecast", "Dry run", tooltip="Count rows, tokens, cost and time first"),
        Binding("ctrl+y", "copy", "Copy", tooltip="Copy the command line"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._model = Field("model", "Hub id, folder or alias")
        self._form = Form("options", "Options", ENTRIES)
        self._known: list[models.Suggestion] = []
        self._offered: list[models.Suggestion] = []
        self._kinds: list[tuple[str, str]] = []
        self._ticked: list[str] = []
        self._arguments: list[str] = []
        self._problem = ""
        self._starting: Errand | None = None
        origin = Column("origin", 10)
        self._models = Table("models", [Column("name", 8, 1), origin], self._offer, headed=False)
        columns = [Column("name", 18), Column("kind", 6, 1)]
        self._benches = Table("benches", columns, self._bench, "Benchmarks", headed=False)

    def body(self) -> Iterable[Widget]:
        model = Vertical(self._model, self._models, id="choose", classes="box")
        model.border_title = "Model"
        yield Across(Down(model, self._benches, id="what"), self._form)
        yield Note("command", self._command, "Command")

    def path(self) -> list[str]:
        return ["New run"]

    @work
    async def on_mount(self) -> None:
        try:
            self._kinds = list(drafts.benchmark_kinds().items())
            self._benches.set_count(len(self._kinds))
            self._known = await asyncio.to_thread(models.suggestions)
        except Error as error:
            return self.console.tell(f"{error} Then open this form again.", bad=True)
        if all(known.origin != "recent" for known in self._known) and not self._model.value:
            self._ticked = ["starter"]
            self._model.fill(models.STARTER)
            self._model.select_all()
        return self._check()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "take":
            return self.focused is self._benches
        return super().check_action(action, parameters)

    def action_take(self) -> None:
        here = self._benches.cursor
        ticks = (
            (name, (name in self._ticked) != (i == here)) for i, (name, _) in enumerate(self._kinds)
        )
        self._ticked = [name for name, ticked in ticks if ticked]
        self._check()

    def action_enter(self) -> None:
        if self.focused is self._models and self._offered:
            chosen = self._offered[self._models.cursor]
            self._model.fill(chosen.name)
            self._form.fill("base-url", " ".join(chosen.base_urls))
        if self.focused is self._benches and not self._ticked:
            self.action_take()
        if self.focused in (self._model, self._models):
            self.set_focus(self._benches)
        else:
            self.action_move(1)

    def action_move(self, step: int) -> None:
        form = self._form

        def move() -> None:
            if self.focused is form.field and 0 <= form.at + step < len(ENTRIES):
                form.go(form.at + step)
            elif (self.focus_next() if step > 0 else self.focus_previous()) is form.field:
                form.go(0 if step > 0 else len(ENTRIES) - 1)

        # In the field's own queue, behind what was typed into it.
        form.field.call_later(move) if self.focused is form.field else move()

    def action_copy(self) -> None:
        if self._arguments:
            self.console.copy("the command", shlex.join(["sov33", *self._arguments]))

    def action_forecast(self) -> None:
        if self._arguments:
            self.console.show_output([*self._arguments, "--dry-run"])

    def action_start(self) -> None:
        if not (self._starting and self._starting.running):
            self._check()
            if self._arguments:
                self._starting = Errand([*self._arguments, "--detach", "--json"])
                self.redraw()
                self.console.run_worker(self._start(self._starting))

    @on(Cursored.Chosen)
    def _clicked(self, event: Cursored.Chosen) -> None:
        self.action_take() if event.source is self._benches else self.action_enter()

    @on(events.DescendantFocus)
    def _hint(self) -> None:
        self.redraw()

    @on(Field.Changed)
    def _check(self) -> None:
        typed = self._model.value.strip()
        exact = any(known.name == typed for known in self._known)
        self._offered = [k for k in self._known if exact or typed.casefold() in k.name.casefold()]
        self._models.set_count(len(self._offered))
        if exact and self.focused is self._model:
            self._models.move([known.name for known in self._offered].index(typed))
        given = self._form.values
        values = {f"--{flag}": given[flag] for flag in FLAGS}
        self._arguments, self._problem = [], ""
        if self._starting and not self._starting.running:
            self._starting = None
        try:
            self._arguments = drafts.arguments(typed, self._ticked, values, given[MORE])
        except Error as error:
            self._problem = str(error)
        self.redraw()

    async def _start(self, errand: Errand) -> None:
        """It belongs to the app, so that leaving the form does not stop it."""
        console = self.console
        await errand.run(lambda: self.redraw() if self.is_attached else None, outlive=True)
        here = console.screen is self
        if errand.exit_code or not errand.results:
            if not here:
                console.tell(errand.problem, bad=True)
            return
        for note in errand.notes:
            if " run " in note and not note.startswith("Follow it"):
                console.tell(note)
        if here:
            console.pop_screen()
            console.open(errand.results[0]["run_id"])

    def _offer(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        name, origin = self._offered[index].name, self._offered[index].origin
        name = name if len(name) <= widths["name"] else "…" + name[1 - widths["name"] :]
        return {"name": [(name, "")], "origin": [(origin, "muted")]}

    def _bench(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        name, kind = self._kinds[index]
        tick = (f"[x] {name}", "good bold") if name in self._ticked else (f"[ ] {name}", "")
        return {"name": [tick], "kind": [(kind, "muted")]}

    def _command(self, width: int) -> list[Line]:
        name = self.focused.id if self.focused else None
        hint = HINTS.get(name or "") or ENTRIES[self._form.current].help
        return command(self._arguments, self._problem, hint, self._starting, width)
