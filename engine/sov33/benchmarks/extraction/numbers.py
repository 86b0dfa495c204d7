"""Reading a numeric answer."""

import re
from functools import cached_property
from itertools import islice

from sov33.benchmarks.base import Reading
from sov33.benchmarks.extraction.announcing import CONCLUSION, announcements, still_working
from sov33.benchmarks.extraction.asked import Asked, asked_by
from sov33.benchmarks.extraction.marks import WINDOW, Mark, plain
from sov33.benchmarks.extraction.numerals import NUMBER, reading_of, value_of
from sov33.benchmarks.extraction.quantities import (
    EQUALS,
    LIST_ITEM,
    Number,
    in_one_unit,
    in_sentence,
    in_unit_asked,
    standing_alone,
)
from sov33.benchmarks.extraction.reader import REQUESTED, UNDECIDED, Reader
from sov33.benchmarks.extraction.sentences import (
    NO_ANSWER,
    REFUSAL,
    REMARK,
    SENTENCE_END,
    last_sentences,
    sentences,
)

_LAST_LINE = re.compile(r"Answer:\s{0,20}(-?[\d,]*\.?\d+)\.?\Z", re.ASCII)
_LEAD = re.compile(
    r"(?:[\s*_`\"'(\[{<$€£¥₹~≈:,+=]|\\[$(\[!,; ]|\\(?:boxed|text\w{0,2}|math\w{2}|approx)|Rs\.?"
    r"|(?:approximately|about|around|roughly|exactly|therefore|thus|indeed|still|actually|then"
    r"|simply|just|equal to|USD|US)\b|[a-z](?: ?\+ ?[a-z]){0,3} ?="
    r"|\\(?:displaystyle|bf|rm|large|huge|underline|color\{\w+\})|(?-i:[A-E])\)\}?){0,24}+",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.!;] |,? \(?(?:because|since|as|which|i\.e)\b| \((?=[^()]{0,200}=)")
_SUBJECT = re.compile(r" \w+ (?:are|have|has|hold|cost|make|weigh|contain|equal|need|take)s? .*\d")
_OPERATOR = re.compile(r"[-+*/×÷\\\d^]")
_CONTEST_ANSWER = re.compile(r"[0-9]{1,3}")
_NEAR = 100
_DIGIT = re.compile(r"[0-9]")
_NOT_GIVING = re.compile(r"\?|[ -]digit")


class NumberReader(Reader):
    def requested(self, text: str) -> Reading | None:
        line = _LAST_LINE.search(text, max(0, len(text) - WINDOW))
        number = line and NUMBER.fullmatch(text, *line.span(1))
        return reading_of(number, REQUESTED) if number else None

    def at(self, text: str, mark: Mark) -> Reading | None:
        start, rule = mark.start, mark.rule
        if NO_ANSWER.match(text, start, mark.end) and not _DIGIT.search(text, start, mark.end):
            return UNDECIDED
        clause = _CLAUSE_END.search(text, start, mark.end)
        end = clause.start() if clause else mark.end
        first = self._leading(text, start, end)
        labelled = rule in ("answer label", "answer tag") or text.startswith("that ", start)
        # Some models open their working with "Answer:". That marks nothing.
        opens_working = rule == "answer label" and _goes_on(text, start, end)
        if opens_working and LIST_ITEM.match(text, start):
            return None
        if (first or rule == "boxed") and (result := self._result(text, first, start, end, rule)):
            return None if opens_working else result
        if first:
            asks = _NOT_GIVING.match(text, first.end())
            return None if asks else standing_alone(text, first, end, rule)
        if rule == "boxed" and "\\text" not in text[start:end]:
            written = Reading(text[start:end].strip(), rule, (start, end))
            return written if _DIGIT.search(written.answer) else None
        if opens_working and not still_working(text, end):
            return self._news(text, start, end, rule)
        if rule != "boxed" and (opens_working or not labelled):
            return None
        if REFUSAL.search(text, start, mark.end):
            return UNDECIDED
        return in_sentence(text, start, end, rule, self._asked)

    def unmarked(self, text: str, start: int, cut_off: bool) -> Reading | None:
        """The result in the last sentence that has one. Working that was cut off has none."""
        if cut_off:
            return None
        no_digits = not _DIGIT.search(text)
        for begin, end in last_sentences(text, start):
            if REFUSAL.search(text, begin, end):
                return UNDECIDED
            reading = in_sentence(text, begin, end, "last sentence", self._asked)
            if reading is None and (no_digits or CONCLUSION.match(text, begin)):
                reading = self._spelled_out(text, begin, end)
            if reading:
                return self._announced(text, start, (begin, end)) or reading
        return None

    def settled(self, text: str, reading: Reading) -> Reading:
        """The same result in the form that was asked for, where the reply also gives that."""
        start, end = reading.span
        if (target := self._asked.target) and not _CONTEST_ANSWER.fullmatch(reading.answer):
            for begin, stop in islice(last_sentences(text, end), 1):
                if begin > end and target in text[begin:stop].replace(" ", ""):
                    return in_sentence(text, begin, stop, "last sentence", self._asked) or reading
        near = sentences(text, max(0, start - _NEAR), end + _NEAR)
        begin, stop = next((span for span in near if span[1] >= end), reading.span)
        if text.endswith("i.e. ", 0, begin):  # That ended no sentence.
            begin = max(0, start - _NEAR)
        fit = in_one_unit(text, begin, stop, start, self._asked)
        fit = fit or in_unit_asked(text, begin, stop, start, self._asked)
        return reading_of(fit, reading.rule) if fit else reading

    def _announced(self, text: str, start: int, closing: tuple[int, int]) -> Reading | None:
        spans = announcements(text, start, closing, self.question)
        if self._asked.money and "$" in text[slice(*closing)]:
            spans = (span for span in spans if "$" in text[slice(*span)])
        return next(filter(None, (self._news(text, *span, "announced") for span in spans)), None)

    def _news(self, text: str, start: int, end: int, rule: str) -> Reading | None:
        """A sentence's number, unless it is working or only repeats the question."""
        if EQUALS.search(text, start, end) or LIST_ITEM.match(text, start, end):
            return None
        reading = in_sentence(text, start, end, rule, self._asked)
        return reading if reading and reading.answer not in self._asked.given else None

    @cached_property
    def _asked(self) -> Asked:
        return asked_by(plain(self.question))

    def _leading(self, text: str, start: int, end: int) -> Number | None:
        """The number that a stretch begins with, unless it is the subject of "3 boxes hold 12"."""
        lead = _LEAD.match(text, start, end)
        number = NUMBER.match(text, lead.end() if lead else start, end)
        if number is None or (number["words"] and _DIGIT.search(text, start, end)):
            return None
        subject = _SUBJECT.match(text, number.end(), end) and value_of(number) in self._asked.given
        return None if subject else number

    def _result(
        self, text: str, first: Number | None, start: int, end: int, rule: str
    ) -> Reading | None:
        """The right side of "5 + 7 = 12". In "2 hours = 120 minutes" the answer came first."""
        signs = list(EQUALS.finditer(text, start, end))
        if not signs:
            return None
        if first and first.end() <= signs[0].start() and signs[0][0] == "=":
            between = text[first.end() : signs[0].start()]
            if not _OPERATOR.search(between.replace("**", "")) and "%" not in between:
                return None
        number = self._leading(text, signs[-1].end(), end)
        return standing_alone(text, number, end, rule) if number else None

    def _spelled_out(self, text: str, start: int, end: int) -> Reading | None:
        numbers = [
            number
            for number in NUMBER.finditer(text, start, end)
            # "One" is mostly a pronoun.
            if number["words"]
            and (number[0].lower() != "one" or not text[number.end() : end].strip(" .*\n"))
        ]
        new = [number for number in numbers if value_of(number) not in self._asked.given]
        return reading_of((new or numbers)[-1], "last sentence") if numbers else None


def _goes_on(text: str, start: int, end: int) -> bool:
    """Whether a label comes before the working, and not after it."""
    if (
        "final" in text[max(0, start - 30) : start].lower()
        or "=" in text[max(0, start - WINDOW) : start]
        or text.endswith(".**", start, end)
    ):
        return False
    rest = SENTENCE_END.search(text, end, end + WINDOW)
    if rest is None or REMARK.match(text, rest.end()):
        return False
    return bool(_DIGIT.search(text, rest.end(), rest.end() + WINDOW))
