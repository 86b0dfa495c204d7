"""What the screens of one run share."""

from collections.abc import Iterator
from contextlib import suppress

from sov33.errors import BadInput, Error
from sov33.runs.viewing.browsing import OpenRun
from sov33.store.runs import Run
from sov33_tui import marks
from sov33_tui.lines import Line
from sov33_tui.screens.controls import Controls


class RunPage(Controls):
    def __init__(self, run: OpenRun) -> None:
        super().__init__()
        self.run = run

    @property
    def subject(self) -> Run | None:
        return self.run.run

    def path(self) -> list[str]:
        model = self.run.model if self.size.width >= 120 else self.run.model.rpartition("/")[2]
        return [f"{model} · {self.run.bench}"]

    def corner(self) -> Line:
        if self.run.behind:
            return [("reading rows…", "accent")]
        if self.subject is None:
            return [("outside the store", "warning")]
        return [(self.subject.id, "muted")]

    def read(self) -> None:
        try:
            self.run.refresh()
        except BadInput:  # Someone deleted the run.
            self.app.call_later(self.console.action_section, self.app.current_mode)
            self.live = self.run.behind = False
            return
        self.live = any(run.active for run in self.run.job)
        if self.run.behind:
            self.console.chores.add("catch up", self._catch_up())

    def copy(self, what: str, text: str) -> None:
        self.console.copy(f"{what} {marks.short(text)}", text)

    def _catch_up(self) -> Iterator[None]:
        with suppress(Error):  # The next `read` meets it too, and says so.
            yield from self.run.catch_up()
            if self.is_active:
                self.update()
