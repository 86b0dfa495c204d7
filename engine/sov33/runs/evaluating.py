"""`sov33 evaluate`: a job over prepared files, and its report."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from msgspec.structs import replace

from sov33 import benchmarks, home, settings, sources
from sov33.backends import decisions
from sov33.errors import BadInput
from sov33.options import Options
from sov33.paths import expanded
from sov33.receipts.format import pretty
from sov33.reports.coverage import CoverageReport, coverage_of
from sov33.runs.jobs import Job
from sov33.runs.plan import git_sha, make_plan, protocol_for
from sov33.runs.submit import submit_plans
from sov33.writing import replace_file

_OURS = b'"sov33.coverage/'


def evaluate(
    model: str | None,
    files: Sequence[str | Path],
    options: Options | None = None,
    *,
    foreground: bool = False,
) -> Job:
    """As `submit`, with one run for each benchmark and split among the prepared files.

    The protocol is `choice` wherever a benchmark has it. Only the `typesafe` backend has a
    default model.
    """
    options = options or Options()
    model, options = settings.load().resolve(model or _default_model(options), options)
    if not files:
        raise BadInput("No prepared file was named.", "`sov33 prepare` writes one.")
    planned, commit = [], git_sha(None)
    for request in sources.prepared_requests([expanded(file) for file in files]):
        bench = benchmarks.find(request.bench)
        own = decisions.fitted(bench, options)
        usual = "choice" if bench.name in benchmarks.CHOICE else None
        protocol = protocol_for(bench, own.protocol or usual)
        data = sources.load(replace(request, protocol=protocol), home.folder("datasets"))
        plan, items = make_plan(bench, data, replace(own, protocol=protocol))
        planned.append((replace(plan, git_sha=commit), items))
    return submit_plans(model, planned, options, foreground=foreground)


def check_output(output: Path) -> None:
    """Find out before the job, and never write over anything but an earlier report."""
    try:
        if output.exists() and not (output.is_file() and _OURS in _beginning(output)):
            raise BadInput(f"{output} exists, and is no report.", "Choose another --output.")
        output.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise BadInput(f"Cannot write {output}: {error.strerror}.", "Check --output.") from error


def write_report(job: Job, output: Path) -> CoverageReport | None:
    """If nothing was measured, nothing is written, and an earlier report stays."""
    report = coverage_of(job.run_ids)
    if not report.measured:
        return None
    replace_file(output, pretty(report))
    return report


def _beginning(path: Path) -> bytes:
    """An empty file, as `mktemp` makes, has nothing to lose."""
    with path.open("rb") as file:
        return file.read(100) or _OURS


def _default_model(options: Options) -> str:
    if options.backend != "typesafe":
        raise BadInput("No model was named.", "Give MODEL, or --checkpoint-dir.")
    return os.environ.get("TYPESAFE_DEFAULT_MODEL", "").strip() or "jev-latest"
