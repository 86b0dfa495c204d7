"""The text of a user's file: whole, or line by line from wherever an earlier pass ended."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from msgspec import Struct

from sov33.errors import BadInput
from sov33.sources.record import fault
from sov33.text import SURROGATE

MAX_LINE = 16 * 2**20
MAX_DOCUMENT = 128 * 2**20


class Tail(Struct):
    """Where a pass over a file that may still grow starts and, afterwards, where the next can."""

    offset: int = 0
    line: int = 0
    """The number of lines before `offset`."""
    size: int | None = None
    """The bytes seen. It stays null for a file that can only be read from its start."""
    waiting: int | None = None
    """The first line of a last row that may be unfinished. It is set before that row is given."""
    short: bool = False
    """Whether that row lacks some of its table's cells."""


class Lines:
    def __init__(self, path: Path, tail: Tail) -> None:
        self._path, self._tail, self._start = path, tail, (tail.offset, tail.line)
        self.flaw: BadInput | None = None
        """Set by a line that is not UTF-8, until the caller clears it."""

    def __iter__(self) -> Iterator[str]:
        path, number, line = self._path, self._tail.line, ""
        with open_text(path) as file:
            if self._tail.offset:
                file.seek(self._tail.offset)
            while (line := file.readline(MAX_LINE + 1)).endswith("\n") and len(line) <= MAX_LINE:
                number += 1
                if not line.isascii():
                    self.flaw = self.flaw or _flaw(path, line, number)
                yield line
            if len(line) > MAX_LINE:
                raise fault(path, f"line {number + 1}", f"longer than {MAX_LINE:,} characters")
            if not _zipped(path):
                self._tail.size = size = cast(Any, file).buffer.tell()
                self._tail.offset = size - len(line.encode(errors="surrogateescape"))
                self._tail.line = number
        if line.strip():
            self._tail.waiting, self.flaw = number + 1, self.flaw or _flaw(path, line, number + 1)
            yield line

    def hold(self, line: int) -> None:
        """A row of several lines, from this one on, is unfinished: the next pass must see it."""
        self._tail.waiting = line
        self._tail.offset, self._tail.line = self._start


def open_file(path: Path, mode: str, **options: str) -> IO[Any]:
    opener: Any = gzip.open if _zipped(path) else open
    return cast(IO[Any], opener(path, mode, **options))


def open_text(path: Path) -> IO[str]:
    """Bytes that are not UTF-8 arrive as surrogates, so that the error can name their line."""
    return open_file(path, "rt", encoding="utf-8-sig", errors="surrogateescape")


def whole_text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read(MAX_DOCUMENT + 1)
    if len(text) > MAX_DOCUMENT:
        raise BadInput(
            f"{path} is too large to read whole: over {MAX_DOCUMENT:,} characters.",
            "Save rows as JSONL, one record a line.",
        )
    if flaw := _flaw(path, text, 1):
        raise flaw
    return text


def _zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _flaw(path: Path, text: str, first_line: int) -> BadInput | None:
    if text.isascii() or not (bad := SURROGATE.search(text)):
        return None
    line = first_line + text.count("\n", 0, bad.start())
    return fault(path, f"line {line}", "not UTF-8 text", "Save the file as UTF-8.")
