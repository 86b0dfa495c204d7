"""CSV in which a reply stays text: never a formula, and never more than a cell can hold."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING

import msgspec

from sov33 import benchmarks, display
from sov33.benchmarks.rows import result_of
from sov33.records import Row
from sov33.text import printable

if TYPE_CHECKING:
    from sov33.reports.exporting import Sealed

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\n]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_LONGEST = 32_000  # Excel spills a cell of over 32,767 UTF-16 units into the next lines.
_ROW_COLUMNS = (
    "run_id", "model", "bench", "row", "id", "category", "outcome", "score", "answer", "gold",
    "prompt", "reply", "thinking", "verdict", "finish", "tags", "scores",
)  # fmt: skip
_SUMMARY_COLUMNS = (
    "run_id", "model", "bench", "by", "group", "metric", "value", "low", "high", "n", "n_available",
    "cut_off", "unanswered", "errors", "protocol", "split", "judge", "git_sha", "content_root",
)  # fmt: skip


def rows(runs: Sequence["Sealed"]) -> Iterator[str]:
    """One line a question, with its headline sample. A conversation's turns share their cells."""
    return _lines(_ROW_COLUMNS, (_row(run, row) for run in runs for row in run.rows()))


def summaries(runs: Sequence["Sealed"]) -> Iterator[str]:
    """One line a metric: the whole run's, then each group's."""
    return _lines(_SUMMARY_COLUMNS, (line for run in runs for line in _summary(run)))


def gold(row: Row) -> str:
    return "" if row.key.get("answer") is None else str(row.key["answer"])


def _row(run: "Sealed", row: Row) -> list[object]:
    turns = row.samples[0].turns
    texts = (
        (turn.messages[-1].content for turn in turns if turn.messages),
        (turn.text for turn in turns),
        (turn.thinking for turn in turns),
        (turn.judge.text for turn in turns if turn.judge),
    )
    outcome = result_of(benchmarks.find(run.root.bench), row).outcome
    return [
        *(run.root.run_id, run.root.model, run.root.bench, row.i, row.id, row.tags.get("category")),
        *(outcome, row.score, row.answer, gold(row)),
        *("\n\n[next turn]\n\n".join(filter(None, each)) for each in texts),
        " ".join(turn.finish or "" for turn in turns),
        *(msgspec.json.encode(part).decode() for part in (row.tags, row.scores)),
    ]


def _summary(run: "Sealed") -> Iterator[list[object]]:
    entry, summary = run.entry, run.summary
    counts = [summary.counts.get(name) for name in display.LOSSES]
    parts = [("", "", summary.metrics, [summary.n_questions, summary.n_available, *counts])]
    for kind, groups in summary.groups.items():
        parts += [(kind, name, it.metrics, [it.n, *[None] * 4]) for name, it in groups.items()]
    names = entry.run_id, entry.model, entry.bench
    terms = entry.protocol, entry.split, entry.judge, entry.git_sha, run.root.content_root
    for kind, group, metrics, sizes in parts:
        for name in sorted(metrics, key=lambda name: name != summary.primary):
            figures = msgspec.structs.astuple(metrics[name])
            yield [*names, kind, group, name, *figures, *sizes, *terms]


def _lines(heading: Sequence[str], lines: Iterable[Sequence[object]]) -> Iterator[str]:
    # `writerow` returns what its file's `write` does.
    writer = csv.writer(SimpleNamespace(write=str))
    yield writer.writerow(heading)
    for line in lines:
        yield writer.writerow([_text(cell) if isinstance(cell, str) else cell for cell in line])


def _text(text: str) -> str:
    text = printable(text)
    if len(text) > _LONGEST // 2 and len(units := text.encode("utf-16-le")) > 2 * _LONGEST:
        head, tail = (
            it.decode("utf-16-le", "ignore") for it in (units[:_LONGEST], units[-_LONGEST:])
        )
        text = f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
