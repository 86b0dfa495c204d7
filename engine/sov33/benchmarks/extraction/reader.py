"""What all readers share: which of a reply's answers is the one that it commits to."""

import re
from abc import ABC, abstractmethod
from functools import cached_property

from sov33.benchmarks.base import Reading
from sov33.benchmarks.extraction.marks import WINDOW, Mark, marks_from_last, plain

REQUESTED = "requested form"
"""The rule for a reply that did as the prompt asked. Any other rule means that it did not."""
UNDECIDED = Reading("", "undecided", (0, 0))
"""A reply that ends on "B or D" has no answer, whatever it said earlier."""

# Only the sentence right behind an answer takes it back; later ones are about something else.
_RETRACTION = re.compile(
    r"""[^.!?\n]{0,40}[.!?\n—…]\W{0,9}(?:(?:wait|no|but|hmm|oh|sorry|actually|however)\W{1,4}){0,3}?
    (?: (?:that|this)(?:'s|\ is|\ was)\ (?:wrong|incorrect|not\ (?:right|correct))
      | (?:I\ made\ an?|my)\ (?:mistake|error) | I\ (?:forgot|missed|misread|miscounted|left\ out)
      | (?:that|this)\ (?:doesn't|does\ not|can't)\ (?:seem|look|be)\ (?:right|correct)
      | (?<=wait,\ )let\ me\ (?:recompute|recalculate|redo)
      | I\ was\ wrong | wait,?\ no\b | no,?\ wait | scratch\ that | correction: | oops
      | actually\b(?!.{0,80}(?:check|verif|confirm))
        (?=.{0,80}\b(?:so|it\ is|it's|should\ be)\b) )""",
    re.IGNORECASE | re.VERBOSE,
)
_END_OF_TURN = re.compile(
    r"<\|(?!\w{3,5}_of_box)[\w▁]{1,30}\|>|</s>|<end_of_turn>|<eos>|\[INST\]"
    r"|\nuser\n(?=.{1,600}\n{1,2}assistant\n)"  # Where a server dropped the special tokens.
)
_QUESTION = re.compile(
    r"^[#* ]{0,6}(?:Q|Question|Problem|Example|Exercise|Instruction|User|Human|问题)"
    r"(?: ?\d{1,3})?\*{0,2}:\s?(.{0,300})",
    re.MULTILINE,
)
_WORD = re.compile(r"\w+")


class Reader(ABC):
    """Reads replies to one question."""

    def __init__(self, question: str) -> None:
        self.question = question

    @abstractmethod
    def requested(self, text: str) -> Reading | None:
        """The answer of a reply that is in the form that the prompt asked for."""

    @abstractmethod
    def at(self, text: str, mark: Mark) -> Reading | None:
        """The answer at a mark."""

    @abstractmethod
    def unmarked(self, text: str, start: int, cut_off: bool) -> Reading | None:
        """The answer of a reply that marks none from `start` on."""

    def settled(self, text: str, reading: Reading) -> Reading:
        """A last look at an answer that was not in the requested form."""
        return reading

    def read(self, reply: str, *, cut_off: bool = False) -> Reading | None:
        whole = plain(reply).rstrip()
        text = self._own_part(whole).rstrip()
        reading = self.requested(text) or self._committed(text, cut_off and text == whole)
        return None if reading is UNDECIDED else reading

    def _committed(self, text: str, cut_off: bool) -> Reading | None:
        reading = self._last_marked(text) or self.unmarked(text, 0, cut_off)
        if reading is None or reading is UNDECIDED:
            return reading
        end = reading.span[1]
        if retraction := _RETRACTION.match(text, end, end + WINDOW):
            return None if cut_off else self.unmarked(text, retraction.end(), cut_off) or reading
        return self.settled(text, reading)

    def _last_marked(self, text: str) -> Reading | None:
        return next(filter(None, (self.at(text, mark) for mark in marks_from_last(text))), None)

    def _own_part(self, text: str) -> str:
        """Drop what follows the end of the turn, or a question that the model made up."""
        if end := _END_OF_TURN.search(text, len(text) - len(text.lstrip()) + 1):
            text = text[: end.start()]
        start = 0
        for question in _QUESTION.finditer(text):
            part, foreign = text[start : question.start()].rstrip(), self._foreign(question[1])
            # A reply that began with a question of its own is working through the problem.
            if (start == 0 or foreign) and (
                self.requested(part)
                or self._last_marked(part)
                or self.unmarked(part, 0, cut_off=not foreign)
            ):
                return text[: question.start()]
            start = question.end()
        return text

    def _foreign(self, question: str) -> bool:
        words = _WORD.findall(question.lower())
        return len(words) >= 8 and 2 * sum(word in self._words for word in words) < len(words)

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(self.question.lower()))
