"""One run, live or finished."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33.errors import Error
from sov33.runs.viewing.browsing import OpenRun
from sov33_tui.lines import Line, fit
from sov33_tui.lookups import Lookup
from sov33_tui.screens import live_text
from sov33_tui.screens.controls import Controls
from sov33_tui.screens.viewing import RunPage
from sov33_tui.widgets import charts, rowtable, runtable
from sov33_tui.widgets.canvas import Note, Panel
from sov33_tui.widgets.cursor import Cursored
from sov33_tui.widgets.document import Document
from sov33_tui.widgets.groups import Across, Down
from sov33_tui.widgets.rowmap import RowMap
from sov33_tui.widgets.table import Table

if TYPE_CHECKING:
    from sov33.gpus import Gpu

_GPU_SECONDS = 2
_JOB_COLUMNS = [c for c in runtable.COLUMNS if c.name not in ("started", "model", "signer")]
_JOB_COLUMNS = [c._replace(shown=range(10**6)) if c.name == "progress" else c for c in _JOB_COLUMNS]


def _cards(uuids: str) -> "list[Gpu]":
    from sov33 import gpus

    return gpus.visible(uuids)


class LiveScreen(RunPage):
    """The map has a cell for each row. Move over it with the arrows or the mouse, and press Enter
    to read a row. A run too large for it is shown whole, a cell's height being the share of its
    rows that are right, until you zoom.

    A score marked ~ is provisional: short replies finish first, and they are often the easy ones.
    The curve is the mean of the rows' scores in their order of arrival, inside its 95% interval,
    and the dashed line is the release gate. The chain grows in dataset order, so its head waits for
    the slowest early row.
    """

    CSS_PATH = "live.tcss"
    AUTO_FOCUS = "#map"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "row", "Row", tooltip="Read the row under the cursor"),
        Binding("b", "browse", "Browse", tooltip="Browse and filter the rows"),
        Binding("slash", "search", "Search", show=False, tooltip="Search the rows"),
        Binding("v", "verify", "Verify", tooltip="Verify the receipt"),
        Binding("right_square_bracket", "sibling(1)", "Next", tooltip="The job's next benchmark"),
        Binding("left_square_bracket", "sibling(-1)", "The job's previous benchmark", show=False),
        *Controls.KEYS,
        Binding("l", "log", "Log", tooltip="Read the worker's log"),
        Binding("y", "copy", "Copy root", tooltip="Copy root_chain"),
    ]

    def __init__(self, run: OpenRun) -> None:
        super().__init__(run)
        self._gpus = Lookup(self, _cards, self.show, every=_GPU_SECONDS)
        self._log_text = ""
        self._states: object = None
        self._map = RowMap(run.progress)
        self._job = Table("job", _JOB_COLUMNS, self._job_cells, headed=False)
        self._latest = Panel("latest", self._latest_rows, "Latest")
        self._groups = Document("groups", lambda width: live_text.groups(self.run, width), "Scores")
        self._side = Document("side", self._side_lines, "In flight")
        self._curve = Panel("curve", self._plot, "Running score")

    def body(self) -> Iterable[Widget]:
        yield self._job
        yield Note("status", self._status)
        left = Down(self._map, self._latest, self._groups, id="left")
        yield Across(left, Down(self._curve, self._side, id="right"), id="middle")
        yield Panel("log", self._log_tail, "Log")

    def on_mount(self) -> None:
        self._job.display = len(self.run.job) > 1
        self.query_one("#log").display = self.subject is not None
        self.console.chores.add("scorer", self._load_scorer())

    def read(self) -> None:
        super().read()
        if self._states != (states := [run.state for run in self.run.job]):
            self._states = states
            self.console.read_runs()
        run, active = self.run, bool(self.subject and self.subject.active)
        self._log_text = run.log()[-8000:]
        self._job.set_count(len(run.job))
        self._job.cursor = next((i for i, r in enumerate(run.job) if r.id == run.name), 0)
        self._job.reveal(self._job.cursor)
        self._map.follow()
        device = self.subject.device if self.subject and active else None
        if device and device != "cpu":
            self._gpus.outdate()
            self._gpus.want(device)
        title = "Running score"
        if run.report.root is None:
            title += ", provisional" + ": short replies finish first" * self.has_class("wide")
        for box, name in (self._side, "In flight" if active else "Details"), (self._curve, title):
            if box.border_title != name:
                box.border_title = name
        self._side.outdate()
        self._groups.outdate()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return {
            "verify": self.subject is None or self.subject.state == "sealed",
            "copy": self.run.report.root is not None,
            "sibling": len(self.run.job) > 1,
            "log": self.subject is not None,
        }.get(action, super().check_action(action, parameters))

    def action_row(self) -> None:
        from sov33_tui.screens.row import RowScreen

        if len(self.run):
            self.app.push_screen(RowScreen(self.run, range(len(self.run)), self._map.cursor))

    def action_browse(self) -> None:
        self._browse(searching=False)

    def action_search(self) -> None:
        self._browse(searching=True)

    def action_verify(self) -> None:
        self.console.inspect(self.run)

    def action_log(self) -> None:
        from sov33_tui.screens.log import LogScreen

        self.app.push_screen(LogScreen(self.run))

    def action_copy(self) -> None:
        if root := self.run.report.root:
            self.copy("root_chain", root.root_chain)

    def action_sibling(self, step: int) -> None:
        self._job.move((self._job.cursor + step) % len(self.run.job))

    @on(Cursored.Chosen)
    def _chosen(self, event: Cursored.Chosen) -> None:
        if event.source is self._map:
            self.action_row()

    @on(Cursored.Moved)
    def _moved(self, event: Cursored.Moved) -> None:
        wanted = self.run.job[self._job.cursor].id if event.source is self._job else self.run.name
        if wanted != self.run.name:
            self.console.open(wanted, self._take)

    def _load_scorer(self) -> Iterator[None]:
        """The first row to be read imports its benchmark, which takes as long as a key may."""
        with suppress(Error):
            self.run.detail(0)
        yield

    def _take(self, run: OpenRun) -> None:
        self.run = run
        self._map.show(run.progress)
        self.update()

    def _browse(self, *, searching: bool) -> None:
        from sov33_tui.screens.rows import RowsScreen

        self.app.push_screen(RowsScreen(self.run, self._map.cursor, searching=searching))

    def _status(self, width: int) -> list[Line]:
        gate = self.console.gate_of(self.run.name)
        return live_text.status(self.run, self._gpus.value or [], gate, width)

    def _job_cells(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        run = self.run.job[index]
        return runtable.cells(run, widths, self.console.gate_of(run.id))

    def _plot(self, width: int, height: int) -> list[Line]:
        summary, config = self.run.report.summary, self.run.report.config
        metric, overview = summary.primary if summary else "", self.console.overview.value
        terms = metric, config and config.experiment.generation.protocol
        gate = overview.gates.get(self.run.bench) if overview else None
        bar = gate.min if gate and (gate.metric, gate.protocol) == terms else None
        return charts.curve(self.run.progress, metric, bar, width, height)

    def _side_lines(self, width: int) -> list[Line]:
        if self.subject and self.subject.active:
            return live_text.in_flight(self.run, width, self._side.window.height)
        return live_text.details(self.run, width)

    def _latest_rows(self, width: int, height: int) -> list[Line]:
        return rowtable.plain(self.run, self.run.progress.arrived[:-height:-1], width)

    def _log_tail(self, width: int, height: int) -> list[Line]:
        last = self._log_text.rstrip().splitlines()[-height:]
        return [fit([(line, "muted")], width) for line in last]
