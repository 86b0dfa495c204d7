"""The detail of one row."""

from sov33.errors import Error
from sov33.runs.viewing.browsing import OpenRun
from sov33.runs.viewing.viewer import RowDetail
from sov33_tui.lines import Line, wrap
from sov33_tui.widgets.document import Document
from sov33_tui.widgets.rowtext import RowText


class RowView(Document):
    def __init__(self, run: OpenRun, title: str = "") -> None:
        super().__init__("row", self._row_lines, title)
        self._run = run
        self._of: tuple[int, int] | None = None
        self._problem = ""
        self.sample, self._unfolded = 0, False
        self.detail: RowDetail | None = None

    def show(self, i: int | None) -> None:
        """A row is read again only when it has reached another stage."""
        before, self._of = self._of, None if i is None else (i, self._run.progress.stages[i])
        if before == self._of:
            return
        if not before or before[0] != i:
            self.sample = 0
            self.show_line(0)
        self._read()

    def can(self, action: str) -> bool:
        samples = self.detail.row.samples if self.detail else []
        if action == "sample":
            return len(samples) > 1
        if action == "fold":
            return any(turn.thinking or turn.judge for sample in samples for turn in sample.turns)
        readings = self.detail.readings[self.sample] if self.detail and samples else []
        return any(readings)

    def next_sample(self, step: int) -> None:
        if self.detail:
            self.sample = (self.sample + step) % len(self.detail.row.samples)
            self._read()

    def fold(self) -> None:
        self._unfolded = not self._unfolded
        self.rewrite()

    def find_answer(self) -> None:
        marked = (y for y, line in enumerate(self.text) if any("mark" in s for _, s in line))
        self.show_line(max(next(marked, 0) - self.window.height // 2, 0))

    def _read(self) -> None:
        self.detail, self._problem = None, ""
        try:
            self.detail = self._of and self._run.detail(self._of[0], self.sample)
        except Error as error:
            self._problem = str(error)
        self.rewrite()

    def _row_lines(self, width: int) -> list[Line]:
        if self.detail is None or self._of is None:
            return wrap([(self._problem, "bad")], width)
        try:
            return RowText(self.detail, self._of[1], width, self.sample, self._unfolded).lines()
        except RecursionError:
            return [[("This row is nested too deeply to show.", "bad")]]
