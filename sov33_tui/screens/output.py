"""What a `sov33` command prints."""

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33_tui.errands import Errand
from sov33_tui.lines import Line, field, wrap
from sov33_tui.screens.page import Page
from sov33_tui.widgets.document import Document

_SHOWN = 2**18
_COLUMN_GAP = re.compile(" {2,}")


class OutputScreen(Page):
    """A `sov33` command and what it prints. It cannot ask you anything, and it goes on if you
    leave this screen.
    """

    CSS_PATH = "runs.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy", "Copy", tooltip="Copy what it printed")
    ]

    def __init__(self, arguments: list[str]) -> None:
        super().__init__()
        self._arguments, self._errand = arguments, Errand(arguments)
        self._document = Document("text", self._write)

    def body(self) -> Iterable[Widget]:
        yield self._document

    def path(self) -> list[str]:
        return self._arguments[:1]

    def corner(self) -> Line:
        if (code := self._errand.exit_code) is None:
            return [("running…", "accent")]
        return [(f"exit code {code}", "warning" if code else "muted")]

    @work
    async def on_mount(self) -> None:
        await self._errand.run(self._show_news, outlive=True)

    def action_copy(self) -> None:
        self.console.copy("the text", self._errand.printed.decode(errors="replace"))

    def _show_news(self) -> None:
        self._document.outdate()
        self.redraw()

    def _write(self, width: int) -> list[Line]:
        command = [("$ ", "muted"), (shlex.join(["sov33", *self._arguments]) + "\n", "bold")]
        text = self._errand.printed[-_SHOWN:].decode(errors="replace")
        printed = _fitted(text.splitlines(), width)
        notes = wrap([("\n".join(self._errand.notes), "warning")], width)
        return [*wrap(command, width), *printed, *notes]


def _fitted(printed: list[str], width: int) -> Iterator[Line]:
    """A table that is too wide becomes a record for each row. Other lines hang at their last
    column."""
    heading: list[str] = []
    for line in printed:
        cells = _COLUMN_GAP.split(line)
        if line.isupper() and len(cells) > 2 and len(line) > width:
            heading = cells
        elif len(cells) == len(heading):
            for name, cell in zip(heading, cells, strict=True):
                yield from field(name.lower(), [(cell, "")], width, max(map(len, heading)) + 2)
            yield []
        else:
            at = len(line) - len(cells[-1])
            at = at if at <= width // 2 else 0
            first, *rest = wrap([(line[at:], "")], width, [(" " * at, "")])
            yield from ([(line[:at], ""), *first[1:]], *rest)
