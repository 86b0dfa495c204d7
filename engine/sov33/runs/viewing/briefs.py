"""A row's words without its prompts and tokens: enough to list it, or to search it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

_PREVIEW = 400


class Words(Struct, frozen=True, gc=False):
    """Of one turn."""

    text: str | None = None
    thinking: str | None = None


class _Sample(Struct, frozen=True, gc=False):
    turns: list[Words] = []


class Brief(Struct, frozen=True, gc=False):
    """Reads a row, an item or a lone turn."""

    id: str = ""
    tags: dict[str, str] = {}
    question: dict[str, Any] = {}
    key: dict[str, Any] = {}
    samples: list[_Sample] = []
    answer: str | None = None
    score: float | None = None
    text: str | None = None
    thinking: str | None = None

    @property
    def preview(self) -> str:
        """The start of the question, on one line."""
        asked = next(_strings(self.question.get("text") or self.question.get("turns")), "")
        return " ".join(asked[:_PREVIEW].split())

    @property
    def gold(self) -> str:
        return next(_strings(self.key.get("answer")), "")

    def words(self) -> str:
        turns = [[turn.text, turn.thinking] for sample in self.samples for turn in sample.turns]
        parts = [self.id, self.tags, self.question, self.gold, self.text, self.thinking, turns]
        return "\n".join(_strings(parts))


_DECODER = msgspec.json.Decoder(Brief)


def brief(line: bytes) -> Brief | None:
    """Nothing, if the line is damaged."""
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None


def without_samples(start: bytes, category: str | None, score: float | None) -> Brief | None:
    """A signed row's keys are sorted, so its answer, gold and question come before its samples."""
    found = brief(start.partition(b',"samples":[')[0] + b"}")
    tags = {} if category is None else {"category": category}
    return found and replace(found, tags=tags, score=score)


def search(
    lines: Iterable[tuple[int, bytes]], text: str, stopped: Callable[[], bool] = lambda: False
) -> set[int]:
    """The rows whose id, tags, question, gold, replies or thinking hold `text`, in any case."""
    wanted, found = text.casefold(), set()
    # JSON spells such a text as it is, so most lines can be refused without parsing them.
    plain = wanted.isascii() and wanted.isprintable() and not {'"', "\\"} & set(wanted)
    raw = wanted.encode()
    for i, line in lines:
        if stopped():
            break
        if plain and line.isascii() and raw not in line.lower():
            continue
        if (row := brief(line)) and wanted in row.words().casefold():
            found.add(i)
    return found


def _strings(value: object) -> Iterator[str]:
    """In order, and without recursion, as a stranger's row may be nested to any depth."""
    left = [value]
    while left:
        if isinstance(part := left.pop(), str):
            yield part
        elif isinstance(part, list | dict):
            left += reversed(part.values() if isinstance(part, dict) else part)
