"""Results for people: a spreadsheet, a model card's table, or one page."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from sov33.errors import BadInput, Error
from sov33.receipts import format as fmt
from sov33.receipts.verdicts import Verification
from sov33.records import Row, Summary
from sov33.reports.comparing import Table, tabulate
from sov33.reports.results import Entry
from sov33.runs.checks.verifying import verify
from sov33.runs.viewing.viewer import Viewer
from sov33.sources import catalog

Form = Literal["csv", "markdown", "html"]


class Sealed(Struct, frozen=True):
    """A run whose receipt is intact."""

    label: str
    entry: Entry
    root: fmt.Root
    summary: Summary
    verification: Verification

    @property
    def standing(self) -> str:
        doubts = [check.name for check in self.verification.checks if check.status != "passed"]
        return f"intact; {', '.join(doubts)} unconfirmed" if doubts else "verified"

    @property
    def withheld(self) -> bool:
        return self.root.withheld or catalog.withheld(self.root.bench)

    def rows(self) -> Iterator[Row]:
        """None of a set that may not be republished."""
        if not self.withheld:
            with Viewer() as viewer:
                yield from viewer.rows(self.entry.ref)


def render(names: Sequence[str], form: Form, *, summary: bool = False) -> Iterator[str]:
    """The text, in pieces. Names are runs or models, as `compare` takes them.

    With `summary`, there are scores only, and no questions or replies.
    """
    table, _ = tabulate(names)
    runs = _verified(table)
    if form == "markdown":
        from sov33.reports.markdown import model_card

        return iter([model_card(table, runs)])
    if form == "html":
        from sov33.reports.page import page

        return page(table, runs, replies=not summary)
    from sov33.reports import spreadsheet

    if summary:
        return spreadsheet.summaries(runs)
    if withheld := next((run for run in runs if run.withheld), None):
        raise BadInput(
            f"The rows of {withheld.root.bench} may not be republished.",
            "Export its scores with --summary.",
        )
    return spreadsheet.rows(runs)


def _verified(table: Table) -> list[Sealed]:
    if not table.lines:
        raise BadInput("The store has no sealed run to export.")
    found = []
    with Viewer() as viewer:
        for bench in table.benches:
            for line in (line for line in table.lines if bench in line.cells):
                entry = line.cells[bench]
                verification, report = verify(entry.ref), viewer.report(entry.ref)
                if verification.status == "failed" or not (report.root and report.summary):
                    raise Error(
                        f"Run {entry.run_id} does not verify, so it is not exported:"
                        f" {verification.checks[-1].detail}."
                    )
                found.append(Sealed(line.label, entry, report.root, report.summary, verification))
    return found
