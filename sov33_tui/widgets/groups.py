"""Containers that their children cover, so that Textual need not paint them first."""

from textual.containers import Horizontal, Vertical


class Across(Horizontal):
    BLANK = True


class Down(Vertical):
    BLANK = True
