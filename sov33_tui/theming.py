"""Themes: the files, the remembered choice, and the styles that lines are drawn in."""

import re
import tomllib
from contextlib import suppress
from importlib.resources import files
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from rich.style import Style
from textual.color import Color
from textual.theme import Theme

from sov33 import home

DEFAULT = "dark"
Hex = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]


class Colours(Struct, frozen=True, forbid_unknown_fields=True):
    dark: bool
    background: Hex
    surface: Hex
    cursor: Hex
    border: Hex
    text: Hex
    muted: Hex
    accent: Hex
    good: Hex
    bad: Hex
    warning: Hex
    special: Hex


def load() -> tuple[dict[str, Colours], list[str]]:
    """The themes by name, and what is wrong with any of the user's own."""
    shipped = {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text())
        for file in (files("sov33_tui") / "themes").iterdir()
        if file.name.endswith(".toml")
    }
    themes = {name: msgspec.convert(shipped[name], Colours) for name in sorted(shipped)}
    problems = []
    for path in sorted((home.home() / "themes").glob("*.toml")):
        try:
            own = tomllib.loads(path.read_text("utf-8-sig"))
            base = shipped["light" if own.get("dark") is False else "dark"]
            themes[re.sub("[^A-Za-z0-9_]", "-", path.stem)] = msgspec.convert(base | own, Colours)
        except (OSError, ValueError) as error:
            problems.append(f"Cannot read the theme {path}: {error}.")
    return themes, problems


def remembered() -> str:
    with suppress(OSError, ValueError):
        return (home.home() / "theme").read_text().strip()
    return DEFAULT


def remember(name: str) -> None:
    with suppress(OSError):  # The theme still holds until the console quits.
        (home.home() / "theme").write_text(name + "\n")


def textual_theme(name: str, colours: Colours) -> Theme:
    return Theme(
        name,
        primary=colours.accent,
        accent=colours.accent,
        success=colours.good,
        warning=colours.warning,
        error=colours.bad,
        foreground=colours.text,
        background=colours.background,
        surface=colours.surface,
        panel=colours.surface,
        dark=colours.dark,
        variables={
            "border-blurred": colours.border,
            "text-muted": colours.muted,
            "text-disabled": colours.muted,
            "block-cursor-background": colours.cursor,
            "block-cursor-foreground": colours.text,
            "scrollbar": colours.border,
            "scrollbar-background": colours.background,
        },
    )


class Palette(dict[str, Style]):
    """Styles by their words, such as `bold good`. Without colours, only attributes are left."""

    def __init__(self, colours: Colours | None) -> None:
        words = {"bold": Style(bold=True), "mark": Style(bold=True, reverse=True)}
        words |= {"italic": Style(italic=True)}
        if colours is None:
            words |= {"cursor": Style(reverse=True), "point": Style(reverse=True)}
            words |= {"field": Style(underline=True)}
        else:
            inks = ("border", "text", "muted", "accent", "good", "bad", "warning", "special")
            band = Color.parse(colours.background).blend(Color.parse(colours.accent), 0.16)
            words |= {ink: Style(color=getattr(colours, ink)) for ink in inks}
            words |= {
                "cursor": Style(bgcolor=colours.cursor),
                "point": Style(reverse=True),
                "field": Style(bgcolor=colours.surface),
                "band": Style(bgcolor=band.hex),
            }
        self._words = words

    def __missing__(self, name: str) -> Style:
        style = Style.chain(*(self._words.get(word, Style()) for word in ("text", *name.split())))
        self[name] = style
        return style
