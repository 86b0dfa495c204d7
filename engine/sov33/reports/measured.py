"""One model's result on one finite-choice task, from the sealed runs that cover it."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from sov33 import stats
from sov33.benchmarks import translations
from sov33.records import Config, Group, Metric, Origin, Summary
from sov33.sources.catalog import catalog


class Score(Struct, frozen=True):
    n: int
    correct: int
    accuracy: Metric


class Evidence(Struct, frozen=True):
    """A sealed run."""

    run_id: str
    root_chain: str
    content_root: str
    config: Config
    summary: Summary

    @property
    def languages(self) -> dict[str, Group]:
        return self.summary.groups.get("language", {})

    @property
    def shortfall(self) -> str | None:
        """Why it is not known to be the whole task."""
        generation, summary = self.config.experiment.generation, self.summary
        dataset = catalog()[generation.bench]
        if generation.split not in (dataset.split(None), "test"):
            return f"the {generation.split} split"
        if summary.n_questions < summary.n_available:
            return f"a sample, {summary.n_questions:,} of {summary.n_available:,} rows"
        if self.config.environment.dataset.revision is None:
            return "a local copy, which no digest proves whole"
        return None


class Receipt(Struct, frozen=True):
    run_id: str
    root_chain: str
    content_root: str
    repeatability: str | None
    dtype: str | None
    system: str | None
    dataset: Origin
    shortfall: str | None
    languages: list[str]
    """Those of its languages that the task's figures take from it."""
    metrics: dict[str, Metric]
    counts: dict[str, int]
    subjects: dict[str, Score]
    """Like the metrics and counts, over all of the run's rows."""


class Measured(Struct, frozen=True, tag_field="kind", tag="measured"):
    bench: str
    split: str
    n: int
    correct: int
    accuracy: Metric
    """Sample-weighted: every row counts the same."""
    language_macro_accuracy: Metric | None
    """Every measured language counts the same. Null for a set with one language."""
    languages: dict[str, Score]
    runs: list[Receipt]


def measure(
    runs: Sequence[Evidence], scores_of: Callable[[str], list[translations.Scored]]
) -> Measured:
    """`runs` are of one benchmark and split, newest first. `scores_of` reads a run by its id.

    A repeat is no new sample, so each language comes from one run: the fullest, then the newest.
    The score never decides.
    """
    best: dict[str, Evidence] = {}
    for code in sorted({code for run in runs for code in run.languages}):
        having = [run for run in runs if code in run.languages]
        best[code] = max(having, key=lambda run: (run.shortfall is None, run.languages[code].n))
    languages = {code: _score(run.languages[code]) for code, run in best.items()}
    correct = sum(score.correct for score in languages.values())
    n = sum(score.n for score in languages.values())
    used = [(run, codes) for run in runs if (codes := [it for it in best if best[it] is run])]
    generation = runs[0].config.experiment.generation
    accuracy, macro = stats.wilson(correct, n), None
    if generation.languages:
        rows = [
            row
            for run, codes in used
            for row in scores_of(run.run_id)
            if translations.language_of(row[0]) in codes
        ]
        accuracy, macro = translations.accuracy(rows), translations.macro_accuracy(rows)
    return Measured(
        bench=generation.bench,
        split=generation.split,
        n=n,
        correct=correct,
        accuracy=accuracy,
        language_macro_accuracy=macro,
        languages=languages,
        runs=[_receipt(run, codes) for run, codes in used],
    )


def _score(group: Group) -> Score:
    accuracy = group.metrics["accuracy"]
    # Six decimals give the count back exactly, up to a million rows.
    return Score(group.n, round((accuracy.value or 0) * group.n), accuracy)


def _receipt(run: Evidence, languages: list[str]) -> Receipt:
    environment, summary = run.config.environment, run.summary
    generation = run.config.experiment.generation
    return Receipt(
        run_id=run.run_id,
        root_chain=run.root_chain,
        content_root=run.content_root,
        repeatability=environment.repeatability.get("generation"),
        dtype=generation.dtype,
        system=generation.system,
        dataset=environment.dataset,
        shortfall=run.shortfall,
        languages=languages,
        metrics=summary.metrics,
        counts=summary.counts,
        subjects={name: _score(it) for name, it in summary.groups.get("category", {}).items()},
    )
