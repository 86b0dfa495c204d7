"""The manual's and the help's examples parse, and the links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from sov33 import Options
from sov33.cli import flags, main
from tests.manual import PAGES, blocks


def commands(text):
    lines = (line.strip() for line in text.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("sov33 ")]


def walk(command):
    yield command
    if isinstance(command, click.Group):
        for name in command.list_commands(click.Context(command)):
            yield from walk(command.get_command(click.Context(command), name))


EXAMPLES = [
    *(args for page in PAGES for block in blocks(page, "sh") for args in commands(block)),
    *(args for command in walk(main) for args in commands(command.help or "")),
]


@pytest.mark.parametrize("args", EXAMPLES, ids=" ".join)
def test_every_example_is_a_valid_command(args, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, rest = main, args[: args.index(">")] if ">" in args else args
    while isinstance(command, click.Group) and rest and not rest[0].startswith("-"):
        command, rest = command.get_command(click.Context(command), rest[0]), rest[1:]
    given = command.make_context("sov33", list(rest)).params
    if command.name == "run":
        known = {*Options.__struct_fields__, "engine_arg"}
        flags.options({name: given[name] for name in known & given.keys()}).over(Options())


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page].read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}


def test_every_command_and_page_is_in_the_manual():
    manual = "".join(path.read_text() for path in PAGES.values())
    assert [name for name in main.list_commands(None) if f"sov33 {name}" not in manual] == []
    assert [page for page in PAGES if f"docs/{page}" not in PAGES["README.md"].read_text()] == [
        "README.md"
    ]


def test_shell_completion_offers_commands_and_flags():
    for words, offered in (("sov33 re", "resume"), ("sov33 run --max", "--max-tokens")):
        asked = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        program = Path(sys.executable).with_name("sov33")
        found = subprocess.check_output(program, env=asked | {"_SOV33_COMPLETE": "bash_complete"})
        assert f"plain,{offered}\n" in found.decode()
