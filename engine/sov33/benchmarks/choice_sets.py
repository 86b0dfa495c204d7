"""The finite-choice benchmarks, but for MMLU-Pro, which can also be answered in writing."""

from collections.abc import Sequence

from sov33.benchmarks import translations
from sov33.benchmarks.base import Result, Scores
from sov33.benchmarks.choice import FiniteChoice
from sov33.benchmarks.templates import fill
from sov33.records import Experiment, Metric, Question


class FillTheBlank(FiniteChoice):
    def continuations(self, question: Question, context: str) -> tuple[str, list[str]]:
        """Each option is scored with the rest of its sentence, which is what tells them apart."""
        before, _, after = question["text"].partition("_")
        # A first token needs something to follow.
        opening = fill(context, question=before.rstrip()) or "\n"
        return opening, [option + after for option in question["options"]]


class Translated(FiniteChoice):
    scorer = 2

    def measure(self, results: Sequence[Result]) -> dict[str, Metric]:
        metrics = {"accuracy": translations.accuracy([(it.id, it.score) for it in results])}
        if results and "score_norm" in results[0].scores:
            normalized = [(it.id, it.scores["score_norm"]) for it in results]
            metrics["accuracy_norm"] = translations.accuracy(normalized)
        return metrics

    def summarize(self, results: Sequence[Result], experiment: Experiment) -> Scores:
        scores = super().summarize(results, experiment)
        macro = translations.macro_accuracy([(it.id, it.score) for it in results])
        return Scores(scores.metrics | {"macro_accuracy": macro}, scores.groups, scores.counts)


_ON_A_SUBJECT = (
    "The following are questions (with answers) about {subject}.\n\nQuestion: {question}\nAnswer:"
)
_ALL = (
    FiniteChoice("mmlu_redux", "MMLU-Redux 2.0", context=_ON_A_SUBJECT),
    FiniteChoice("mmlu", "MMLU", context=_ON_A_SUBJECT),
    FiniteChoice("gpqa_diamond", "GPQA Diamond"),
    FiniteChoice("c_eval", "C-Eval", context="问题：{question}\n答案："),
    FiniteChoice(
        "hellaswag",
        "HellaSwag",
        stem="Which option is the most likely continuation of this text?\n{question}",
        context="{question}",
    ),
    FillTheBlank(
        "winogrande",
        "WinoGrande",
        stem="Which option best fills the blank (_) in this sentence?\n{question}",
        context="{question}",
    ),
    FiniteChoice("truthfulqa_mc1", "TruthfulQA MC1", context="Q: {question}\nA:"),
    FiniteChoice("arc_challenge", "ARC-Challenge"),
    FiniteChoice("mathqa", "MathQA"),
    FiniteChoice("aqua_rat", "AQuA-RAT"),
    Translated("mmlu_prox", "MMLU-ProX"),
    Translated("mmmlu", "MMMLU"),
)
BENCHMARKS = {benchmark.name: benchmark for benchmark in _ALL}
