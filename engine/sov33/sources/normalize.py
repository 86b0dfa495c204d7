"""A source's files become items, each with its digest."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from sov33.errors import BadInput
from sov33.receipts.digests import canon, digest, tally_of
from sov33.records import Item, Tally
from sov33.sources import exams, generative, reasoning
from sov33.sources.catalog import Dataset
from sov33.sources.reader import read
from sov33.sources.record import Record
from sov33.sources.schema import Excluded, Place

SCHEMAS = generative.SCHEMAS | exams.SCHEMAS | reasoning.SCHEMAS
Reader = Callable[[Path, Sequence[str], Sequence[str]], Iterable[Record]]


class Part(Struct, frozen=True):
    """A file, and what its name says of its rows."""

    path: Path
    split: str
    language: str | None
    subset: str | None


class Rows(Struct, frozen=True):
    items: list[Item]
    digests: list[bytes]
    excluded: dict[str, int]

    def tally(self) -> Tally:
        return tally_of(self.digests)


def joined(pieces: Iterable[Rows]) -> Rows:
    items: list[Item] = []
    digests: list[bytes] = []
    excluded: Counter[str] = Counter()
    for piece in pieces:
        items += piece.items
        digests += piece.digests
        excluded.update(piece.excluded)
    return Rows(items, digests, dict(sorted(excluded.items())))


def normalize(
    dataset: Dataset, parts: Sequence[Part], references: Path | None, reader: Reader = read
) -> Rows:
    schema = SCHEMAS[dataset.bench]
    answers = generative.reference_answers(references) if references else {}
    places: dict[tuple[str, str], Place] = {}
    items: list[Item] = []
    first_seen: dict[str, tuple[Path, str]] = {}
    excluded: Counter[str] = Counter()
    for part in parts:
        # Positions run on through a split's shards.
        where = part.split, part.language or dataset.language
        place = places.setdefault(where, Place(*where, references=answers))
        place.subset = part.subset
        records = reader(part.path, schema.required, schema.optional)
        for row in _unquoted(records) if dataset.withheld else records:
            try:
                item = schema.convert(row, place)
            except Excluded as reason:
                excluded[reason.args[0]] += 1
                continue
            claim_id(first_seen, item.id, row)
            items.append(item)
    if not items:
        reasons = ", ".join(f"{count:,} {reason[:40]!r}" for reason, count in excluded.items())
        raise BadInput(
            f"No row of {parts[0].path.name} can be scored: {reasons}.",
            "Use a split with answers, such as --split validation.",
        )
    return Rows(items, [digest(canon(it)) for it in items], dict(sorted(excluded.items())))


def _unquoted(records: Iterable[Record]) -> Iterator[Record]:
    """In a file that has lost its header, the columns that were found are a question."""
    try:
        yield from records
    except BadInput as error:
        raise BadInput(re.sub(r" \(found .*\)", "", error.cause), error.next_step) from None


def claim_id(first_seen: dict[str, tuple[Path, str]], id: str, row: Record) -> None:
    if id in first_seen:
        path, place = first_seen[id]
        other = place if path == row.path else f"{path}, {place}"
        raise row.fault(f"the id {id[:60]!r} repeats that of {other}", "Give each row its own id.")
    first_seen[id] = row.path, row.place
