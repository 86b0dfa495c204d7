"""What summaries are made of: results split by tag, and rates over repeated samples."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from sov33 import stats
from sov33.benchmarks.base import Result
from sov33.records import Group, Metric

Measure = Callable[[Sequence[Result]], dict[str, Metric]]


def grouped(results: Sequence[Result], tag: str) -> dict[str, list[Result]]:
    members = defaultdict(list)
    for result in results:
        if tag in result.tags:
            members[result.tags[tag]].append(result)
    return dict(sorted(members.items()))


def groups_by(
    results: Sequence[Result], tags: Sequence[str], measure: Measure
) -> dict[str, dict[str, Group]]:
    """Measure each value of each tag that the results have."""
    return {
        tag: {name: Group(len(part), measure(part)) for name, part in parts.items()}
        for tag in tags
        if (parts := grouped(results, tag))
    }


def correct(results: Sequence[Result]) -> int:
    return sum(result.score == 1 for result in results)


def repeated(results: Sequence[Result]) -> dict[str, Metric]:
    """avg@k and pass@k from `scores["samples"]`. The unit is the question, not the sample."""
    marks = [result.scores["samples"] for result in results if "samples" in result.scores]
    if not marks:
        return {}
    k = len(marks[0])
    return {
        f"avg_at_{k}": stats.mean_rate([sum(row) / len(row) for row in marks]),
        f"pass_at_{k}": stats.wilson(sum(map(any, marks)), len(marks)),
    }
