"""The list of runs."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33 import display
from sov33.runs.viewing.listing import ORDERS, arrange
from sov33.store.runs import Run
from sov33_tui import marks
from sov33_tui.lines import Line, joined, styled, wrap
from sov33_tui.screens.controls import Controls
from sov33_tui.screens.filtering import Filtering
from sov33_tui.widgets import charts, runtable
from sov33_tui.widgets.canvas import Panel
from sov33_tui.widgets.fields import FilterField
from sov33_tui.widgets.table import Table

_BEGIN: Line = [
    ("No runs yet.\n\n", "bold"),
    ("n", "bold accent"),
    ("  Start a run. The form opens on a small model and the starter set,\n", ""),
    ("   which take about a minute on a CPU.\n", ""),
    ("o", "bold accent"),
    ("  Open and verify a run folder or an export from someone else.\n", ""),
    ("?", "bold accent"),
    ("  Show every key.\n\n", ""),
    ("A run started with `sov33 run MODEL BENCH` appears here too.", "muted"),
]


class RunsScreen(Filtering[Run], Controls):
    """Every run in the store, live or past. A run belongs to its worker, not to this console:
    quit or lose the connection, and it goes on.

    A score has its 95% interval beside it, and one marked ~ is provisional. The gate is ✓ passed,
    ✗ failed, or a dash for unmeasured. Like the signer, it takes the run at its word; only Verify
    proves it. The filter matches words in the id, model, benchmark and state.

    Space makes a sealed run the baseline, and = pairs another run of that benchmark with it.
    """

    CSS_PATH = "runs.tcss"
    AUTO_FOCUS = "#runs"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open", tooltip="Open the run"),
        Binding("n", "new", "New", tooltip="Start a new run"),
        Binding("v", "verify", "Verify", tooltip="Verify the receipt"),
        *Controls.KEYS,
        Binding("slash", "filter", "Filter", tooltip="Filter the runs", priority=True),
        Binding("s", "sort", "Sort", tooltip="Sort by the next column"),
        Binding("S", "reverse", "Reverse", show=False, tooltip="Reverse the order"),
        Binding("o", "open_path", "File", tooltip="Open a run folder or an export"),
        Binding("space", "baseline", "Baseline", tooltip="Make it the baseline, or not"),
        Binding("equals_sign", "pair", "Pair", tooltip="Pair it with the baseline"),
        Binding("q", "quit", "Quit", tooltip="Quit; runs go on"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._listing = self.console.listing
        self._order, self._reverse = "started", False
        self.filter = FilterField("filter", "Filter by id, model, benchmark or state")
        self.table = Table("runs", runtable.COLUMNS, self._cells)
        self._baseline: Run | None = None

    def body(self) -> Iterable[Widget]:
        self.read()
        return self.filter, self.table, Panel("about", self._about)

    @property
    def subject(self) -> Run | None:
        return self.current

    def corner(self) -> Line:
        if not self.console.warm:  # Only the newest runs have been read.
            return []
        live, total = len(self._listing.live), len(self._listing.runs)
        count = f"{len(self.shown):,} of {total:,}" if self.filter.value else f"{total:,}"
        return joined([[(f"{live} live", "accent")] * bool(live), [(f"{count} stored", "muted")]])

    def read(self) -> None:
        self.console.read_runs()
        self.live = bool(self._listing.live)
        self.choose_rows()
        if self.console.warm and (name := self.console.opened):
            self.console.opened = None
            places = (i for i, run in enumerate(self.shown) if run.id == name)
            self.table.move(next(places, self.table.cursor))
        self._read_ahead()

    @on(Table.Moved)
    def _read_ahead(self) -> None:
        if self.console.warm and (run := self.subject):
            self.console.chores.add("read ahead", self.console.browser.read_ahead(run))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        run, base = self.subject, self._baseline
        if action in ("open", "verify", "baseline"):
            return run is not None and (action == "open" or run.state == "sealed")
        if action == "pair":
            alike = run and base and (run.bench, run.state) == (base.bench, "sealed")
            return bool(alike and run and base and run.id != base.id)
        if action in ("filter", "sort", "reverse"):
            return bool(self._listing.runs)
        return super().check_action(action, parameters)

    @on(Table.Chosen)
    def action_open(self) -> None:
        if run := self.subject:
            self.console.open(run.id)

    def action_verify(self) -> None:
        if run := self.subject:
            self.console.open(run.id, self.console.inspect)

    def action_baseline(self) -> None:
        self._baseline = None if self._baseline == self.subject else self.subject
        self.redraw()

    def action_pair(self) -> None:
        from sov33_tui.screens.pair import PairScreen

        if (base := self._baseline) and (run := self.subject):
            names = f"{base.model} ({base.id:.6})", f"{run.model} ({run.id:.6})"
            self.app.push_screen(PairScreen(names, [base.id, run.id]))

    def action_new(self) -> None:
        from sov33_tui.screens.new_run import NewRunScreen

        self.app.push_screen(NewRunScreen())

    def action_open_path(self) -> None:
        from sov33_tui.screens.dialogs import Prompt

        prompt = Prompt("Open", "A run folder, an exported file, or a run's id:")
        self.ask(prompt, lambda name: self.console.open(name) if name else None)

    def action_quit(self) -> None:
        self.app.exit()

    def action_sort(self) -> None:
        names = list(ORDERS)
        self._sort(names[(names.index(self._order) + 1) % len(names)], reverse=False)

    def action_reverse(self) -> None:
        self._sort(self._order, reverse=not self._reverse)

    def on_table_header_clicked(self, event: Table.HeaderClicked) -> None:
        if event.name in ORDERS:
            self._sort(event.name, reverse=event.name == self._order and not self._reverse)

    def _sort(self, order: str, *, reverse: bool) -> None:
        self._order, self._reverse = order, reverse
        self.start_over()

    def choose_rows(self) -> None:
        table, runs = self.table, self._listing.runs
        arranged = arrange(runs.values(), self.filter.value, self._order, reverse=self._reverse)
        self.offer(arranged, lambda run: run.id)
        table.hidden = runtable.idle_columns(arranged)
        table.sorted_by = (self._order, "↑" if self._reverse else "↓")
        table.empty = [("No run matches the filter.", "muted")] if runs else _BEGIN

    def _cells(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        run = self.shown[index]
        cells = runtable.cells(run, widths, self.console.gate_of(run.id))
        if self._baseline and self._baseline.id == run.id:
            cells["model"] = styled([("◆ ", ""), *cells["model"]], "special")
        return cells

    def _about(self, width: int, height: int) -> list[Line]:
        if (run := self.subject) is None:
            return []
        first = [[(run.id, "accent")], [(run.model, "bold")], runtable.signer(run)]
        facts = [display.moment(run.created), runtable.pace(run)]
        if run.headline is not None and not run.active:
            facts.append(marks.losses(run.headline.counts))
        second = joined([(fact, "muted")] for fact in facts if fact)
        message = wrap([(run.message, "warning")], width) if run.message else []
        lines = [joined(first), *(message or [second])]
        if not run.active and (gate := self.console.gate_of(run.id)):
            lines.append(marks.gate_reason(gate))
        if run.headline is not None and self.has_class("tall"):
            metrics, primary = run.headline.metrics, run.headline.primary
            lines += charts.overall(metrics, primary, run.done, min(width, 120))
        return lines
