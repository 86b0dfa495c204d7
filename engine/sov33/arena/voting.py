"""Blind voting on the replies in stored runs."""

import getpass
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, TypeVar

import numpy as np
from msgspec import Struct

from sov33 import benchmarks
from sov33.arena import catalog, replies, times
from sov33.arena.doubt import Indices, doubts
from sov33.arena.replies import StoredRun
from sov33.errors import BadInput
from sov33.records import Row
from sov33.store import entrants, rows, votes
from sov33.store.db import Db, opened, transaction
from sov33.store.entrants import Cast
from sov33.store.votes import Topic
from sov33.text import well_formed

T = TypeVar("T")
Choice = Literal["a", "b", "tie", "both_bad"]
_HALVES: dict[Choice, int] = {"a": 2, "b": 0, "tie": 1, "both_bad": 1}


class Exchange(Struct, frozen=True):
    prompt: str
    a: str
    b: str


class Ballot(Struct, frozen=True):
    """All that a voter may see."""

    number: int
    bench: str
    turns: list[Exchange]


class _Secret(Struct, frozen=True):
    runs: tuple[StoredRun, StoredRun]
    item: str
    topic: Topic


class Booth:
    """One person's sitting. Nobody is asked twice about one pair of models on one prompt."""

    def __init__(
        self, voter: str | None = None, bench: str | None = None, *, seed: int | None = None
    ) -> None:
        self._voter = well_formed(voter or getpass.getuser())
        self._bench = bench and benchmarks.find(bench).name
        self._random = np.random.default_rng(seed)
        self._shelf = replies.Shelf()
        self._dealt = 0
        self._open: dict[int, _Secret] = {}
        self._passed: dict[tuple[str, ...], set[str]] = defaultdict(set)

    def ballot(self) -> Ballot | None:
        """Nothing once every comparison is made. To skip a ballot, ask for the next."""
        with opened() as db:
            for pair in self._pairs(db):
                if (ballot := self._deal(db, pair)) is not None:
                    return ballot
        return None

    def cast(self, ballot: Ballot, choice: Choice) -> None:
        if choice not in _HALVES:
            raise BadInput(f"{choice!r} is not a vote.", f"Use {', '.join(_HALVES)}.")
        if (secret := self._open.get(ballot.number)) is None:
            raise BadInput("That ballot was cast already.", "Ask for the next.")
        (one, other), now = secret.runs, time.time()
        source = (one.bench, secret.item, one.id, other.id, one.identity, other.identity)
        with opened() as db, transaction(db):
            a, b = (_register(db, run) for run in secret.runs)
            (topic,) = votes.topic_numbers(db, [secret.topic])
            vote = (round(now * times.SECOND), a, b, _HALVES[choice], 1, topic)
            votes.add(db, "local", None, np.array([vote], votes.VOTE), None)
            entrants.add_cast(db, Cast(now, self._voter, *source, choice))
        del self._open[ballot.number]

    def _pairs(self, db: Db) -> Iterator[tuple[StoredRun, StoredRun]]:
        """In a random order that favours the pairs of models that are least certain."""
        by_model: dict[str, list[StoredRun]] = defaultdict(list)
        for run in self._shelf.runs(db):
            if self._bench in (None, run.bench):
                by_model[run.identity].append(run)
        models = sorted(by_model)
        a, b = _sharing_a_benchmark([by_model[model] for model in models])
        if not len(a):
            raise BadInput(
                "Voting needs two models' finished runs of one benchmark.",
                "Run two, for example: sov33 run MODEL starter.",
            )
        weights = doubts(db, list(map(_pool_names(db).get, models)), (a, b))
        # The first of exponential clocks to ring is a draw in proportion to their rates.
        for at in self._random.exponential(1 / weights).argsort():
            both = product(by_model[models[a[at]]], by_model[models[b[at]]])
            yield from self._shuffled([pair for pair in both if pair[0].bench == pair[1].bench])

    def _shuffled(self, things: Sequence[T]) -> Iterator[T]:
        return (things[at] for at in self._random.permutation(len(things)))

    def _deal(self, db: Db, pair: tuple[StoredRun, StoredRun]) -> Ballot | None:
        key = (pair[0].bench, pair[0].identity, pair[1].identity)
        one, other = self._shuffled(pair)
        ours, theirs = rows.answered(db, one.id), rows.answered(db, other.id)
        used = self._passed[key] | entrants.judged(db, self._voter, *key)
        for item in self._shuffled([it for it in ours if it in theirs and it not in used]):
            a, b = replies.row(db, one, ours[item]), replies.row(db, other, theirs[item])
            if turns := _exchanges(a, b, (one.model, other.model)):
                self._passed[key].add(item)
                self._dealt += 1
                self._open[self._dealt] = _Secret((one, other), item, _topic(one.bench, a))
                return Ballot(self._dealt, one.bench, turns)
        return None


def _sharing_a_benchmark(models: list[list[StoredRun]]) -> tuple[Indices, Indices]:
    """Each such pair of models once. A thousand checkpoints make half a million."""
    takers = defaultdict(set)
    for at, own in enumerate(models):
        for run in own:
            takers[run.bench].add(at)
    shared = np.zeros((len(models), len(models)), bool)
    for group in map(list, takers.values()):
        shared[np.ix_(group, group)] = True
    a, b = np.triu(shared, 1).nonzero()
    return a, b


def _exchanges(a: Row, b: Row, models: tuple[str, str]) -> list[Exchange]:
    """Nothing unless both were asked the same, and both replied."""
    found = []
    for one, other in zip(a.samples[0].turns, b.samples[0].turns, strict=False):
        if one.text is None or other.text is None or not one.messages:
            return []
        if one.messages[-1:] != other.messages[-1:]:
            return []
        texts = (replies.masked(text, models) for text in (one.text, other.text))
        found.append(Exchange(one.messages[-1].content, *texts))
    return found


def _topic(bench: str, row: Row) -> Topic:
    names = {catalog.category(it) for it in (bench, row.tags.get("category")) if it}
    return Topic(catalog.language(row.tags.get("language", "")) or None, tuple(sorted(names)))


def _pool_names(db: Db) -> dict[str, str]:
    """By identity."""
    return entrants.local_names(db) | {it.identity: it.alias for it in entrants.every(db)}


def _register(db: Db, run: StoredRun) -> int:
    """Its number in the pool. Different weights never share a name, as checkpoints often would."""
    known = _pool_names(db)
    if (name := known.get(run.identity)) is None:
        taken = run.model in known.values()
        name = f"{run.model}@{run.id}" if taken else run.model
        votes.model_numbers(db, [name])
        entrants.set_identity(db, name, run.identity)
    return int(votes.model_numbers(db, [name])[0])
