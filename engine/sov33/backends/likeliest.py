"""The `likelihood` protocol, for any backend that can score a text."""

from sov33.backends.base import Request
from sov33.benchmarks.base import Choice


def texts(request: Request, choice: Choice) -> list[str]:
    """The plain context, and then the context with each option after it."""
    context = "\n\n".join(message.content for message in request.messages)
    return [context, *(f"{context} {option}" for option in choice.options)]


def per_character(totals: list[float], choice: Choice) -> list[float]:
    return [t / max(len(option), 1) for t, option in zip(totals, choice.options, strict=True)]


def letters(totals: list[float], choice: Choice) -> str:
    """The reply: the likeliest option in all, and the likeliest per character."""
    scores = totals, per_character(totals, choice)
    return " ".join(choice.letters[values.index(max(values))] for values in scores)
