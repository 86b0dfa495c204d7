"""Telling a result from the other numbers in a sentence."""

import re
from collections.abc import Callable
from itertools import pairwise

from sov33.benchmarks.base import Reading
from sov33.benchmarks.extraction.asked import Asked, unit_words
from sov33.benchmarks.extraction.numerals import NUMBER, reading_of, value_of
from sov33.benchmarks.extraction.reader import UNDECIDED

Number = re.Match[str]

LIST_ITEM = re.compile(r"\d\d?[.)] +[*A-Za-z]")
EQUALS = re.compile(r"=|≈|\\approx|\\equiv")

_OPEN = r"[ *$({\\]{0,6}"
_ALTERNATIVE = re.compile(
    rf"[ *$}}\])\\]{{0,6}},? ?or (?:maybe |possibly |perhaps )?{_OPEN}(?=-?\d)"
    rf"|(?:-| to ){_OPEN}(?=\d)|, ?(?=\d{{1,9}}(?:,|\.?$))"
)
_OPERATION = re.compile(
    r"(?: ?(?:[+×÷·^/]|\\times|\\cdot|\\div)| [-x*] |[x*]|\*\*(?=\d)|e[-+]?(?=\d)|:(?!00)(?=\d\d))"
    r" ?[$({\\]{0,3}-?\d[\d.,]*[})]?"
    r"|[²³¼-¾⅐-⅞]| ?(?:\\sqrt|√|\\pi\b|π)[{\d}]*| ?[-+] ?\\(?:sqrt|pi)"
    r"| [-+×÷]$"
)
_ASIDE = re.compile(r"\((?=[^()]{0,200}[a-z]{3})[^()]{0,200}\)|<<[^<>]{0,200}>>")
_REASON = re.compile(r" \(?(?:because|since|as|which|i\.e)\b|(?<=[a-z]): (?=\d[^=]* and \d[^=]*$)")
_CONCLUDES = re.compile(
    r"\b(?:so|therefore|thus|then|means|meaning|gives|makes|leaves|rounds|produces)\b"
    r"|\bis (?:\w+ ){0,2}[$*\\(]{0,4}-?\d"
)
_NOT_A_VALUE = re.compile(
    r"(?:[A-Za-z_^#]|[_^]\{|\d:|[a-z]{4}-|mod[ {]|\b(?i:step|day|week|year|month|part|case) )$"
)
_CALLED_ANSWER = re.compile(r"[*$]{0,3} is the (?:final |correct )?answer")
_STRESSED = re.compile(r"(?:\*\*|\bThe answer, )[$\\]{0,2}$")
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|after|for|over|per|every|on|at|from|across|during|within|among|between|than|all"
    r"|not|out of|instead of|by \w+ing|the|each|these|those|his|her|their)[ $\\(]{1,4}$",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[*$]{0,2}(?:[ /][A-Za-z]{1,15}){1,3}")
_RESTATED = re.compile(
    rf"({_UNIT.pattern}?)\**(?:,? (?:or|worth|which is|that is,?|i\.e\.,?) |(?<=ly) and | \()"
    r"(?:about )?[*$\\]{0,3}"
)
_IN_TWO_UNITS = re.compile(
    r"\b\d+ (hour|minute|day|year|foot|feet|pound)s?,? (?:and )?\d+"
    r"(?= (?:minute|second|hour|month|inch|ounce))"
)
_DOLLARS = re.compile(r"\$$")
_QUALIFIER = re.compile(r"(?:st|nd|rd|th)\b|-[a-z]{3}| (?:more|less|fewer) than")


def in_unit_asked(text: str, start: int, end: int, at: int, asked: Asked) -> Number | None:
    """Of one amount given two ways, as in "90 minutes, or 1.5 hours", the way that was asked.

    `at` is where the number that was read begins, which must be one of the two.
    """
    numbers = [number for number in NUMBER.finditer(text, start, end) if not number["words"]]
    for one, other in pairwise(numbers):
        between = _RESTATED.fullmatch(text, one.end(), other.start())
        if between and at in (one.start(), other.start()):
            after = _UNIT.match(text, other.end(), end)
            units = unit_words(between[1]), unit_words(after[0] if after else "")
            fits = [bool(asked.words & (own - rest)) for own, rest in (units, units[::-1])]
            fit = one if fits[0] else other
            if all(units) and fits[0] != fits[1] and value_of(fit) not in asked.given:
                return fit
    return None


