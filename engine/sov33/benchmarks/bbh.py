"""BIG-Bench Hard: 23 reasoning tasks (Suzgun et al., 2022)."""

from collections import defaultdict
from collections.abc import Sequence

from sov33 import stats
from sov33.benchmarks.base import Reading, Result, Scores
from sov33.benchmarks.bbh_tasks import FORMS, LETTER, Form, options_of, task_of
from sov33.benchmarks.breakdown import correct, grouped
from sov33.benchmarks.exact import ExactMatch
from sov33.benchmarks.extraction import official
from sov33.benchmarks.templates import fill, third_party
from sov33.errors import BadInput
from sov33.records import Decoding, Experiment, Generation, Group, Item, Message, Question, Turn


class Bbh(ExactMatch):
    name = "bbh"
    title = "BIG-Bench Hard"
    protocols = ("sov33", "official")
    primary = "macro_accuracy"
    scorer = 3

    def prompts(self, protocol: str) -> dict[str, str]:
        if protocol == "official":
            return {"template": "{examples}\n\nQ: {question}\nA: Let's think step by step."}
        return {
            task: f"{{question}}\n\nThink step by step. End your response with {form.last_line}"
            for task, form in FORMS.items()
        }

    def decoding(self, protocol: str, thinking: bool) -> Decoding:
        # A bare blank line would stop a chat model after its first paragraph.
        stop = (official.BBH_STOP,) if protocol == "official" else ()
        return Decoding(max_tokens=16384 if thinking else 2048, stop=stop)

    def messages(
        self, question: Question, generation: Generation, earlier: Sequence[str]
    ) -> list[Message]:
        task, prompts = question["task"], generation.prompts
        if generation.protocol != "official":
            _form(question)
            return [Message("user", fill(prompts[task], question=question["text"]))]
        # The file opens with a canary, which is kept from the model.
        file = third_party(prompts, f"cot-prompts/{task}.txt").replace("\r\n", "\n")
        examples = file.split("\n-----\n", 1)[-1].strip()
        text = fill(prompts["template"], examples=examples, question=question["text"])
        return [Message("user", text)]

    def read(self, question: Question, turn: Turn, protocol: str) -> Reading | None:
        if protocol == "official":
            return official.bbh(turn.text or "")
        form = _form(question)
        reader = form.reader(question["text"])
        reading = reader.read(turn.text or "", cut_off=turn.finish == "length")
        if reading and form is LETTER:
            return Reading(f"({reading.answer})", reading.rule, reading.span)
        return reading

    def gold(self, item: Item, protocol: str) -> str:
        gold: str = item.key["answer"]
        if protocol == "official" or _form(item.question) is not LETTER or gold.startswith("("):
            return gold
        # Three upstream rows split a title at its commas into several options, and give the title
        # as the target. The first piece that no other option repeats stands for it.
        options = options_of(item.question["text"])
        for piece in gold.split(", "):
            letters = [letter for letter, text in options.items() if text == piece]
            if len(letters) == 1:
                return f"({letters[0]})"
        return gold

    def summarize(self, results: Sequence[Result], experiment: Experiment) -> Scores:
        scores = super().summarize(results, experiment)
        tasks: dict[str, list[Result]] = defaultdict(list)
        for file, part in grouped(results, "category").items():
            tasks[task_of(file)] += part
        by_task = {task: Group(len(part), self.measure(part)) for task, part in tasks.items()}
        macro = stats.macro([(correct(part), len(part)) for part in tasks.values()])
        return Scores(
            {"macro_accuracy": macro, **scores.metrics},
            {"task": by_task, **scores.groups},
            {**scores.counts, "tasks": len(tasks)},
        )


def _form(question: Question) -> Form:
    if question["task"] not in FORMS:
        raise BadInput(
            f"BBH has no task called {question['task']!r}.",
            "Name each data file after its task, such as navigate.json.",
        )
    return FORMS[question["task"]]


BENCHMARK = Bbh()
