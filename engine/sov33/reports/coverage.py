"""Which finite-choice tasks and languages a model was measured on, and which it was not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sov33 import benchmarks, settings
from sov33.errors import BadInput
from sov33.options import Options
from sov33.paths import expanded
from sov33.reports.measured import Evidence, Measured, measure
from sov33.reports.reported import Reported, reported
from sov33.runs.viewing.viewer import Viewer
from sov33.sources.catalog import catalog
from sov33.store.runs import Run

PROTOCOLS = ("choice", "likelihood")


class Gap(Struct, frozen=True):
    bench: str
    languages: list[str]
    reason: str


class Coverage(Struct, frozen=True):
    complete: bool
    """Every language of every task was measured in full."""
    missing: list[Gap]
    partial: list[Gap]
    """Measured, but not on rows that are known to be the whole task."""


class CoverageReport(Struct, frozen=True, tag_field="schema", tag="sov33.coverage/v1"):
    model: str
    protocol: str
    measured: list[Measured]
    coverage: Coverage
    reported: list[Reported]
    not_counted: dict[str, str]
    """Why, by run id."""


def coverage(model: str, protocol: str | None = None) -> CoverageReport:
    """From the store's runs of `model`: a name as `sov33 ls` gives it, a folder or an alias."""
    if protocol not in (None, *PROTOCOLS):
        raise BadInput(f"There is no coverage of {protocol!r}.", "Use choice or likelihood.")
    name, _ = settings.load().resolve(model, Options())
    with Viewer() as viewer:
        stored = viewer.runs()
        known = list(dict.fromkeys(run.model for run in stored))
        if name not in known and (folder := expanded(name)).is_dir():
            name = folder.resolve().name
        if name not in known:
            hint = f"It has: {', '.join(known[:20])}." if known else "Start with `sov33 run`."
            raise BadInput(f"The store has no run of {model!r}.", hint)
        runs = [run for run in stored if run.model == name and run.bench in benchmarks.CHOICE]
        return _report(viewer, name, runs, protocol)


def coverage_of(run_ids: Sequence[str]) -> CoverageReport:
    """From these runs of one model alone."""
    with Viewer() as viewer:
        runs = [viewer.run(run_id) for run_id in run_ids]
        return _report(viewer, runs[0].model, runs, None)


def _report(viewer: Viewer, model: str, runs: list[Run], protocol: str | None) -> CoverageReport:
    """`runs` come newest first."""
    sealed = list(_sealed(viewer, runs))
    used = {run.config.experiment.generation.protocol for run in sealed}
    protocol = protocol or next((name for name in PROTOCOLS if name in used), PROTOCOLS[0])
    why_not = {run.id: f"it is {run.state}" for run in runs}
    tasks: dict[tuple[int, str], list[Evidence]] = defaultdict(list)
    newest = None
    for run in sealed:
        generation = run.config.experiment.generation
        if generation.protocol != protocol:
            why_not[run.run_id] = f"its protocol is {generation.protocol}"
        elif generation.model != (newest := newest or generation.model):
            why_not[run.run_id] = "a newer run of this name is of another model or template"
        else:
            why_not[run.run_id] = "a fuller or newer run has its languages"
            tasks[benchmarks.CHOICE.index(generation.bench), generation.split].append(run)

    def scores_of(run_id: str) -> list[tuple[str, float | None]]:
        return [(mark.id, mark.score) for mark in viewer.marks(viewer.run(run_id))]

    measured = [measure(tasks[task], scores_of) for task in sorted(tasks)]
    for task in measured:
        for receipt in task.runs:
            del why_not[receipt.run_id]
    return CoverageReport(model, protocol, measured, _gaps(measured), reported(), why_not)


def _sealed(viewer: Viewer, runs: list[Run]) -> Iterator[Evidence]:
    for run in runs:
        report = viewer.report(run.id)
        if (root := report.root) and report.config and report.summary:
            yield Evidence(
                run.id, root.root_chain, root.content_root, report.config, report.summary
            )


def _gaps(measured: list[Measured]) -> Coverage:
    missing, partial = [], []
    for bench in benchmarks.CHOICE:
        dataset = catalog()[bench]
        receipts = [run for task in measured if task.bench == bench for run in task.runs]
        lacking: dict[str | None, list[str]] = defaultdict(list)
        for code in dataset.languages or [dataset.language]:
            shortfalls = [run.shortfall for run in receipts if code in run.languages]
            if None not in shortfalls:
                lacking[shortfalls[0] if shortfalls else None].append(code)
        if None in lacking:
            missing.append(Gap(bench, lacking[None], "not measured"))
        partial += [Gap(bench, codes, reason) for reason, codes in lacking.items() if reason]
    return Coverage(not missing and not partial, missing, partial)
