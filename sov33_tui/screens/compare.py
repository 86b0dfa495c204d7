"""Models by benchmarks."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar

from textual import events, on
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33_tui import marks
from sov33_tui.lines import Line
from sov33_tui.screens import compare_text
from sov33_tui.screens.filtering import Filtering
from sov33_tui.widgets.canvas import Note, Panel
from sov33_tui.widgets.fields import FilterField
from sov33_tui.widgets.matrix import Matrix
from sov33_tui.widgets.table import Table

if TYPE_CHECKING:
    from sov33.reports.comparing import Line as Model
    from sov33.reports.results import Entry
    from sov33.runs.viewing.overview import Overview


class CompareScreen(Filtering["Model"]):
    """Each model's newest whole run of each benchmark, or else its newest sample. Scores of one
    column that have different letters differ in their questions or their terms. ✓ and ✗ are the
    gate's result, taking the run at its word; Gates verifies the receipts first.

    Space makes a model the baseline. Pair then tests another against it, question by question, and
    shows the rows that flipped. Gates also fails a significant regression from it.
    """

    CSS_PATH = "compare.tcss"
    AUTO_FOCUS = "#scores"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open", tooltip="Open the run"),
        Binding("space", "baseline", "Baseline", tooltip="Make it the baseline, or not"),
        Binding("equals_sign", "pair", "Pair", tooltip="Pair it with the baseline"),
        Binding("v", "gates", "Gates", tooltip="Verify its receipts against the release gates"),
        Binding("c", "coverage", "Coverage", tooltip="Show what was measured, and what was not"),
        Binding("slash", "filter", "Filter", tooltip="Filter the models", priority=True),
        Binding("s", "sort", "Sort", tooltip="Sort by this benchmark, or by time again"),
        Binding("e", "export", "Export", tooltip="Export a report of it and the baseline"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._overview: Overview | None = None
        self._letters: dict[str, str] = {}
        self._baseline: Model | None = None
        self._order = ""
        self.filter = FilterField("filter", "Filter by model")
        self.table: Matrix = Matrix("scores", "model", self._cells)
        self.table.empty = [("… Reading the runs", "accent")]

    def body(self) -> Iterable[Widget]:
        yield self.filter
        yield self.table
        yield Panel("spans", self._spans, "95% intervals")
        yield Note("about", self._about)

    @property
    def _entry(self) -> "Entry | None":
        return self.current.cells.get(self.table.column) if self.current else None

    def corner(self) -> Line:
        return [(f"{len(self.shown):,} models  {self.table.position}", "muted")]

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        self.console.overview.outdate()  # sov33.toml may have other gates by now.

    def read(self) -> None:
        self.console.read_runs()
        if (found := self.console.overview.value) is not None and found is not self._overview:
            self._overview, self._letters = found, {}
            for bench in found.table.benches:
                self._letters |= found.table.letters(bench)
            if before := self._baseline:
                same = (model for model in found.table.lines if _owner(model) == _owner(before))
                self._baseline = next(same, None)
            self.table.names = found.table.benches
            self.choose_rows()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("baseline", "pair", "gates", "coverage", "sort", "export"):
            return self.current is not None
        return bool(self._entry) if action == "open" else super().check_action(action, parameters)

    @on(Table.Chosen)
    def action_open(self) -> None:
        if entry := self._entry:
            self.console.open(entry.run_id)

    def action_baseline(self) -> None:
        self._baseline = None if self._baseline is self.current else self.current
        self.redraw()

    def action_pair(self) -> None:
        from sov33_tui.screens.pair import PairScreen

        first, second = self._baseline, self.current
        if first is None or second is None or first is second:
            self.console.tell("Press Space on the baseline, then = on another model.")
        elif not (shared := [bench for bench in first.cells if bench in second.cells]):
            self.console.tell("The two have no benchmark in common.", bad=True)
        else:
            runs = [model.cells[bench].run_id for model in (first, second) for bench in shared]
            self.app.push_screen(PairScreen((first.label, second.label), runs, self.table.column))

    def action_gates(self) -> None:
        from sov33_tui.screens.gates import GatesScreen

        if model := self.current:
            *baseline, run = (_any_run(each).run_id for each in self._chosen())
            flags = [f"--baseline={name}" for name in baseline]
            self.app.push_screen(GatesScreen(model.label, [run, *flags]))

    def action_coverage(self) -> None:
        from sov33_tui.screens.coverage import CoverageScreen

        if self.current and self._overview:
            runs = self._overview.runs_of(_any_run(self.current))
            self.app.push_screen(CoverageScreen(self.current.label, runs))

    def action_export(self) -> None:
        def export(flags: list[str]) -> None:
            command = ["export", *runs, "--format=html", "--output=report.html", *flags, "--json"]
            self.console.command(command, lambda found: f"Wrote {found['path']}.")

        runs = [entry.run_id for model in self._chosen() for entry in model.cells.values()]
        names = " and ".join(model.label for model in self._chosen())
        text = f"Verify the runs of {names}, and write report.html in the working folder."
        self.ask_flags("Export", text, "Flags, if any: --format markdown|csv --output PATH", export)

    def action_sort(self) -> None:
        self._sort(self.table.column)

    def on_table_header_clicked(self, event: Table.HeaderClicked) -> None:
        self._sort(event.name if event.name in self.table.names else "")

    def _chosen(self) -> "list[Model]":
        """The baseline, if it is another model, and then the one under the cursor."""
        other = self._baseline if self._baseline is not self.current else None
        return [model for model in (other, self.current) if model]

    def _sort(self, bench: str) -> None:
        self._order = "" if bench == self._order else bench
        self.table.sorted_by = (self._order, "↓")
        self.start_over()

    def choose_rows(self) -> None:
        def score(model: "Model") -> float:
            entry = model.cells.get(self._order)
            return -(entry.score.value or 0) if entry and entry.score else 1

        table, models = self.table, self._overview.table.lines if self._overview else []
        self.offer(sorted((it for it in models if self.matches(it.label)), key=score), _owner)
        table.empty = [("No model matches the filter.", "muted")] if models else compare_text.BEGIN

    def _cells(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        model = self.shown[index]
        sign = "◆ " * (model is self._baseline)
        name = marks.model(model.label, widths["model"] - len(sign))
        cells = {"model": [(sign + name, "special" * bool(sign))]}
        for bench in filter(widths.__contains__, self.table.names):
            entry = model.cells.get(bench)
            cell = compare_text.cell(entry, self._overview, self._letters, widths[bench])
            here = index == self.table.cursor and bench == self.table.column
            cells[bench] = compare_text.pointed(cell) if here else cell
        return cells

    def _spans(self, width: int, height: int) -> list[Line]:
        """The chosen benchmark, then the others for as long as there is room."""
        lines: list[Line] = []
        for bench in sorted(self.table.names, key=lambda name: name != self.table.column):
            if self._overview and self.current and (room := height - len(lines)) > 1:
                gate = self._overview.gates.get(bench)
                drawn = compare_text.spans(self.shown, self.current, bench, gate, width, room)
                lines += [*drawn, []] * bool(drawn)
        return lines

    def _about(self, width: int) -> list[Line]:
        if self._overview is None or self.current is None:
            return []
        return compare_text.about(self.current, self.table.column, self._overview, width)


def _any_run(model: "Model") -> "Entry":
    """A run names its weights exactly, where a name may have had several."""
    return next(iter(model.cells.values()))


def _owner(model: "Model") -> object:
    return _any_run(model).owner
