"""What defines a user's own benchmark. It travels in the receipt, and holds no code."""

from functools import lru_cache
from typing import Any, Literal

import msgspec

from sov33.errors import BadInput
from sov33.records import Record

DEFINITION = "definition"
"""Its name among the experiment's prompts."""
OPTIONS_SLOT = "options"

NEEDS = {
    "number": ("answer",),
    "choice": ("answer", "options"),
    "exact": ("answer",),
    "contains": ("answer",),
    "regex": ("answer", "pattern"),
    "judge": ("rubric",),
}
"""The fields that each grader cannot do without."""


class Definition(Record, frozen=True):
    """`answer`, `id`, `category` and `options` name columns."""

    prompt: str
    grader: Literal["number", "choice", "exact", "contains", "regex", "judge"]
    answer: str | None = None
    id: str | None = None
    category: str | None = None
    options: tuple[str, ...] = ()
    pattern: str | None = None
    rubric: str | None = None


@lru_cache(16)
def definition_of(text: str) -> Definition:
    return msgspec.json.decode(text, type=Definition)


@lru_cache(16)
def compiled(pattern: str) -> Any:
    """RE2 runs in linear time, so a stranger's pattern cannot hang a verifier."""
    import re2

    quiet = re2.Options()
    quiet.log_errors = False
    try:
        return re2.compile(pattern, quiet)
    except re2.error as error:
        raise BadInput(f"The pattern {pattern!r} is not valid RE2: {error}.") from error
