"""One HTML page that needs no other file, no network and no script."""

import heapq
from collections import Counter
from collections.abc import Iterator
from functools import partial
from importlib.resources import files

import jinja2
from markupsafe import Markup
from msgspec import Struct

from sov33 import benchmarks, display
from sov33.benchmarks.rows import result_of
from sov33.records import Row
from sov33.reports import wording
from sov33.reports.comparing import Table, pair_lines
from sov33.reports.exporting import Sealed
from sov33.reports.gates import Gate, policy
from sov33.reports.pairing import Pair
from sov33.reports.plots import Mark, Plot, plot
from sov33.reports.spreadsheet import gold
from sov33.text import printable

_MOST_ROWS = 600
_MOST_GROUPS = 60


class _Replies(Struct, frozen=True):
    run: Sealed
    outcomes: Counter[str]
    rows: list[tuple[str, Row]]


class _Section(Struct, frozen=True):
    bench: str
    plots: list[Plot]
    pair: Pair | None
    replies: Iterator[_Replies]


def page(table: Table, runs: list[Sealed], *, replies: bool) -> Iterator[str]:
    pairs, refusals = pair_lines(table, common=False)
    chosen, labels = policy(), [line.label for line in table.lines]
    share, sections = max(1, _MOST_ROWS // len(runs)), []
    for bench in table.benches:
        own = [run for run in runs if run.root.bench == bench]
        pair = next((pair for pair in pairs if pair.bench == bench), None)
        gate = chosen.gates[bench] if bench in chosen.chosen else None
        plots = [
            _scores(own, labels, gate, bool(table.letters(bench))),
            *_change(pair, labels),
            *_groups(own, labels),
        ]
        shown = (_replies(run, share) for run in own if replies and not run.withheld)
        sections.append(_Section(bench, plots, pair, shown))
    environment = jinja2.Environment(
        autoescape=True, finalize=_visible, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    return template.generate(
        title=" and ".join(labels) if len(labels) < 3 else f"{len(labels)} models",
        labels=labels,
        scores=wording.score_grid(table),
        paired=wording.pair_grid(pairs) if pairs else None,
        refusals=refusals,
        sections=sections,
        receipts=wording.receipt_grid(runs),
        signers=sorted({run.root.verify_key for run in runs}),
        gold=gold,
        counts=display.counts,
    )


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _tick(metric: str, value: float) -> str:
    return f"{value * 100:.4g}%" if display.is_rate(metric) else f"{value:.4g}"


def _scores(runs: list[Sealed], labels: list[str], gate: Gate | None, mixed: bool) -> Plot:
    metric = runs[0].summary.primary
    marks = [
        Mark(run.label, display.score(metric, score), score, labels.index(run.label))
        for run in runs
        if (score := run.entry.score)
    ]
    title = metric + ", from runs that differ in their questions or terms" * mixed
    if gate is None or gate.metric != metric:
        return plot(title, marks, partial(_tick, metric))
    title += f"; the dashed line is the gate, {gate.needs}"
    return plot(title, marks, partial(_tick, metric), gate.min)


def _change(pair: Pair | None, labels: list[str]) -> Iterator[Plot]:
    if pair is not None:
        change = pair.difference.change
        mark = Mark(pair.difference.verdict, wording.change(pair.metric, change), change, 1)
        title = f"{labels[1]} minus {labels[0]}; {wording.test(pair.difference)}"
        yield plot(title, [mark], lambda value: _tick(pair.metric, value).rstrip("%"), 0)


def _groups(runs: list[Sealed], labels: list[str]) -> Iterator[Plot]:
    """For one or two models. More would bury the page."""
    for kind, groups in runs[0].summary.groups.items() if len(labels) < 3 else ():
        metric = next((name for group in groups.values() for name in group.metrics), "")
        if not 1 < len(groups) <= _MOST_GROUPS or (
            kind == "category" and "task" in runs[0].summary.groups
        ):
            continue
        marks = []
        for name in groups:
            label = name
            for run in runs:
                group = run.summary.groups.get(kind, {}).get(name)
                if group and (score := group.metrics.get(metric)):
                    figure = f"{display.figure(metric, score.value)}, n = {group.n:,}"
                    marks.append(Mark(label, figure, score, labels.index(run.label)))
                    label = ""
        yield plot(f"{metric} by {kind}", marks, partial(_tick, metric))


def _replies(run: Sealed, most: int) -> _Replies:
    """The rows with the lowest scores, which are the ones that people come to read."""
    bench, outcomes = benchmarks.find(run.root.bench), Counter[str]()

    def counted() -> Iterator[tuple[str, Row]]:
        for row in run.rows():
            outcomes[outcome := result_of(bench, row).outcome] += 1
            yield outcome.replace("_", " "), row

    return _Replies(
        run, outcomes, heapq.nsmallest(most, counted(), key=lambda it: it[1].score or 0)
    )
