"""One row of a user's file: where it stands, and its cells as the types a caller needs."""

import ast
import json
import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from sov33.errors import BadInput
from sov33.text import well_formed

MAX_DEPTH = 32
WHOLE = re.compile(r"\s*([-+]?[0-9]{1,18})(?:\.0*)?\s*")


@lru_cache(4096)
def plain(name: str) -> str:
    """A name without its case, spacing and punctuation, which people do not keep."""
    return re.sub(r"[\W_]+", "", name.casefold())


def whole(text: str) -> int | None:
    """Spreadsheets and pandas write 7 as 7.0, and some sources as 007."""
    match = WHOLE.fullmatch(text)
    return int(match[1]) if match else None


def clean(value: Any, depth: int = 0) -> Any:
    """Make a value fit canonical JSON. NaN is how pandas writes a missing cell."""
    if isinstance(value, str):
        return value if value.isascii() else well_formed(value)
    if isinstance(value, int):
        return value if abs(value) < 2**53 else str(value)
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, list | tuple):
        return [clean(part, depth + 1) for part in value]
    if isinstance(value, dict):
        return {clean(str(name)): clean(part, depth + 1) for name, part in value.items()}
    return value


def fault(path: Path, place: str, cause: str, next_step: str = "") -> BadInput:
    return BadInput(f"{path}, {place}: {cause}.", next_step or "Correct it and try again.")


class Record(Struct):
    path: Path
    line: int
    """Counted from one."""
    values: dict[str, Any]
    unit: str = "line"
    """What `line` counts: "record" in a format without lines."""

    @property
    def place(self) -> str:
        return f"{self.unit} {self.line}"

    def fault(self, cause: str, next_step: str = "") -> BadInput:
        return fault(self.path, self.place, cause, next_step)

    def as_text(self, name: str, value: Any) -> str:
        """A number is the text that it would be in a CSV file, and a missing value is empty."""
        if isinstance(value, str):
            return value
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        if isinstance(value, list | dict | bytes):
            raise self.fault(f"{name!r} should be text, not {type(value).__name__}")
        return "" if value is None else str(value)

    def optional(self, name: str) -> str | None:
        """The cell's text, or None when it is missing or blank."""
        text = self.as_text(name, self.values.get(name))
        return text if text.strip() else None

    def text(self, name: str) -> str:
        if (text := self.optional(name)) is None:
            raise self.fault(f"{name!r} is empty")
        return text

    def integer(self, name: str) -> int:
        text = self.text(name)
        if (number := whole(text)) is None:
            raise self.fault(f"{name!r} should be a whole number, not {text[:40]!r}")
        return number

    def nested(self, name: str) -> Any:
        """A list or a mapping, which a table holds as JSON or as pandas writes it."""
        value = self.values.get(name)
        if not isinstance(value, str):
            return value
        for parse in (json.loads, ast.literal_eval):
            try:
                return clean(parse(value.strip()))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        raise self.fault(f"{name!r} cannot be read as JSON")

    def sequence(self, name: str, field: str | None = None) -> list[Any]:
        """The list in a cell, or in one field of the cell's mapping."""
        value = self.nested(name)
        if field is not None:
            value = value.get(field) if isinstance(value, dict) else None
        if not isinstance(value, list):
            raise self.fault(f"{name!r} should hold a list" + (f" in {field!r}" if field else ""))
        return value

    def texts(self, name: str, field: str | None = None) -> list[str]:
        return [self.as_text(name, value) for value in self.sequence(name, field)]
