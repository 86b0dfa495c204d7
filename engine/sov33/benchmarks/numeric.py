"""Benchmarks that ask one question and expect one number."""

from collections.abc import Sequence
from typing import ClassVar

from sov33.benchmarks.base import Reading
from sov33.benchmarks.exact import ExactMatch
from sov33.benchmarks.extraction.numbers import NumberReader
from sov33.benchmarks.extraction.numerals import canonical
from sov33.benchmarks.templates import fill
from sov33.records import Generation, Item, Message, Question, Turn


class Numeric(ExactMatch):
    scorer = 3
    template: ClassVar[str]

    def prompts(self, protocol: str) -> dict[str, str]:
        return {"template": self.template}

    def messages(
        self, question: Question, generation: Generation, earlier: Sequence[str]
    ) -> list[Message]:
        return [Message("user", fill(generation.prompts["template"], question=question["text"]))]

    def read(self, question: Question, turn: Turn, protocol: str) -> Reading | None:
        reader = NumberReader(question["text"])
        return reader.read(turn.text or "", cut_off=turn.finish == "length")

    def gold(self, item: Item, protocol: str) -> str:
        return canonical(item.key["answer"])
