"""Replies in stored runs that a person could compare, with the models' names taken out."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from sov33.arena.entering import identity_of
from sov33.records import Row
from sov33.store import rows, runs
from sov33.store.db import Db

_NO_REPLIES = ("choice", "likelihood", "votes")
_INTRODUCTION = r"\b(?:I am|I['’]m|my name is|call me|named|called)\W+"


class StoredRun(Struct, frozen=True):
    id: str
    model: str
    identity: str
    bench: str


class Shelf:
    """Sealed runs in which a model wrote its replies. Each is read once, as it cannot change."""

    def __init__(self) -> None:
        self._read: dict[str, StoredRun | None] = {}

    def runs(self, db: Db) -> list[StoredRun]:
        known = self._read
        self._read = {
            run_id: known[run_id] if run_id in known else _stored(db, run_id)
            for run_id in runs.sealed(db)
        }
        return list(filter(None, self._read.values()))


def _stored(db: Db, run_id: str) -> StoredRun | None:
    if (config := runs.config(db, run_id)) is None:
        return None
    generation, name = config.experiment.generation, config.environment.model
    if generation.protocol in _NO_REPLIES:
        return None
    # Replies that were made elsewhere are told apart only by the name that they came with.
    model = generation.model
    identity = identity_of(model) if model.weights or model.served_name else f"imported:{name}"
    return StoredRun(run_id, name, identity, generation.bench)


def row(db: Db, run: StoredRun, i: int) -> Row:
    return msgspec.json.decode(next(rows.lines(db, run.id, i, 1)), type=Row)


def masked(text: str, models: Iterable[str]) -> str:
    """Models say who they are. A name that is also a word goes only where it is said as a name."""
    for model in models:
        last = model.rpartition("/")[2]
        whole = [re.escape(it) for it in (model, last) if re.search(r"[a-zA-Z].*[\d/_-]", it)]
        if whole:
            text = re.sub(rf"(?i)(?<!\w)(?:{'|'.join(whole)})(?!\w)", "[model]", text)
        if family := re.match(r"[a-zA-Z]{3,}", last):
            text = re.sub(rf"(?i)({_INTRODUCTION}){family[0]}(?:[.-]?\d+)*\b", r"\1[model]", text)
    return text
