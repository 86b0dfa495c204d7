from typing import TYPE_CHECKING

import click

import sov33
from sov33.cli import flags
from sov33.cli.printing import emit, say, table

if TYPE_CHECKING:
    from sov33.reports.coverage import CoverageReport, Gap
    from sov33.reports.measured import Measured, Receipt, Score


@click.command("coverage", short_help="Show which finite-choice tasks a model was measured on.")
@click.argument("model")
@click.option("--protocol", help="choice or likelihood. [default: choice, if it was used]")
@click.option("--subjects", is_flag=True, help="Also list each run's subjects.")
@flags.as_json
def command(model: str, protocol: str | None, subjects: bool, as_json: bool) -> None:
    """Show MODEL's accuracy on the 13 finite-choice benchmarks, and what was not measured.

    Each language of a benchmark comes from one sealed run: the fullest, then the newest. Figures
    that others reported are listed apart.

    \b
    Example:
      sov33 coverage HuggingFaceTB/SmolLM2-135M-Instruct
    """
    report = sov33.coverage(model, protocol)
    emit(report) if as_json else _print(report, subjects)


def _print(report: "CoverageReport", subjects: bool) -> None:
    extent = "full" if report.coverage.complete else "incomplete"
    say(f"{report.model}, protocol {report.protocol}: coverage is {extent}")
    sections: dict[str, list[tuple[str, ...]]] = {
        "Measured, with 95% intervals": [
            line for task in report.measured for line in _task(task, subjects)
        ],
        "Measured only in part": [
            (gap.bench, gap.reason, _languages(gap)) for gap in report.coverage.partial
        ],
        "Missing": [(gap.bench, _languages(gap)) for gap in report.coverage.missing],
        "Runs not counted": list(report.not_counted.items()),
        "Reported by others, and not measured here": [
            (it.model, it.bench, f"{it.accuracy:.1%}", f"{it.source} ({it.note})")
            for it in report.reported
        ],
    }
    for title, lines in sections.items():
        if lines:
            say(f"\n{title}")
            table(lines, "  ")


def _task(task: "Measured", subjects: bool) -> list[tuple[str, ...]]:
    from sov33.display import score

    def line(name: str, part: "Score | Measured", last: str = "") -> tuple[str, ...]:
        return name, score("accuracy", part.accuracy), f"{part.correct:,}/{part.n:,}", last

    name, macro = f"{task.bench} {task.split}", task.language_macro_accuracy
    if macro is None:
        lines = [line(name, task, _run(task.runs[0]))]
    else:
        runs = {code: _run(run) for run in task.runs for code in run.languages}
        lines = [
            line(f"{name}, sample-weighted", task),
            (f"{name}, language-macro", score("accuracy", macro), "", ""),
            *(line(f"{name}, {code}", it, runs[code]) for code, it in task.languages.items()),
        ]
    for run in task.runs if subjects else ():
        lines += [
            line(f"{name}, {it}", part, f"run {run.run_id}") for it, part in run.subjects.items()
        ]
    return lines


def _run(run: "Receipt") -> str:
    from sov33.display import LOSSES, counts

    lost = {name: n for name in LOSSES if (n := run.counts.get(name))}
    notes = [f"run {run.run_id}", counts(lost), "imported" * (run.repeatability == "imported")]
    return ", ".join(filter(None, notes))


def _languages(gap: "Gap") -> str:
    """Named only for a multilingual set."""
    from sov33.sources import languages

    return " ".join(gap.languages) if languages(gap.bench) else ""
