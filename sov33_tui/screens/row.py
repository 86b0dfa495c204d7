"""One row in full."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33.runs.viewing.browsing import OpenRun
from sov33_tui.lines import Line
from sov33_tui.screens.viewing import RunPage
from sov33_tui.widgets.rowview import RowView


class Reading(RunPage):
    """A screen with a row's detail on it."""

    KEYS: ClassVar[list[BindingType]] = [
        Binding("a", "answer", "Answer", tooltip="Scroll to where the answer was found"),
        Binding("t", "fold", "Fold", tooltip="Unfold or fold thinking and the judge's prompt"),
        Binding("s", "sample(1)", "Sample", tooltip="Show the next sample"),
        Binding("S", "sample(-1)", "Show the previous sample", show=False),
    ]

    def __init__(self, run: OpenRun, title: str = "") -> None:
        super().__init__(run)
        self.view = RowView(run, title)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("answer", "fold", "sample"):
            return self.view.can(action)
        return super().check_action(action, parameters)

    def action_answer(self) -> None:
        self.view.find_answer()

    def action_fold(self) -> None:
        self.view.fold()

    def action_sample(self, step: int) -> None:
        self.view.next_sample(step)
        self.redraw()


class RowScreen(Reading):
    """What the model was sent, what it wrote and how that was graded. The answer is highlighted
    where the scorer found it. Thinking is saved, and never graded.

    Text behind the bar is quoted exactly as it is, with control codes shown as their symbols.
    """

    CSS_PATH = "runs.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,n", "step(1)", "Next", tooltip="Read the next row"),
        Binding("left,p", "step(-1)", "Previous", tooltip="Read the previous row"),
        *Reading.KEYS,
        Binding("y", "copy", "Copy sigil", tooltip="Copy the row's sigil"),
    ]

    def __init__(
        self,
        run: OpenRun,
        rows: Sequence[int],
        index: int,
        on_step: Callable[[int], None] = lambda _: None,
    ) -> None:
        super().__init__(run)
        self._rows, self._index, self._on_step = rows, index, on_step

    def body(self) -> Iterable[Widget]:
        self.view.show(self._rows[self._index])
        yield self.view

    def path(self) -> list[str]:
        return [*super().path(), f"Row {self._rows[self._index]:,}"]

    def corner(self) -> Line:
        sample = f"sample {self.view.sample}  " * self.view.can("sample")
        return [(f"{sample}{self._index + 1:,} of {len(self._rows):,}", "muted")]

    def read(self) -> None:
        super().read()
        self.view.show(self._rows[self._index])

    def action_step(self, step: int) -> None:
        self._index = min(max(self._index + step, 0), len(self._rows) - 1)
        self.view.show(self._rows[self._index])
        self._on_step(self._rows[self._index])
        self.redraw()

    def action_copy(self) -> None:
        if self.view.detail and self.view.detail.link:
            self.copy("the sigil", self.view.detail.link.sigil)
