"""A user's file of replies, matched with the questions that they answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import msgspec

from sov33 import home
from sov33.benchmarks.thinking import split_thinking
from sov33.errors import disk_faults
from sov33.records import Finish, Item, Turn
from sov33.sources.reader import Record, read
from sov33.sources.record import plain

MOST_SAMPLES = 1024

_NO_REPLY = Turn([], None, None, None, None, None)
_MOST_IN_MEMORY = 2**25
_COLUMNS = ("index", "id", "finish_reason", "thinking", "turn", "sample")
_FINISHES: dict[Finish, tuple[str, ...]] = {
    "stop": (
        "stop", "eos", "eostoken", "endturn", "stopsequence", "completed", "refusal",
        "toolcalls", "tooluse", "functioncall",
    ),
    "length": (
        "length", "maxtokens", "maxoutputtokens", "maxlength", "modellength", "repetition",
        "modelcontextwindowexceeded",
    ),
    "error": ("error", "abort", "contentfilter"),
}  # fmt: skip


class _Numbering:
    """A column that counts from zero or from one."""

    def __init__(self, column: str, most: int) -> None:
        self._column, self._most = column, most
        self.used: dict[int, Record] = {}
        """Where each number first stands."""

    @property
    def first(self) -> int:
        return 0 if 0 in self.used else 1

    def read(self, record: Record) -> int:
        number = record.integer(self._column) if record.optional(self._column) else 0
        if number not in self.used:
            self.used[number] = msgspec.structs.replace(record, values={})
        return number

    def check(self) -> None:
        column, first, last = self._column, self.first, self.first + self._most - 1
        for number, record in self.used.items():
            if not first <= number <= last:
                raise record.fault(f"the {column} {number} is not from {first} to {last}")
            if number > first and number - 1 not in self.used:
                raise record.fault(f"it has the {column} {number}, and no reply has {number - 1}")


class Replies:
    """They come in any order and may not fit in memory, so their texts wait in `spool`."""

    def __init__(self, path: Path, items: Sequence[Item], turns: int, spool: IO[bytes]) -> None:
        self._spool, ids = spool, {item.id for item in items}
        self._samples, self._turns = _Numbering("sample", MOST_SAMPLES), _Numbering("turn", turns)
        self._places: dict[tuple[str, int, int], tuple[int, int]] = {}
        """Each reply's line in the user's file, and its offset in the spool."""
        for record in read(path, ["response"], _COLUMNS):
            item_id = _item_id(record, items, ids)
            place = item_id, self._samples.read(record), self._turns.read(record)
            if earlier := self._places.get(place):
                raise record.fault(
                    f"it repeats the reply to {item_id!r} in {record.unit} {earlier[0]}",
                    "Keep one of them, or tell them apart with 'sample' or 'turn'.",
                )
            self._places[place] = record.line, spool.tell()
            spool.write(msgspec.json.encode(_turn(record)) + b"\n")
        self._samples.check()
        self._turns.check()
        self.count, self.samples = len(self._places), len(self._samples.used)

    def has(self, item_id: str, sample: int, turn: int) -> bool:
        """Samples and turns count from zero."""
        return self._place(item_id, sample, turn) is not None

    def turn(self, item_id: str, sample: int, turn: int) -> Turn:
        """It has no messages yet."""
        if (place := self._place(item_id, sample, turn)) is None:
            return _NO_REPLY
        self._spool.seek(place[1])
        return msgspec.json.decode(self._spool.readline(), type=Turn)

    def _place(self, item_id: str, sample: int, turn: int) -> tuple[int, int] | None:
        return self._places.get((item_id, sample + self._samples.first, turn + self._turns.first))


@contextmanager
def read_replies(path: Path, items: Sequence[Item], turns: int) -> Iterator[Replies]:
    """`items` is all of the data, in its order. `turns` is how many a conversation has."""
    with disk_faults(), SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(home.home())) as spool:
        yield Replies(path, items, turns, spool)


def _item_id(record: Record, items: Sequence[Item], ids: set[str]) -> str:
    """Beside an index, an id that the data does not know is taken for the user's own."""
    given = (record.optional("id") or "").strip()
    if record.optional("index") is None:
        if not given:
            raise record.fault("it has neither an 'index' nor an 'id'")
        if given not in ids:
            raise record.fault(
                f"no question has the id {given[:80]!r}",
                f"Ids look like {items[0].id!r}. For a place in the data, use 'index'.",
            )
        return given
    if not 0 <= (index := record.integer("index")) < len(items):
        raise record.fault(
            f"the index {index} is not from 0 to {len(items) - 1}",
            "Count from zero, and check --data and --split.",
        )
    if given in ids and given != items[index].id:
        raise record.fault(f"the index {index} is the question {items[index].id!r}, not {given!r}")
    return items[index].id


def _turn(record: Record) -> Turn:
    finish, response = _finish(record), record.values["response"]
    if finish == "error" or (response is None and finish is None):
        return Turn([], None, None, finish, None, None)
    text, inline = split_thinking(record.as_text("response", response))
    thinking = "\n\n".join(filter(None, (record.optional("thinking"), inline))) or None
    return Turn([], text, thinking, finish, None, None)


def _finish(record: Record) -> Finish | None:
    if (given := record.optional("finish_reason")) is None:
        return None
    for finish, names in _FINISHES.items():
        if plain(given) in names:
            return finish
    raise record.fault(f"the finish_reason {given[:40]!r} is none of {', '.join(_FINISHES)}")
