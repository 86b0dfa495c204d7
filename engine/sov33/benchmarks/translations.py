"""Scores over several languages. Their rows are the same questions, which a model tends to get
right or wrong together, so each question counts once with all of its translations."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sov33 import stats
from sov33.records import Metric

Scored = tuple[str, float | None]
"""A row's id, such as `zh_CN/anatomy/17`, and its score."""


def language_of(id: str) -> str:
    return id.partition("/")[0]


def accuracy(rows: Sequence[Scored]) -> Metric:
    """Every row weighs the same."""
    return _rate(by_question(rows))


def macro_accuracy(rows: Sequence[Scored]) -> Metric:
    """Every language weighs the same."""
    return _rate(by_question(rows, Counter(language_of(id) for id, _ in rows)))


def by_question(
    rows: Sequence[Scored], sizes: Counter[str] | None = None
) -> list[tuple[float, float]]:
    """Each question's points and weight. With `sizes`, a row weighs one over its language's."""
    totals: dict[str, tuple[float, float]] = defaultdict(lambda: (0, 0))
    for id, score in rows:
        language, _, question = id.partition("/")
        weight = 1 / sizes[language] if sizes else 1
        points, whole = totals[question]
        totals[question] = points + weight * (score or 0), whole + weight
    return list(totals.values())


def _rate(questions: list[tuple[float, float]]) -> Metric:
    return stats.ratio([points for points, _ in questions], [whole for _, whole in questions])
