"""What a question says about its result."""

import re

from msgspec import Struct

from sov33.benchmarks.extraction.numerals import NUMBER, value_of

_FOR_MONEY = re.compile(r"(?i:how much|dollars|profit|cost|price)[^.?]*\?\s*$")
_ASKING = re.compile(r"\b(?:how|what|find|calculate|compute)\b[^.?]*[.?]?\s*$", re.IGNORECASE)
_TARGET = re.compile(r"(?i:find|compute|what is) (?:\$([a-z](?: ?\+ ?[a-z])+)|the (remainder))")
_COUNTED = re.compile(r"(?i:how many) (?:more |fewer |total )?(\w+)")
_WORD = re.compile(r"[a-z]{3,}")
_NOT_UNITS = {"the", "per", "for", "and", "each", "every", "that", "which", "total", "doe", "are"}


class Asked(Struct, frozen=True):
    given: set[str]
    """Its own numbers, which are seldom the result."""
    money: bool
    words: set[str]
    """Those of the asking clause, among which is the result's unit."""
    counted: set[str]
    """The word after "how many", if any."""
    target: str | None
    """What a contest problem makes of its real result: `m+n`, or a remainder."""


def asked_by(question: str) -> Asked:
    end = question[-200:]
    asking, target = _ASKING.search(end), _TARGET.search(end)
    return Asked(
        given={value_of(number) for number in NUMBER.finditer(question)},
        money="$" in question and bool(_FOR_MONEY.search(end)),
        words=unit_words(asking[0]) if asking else set(),
        counted=unit_words(" ".join(_COUNTED.findall(end)[-1:])),
        target=target and (target[1] or target[2]).replace(" ", ""),
    )


def unit_words(text: str) -> set[str]:
    """So that "days", "daily" and "a day" are alike."""
    words = _WORD.findall(text.lower().replace("daily", "day"))
    return {word.removesuffix("s").removesuffix("ly") for word in words} - _NOT_UNITS
