"""Which finite-choice tasks a model was measured on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33 import benchmarks
from sov33.records import Group
from sov33_tui import marks
from sov33_tui.lines import Line, field, wrap
from sov33_tui.lookups import Lookup
from sov33_tui.screens.page import Page
from sov33_tui.widgets import charts
from sov33_tui.widgets.document import Document

if TYPE_CHECKING:
    from sov33.reports.coverage import CoverageReport, Gap
    from sov33.reports.measured import Measured
    from sov33.reports.results import Entry

_NAME = 22


class CoverageScreen(Page):
    """The model's accuracy on the finite-choice benchmarks, and what was not measured. Each
    language of a benchmark comes from one sealed run: the fullest, then the newest.

    Figures that others reported are of other models and stand apart. None was measured here.
    """

    CSS_PATH = "compare.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "subjects", "Subjects", tooltip="Show or hide each run's subjects"),
        Binding("p", "protocol", "Protocol", tooltip="Count the runs of the other protocol"),
    ]

    def __init__(self, name: str, runs: "Sequence[Entry]") -> None:
        super().__init__()
        self._label, self._subjects = name, False
        # Any run will do to name a model that has none of these.
        self._runs = [run for run in runs if run.bench in benchmarks.CHOICE] or runs[:1]
        self._report: Lookup[str, CoverageReport] = Lookup(self, self._measure, self._take)
        self._document = Document("coverage", self._write)

    def body(self) -> Iterable[Widget]:
        yield self._document

    def path(self) -> list[str]:
        return [marks.model(self._label, self.size.width // 3), "Coverage"]

    def on_mount(self) -> None:
        self._report.want("")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        measured = bool(self._report.value and self._report.value.measured)
        both = {"choice", "likelihood"} <= {run.protocol for run in self._runs}
        return {"subjects": measured, "protocol": measured and both}.get(action, True)

    def action_subjects(self) -> None:
        self._subjects = not self._subjects
        self._document.rewrite()

    def action_protocol(self) -> None:
        if report := self._report.value:
            self._report.want(report.protocol)

    def _measure(self, without: str) -> "CoverageReport":
        from sov33.reports.coverage import coverage_of

        return coverage_of([run.run_id for run in self._runs if run.protocol != without])

    def _take(self, urgent: bool) -> None:
        self._document.outdate()
        self.show(urgent)

    def _write(self, width: int) -> list[Line]:
        if (report := self._report.value) is None:
            problem = self._report.problem
            return wrap([(problem, "bad") if problem else ("… Reading the runs", "accent")], width)
        found, counted = report.coverage, report.not_counted.items()
        extent = ("✓ Full", "good bold") if found.complete else ("◔ Incomplete", "warning bold")
        groups = [part for task in report.measured for part in self._groups(task)]
        reported = [
            (f"{it.model} {it.bench}", f"{it.accuracy:.1%}  {it.source} ({it.note})")
            for it in report.reported
        ]
        sections = {
            "Measured here": charts.bars(groups, "accuracy", min(width, 140)),
            "Measured only in part": _listed(map(_gap, found.partial), width),
            "Missing": _listed(map(_gap, found.missing), width),
            "Runs not counted": _listed(counted, width),
            "Reported by others, and not measured here": _listed(reported, width, "muted"),
        }
        lines = [[extent, (f"  protocol {report.protocol}", "muted")]]
        for title, body in sections.items():
            lines += [[], [(title, "bold accent")], *body] * bool(body)
        return lines

    def _groups(self, task: "Measured") -> Iterator[tuple[str, Group]]:
        name, macro = f"{task.bench} {task.split}", task.language_macro_accuracy
        yield name + ", sample-weighted" * bool(macro), Group(task.n, {"accuracy": task.accuracy})
        if macro:
            yield f"{name}, language-macro", Group(task.n, {"accuracy": macro})
        parts = dict(task.languages) if macro else {}
        for run in task.runs if self._subjects else ():
            of = f" ({run.run_id:.6})" * (len(task.runs) > 1)
            parts |= {subject + of: score for subject, score in run.subjects.items()}
        for part, score in parts.items():
            yield f"  {part}", Group(score.n, {"accuracy": score.accuracy})


def _gap(gap: "Gap") -> tuple[str, str]:
    from sov33.sources import languages

    return gap.bench, gap.reason + f": {' '.join(gap.languages)}" * bool(languages(gap.bench))


def _listed(facts: Iterable[tuple[str, str]], width: int, style: str = "") -> list[Line]:
    facts = list(facts)
    label = min(max([_NAME, *(len(name) + 2 for name, _ in facts)]), width // 2)
    return [
        line for name, it in facts for line in field(name, [(it, "muted")], width, label, style)
    ]
