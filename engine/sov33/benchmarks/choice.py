"""Questions that are answered by taking one of their options."""

from collections.abc import Sequence
from typing import ClassVar

from sov33 import stats
from sov33.benchmarks.base import Choice, Grade, Reading, Result
from sov33.benchmarks.exact import ExactMatch
from sov33.benchmarks.extraction.letters import LetterReader
from sov33.benchmarks.extraction.reader import REQUESTED
from sov33.benchmarks.templates import fill
from sov33.records import Decoding, Experiment, Generation, Item, Message, Metric, Question, Turn

LETTER_ONLY = "Answer with ONLY the letter of the correct option. No explanation."


def listed(letters: Sequence[str], options: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in zip(letters, options, strict=True))


class FiniteChoice(ExactMatch):
    protocols: ClassVar[tuple[str, ...]] = ("choice", "likelihood")
    tags = ("category", "language")

    def __init__(
        self,
        name: str,
        title: str,
        *,
        stem: str = "{question}",
        context: str = "Question: {question}\nAnswer:",
    ) -> None:
        """`stem` makes a question of the source's text; `context` is what an option continues."""
        self.name, self.title, self.stem, self.context = name, title, stem, context

    def prompts(self, protocol: str) -> dict[str, str]:
        if protocol == "likelihood":
            return {"context": self.context}
        # A model without a chat template goes straight on from the last word.
        template = f"{LETTER_ONLY}\n\nQuestion: {{stem}}\n{{options}}\nAnswer:"
        return {"stem": self.stem, "template": template}

    def decoding(self, protocol: str, thinking: bool) -> Decoding:
        # Only a chat-only server writes its choice out, and some cannot be kept from thinking.
        return Decoding(max_tokens=8192 if thinking else 16)

    def messages(
        self, question: Question, generation: Generation, earlier: Sequence[str]
    ) -> list[Message]:
        choice = self._choice(question, generation)
        if choice.by_likelihood:
            return [Message("user", choice.stem)]
        options = listed(choice.letters, choice.options)
        template = generation.prompts["template"]
        return [Message("user", fill(template, stem=choice.stem, options=options))]

    def choice(self, question: Question, generation: Generation) -> Choice | None:
        return self._choice(question, generation)

    def continuations(self, question: Question, context: str) -> tuple[str, list[str]]:
        """The text that every option follows, and the options as they are scored."""
        subject = (question.get("subject") or "").replace("_", " ")
        return fill(context, question=question["text"], subject=subject), question["options"]

    def _choice(self, question: Question, generation: Generation) -> Choice:
        by_likelihood = generation.protocol == "likelihood"
        if by_likelihood:
            stem, options = self.continuations(question, generation.prompts["context"])
        else:
            stem = fill(generation.prompts["stem"], question=question["text"])
            options = question["options"]
        return Choice(stem, question["letters"], question["labels"], options, by_likelihood)

    def read(self, question: Question, turn: Turn, protocol: str) -> Reading | None:
        text = turn.text or ""
        if protocol == "likelihood":
            best = _ranked(question, text)
            return Reading(best[0], REQUESTED, (0, len(best[0]))) if best else None
        # Only a letter is a legal choice, so the options' texts are kept from the reader.
        reader = LetterReader(question["text"], dict.fromkeys(question["letters"], ""))
        return reader.read(text, cut_off=turn.finish == "length")

    def gold(self, item: Item, protocol: str) -> str:
        return str(item.key["answer"])

    def grade(self, item: Item, samples: Sequence[Sequence[Turn]], experiment: Experiment) -> Grade:
        grade = super().grade(item, samples, experiment)
        if experiment.generation.protocol != "likelihood":
            return grade
        best = _ranked(item.question, "".join(turn.text or "" for turn in samples[0]))
        answer = best[1] if best else None
        normalized = {"answer_norm": answer, "score_norm": int(answer == item.key["answer"])}
        return Grade(grade.answers, grade.answer, grade.score, grade.scores | normalized)

    def measure(self, results: Sequence[Result]) -> dict[str, Metric]:
        metrics = super().measure(results)
        if results and "score_norm" in results[0].scores:
            right = sum(result.scores["score_norm"] for result in results)
            metrics["accuracy_norm"] = stats.wilson(right, len(results))
        return metrics


def _ranked(question: Question, text: str) -> list[str] | None:
    """The best letter by total log-probability, then the best per character."""
    letters = text.split(" ")
    return letters if len(letters) == 2 and set(letters) <= set(question["letters"]) else None
