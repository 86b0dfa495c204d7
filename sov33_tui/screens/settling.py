"""Textual paints a screen whole after each step of its layout. These wait for the last."""

from typing import TYPE_CHECKING, TypeVar, cast

from textual import events
from textual.screen import Screen

if TYPE_CHECKING:
    from sov33_tui.app import Console

T = TypeVar("T")

_SETTLE = 0.003


class Settling(Screen[T]):
    _settling = False

    @property
    def console(self) -> "Console":
        return cast("Console", self.app)

    @property
    def is_current(self) -> bool:
        """Textual takes the screen below for visible, and repaints everything when it changes."""
        visible = self.is_active or self.app.screen.is_modal
        return not self._settling and super().is_current and visible

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # No style here depends on which screen is in front.
        if self.console.warm:
            self._settling = True
            self.set_timer(_SETTLE, self._settle)

    def _settle(self) -> None:
        self._settling = False
        self.refresh()
