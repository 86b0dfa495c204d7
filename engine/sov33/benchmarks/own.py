"""Users' own benchmarks. A name such as `support:exact` says which grader reads the replies."""

from collections.abc import Sequence
from typing import ClassVar

import re2

from sov33.benchmarks import bootstrap
from sov33.benchmarks.base import Benchmark, Choice, Grade, JudgeRequest, Reading, Result, Scores
from sov33.benchmarks.breakdown import groups_by
from sov33.benchmarks.choice import listed
from sov33.benchmarks.exact import ExactMatch
from sov33.benchmarks.extraction.letters import LetterReader
from sov33.benchmarks.extraction.numbers import NumberReader
from sov33.benchmarks.judged import Judged, replied, status, verdict_counts
from sov33.benchmarks.mt_bench import rating
from sov33.benchmarks.own_definition import (
    DEFINITION,
    OPTIONS_SLOT,
    Definition,
    compiled,
    definition_of,
)
from sov33.benchmarks.templates import fill, slots
from sov33.records import (
    Decoding,
    Experiment,
    Generation,
    Grading,
    Item,
    Message,
    Metric,
    Question,
    Turn,
)

_RATING_FORM = 'End with your rating from 1 to 10 in this form: "Rating: [[5]]".'


class Own(Benchmark):
    protocols: ClassVar[tuple[str, ...]] = ("sov33",)

    def __init__(self, name: str) -> None:
        self.name = self.title = name

    def prompts(self, protocol: str) -> dict[str, str]:
        return {}

    def decoding(self, protocol: str, thinking: bool) -> Decoding:
        return Decoding(max_tokens=8192 if thinking else 1024)

    def messages(
        self, question: Question, generation: Generation, earlier: Sequence[str]
    ) -> list[Message]:
        return [Message("user", _prompt(definition_of(generation.prompts[DEFINITION]), question))]


class _Ruled(Own, ExactMatch):
    def gold(self, item: Item, protocol: str) -> str:
        return str(item.key["answer"])

    def summarize(self, results: Sequence[Result], experiment: Experiment) -> Scores:
        """The user's prompt asks for no form that we know of."""
        return Scores(self.measure(results), groups_by(results, self.tags, self.measure))


class _Number(_Ruled):
    scorer = 3

    def read(self, question: Question, turn: Turn, protocol: str) -> Reading | None:
        reader = NumberReader("\n".join(sorted(question["cells"].values())))
        return reader.read(turn.text or "", cut_off=turn.finish == "length")


class _Choice(_Ruled):
    protocols = ("sov33", "choice")

    def choice(self, question: Question, generation: Generation) -> Choice | None:
        if generation.protocol != "choice":
            return None
        stem = fill(
            definition_of(generation.prompts[DEFINITION]).prompt, options="", **question["cells"]
        )
        return Choice(stem.strip(), question["letters"], question["letters"], question["options"])

    def read(self, question: Question, turn: Turn, protocol: str) -> Reading | None:
        options = dict(zip(question["letters"], question["options"], strict=True))
        reader = LetterReader("\n".join(sorted(question["cells"].values())), options)
        return reader.read(turn.text or "", cut_off=turn.finish == "length")


class _Text(_Ruled):
    """Case, spacing and a closing full stop make no difference."""

    def answer(self, turn: Turn, definition: Definition) -> str:
        return turn.text or ""

    def matches(self, answer: str, gold: str) -> bool:
        return answer == gold

    def grade(self, item: Item, samples: Sequence[Sequence[Turn]], experiment: Experiment) -> Grade:
        definition = definition_of(experiment.generation.prompts[DEFINITION])
        answers = [_folded(self.answer(turns[-1], definition)) or None for turns in samples]
        gold = _folded(item.key["answer"])
        marks = [int(answer is not None and self.matches(answer, gold)) for answer in answers]
        return Grade(answers, answers[0], marks[0], {"samples": marks} if len(marks) > 1 else {})


class _Contains(_Text):
    def matches(self, answer: str, gold: str) -> bool:
        """As a whole word or number: "no" is not in "not", nor 12 in 12.5."""
        edge = r"[^\p{Latin}\p{Greek}\p{Cyrillic}\d]"
        before = rf"(^|{edge})" if not gold[0].isdigit() else r"(^|[^\d.,]|(^|\D)[.,])"
        after = rf"($|{edge})" if not gold[-1].isdigit() else r"($|[^\d.,]|[.,]($|\D))"
        bounded = [
            side if compiled(edge).match(end) is None else ""
            for side, end in ((before, gold[0]), (after, gold[-1]))
        ]
        return compiled(re2.escape(gold).join(bounded)).search(answer) is not None


class _Regex(_Text):
    def answer(self, turn: Turn, definition: Definition) -> str:
        """The last match, or its first group that took part."""
        found = list(compiled(definition.pattern).finditer(turn.text or ""))
        if not found:
            return ""
        return str(next((group for group in found[-1].groups() if group is not None), found[-1][0]))


class _Rated(Own, Judged):
    primary = "judge_score"
    judges = ("gpt-4", "claude-3.5-sonnet")

    def judge_request(
        self, item: Item, turns: Sequence[Turn], grading: Grading
    ) -> JudgeRequest | None:
        if not replied(turn := turns[-1]):
            return None
        asked = "".join(message.content for message in turn.messages if message.role == "user")
        exchange = {"prompt": asked, "reply": turn.text or ""}
        rubric = fill(grading.tables["rubric"], **item.key["cells"] | exchange)
        return JudgeRequest([Message("user", f"{rubric}\n\n{_RATING_FORM}")], max_tokens=2048)

    def grade(self, item: Item, samples: Sequence[Sequence[Turn]], experiment: Experiment) -> Grade:
        turns = [sample[-1] for sample in samples]
        ratings = [rating(turn.judge.text or "") if turn.judge else None for turn in turns]
        scores = {"ratings": ratings, "verdicts": list(map(status, turns, ratings))}
        return Grade([None] * len(turns), None, ratings[0], scores)

    def summarize(self, results: Sequence[Result], experiment: Experiment) -> Scores:
        def mean(part: Sequence[Result], samples: int) -> Metric:
            given = [
                [r for r in result.scores["ratings"][:samples] if r is not None] for result in part
            ]
            return bootstrap.mean(given, experiment.generation.seed, (1, 10))

        def measure(part: Sequence[Result]) -> dict[str, Metric]:
            k = experiment.generation.decoding.samples or 1
            return {"judge_score": mean(part, 1)} | (
                {f"avg_at_{k}": mean(part, k)} if k > 1 else {}
            )

        groups = groups_by(results, ["category"], measure)
        return Scores(measure(results), groups, verdict_counts(results))


GRADERS: dict[str, type[Own]] = {
    "number": _Number,
    "choice": _Choice,
    "exact": _Text,
    "contains": _Contains,
    "regex": _Regex,
    "judge": _Rated,
}


def _prompt(definition: Definition, question: Question) -> str:
    if "options" not in question:
        return fill(definition.prompt, **question["cells"])
    template = definition.prompt + "\n{options}" * (OPTIONS_SLOT not in slots(definition.prompt))
    return fill(
        template, **question["cells"], options=listed(question["letters"], question["options"])
    )


def _folded(text: str) -> str:
    folded = " ".join(text.casefold().split())
    return folded.removesuffix(".") or folded
