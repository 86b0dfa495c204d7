"""Two models, question by question."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from textual import on, work
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33.errors import Error
from sov33.reports.pairing import Flip, Pair
from sov33.runs.viewing.browsing import OpenRun
from sov33_tui.errands import Errand
from sov33_tui.lines import Line, field, wrap
from sov33_tui.screens.flip import Flipped, FlipScreen
from sov33_tui.screens.page import Page
from sov33_tui.widgets import pairtable
from sov33_tui.widgets.canvas import Note
from sov33_tui.widgets.document import Document
from sov33_tui.widgets.groups import Across
from sov33_tui.widgets.table import Table

_WAYS = {None: "Flipped rows", False: "Lost rows", True: "Gained rows"}


class PairScreen(Page):
    """The model against the baseline, on the same questions. Right-or-wrong scores get McNemar's
    exact test, and others a paired bootstrap. Better and worse mean p < 0.05. The bar is the
    change's 95% interval, and ┃ is no change.

    Below are the rows whose score differs, the largest loss first. Tab moves between the
    benchmarks and the rows. Runs that asked different questions are paired only if you ask for
    those that they share.
    """

    CSS_PATH = "compare.tcss"
    AUTO_FOCUS = "#flips"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Read", tooltip="Read the two replies side by side"),
        Binding("right_square_bracket,right", "bench(1)", "Next", tooltip="The next benchmark"),
        Binding("left_square_bracket,left", "bench(-1)", "The previous benchmark", show=False),
        Binding("f", "way", "Lost/gained", tooltip="Show lost rows, gained rows, or both"),
        Binding("c", "common", "Pair shared", tooltip="Pair the questions that the runs share"),
    ]

    def __init__(self, names: tuple[str, str], runs: Sequence[str], bench: str = "") -> None:
        """`runs` are the baseline's, then as many of the model's."""
        super().__init__()
        self._names, self._runs, self._bench = names, runs, bench
        self._errand = Errand([])
        self._found: list[Pair] = []
        self._refusals: list[str] = []
        self._tested: list[str] = []
        self._shown: list[Flip] = []
        self._opened: dict[str, OpenRun] = {}
        self._gained: bool | None = None
        self._pairs = Table("pairs", pairtable.PAIRS, self._pair_cells)
        self._flips = Table("flips", pairtable.FLIPS, self._flip_cells, _WAYS[None])
        self._pairs.titles = lambda widths: {"span": ""}
        self._preview = Document("preview", self._write, "Side by side")

    def body(self) -> Iterable[Widget]:
        yield Note("names", self._heading)
        yield self._pairs
        yield Note("test", self._test)
        yield Across(self._flips, self._preview, id="middle")

    def path(self) -> list[str]:
        return ["Pair"]

    def on_mount(self) -> None:
        self._compare([])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return {
            "open": bool(self._shown),
            "bench": len(self._found) > 1,
            "way": bool(self._found),
            "common": bool(self._errand.exit_code) and "--common" in self._errand.problem,
        }.get(action, True)

    def action_open(self) -> None:
        screen = FlipScreen(self._flipped(), self._shown, self._flips.cursor, self._flips.move)
        self.app.push_screen(screen)

    def action_bench(self, step: int) -> None:
        self._pairs.move((self._pairs.cursor + step) % len(self._found))

    def action_way(self) -> None:
        ways = list(_WAYS)
        self._gained = ways[(ways.index(self._gained) + 1) % len(ways)]
        self._flips.border_title = _WAYS[self._gained]
        self._select()

    def action_common(self) -> None:
        self._compare(["--common"])

    @on(Table.Moved)
    def _moved(self, event: Table.Moved) -> None:
        self._select() if event.source is self._pairs else self._show_flip()

    @on(Table.Chosen)
    def _chosen(self, event: Table.Chosen) -> None:
        if event.source is self._flips:
            self.action_open()

    @work(exclusive=True)
    async def _compare(self, flags: list[str]) -> None:
        """In a process of its own: it holds both runs' rows, and SciPy."""
        self._errand = Errand(["compare", *self._runs, *flags, "--json"])
        self.redraw()
        await self._errand.run(outlive=False)
        compared = pairtable.read(self._errand.printed)
        found, self._refusals = compared.pairs, compared.refusals
        try:
            self._opened = {run: self.console.browser.open(run) for it in found for run in it.runs}
        except Error as error:
            return self.console.tell(str(error), bad=True)
        self._found, self._pairs.display = found, bool(found)
        self._tested = [pairtable.tested(pair) for pair in found]
        self._pairs.set_count(len(found))
        self._pairs.cursor = next((i for i, it in enumerate(found) if it.bench == self._bench), 0)
        self._pairs.refresh(layout=True)
        self._flips.empty = [("No row flipped." * bool(found), "muted")]
        return self._select()

    def _select(self) -> None:
        flips = self._found[self._pairs.cursor].flips if self._found else []
        lost = bisect_left(flips, True, key=lambda flip: flip.gained)
        self._shown = {None: flips, False: flips[:lost], True: flips[lost:]}[self._gained]
        self._flips.set_count(len(self._shown))
        self._flips.move(0)
        self._show_flip()

    def _show_flip(self) -> None:
        self._preview.show_line(0)
        self._preview.outdate()
        self.redraw()

    def _flipped(self) -> Flipped:
        first, second = self._found[self._pairs.cursor].runs
        return Flipped(self._names, (self._opened[first], self._opened[second]))

    def _heading(self, width: int) -> list[Line]:
        base, model = self._names
        lines = wrap([(model, "bold"), (" against the base ", "muted"), (base, "special")], width)
        if self._errand.running:
            return [*lines, [("… Pairing the questions", "accent")]]
        if not (self._found or self._refusals):
            return lines + wrap([(f"✗ {self._errand.problem}", "bad")], width)
        # Beside pairs, a refusal's cause is enough. Its advice is the same for all.
        said = " ".join(it.partition(". ")[0] + "." if self._found else it for it in self._refusals)
        said = said.replace("pass --common", "press c")
        return lines + wrap([(said, "warning")], width)[: self.size.height // 5] * bool(said)

    def _test(self, width: int) -> list[Line]:
        if not self._found:
            return []
        pair, tested = self._found[self._pairs.cursor], self._tested[self._pairs.cursor]
        lines = field(pair.metric, [(tested, "")], width, len(pair.metric) + 2)
        differs = wrap([("differs  ", "muted"), ("; ".join(pair.settings), "muted")], width)
        return lines + differs[: 6 if self.has_class("tall") else 2] * bool(pair.settings)

    def _write(self, width: int) -> list[Line]:
        return self._flipped().lines(self._shown[self._flips.cursor], width) if self._shown else []

    def _pair_cells(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        return pairtable.pair_cells(self._found[index], self._found, widths)

    def _flip_cells(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        return pairtable.flip_cells(self._shown[index], self._flipped().runs[1])
