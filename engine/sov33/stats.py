"""Intervals. Pure, and rounded so that a verifier gets the same figures."""

import math
from collections.abc import Sequence

from sov33.records import Metric

Z95 = 1.959963984540054
UNMEASURED = Metric(None, None, None)


def metric(value: float, low: float, high: float) -> Metric:
    # Adding zero turns a rounded -0.0 into 0.0.
    return Metric(round(value, 6) + 0.0, round(low, 6) + 0.0, round(high, 6) + 0.0)


def wilson(successes: float, n: float) -> Metric:
    """A proportion with its 95% Wilson score interval."""
    if n == 0:
        return UNMEASURED
    rate = successes / n
    return _score_interval(rate, n, n * rate * (1 - rate))


def mean_rate(rates: Sequence[float]) -> Metric:
    """The mean of one rate per question, such as the share of its samples that were right."""
    return ratio(rates, [1] * len(rates))


def ratio(successes: Sequence[float], trials: Sequence[float]) -> Metric:
    """A proportion whose trials come in clusters, one per question.

    This is Wilson's interval with the spread between the clusters in place of the binomial one.
    Single trials give exactly `wilson`, and clusters that all agree still leave some doubt.
    """
    total, n = math.fsum(trials), len(trials)
    if total == 0:
        return UNMEASURED
    rate = math.fsum(successes) / total
    squares = math.fsum((s - rate * t) ** 2 for s, t in zip(successes, trials, strict=True))
    return _score_interval(rate, n, squares * (n / total) ** 2)


def macro(parts: Sequence[tuple[float, int]]) -> Metric:
    """The unweighted mean of proportions, each given as successes and trials.

    This is Wilson's interval at the sample size that the unequal weights leave (Kish, 1965).
    """
    if not parts:
        return UNMEASURED
    size = len(parts) ** 2 / math.fsum(1 / n for _, n in parts)
    return wilson(size * math.fsum(s / n for s, n in parts) / len(parts), size)


def _score_interval(rate: float, n: float, squares: float) -> Metric:
    centre = (n * rate + Z95**2 / 2) / (n + Z95**2)
    reach = Z95 * math.sqrt(max(squares, 0) + Z95**2 / 4) / (n + Z95**2)
    return metric(rate, max(centre - reach, 0), min(centre + reach, 1))
