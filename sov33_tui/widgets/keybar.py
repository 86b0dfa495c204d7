"""The footer. Textual's own mounts a widget for each key, and overflows 80 columns."""

from textual import events
from textual.binding import Binding

from sov33_tui.lines import Line, spread, width_of
from sov33_tui.widgets.canvas import Canvas

_LAST = ("back", "help")


class KeyBar(Canvas):
    def __init__(self) -> None:
        super().__init__("keys")
        self._places: list[tuple[range, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def lines(self, top: int, width: int, height: int) -> list[Line]:
        keys: dict[str, tuple[str, Line]] = {}
        order = {it.action: n for n, it in enumerate(Binding.make_bindings(self.screen.BINDINGS))}
        active = self.screen.active_bindings.values()
        # Textual's order shifts with the focus.
        for _, binding, enabled, _ in sorted(active, key=lambda it: order.get(it[1].action, -1)):
            if binding.show and enabled:
                key = f" {self.app.get_key_display(binding)} "
                label = [(key, "bold accent"), (f"{binding.description} ", "muted")]
                keys.setdefault(binding.action, (binding.key, label))
        last = [keys.pop(action) for action in _LAST if action in keys]
        right = [part for _, label in last for part in label]
        left: Line = []
        self._places = []
        for key, label in keys.values():
            if width_of(left + label + right) <= width:
                self._note(key, width_of(left), label)
                left += label
        x = width - width_of(right)
        for key, label in last:
            self._note(key, x, label)
            x += width_of(label)
        return [spread(left, right, width)]

    def on_click(self, event: events.Click) -> None:
        for place, key in self._places:
            if event.x in place:
                self.app.simulate_key(key)

    def _note(self, key: str, x: int, label: Line) -> None:
        self._places.append((range(x, x + width_of(label)), key))
