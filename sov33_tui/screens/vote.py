"""Blind voting."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33 import arena
from sov33.errors import Error
from sov33_tui.lines import Line, beside, quoted, wrap
from sov33_tui.screens.page import Page
from sov33_tui.widgets.document import Document

if TYPE_CHECKING:
    from sov33.arena import Ballot, Booth
    from sov33.arena.voting import Choice


class VoteScreen(Page):
    """Two models' replies to one prompt, from sealed runs in the store. The sides are random and
    the names are masked. The pairs whose gap is least certain come most often, and you are never
    asked the same comparison twice.

    A vote is stored at once in the local pool, under your user name, and cannot be taken back. A
    tie and both bad each count half.
    """

    CSS_PATH = "arena.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "cast('a')", "A wins", tooltip="Reply A is better"),
        Binding("b", "cast('b')", "B wins", tooltip="Reply B is better"),
        Binding("t", "cast('tie')", "Tie", tooltip="They are equally good"),
        Binding("x", "cast('both_bad')", "Both bad", tooltip="Both are bad"),
        Binding("s", "cast(None)", "Skip", tooltip="Skip this comparison"),
        Binding("c", "bench", "Benchmark", tooltip="Take prompts from one benchmark"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._booth: Booth | None = None
        self._ballot: Ballot | None = None
        self._bench: str | None = None
        self._cast, self._dealing, self._problem = 0, True, ""
        self._document = Document("ballot", self._write)

    def body(self) -> Iterable[Widget]:
        yield self._document

    def path(self) -> list[str]:
        return ["Vote", *([self._ballot.bench] if self._ballot else [])]

    def corner(self) -> Line:
        return [("dealing…", "accent") if self._dealing else (f"{self._cast:,} cast", "muted")]

    def on_mount(self) -> None:
        self._deal(None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "cast":
            return self._ballot is not None
        return super().check_action(action, parameters)

    def action_cast(self, choice: "Choice | None") -> None:
        if not self._dealing:  # A key that comes now was not meant for the next ballot.
            self._dealing = True
            self._deal(choice)

    def action_bench(self) -> None:
        from sov33_tui.screens.dialogs import Pick

        def take(index: int) -> None:
            if not self._dealing:
                self._bench, self._booth = names[index], None
                self.action_cast(None)

        sealed = (run for run in self.console.listing.runs.values() if run.state == "sealed")
        names = [None, *sorted({run.bench for run in sealed} - {"arena"})]
        here = names.index(self._bench) if self._bench in names else 0
        self.ask(Pick("Benchmark", [(name or "all", None) for name in names], here), take)

    @work
    async def _deal(self, choice: "Choice | None") -> None:
        try:
            self._ballot, self._problem = await asyncio.to_thread(self._next, choice), ""
        except Error as error:
            self._ballot, self._problem = None, str(error)
        self._dealing = False
        self._document.show_line(0)
        self._document.outdate()
        self.redraw()

    def _next(self, choice: "Choice | None") -> "Ballot | None":
        self._booth = self._booth or arena.Booth(bench=self._bench)
        if choice is not None and self._ballot is not None:
            self._booth.cast(self._ballot, choice)
            self._cast += 1
        return self._booth.ballot()

    def _write(self, width: int) -> list[Line]:
        if self._ballot is None:
            said = self._problem or "There is nothing more to compare."
            note = ("… Choosing a pair", "accent") if self._dealing else (said, "")
            return [[], *wrap([note], width)]
        lines, half = [], (width - 2) // 2
        for turn in self._ballot.turns:
            lines += quoted("prompt", [(turn.prompt, "")], width)
            a, b = ([(text, "") if text else ("(nothing)", "muted")] for text in (turn.a, turn.b))
            lines += beside(quoted("reply A", a, half), quoted("reply B", b, half), half)
        return lines[1:]
