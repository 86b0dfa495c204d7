"""A receipt, checked here and now."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from textual import on, work
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33.runs.viewing.browsing import OpenRun
from sov33_tui import marks
from sov33_tui.errands import Errand
from sov33_tui.lines import Line
from sov33_tui.screens import inspector_text
from sov33_tui.screens.viewing import RunPage
from sov33_tui.widgets.canvas import Note
from sov33_tui.widgets.document import Document
from sov33_tui.widgets.groups import Down
from sov33_tui.widgets.table import Column, Table

_COLUMNS = (
    Column("row", 7, right=True),
    Column("link", 6),
    Column("digest", 12, grow=1),
    Column("sigil", 12, grow=1),
    Column("chain", 12, grow=1),
)
_RECHECKS = {
    "audit": "An audit reads the replies with the model's weights, to check that it wrote them.",
    "replay": "A replay runs it all again, and compares every byte with the receipt.",
}


class InspectorScreen(RunPage):
    """The receipt is verified afresh from its own bytes, with no model or network: ✓ holds, ✗ does
    not, and ? could not be confirmed here. Until then, all that it says is only a claim.

    Each row's digest is signed, and that signature is its sigil. Each link of the chain is the
    hash of the link before and the sigil, and the last link is root_chain. Tab moves between the
    chain and the checks.

    Copying uses OSC 52, which works over SSH. In tmux it needs `set -g set-clipboard on`.
    """

    CSS_PATH = "inspector.tcss"
    AUTO_FOCUS = "#chain"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "row", "Row", tooltip="Read this link's row"),
        Binding("y", "copy('root_chain')", "Copy root", tooltip="Copy root_chain"),
        Binding("Y", "copy('content_root')", "Copy", show=False, tooltip="Copy content_root"),
        Binding("a", "recheck('audit')", "Audit", tooltip="Audit the replies with the weights"),
        Binding("R", "recheck('replay')", "Replay", tooltip="Replay the run"),
        Binding("v", "again", "Verify", tooltip="Verify again, with a key or the data if you like"),
        Binding("e", "export", "Export", tooltip="Export the run as one file"),
        Binding("i", "import", "Import", tooltip="Import it into the store"),
    ]

    def __init__(self, run: OpenRun) -> None:
        super().__init__(run)
        self._check = Errand([])
        self._bad_row: int | None = None
        self._checks = Document("checks", self._write, "Checks")
        self._chain = Table("chain", _COLUMNS, self._cells, "Chain")
        self._chain.set_count(len(run))
        self._chain.empty = [("It has no chain.", "muted")]

    def body(self) -> Iterable[Widget]:
        yield Note("verdict", lambda width: inspector_text.verdict(self._check, width))
        link = Note("link", self._link, "Link")
        yield Down(self._checks, Down(self._chain, link, id="walk"), id="middle")

    def path(self) -> list[str]:
        return [*super().path(), "Receipt"]

    def on_mount(self) -> None:
        self._verify([])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "recheck":
            going = self.console.rechecks.get((self.run.name, str(parameters[0])))
            return not (going and going.running)
        if action == "export":
            return self.subject is not None
        if action == "import":
            return self.subject is None and inspector_text.intact(self._check)
        if action == "copy":
            return self.run.report.root is not None
        return bool(len(self.run)) if action == "row" else super().check_action(action, parameters)

    @work(exclusive=True)
    async def _verify(self, flags: list[str]) -> None:
        self._check = Errand([self.run.name, *flags], "sov33.runs.viewing.checking")
        self._bad_row = None
        self.show_news()
        await self._check.run(self.show_news, outlive=False)
        self._bad_row = inspector_text.bad_row(self._check)
        if self._bad_row is not None:
            self._chain.move(self._bad_row)

    def action_again(self) -> None:
        text = "A public key that you trust confirms the signer; a copy of the data, the questions."
        self.ask_flags("Verify", text, "Flags, if any: --key HEX --data PATH", self._verify)

    def action_export(self) -> None:
        def export(flags: list[str]) -> None:
            self.console.command(
                ["export", self.run.name, *flags], f"Exported run {self.run.name}."
            )

        text = f"Write {self.run.name}.zip in the working folder. Anyone can verify it."
        self.ask_flags("Export", text, "Flags, if any: --output PATH", export)

    def action_import(self) -> None:
        self.console.command(["import", self.run.name], "Imported. It is in the list of runs.")

    def action_recheck(self, kind: str) -> None:
        console, name = self.console, self.run.name

        def news() -> None:
            if isinstance(console.screen, InspectorScreen):
                console.screen.show_news()

        async def recheck(flags: list[str]) -> None:
            errand = console.rechecks[name, kind] = Errand([kind, name, "--json", *flags])
            news()
            await errand.run(news, outlive=False)
            if not isinstance(console.screen, InspectorScreen):
                console.tell(f"The {kind} of {name} has ended: its receipt's screen says how.")

        text = (
            f"{_RECHECKS[kind]} It loads {self.run.model}, and downloads it if need be. "
            "It ends if you quit the console."
        )
        hint = "Flags, if any, such as --model FOLDER" + " or --n 50" * (kind == "audit")
        self.ask_flags(kind.title(), text, hint, lambda flags: console.run_worker(recheck(flags)))

    def action_copy(self, what: str) -> None:
        self.copy(what, getattr(self.run.report.root, what))

    @on(Table.Chosen)
    def action_row(self) -> None:
        from sov33_tui.screens.row import RowScreen

        rows = range(len(self.run))
        self.app.push_screen(RowScreen(self.run, rows, self._chain.cursor, self._chain.move))

    @on(Table.Moved)
    def show_news(self) -> None:
        self._checks.rewrite()
        self.refresh_bindings()
        self.redraw()

    def read(self) -> None:
        super().read()
        self._checks.outdate()

    def _write(self, width: int) -> list[Line]:
        lines = []
        for (name, kind), errand in reversed(self.console.rechecks.items()):
            if name == self.run.name:
                lines += [*inspector_text.recheck(kind, errand, width), []]
        checks = inspector_text.checks(self._check, width)
        return [*lines, *checks, [], *inspector_text.facts(self.run, self._check, width)]

    def _link(self, width: int) -> list[Line]:
        return inspector_text.link(self.run, self._chain.cursor, width) if len(self.run) else []

    def _cells(self, i: int, widths: Mapping[str, int]) -> dict[str, Line]:
        cells = {"row": [(f"{i:,}", "muted")], "link": [("✓", "good")]}
        if i == self._bad_row or not self.run.follows(i):
            cells["link"] = [("✗ bad", "bad bold")]
        if link := self.run.link(i):
            for name, value in ("digest", link.row), ("sigil", link.sigil), ("chain", link.chain):
                style = "" if name == "chain" else "muted"
                cells[name] = [(marks.short(value, (widths[name] - 3) // 2), style)]
        return cells
