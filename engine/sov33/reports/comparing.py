"""Models by benchmarks, and for two of them the paired differences."""

from collections.abc import Iterable, Sequence
from string import ascii_lowercase

from msgspec import Struct

from sov33 import benchmarks
from sov33.errors import BadInput, Error
from sov33.records import ModelId
from sov33.reports.pairing import Pair, pair_entries
from sov33.reports.results import Entry, Results
from sov33.reports.subjects import find_model, is_receipt, read_entry, stored_run


class Line(Struct):
    label: str
    """The model's name, and what tells it from another line of that name."""
    weights: ModelId
    cells: dict[str, Entry]
    """Sealed runs, by benchmark."""


class Table(Struct, frozen=True):
    benches: list[str]
    lines: list[Line]

    def letters(self, bench: str) -> dict[str, str]:
        """By run id: one for each kind of run, if they differ in their questions or their terms."""
        kinds: dict[object, int] = {}
        found = {}
        for entry in (line.cells[bench] for line in self.lines if bench in line.cells):
            rounds, at = divmod(kinds.setdefault((entry.questions, entry.terms), len(kinds)), 26)
            found[entry.run_id] = ascii_lowercase[at] + str(rounds or "")
        return found if len(kinds) > 1 else {}


class Comparison(Struct, frozen=True):
    table: Table
    pairs: list[Pair]
    """When the table has two lines: by benchmark, the second against the first."""
    refusals: list[str]
    """What was to be paired and could not be, and why."""
    notices: list[str]


def compare(names: Sequence[str] = (), *, common: bool = False) -> Comparison:
    """Each name is a run, wherever it lies, or a model. Without any, take every model.

    `common` pairs the shared questions of runs that did not ask the same ones.
    """
    found, notices = tabulate(names)
    pairs, refusals = pair_lines(found, common=common) if len(names) > 1 else ([], [])
    if len(names) == 2 and not pairs and not refusals:
        refusals.append("The two have no benchmark in common, so nothing was paired.")
    return Comparison(found, pairs, refusals, notices)


def pair_lines(found: Table, *, common: bool) -> tuple[list[Pair], list[str]]:
    """Of a table with two lines: the pairs, and why any benchmark has none."""
    pairs, refusals = [], []
    if len(found.lines) == 2:
        first, second = (line.cells for line in found.lines)
        for bench in (bench for bench in found.benches if bench in first and bench in second):
            try:
                pairs.append(pair_entries(first[bench], second[bench], common=common))
            except BadInput as refusal:
                refusals.append(str(refusal))
    return pairs, refusals


def table(results: Results) -> Table:
    """Every model in the store, the one that ran last first. This reads nothing."""
    by_owner: dict[ModelId | str, list[Entry]] = {}
    for entry in results.entries.values():
        if entry.state == "sealed":
            by_owner.setdefault(entry.owner, []).append(entry)
    return _table([Line(it[0].model, it[0].weights, _chosen(it)) for it in by_owner.values()])


def tabulate(names: Sequence[str]) -> tuple[Table, list[str]]:
    """Also returns what the user should be told about the names."""
    results = Results()
    if not names:
        return table(results), []
    models = {entry.model for entry in results.entries.values()}
    lines: list[Line] = []
    of_runs: list[tuple[ModelId | str, Line]] = []
    notices = []
    for name in names:
        if (entry := None if name in models else _run(name, results)) is None:
            subject = find_model(name, results)
            if not (cells := _chosen(subject.entries)):
                raise BadInput(
                    f"There is no run {name!r}, and no sealed run of such a model.",
                    "`sov33 ls` lists the runs.",
                )
            lines.append(Line(subject.name, subject.weights, cells))
            notices += subject.notices
            continue
        # One model's runs share a line, until a benchmark comes twice.
        free = (it for owner, it in of_runs if owner == entry.owner and entry.bench not in it.cells)
        if (line := next(free, None)) is None:
            lines.append(line := Line(entry.model, entry.weights, {}))
            of_runs.append((entry.owner, line))
        line.cells[entry.bench] = entry
    return _table(lines), notices


def _run(name: str, results: Results) -> Entry | None:
    if is_receipt(name):
        from sov33.runs.checks.verifying import verify

        # Whatever is in the store was made here, or was verified on its way in.
        if (found := verify(name)).status == "failed":
            raise Error(f"{name} does not verify: {found.checks[-1].detail}.")
        return read_entry(name)
    entry = stored_run(name, results)
    if entry is not None and entry.state != "sealed":
        raise BadInput(f"Run {entry.run_id} is {entry.state}, so its score is not final.")
    return entry


def _chosen(entries: Iterable[Entry]) -> dict[str, Entry]:
    """The newest sealed run of each benchmark, though a sample never hides a whole run."""
    cells: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: not entry.whole):
        if entry.state == "sealed":
            cells.setdefault(entry.bench, entry)
    return cells


def _table(lines: list[Line]) -> Table:
    namesakes: dict[str, list[Line]] = {}
    for line in lines:
        namesakes.setdefault(line.label, []).append(line)
    for same in (same for same in namesakes.values() if len(same) > 1):
        entries = [max(line.cells.values(), key=lambda it: it.moment) for line in same]
        by_commit = len({entry.git_sha for entry in entries} - {None}) == len(same)
        for line, entry in zip(same, entries, strict=True):
            line.label += f" at {entry.git_sha:.7}" if by_commit else f" (run {entry.run_id:.6})"
    present = {bench for line in lines for bench in line.cells}
    known = [bench for bench in benchmarks.NAMES if bench in present]
    return Table(known + sorted(present.difference(known)), lines)
