"""Every run against its gate, and every model by benchmark. Nothing here is verified."""

from collections.abc import Iterable

from msgspec import Struct

from sov33.errors import Error
from sov33.reports.admission import Glance, Status
from sov33.reports.comparing import Table, table
from sov33.reports.gates import Gate, policy
from sov33.reports.results import Entry, Results
from sov33.store.runs import Run


class Overview(Struct, frozen=True):
    results: Results
    table: Table
    gates: dict[str, Gate]
    """The chosen ones, by benchmark."""
    statuses: dict[str, tuple[Status, str]]
    """By run id, with a few words on why."""
    problem: str
    """Why there are no gates."""

    def runs_of(self, one: Entry) -> list[Entry]:
        """All of its model's, newest first."""
        return [entry for entry in self.results.entries.values() if entry.owner == one.owner]


def overview(runs: Iterable[Run], before: Overview | None) -> Overview:
    """With the last one at hand, only what has changed is read."""
    results = before.results if before else Results(())
    results.refresh(runs)
    try:
        chosen = policy()
        glance = Glance(results, chosen)
        statuses = {name: found for name in results.entries if (found := glance.status(name))}
    except Error as error:
        return Overview(results, table(results), {}, {}, str(error))
    gates = {bench: chosen.gates[bench] for bench in chosen.chosen}
    return Overview(results, table(results), gates, statuses, "")