def in_one_unit(text: str, start: int, end: int, at: int, asked: Asked) -> Number | None:
    """In "90 minutes, or 1 hour and 30 minutes", neither part of the second way is the amount."""
    for parts in _IN_TWO_UNITS.finditer(text, start, end):
        wanted = at == parts.start() and parts[1] in asked.words
        if parts.start() <= at < parts.end() and not wanted:
            for number in NUMBER.finditer(text, start, end):
                before = _RESTATED.fullmatch(text, number.end(), parts.start())
                if before or _RESTATED.fullmatch(text, parts.end(), number.start()):
                    return number
    return None


def standing_alone(text: str, number: Number, end: int, rule: str) -> Reading:
    """A number that only begins a range or an expression is not the answer."""
    alternative = _ALTERNATIVE.match(text, number.end(), end)
    other = alternative and NUMBER.match(text, alternative.end(), end)
    if other and value_of(other) != value_of(number):
        return UNDECIDED
    if operation := _OPERATION.match(text, number.end(), end):
        return Reading(
            text[number.start() : operation.end()], rule, (number.start(), operation.end())
        )
    return reading_of(number, rule)


def in_sentence(text: str, start: int, end: int, rule: str, asked: Asked) -> Reading | None:
    """The number that a sentence is about."""

    def follows(pattern: re.Pattern[str], number: Number) -> bool:
        return bool(pattern.search(text[max(0, number.start() - 14) : number.start()]))

    def prefer(keep: Callable[[Number], object]) -> None:
        numbers[:] = filter(keep, numbers) if any(map(keep, numbers)) else numbers

    if item := LIST_ITEM.match(text, start, end):
        start = item.end() - 1
    found = NUMBER.finditer(text, start, end)
    numbers = [n for n in found if not n["words"] and not follows(_NOT_A_VALUE, n)]
    if not numbers:
        return None
    asides = [range(*aside.span()) for aside in _ASIDE.finditer(text, start, end)]
    prefer(lambda n: not any(n.start() in aside for aside in asides))
    prefer(lambda n: _CALLED_ANSWER.match(text, n.end()))
    reason = _REASON.search(text, numbers[0].end(), end)
    if (
        reason
        and not _CONCLUDES.search(text, reason.end(), end)
        and not _works_out(text, reason, end)
    ):
        prefer(lambda n: n.start() < reason.start())
    prefer(lambda n: follows(_STRESSED, n))
    if signs := list(EQUALS.finditer(text, numbers[0].start(), numbers[-1].start())):
        prefer(lambda n: n.start() >= signs[-1].end())
        if not _CONCLUDES.search(text, numbers[0].end(), numbers[-1].start()):
            return reading_of(numbers[0], rule)
    if len(numbers) > 1 and (
        standing_alone(text, numbers[-2], end, rule) is UNDECIDED
        or text[: numbers[-2].start()].endswith(("between ", "between $"))
    ):
        return UNDECIDED
    prefer(lambda n: asked.money and follows(_DOLLARS, n) and value_of(n) not in asked.given)
    prefer(lambda n: _counts(text, n, asked) and value_of(n) not in asked.given)
    prefer(lambda n: not _QUALIFIER.match(text, n.end()))
    prefer(lambda n: not follows(_CIRCUMSTANCE, n))
    prefer(lambda n: value_of(n) not in asked.given)
    return reading_of(numbers[-1], rule)


def _counts(text: str, number: Number, asked: Asked) -> bool:
    """Whether it is of the very thing that "how many" asks about."""
    unit = _UNIT.match(text, number.end())
    return bool(unit and asked.counted & unit_words(unit[0].split()[0]))


def _works_out(text: str, reason: re.Match[str], end: int) -> bool:
    """An equation after "as" or "and since" gives the result. After "because" it defends it."""
    leads = reason[0].endswith((" as", "which")) or text.endswith(" and", 0, reason.start())
    return leads and bool(EQUALS.search(text, reason.end(), end))
