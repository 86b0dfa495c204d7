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
    protocol: str


def stored_runs(db: Db) -> list[StoredRun]:
    """Sealed runs in which a model wrote its replies, newest first."""
    found = []
    for run in runs.select(db, "runs.state = 'sealed'"):
        if (config := runs.config(db, run.id)) is None:
            continue
        generation = config.experiment.generation
        if generation.protocol not in _NO_REPLIES:
            identity = identity_of(generation.model)
            found.append(StoredRun(run.id, run.model, identity, run.bench, generation.protocol))
    return found


def answered(db: Db, run: StoredRun) -> dict[str, int]:
    """Row numbers by item."""
    return {mark.id: mark.i for mark in rows.marks(db, run.id) if mark.outcome != "failed"}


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
