"""From battles to a leaderboard: who can be rated, the Elo scale, intervals and ranks. Pure."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from sov33.arena.fit import Array, Battles, fit, gap_variance, one_thread
from sov33.errors import BadInput
from sov33.records import Metric
from sov33.stats import UNMEASURED, Z95

SCALE = 400 / math.log(10)
MEAN = 1000
MAX_MODELS = 2000
STYLE = ("length", "headers", "lists", "bold")

Anchor = tuple[str, float]


class Standing(Struct, frozen=True):
    model: str
    rating: float | None
    low: float | None
    high: float | None
    votes: int
    rank: int | None = None
    """One more than the number of models whose interval lies wholly above this one's."""
    reason: str | None = None
    """Why it has no rating."""
    alias: str | None = None
    """Set for an entrant. `model` is the same until its name is revealed."""


class Ratings:
    """Models outside the rated group have no maximum-likelihood rating on its scale."""

    def __init__(self, battles: Battles, names: Sequence[str], anchor: Anchor | None) -> None:
        """`names` are by model number. Without a rateable anchor, no model has a rating."""
        battles, self._names = _in_name_order(battles, names)
        n = len(self._names)
        if n > MAX_MODELS:
            raise BadInput(
                f"These votes name {n:,} models, and a board holds at most {MAX_MODELS:,}.",
                "Choose a shorter --window.",
            )
        self._anchor = anchor
        self._votes = battles.per_model(battles.votes, n)
        self._points = battles.points(n)
        with one_thread():
            group = self._group()
        self._place = {self._names[model]: at for at, model in enumerate(np.flatnonzero(group))}
        self.style: dict[str, float] = {}
        """Points for one standard deviation of each feature."""
        if self._place:
            inner = battles.where(group[battles.a] & group[battles.b])
            number = np.cumsum(group) - 1
            inner = inner._replace(a=number[inner.a], b=number[inner.b])
            with one_thread():
                self._fit = fit(inner, len(self._place))
            weights = (round(SCALE * weight, 6) for weight in self._fit.style.tolist())
            self.style = dict(zip(STYLE, weights, strict=False))

    def standings(self, withheld: Mapping[str, str]) -> list[Standing]:
        """Best first, then those without a rating. `withheld` says why some are not shown."""
        metrics = {
            name: self._metric(at, self._fit.covariance[at, at])
            for name, at in self._place.items()
            if name not in withheld
        }
        lows = np.array([metric.low for metric in metrics.values()])
        found = []
        for model, (name, votes) in enumerate(zip(self._names, self._votes, strict=True)):
            if (it := metrics.get(name)) is None:
                reason = withheld.get(name) or self._why(model)
                found.append(Standing(name, None, None, None, int(votes), None, reason))
            else:
                rank = 1 + int((lows > it.high).sum())
                found.append(Standing(name, it.value, it.low, it.high, int(votes), rank))
        return sorted(found, key=lambda it: (it.rating is None, -(it.rating or 0), -it.votes))

    def against_anchor(self, name: str) -> Metric:
        """For comparing with a fixed threshold: the interval holds the anchor's doubt too."""
        if self._anchor is None or name not in self._place:
            return UNMEASURED
        at, anchor = self._place[name], self._place[self._anchor[0]]
        return self._metric(at, float(gap_variance(self._fit.covariance, at, anchor)))

    def _metric(self, at: int, variance: float) -> Metric:
        strengths, anchor = self._fit.strengths, self._anchor
        zero = anchor[1] - SCALE * strengths[self._place[anchor[0]]] if anchor else MEAN
        rating, margin = float(zero + SCALE * strengths[at]), Z95 * SCALE * math.sqrt(variance)
        return Metric(*(round(it, 6) for it in (rating, rating - margin, rating + margin)))

    def _group(self) -> Array:
        """The anchor's group, or else that with most votes. Chains of points join its models."""
        nobody = np.zeros(len(self._names), bool)
        groups = [it for it in _mutually_reachable(self._points > 0) if it.sum() > 1]
        if self._anchor is not None:
            anchor = np.array([name == self._anchor[0] for name in self._names], bool)
            return next((it for it in groups if it[anchor].any()), nobody)
        sizes = [(self._points[np.ix_(it, it)].sum(), it.sum()) for it in groups]
        # Between equal groups only their names could choose, and names must change nothing.
        if not sizes or sizes.count(max(sizes)) > 1:
            return nobody
        return groups[sizes.index(max(sizes))]

    def _why(self, model: int) -> str:
        if not self._points[:, model].any():
            return "not rateable: unbeaten"
        if not self._points[model].any():
            return "not rateable: winless"
        return f"not rateable: disconnected from the {'anchor' if self._anchor else 'others'}"


def _in_name_order(battles: Battles, names: Sequence[str]) -> tuple[Battles, list[str]]:
    """Number the models that have votes by name, so that the order of arrival changes no bit."""
    present = np.flatnonzero(battles.per_model(battles.votes, len(names))).tolist()
    present.sort(key=names.__getitem__)
    number = np.zeros(len(names), np.intp)
    number[present] = np.arange(len(present))
    renumbered = battles._replace(a=number[battles.a], b=number[battles.b])
    return renumbered, [names[model] for model in present]


def _mutually_reachable(edges: Array) -> list[Array]:
    """Strongly connected components, as masks. SciPy's take longer to import than a board may."""
    reach = edges | np.eye(len(edges), dtype=bool)
    while not reach.all():
        paths = reach.astype(np.float32)
        if ((further := paths @ paths > 0) == reach).all():
            break
        reach = further
    return [mask for model, mask in enumerate(reach & reach.T) if mask.argmax() == model]
