"""A section's first screen, whose list narrows as you type."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from sov33_tui.screens.page import Page
from sov33_tui.widgets.fields import FilterField
from sov33_tui.widgets.table import Table

T = TypeVar("T")


class Filtering(Page, Generic[T]):
    filter: FilterField
    table: Table
    shown: Sequence[T] = ()

    @property
    def current(self) -> T | None:
        return self.shown[self.table.cursor] if self.shown else None

    def choose_rows(self) -> None:
        """Choose and order the rows, and `offer` them."""
        raise NotImplementedError

    def offer(self, rows: Sequence[T], name: Callable[[T], object]) -> None:
        """The cursor stays on its row, so that a key never lands on a newcomer."""
        before, self.shown = self.current, rows
        self.table.set_count(len(rows))
        if before is not None:
            places = (i for i, row in enumerate(rows) if name(row) == name(before))
            self.table.cursor = next(places, self.table.cursor)

    def matches(self, name: str) -> bool:
        return all(word in name.casefold() for word in self.filter.value.casefold().split())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "back":
            return bool(self.filter.value)
        return super().check_action(action, parameters)

    def action_filter(self) -> None:
        self.filter.begin()

    def action_back(self) -> None:
        self.filter.action_clear_and_leave()

    def on_input_changed(self) -> None:
        self.start_over()

    def on_cursored_moved(self) -> None:
        self.redraw()

    def start_over(self) -> None:
        self.choose_rows()
        self.table.move(0)
        self.redraw()
