"""What the command palette offers."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.app import SystemCommand
from textual.screen import Screen

if TYPE_CHECKING:
    from sov33_tui.app import Console

_REPORTS = {
    "Doctor: check that this machine is ready": "doctor",
    "Keys: list your own, and those that you trust": "keys list",
    "Pushes: show what came of each": "trigger log",
}


def commands(console: "Console", screen: Screen[Any]) -> Iterator[SystemCommand]:
    """Every key that works on the screen, and then the reports and themes that have no key."""
    actions = {"command_palette", "quit"}
    for node, binding, enabled, _ in screen.active_bindings.values():
        if enabled and binding.tooltip and binding.action not in actions:
            actions.add(binding.action)
            title = f"{binding.tooltip} ({console.get_key_display(binding)})"
            yield SystemCommand(title, "", partial(console.run_action, binding.action, node))
    for title, command in _REPORTS.items():
        yield SystemCommand(title, "", partial(console.show_output, command.split()))
    for name in console.themes:
        yield SystemCommand(f"Theme: {name}", "", partial(console.take_theme, name))
    yield SystemCommand("Quit; runs go on (q)", "", console.action_quit)
