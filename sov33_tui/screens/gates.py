"""Whether a model may ship."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
from textual import on, work
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33 import display
from sov33_tui import marks
from sov33_tui.errands import Errand
from sov33_tui.lines import Line, field, wrap
from sov33_tui.screens.page import Page
from sov33_tui.widgets import charts, plot
from sov33_tui.widgets.canvas import Note
from sov33_tui.widgets.document import Document
from sov33_tui.widgets.table import Column, Table, from_width

if TYPE_CHECKING:
    from sov33.reports.gating import Decision, Finding

_COLUMNS = (
    Column("gate", 12),
    Column("result", 12),
    Column("score", 27, shown=from_width(130)),
    Column("score", 8, shown=range(130)),
    Column("needs", 10, right=True),
    Column("span", 14, grow=1),
    Column("note", 20, grow=1, shown=from_width(130)),
)
_RATING_MARGIN = 100


class GatesScreen(Page):
    """What `sov33 gate` decides. Each receipt is verified first, and the newest attempt counts, not
    the best. A sample, another split, protocol or judge, or an untrusted signer never passes.

    The bar is the score's 95% interval, and ┃ is the gate. The score decides. [gates] in sov33.toml
    changes the gates.
    """

    CSS_PATH = "compare.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open", tooltip="Open the run that counts"),
        Binding("v", "again", "Verify", tooltip="Decide again, with a key or only some gates"),
        Binding("y", "copy", "Copy report", tooltip="Copy the report as Markdown"),
    ]

    def __init__(self, name: str, arguments: list[str]) -> None:
        super().__init__()
        self._label, self._arguments = name, arguments
        self._errand = Errand([])
        self._decision: Decision | None = None
        self._table = Table("findings", _COLUMNS, self._cells)
        self._table.titles = lambda widths: {"span": ""}
        self._detail = Document("finding", self._write, "Details")

    def body(self) -> Iterable[Widget]:
        return Note("decision", self._verdict), self._table, self._detail

    def path(self) -> list[str]:
        return [marks.model(self._label, self.size.width // 3), "Gates"]

    @property
    def _finding(self) -> "Finding | None":
        return self._decision.findings[self._table.cursor] if self._decision else None

    def on_mount(self) -> None:
        self._decide([])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        found = self._finding
        return {"open": bool(found and found.run_id), "copy": bool(found)}.get(action, True)

    @on(Table.Chosen)
    def action_open(self) -> None:
        if self._finding and self._finding.run_id:
            self.console.open(self._finding.run_id)

    def action_again(self) -> None:
        hint = "Flags, if any: --key HEX --only BENCH..."
        self.ask_flags("Gates", "Verify the receipts and decide again.", hint, self._decide)

    def action_copy(self) -> None:
        from sov33.reports import markdown

        if self._decision:
            self.console.copy("the report", markdown.gate_report(self._decision))

    @work(exclusive=True)
    async def _decide(self, flags: list[str]) -> None:
        self._errand = Errand(["gate", *self._arguments, *flags, "--json"])
        self._take(None)
        await self._errand.run(outlive=False)
        self._take(_decision(self._errand.results[0]) if self._errand.results else None)

    def _take(self, decision: "Decision | None") -> None:
        self._decision = decision
        self._table.set_count(len(decision.findings) if decision else 0)
        self._table.refresh(layout=True)
        self._moved()

    @on(Table.Moved)
    def _moved(self) -> None:
        self._detail.show_line(0)
        self._detail.outdate()
        self.redraw()

    def _verdict(self, width: int) -> list[Line]:
        if (decision := self._decision) is None:
            if self._errand.running:
                return [[("… Verifying the receipts", "accent bold")]]
            return wrap([(f"✗ {self._errand.problem}", "bad")], width)
        from sov33.reports import wording

        *notices, verdict = wording.gate_verdict(decision)
        sign, style = marks.GATES["passed" if decision.passed else "failed"]
        said = " ".join([f"{wording.gate_title(decision)}.", *notices])
        return [[(f"{sign} {verdict}", f"{style} bold")], *wrap([(said, "muted")], width)]

    def _cells(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        assert self._decision is not None
        found = self._decision.findings[index]
        gate, note = found.gate, [(found.why, "muted")]
        score = marks.score(gate.metric, found.score, provisional=False)
        return {
            "gate": [(gate.bench, "")],
            "result": marks.gate(found.status),
            "score": score if widths["score"] > 8 else score[:1],
            "needs": [(gate.needs, "")],
            "span": _span(found, widths["span"]) or note * ("note" not in widths),
            "note": note,
        }

    def _write(self, width: int) -> list[Line]:
        """The chosen gate first, and in a tall terminal the others too."""
        if self._decision is None or (chosen := self._finding) is None:
            return []
        others = [it for it in self._decision.findings if it is not chosen] * self.has_class("tall")
        return [line for it in (chosen, *others) for line in (*_facts(it, width), [])]


def _facts(found: "Finding", width: int) -> list[Line]:
    from sov33.reports import wording

    gate, against = found.gate, found.difference
    change = against and wording.change(found.tested or "", against.change)
    terms = [gate.protocol, gate.split and f"split {gate.split}", gate.anchor, gate.judge]
    facts = (
        ("note", found.why),
        ("score", found.score and display.score(gate.metric, found.score)),
        ("baseline", found.baseline and display.score(gate.metric, found.baseline)),
        ("change", against and f"{change}, {wording.test(against)}"),
        ("needs", f"{gate.metric} {gate.needs}: {gate.reason}"),
        ("terms", ", ".join(filter(None, terms))),
        ("run", found.run_id),
    )
    title = [(f"{gate.bench}  ", "bold"), *marks.gate(found.status)]
    return [title] + [
        line for name, it in facts if it for line in field(name, [(str(it), "")], width, 10)
    ]


def _span(found: "Finding", width: int) -> Line:
    if (score := found.score) is None or score.value is None:
        return []
    gate, own = found.gate, plot.ends(score)
    low, high = 0.0, float(charts.top(gate.metric))
    if gate.anchor is not None:
        low, high = min(own[1], gate.min) - _RATING_MARGIN, max(own[2], gate.min) + _RATING_MARGIN
    return plot.span(own, plot.Scale(low, high, str, gate.min), width, marks.GATES[found.status][1])


def _decision(printed: dict[str, Any]) -> "Decision":
    """The command prints each gate, its score and its finding as one object."""
    from sov33.reports.gates import Gate
    from sov33.reports.gating import Decision

    findings = [
        it
        | {"gate": {name: it[name] for name in Gate.__struct_fields__}}
        | {"score": None if it["value"] is None else {n: it[n] for n in ("value", "low", "high")}}
        for it in printed["gates"]
    ]
    return msgspec.convert(printed | {"findings": findings}, Decision)
