"""An app in the remembered theme, or without colours if NO_COLOR is set."""

import os

from textual.app import App

from sov33_tui import theming
from sov33_tui.driver import Driver

_PLAIN = "ansi-dark"


class Themed(App[None]):
    def __init__(self) -> None:
        plain = "NO_COLOR" in os.environ
        super().__init__(Driver, ansi_color=True if plain else None)
        self.themes, self.theme_problems = ({}, []) if plain else theming.load()
        self._palettes = {name: theming.Palette(own) for name, own in self.themes.items()}
        self._palettes[_PLAIN] = theming.Palette(None)
        self._restyled = False
        for name, colours in self.themes.items():
            self.register_theme(theming.textual_theme(name, colours))
        chosen = theming.remembered()
        self.theme = _PLAIN if plain else chosen if chosen in self.themes else theming.DEFAULT
        self.stylesheet.set_variables(self.get_css_variables())

    @property
    def palette(self) -> theming.Palette:
        return self._palettes[self.theme]

    def take_theme(self, name: str) -> None:
        self.theme, self._restyled = name, True
        theming.remember(name)

    def refresh_css(self, animate: bool = True) -> None:
        """Textual parses all again at the start and for each section. Only a new theme needs it."""
        if self._restyled:
            super().refresh_css(animate)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "next_theme" or bool(self.themes)

    def action_next_theme(self) -> None:
        names = list(self.themes)
        self.take_theme(names[(names.index(self.theme) + 1) % len(names)])
