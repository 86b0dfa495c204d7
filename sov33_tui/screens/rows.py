"""A run's rows, with search and filters."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from textual import on, work
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.worker import get_current_worker

from sov33.errors import Error
from sov33.runs.viewing.browsing import OpenRun
from sov33.runs.viewing.progress import Stage
from sov33_tui import marks
from sov33_tui.lines import Line, styled
from sov33_tui.screens.dialogs import Pick
from sov33_tui.screens.row import Reading, RowScreen
from sov33_tui.widgets import rowtable
from sov33_tui.widgets.choices import Choice, Choices
from sov33_tui.widgets.fields import FilterField
from sov33_tui.widgets.groups import Across
from sov33_tui.widgets.table import Table

_TYPING_PAUSE = 0.15
_ORDER = (Stage.WRONG, Stage.CUT_OFF, Stage.UNANSWERED, Stage.FAILED, Stage.RIGHT, Stage.SCORED)


class RowsScreen(Reading):
    """Search looks in each row's id, tags, question, gold, replies and thinking, in any case. It
    combines with the outcome and the category.

    A row has one outcome, the first of these that fits: right, failed, cut off, unanswered, wrong.
    A summary counts a cut-off row without an answer both ways, so its counts can be higher.
    """

    CSS_PATH = "rows.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Read", tooltip="Read the row"),
        Binding("slash", "search", "Search", tooltip="Search the rows", priority=True),
        Binding("f,right", "outcome(1)", "Outcome", tooltip="Filter by the next outcome"),
        Binding("F,left", "outcome(-1)", "Filter by the previous outcome", show=False),
        Binding("c", "category", "Category", tooltip="Filter by category"),
        *Reading.KEYS,
    ]

    def __init__(self, run: OpenRun, i: int, *, searching: bool = False) -> None:
        super().__init__(run, "Row")
        self._rows: Sequence[int] = range(len(run))
        self._stage: Stage | None = None
        self._category: str | None = None
        self._found: set[int] | None = None
        self._searching = False
        self._search_field = FilterField("search", "Search questions and replies")
        self._search_field.display = searching
        self.AUTO_FOCUS = "#search" if searching else "#rows"  # type: ignore[misc]
        cells = rowtable.Cells(run)
        self._table = Table("rows", rowtable.COLUMNS, lambda index, _: cells(self._rows[index]))
        self._table.set_count(len(run))
        self._table.cursor = i

    def body(self) -> Iterable[Widget]:
        yield Choices("outcomes", self._outcomes)
        yield self._search_field
        yield Across(self._table, self.view)

    def path(self) -> list[str]:
        return [*super().path(), "Rows"]

    def corner(self) -> Line:
        if self._searching or self.run.behind:
            return [("searching…" if self._searching else "reading rows…", "accent")]
        return [(f"{len(self._rows):,} of {len(self.run):,} rows", "muted")]

    @property
    def _current(self) -> int | None:
        return self._rows[self._table.cursor] if self._rows else None

    def read(self) -> None:
        super().read()
        self._select()

    def on_resize(self) -> None:
        self.call_after_refresh(self._preview)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "category":
            return bool(self.run.progress.categories)
        return bool(self._rows) if action == "open" else super().check_action(action, parameters)

    @on(Table.Chosen)
    def action_open(self) -> None:
        def stay_on(i: int) -> None:
            self._table.move(bisect_left(self._rows, i))

        self.app.push_screen(RowScreen(self.run, self._rows, self._table.cursor, stay_on))

    def action_search(self) -> None:
        self._search_field.begin()

    def action_outcome(self, step: int) -> None:
        stages = list(self._choices())
        self._show(stages[(stages.index(self._stage) + step) % len(stages)])

    def action_category(self) -> None:
        found = self.run.progress.categories
        names = [None, *sorted(found, key=str)]
        choices = [
            ("all", len(self.run)),
            *((str(n), len(found[n])) for n in names if n is not None),
        ]

        def take(index: int) -> None:
            self._category = names[index]
            self._narrow()

        self.ask(Pick("Category", choices, names.index(self._category)), take)

    def action_back(self) -> None:
        if self._search_field.value:
            self._search_field.action_clear_and_leave()
        else:
            super().action_back()

    @on(Table.Moved)
    def _preview(self) -> None:
        self.view.show(self._current if self.view.display else None)
        self.refresh_bindings()

    @on(FilterField.Changed)
    @work(exclusive=True)
    async def _search(self) -> None:
        text, worker, found = self._search_field.value, get_current_worker(), None
        self._searching = bool(text)
        if text:
            self.redraw()
            await asyncio.sleep(_TYPING_PAUSE)
            try:
                found = await asyncio.to_thread(self.run.search, text, lambda: worker.is_cancelled)
            except Error as error:
                self.console.tell(str(error), bad=True)
        self._found, self._searching = found, False
        self._narrow()

    def _narrow(self) -> None:
        self._select()
        self._table.move(0)
        self._preview()
        self.redraw()

    def _select(self) -> None:
        current = self._current
        self._rows = self.run.progress.select(self._stage, self._category, self._found)
        self._table.cursor = bisect_left(self._rows, current or 0)
        self._table.set_count(len(self._rows))
        self._table.empty = [("No row matches.", "muted")]
        self._preview()

    def _choices(self) -> dict[Stage | None, int]:
        counts = self.run.progress.counts()
        stages = dict.fromkeys([*_ORDER, *Stage])
        present = {s: counts.get(s, 0) for s in stages if s in counts or s == self._stage}
        return {None: len(self.run), **present}

    def _outcomes(self) -> Iterator[Choice]:
        for stage, count in self._choices().items():
            ((name, style),) = [("all", "")] if stage is None else marks.stage(stage)
            tab = [(f" {name} {count:,} ", style)]
            yield styled(tab, "mark") if stage == self._stage else tab, partial(self._show, stage)
        if self._category is not None:
            yield [(" category ", "muted"), (self._category, "bold")], self.action_category

    def _show(self, stage: Stage | None) -> None:
        self._stage = stage
        self._narrow()
