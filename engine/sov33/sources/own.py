"""Users' own benchmarks: a table of questions, and a few lines of TOML that hold no code."""

import re
import string
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec import Struct

from sov33 import benchmarks, settings
from sov33.benchmarks.own_definition import DEFINITION, NEEDS, OPTIONS_SLOT, Definition, compiled
from sov33.benchmarks.templates import slots
from sov33.errors import BadInput
from sov33.options import DECODING, Options
from sov33.paths import expanded
from sov33.receipts.digests import canon, tally
from sov33.records import Item, Key, Origin, Question
from sov33.sources.base import Data
from sov33.sources.normalize import claim_id
from sov33.sources.reader import read
from sov33.sources.record import Record, clean, plain

_NAME = re.compile(r"[\w.-]{1,64}")
_DEFAULTS = (*DECODING, "system", "thinking", "judge")
_NUMBER = re.compile(
    r"(?:(?P<minus>[-−])|\+)?[$€£]?(?P<size>(?=\.?[0-9])"
    r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)?(?:\.[0-9]+)?(?P<exponent>[eE][-+]?[0-9]{1,3})?)%?"
)
_ROUNDED_FROM = 10**11
"""Spreadsheets save 123456789012 as 1.23457E+11."""


class Defined(Struct, frozen=True):
    bench: str
    """The user's name and the grader's, as in `support:exact`, so that it is never one of ours."""
    definition: Definition
    data: str
    options: Options


def find(name: str, folder: Path | None = None) -> Defined | None:
    """`name` is a `.toml` file, or a table under `[benchmarks]` in the settings."""
    if name.lower().endswith(".toml"):
        path = (folder or Path()) / expanded(name)
        return _defined(path, path.stem, settings.read_toml(path))
    name = name.partition(":")[0]
    for path, table in reversed(list(settings.tables("benchmarks", folder))):
        if name in table:
            return _defined(path, name, table[name])
    return None


def load(definition: Definition, path: Path) -> Data:
    shown = [slot for slot in slots(definition.prompt) if not _lists_options(definition, slot)]
    judged = [slot for slot in slots(definition.rubric or "") if slot not in ("prompt", "reply")]
    named = [definition.answer, definition.id, definition.category]
    columns = [*shown, *judged, *definition.options, *filter(None, named)]
    items: list[Item] = []
    seen: dict[str, tuple[Path, str]] = {}
    for row in read(expanded(path), list(dict.fromkeys(columns))):
        question: dict[str, Any] = {"cells": {name: _cell(row, name) for name in shown}}
        if shown and not any(map(str.strip, question["cells"].values())):
            raise row.fault(f"{shown[0]!r} is empty", "Fill it in, or remove the row.")
        if definition.grader == "choice":
            question |= _options(row, definition.options)
        key: dict[str, Any] = {"cells": {name: _cell(row, name) for name in judged}}
        if definition.answer is not None:
            key["answer"] = _gold(row, definition.answer, definition.grader, question)
        tags = {"split": "test"}
        if definition.category is not None:
            tags["category"] = _cell(row, definition.category).strip() or "none"
        item_id = row.text(definition.id).strip() if definition.id else str(len(items))
        claim_id(seen, item_id, row)
        items.append(Item(item_id, tags, Question(question), Key(key)))
    origin = Origin(clean(path.name), None, None, "test", {}, False)
    prompts = {DEFINITION: canon(definition).decode()}
    tables = {"rubric": definition.rubric} if definition.rubric else {}
    return Data(items, tally(items), "test", [], origin, prompts, tables)


def _defined(path: Path, name: str, table: object) -> Defined:
    where = f"benchmarks.{name}"
    fields = settings.shaped(path, where, table, dict[str, Any])
    fields = {key.replace("-", "_"): value for key, value in fields.items()}
    name, data = str(fields.pop("name", name)), fields.pop("data", None)
    defaults = {key: fields.pop(key) for key in _DEFAULTS if key in fields}
    if isinstance(fields.get("options"), str):
        fields["options"] = [fields["options"]]
    definition = settings.shaped(path, where, fields, Definition)
    if problem := _problem(name, data, definition):
        raise BadInput(f"Cannot use [{where}] in {path}: {problem}.", "See docs/own-benchmarks.md.")
    options = settings.shaped(path, where, defaults, Options)
    return Defined(f"{name}:{definition.grader}", definition, str(path.parent / str(data)), options)


def _problem(name: str, data: object, definition: Definition) -> str | None:
    grader, shown = definition.grader, {plain(slot) for slot in slots(definition.prompt)}
    if not _NAME.fullmatch(name) or plain(name) in map(plain, (*benchmarks.NAMES, "all")):
        return "its name must be letters, digits, dots or hyphens, and not one of ours"
    if not isinstance(data, str):
        return "`data` must name its file"
    for field in NEEDS[grader]:
        if not getattr(definition, field):
            return f"the {grader} grader needs `{field}`"
    for field, user in (("options", "choice"), ("pattern", "regex"), ("rubric", "judge")):
        if getattr(definition, field) and grader != user:
            return f"only the {user} grader uses `{field}`"
    if not shown:
        return "`prompt` has no {column} to fill in"
    if definition.answer is not None and plain(definition.answer) in shown:
        return f"`prompt` shows the model the answers in {definition.answer!r}"
    if grader == "judge" and "reply" not in slots(definition.rubric or ""):
        return "`rubric` has no {reply} for the judge to read"
    if definition.pattern is not None:
        compiled(definition.pattern)
    return None


def _lists_options(definition: Definition, slot: str) -> bool:
    return definition.grader == "choice" and slot == OPTIONS_SLOT


def _cell(row: Record, name: str) -> str:
    return row.as_text(name, row.values[name])


def _options(row: Record, columns: tuple[str, ...]) -> dict[str, list[str]]:
    """One column holds a list. Of several, the blank ones are left out and keep their letters."""
    texts = row.texts(columns[0]) if len(columns) == 1 else [_cell(row, name) for name in columns]
    offered = {
        a: text for a, text in zip(string.ascii_uppercase, texts, strict=False) if text.strip()
    }
    if len(offered) < 2 or len(texts) > 26:
        raise row.fault("a question needs 2 to 26 options")
    return {"letters": list(offered), "options": list(offered.values())}


def _number(row: Record, gold: str) -> str:
    from sov33.benchmarks.extraction.numerals import canonical

    if not (found := _NUMBER.fullmatch(gold)):
        raise row.fault(f"{gold[:40]!r} is not a number such as 1234.5")
    value = Decimal(found["size"].replace(",", ""))
    if found["exponent"] and value >= _ROUNDED_FROM:
        raise row.fault(f"{gold[:40]!r} may have been rounded by a spreadsheet, so write it out")
    return canonical(f"{'-' if found['minus'] else ''}{value:f}")


def _gold(row: Record, column: str, grader: str, question: dict[str, Any]) -> str:
    gold = row.text(column).strip()
    if grader == "number":
        return _number(row, gold)
    if grader != "choice":
        return gold
    if (letter := gold.strip("()").upper()) in question["letters"]:
        return letter
    offered = zip(question["letters"], question["options"], strict=True)
    if len(same := [letter for letter, text in offered if text.strip() == gold]) != 1:
        raise row.fault(f"{gold[:40]!r} is not the letter or the text of one option")
    return str(same[0])
