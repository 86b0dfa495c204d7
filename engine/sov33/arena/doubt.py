"""How much one more local vote on a pair of models would tell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sov33.arena.fit import Array, gap_variance
from sov33.arena.selection import Query, Selection
from sov33.arena.tallies import Tally
from sov33.store.db import Db, transaction

Indices = NDArray[np.intp]


def doubts(db: Db, names: Sequence[str | None], pairs: tuple[Indices, Indices]) -> Array:
    """The variance of each gap, times that of a vote on it. Null is a model without votes.

    `pairs` index `names`. Each model starts with a prior worth one tie, so this works before
    anyone can be rated.
    """
    with transaction(db, write=False):
        selection = Selection(db, Query(pool="local"))
        tally = Tally(db, selection)
        tally.catch_up()
    battles = tally.battles()
    voted = np.union1d(battles.a, battles.b)
    place = {selection.names[model]: at for at, model in enumerate(voted.tolist())}
    battles = battles._replace(a=voted.searchsorted(battles.a), b=voted.searchsorted(battles.b))
    n = len(place) + 2  # One spare for each side.
    wins = battles.points(n)
    played = wins + wins.T
    share = (wins + 1) / (played + 2)
    information = played * share * share.T
    covariance = np.linalg.inv(np.diag(information.sum(axis=1) + 0.25) - information)
    a, b = (
        np.array([place.get(name or "", spare) for name in names])[side]
        for side, spare in zip(pairs, (n - 2, n - 1), strict=True)
    )
    found: Array = gap_variance(covariance, a, b) * share[a, b] * share[b, a]
    return found
