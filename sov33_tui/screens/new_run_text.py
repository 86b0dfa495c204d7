"""The words of the form for a new run."""

import shlex

from sov33.cli import drafts
from sov33_tui.errands import Errand
from sov33_tui.lines import Line, wrap
from sov33_tui.widgets.form import Entry

_PLACEHOLDERS = {"n": "all rows", "seed": "0", "thinking": "on, off", "keep-warm": "minutes"}
FLAGS = (
    *("n", "seed", "max-tokens", "temperature", "samples", "thinking", "protocol", "split", "data"),
    *("base-url", "judge", "judge-url", "concurrency", "keep-warm"),
)
MORE = "other flags"
ENTRIES = {
    flag: Entry(_PLACEHOLDERS.get(flag, ""), drafts.flag_help(f"--{flag}")) for flag in FLAGS
}
ENTRIES[MORE] = Entry("", "Any other flags of `sov33 run`, as in a shell.")
HINTS = {
    "model": "A Hub id, a folder or an alias. Typing narrows the list, and ↓ goes to it.",
    "models": "Enter takes this model.",
    "benches": "Space ticks a benchmark. They share one load of the model.",
}


def command(
    arguments: list[str], problem: str, hint: str, starting: Errand | None, width: int
) -> list[Line]:
    """The command line, or what is wrong with it. Then how starting goes, or else the hint."""
    news = (hint, "muted")
    if starting and starting.running:
        news = (f"… Checking the model and loading the data. {starting.latest}", "accent")
    elif starting and starting.exit_code:
        news = (f"✗ {starting.problem}", "bad")
    line = [("$ ", "muted"), (shlex.join(["sov33", *arguments]), "bold")]
    lines = wrap(line if arguments else [(f"✗ {problem}", "warning")], width) + wrap([news], width)
    return lines + [[]] * (3 - len(lines))
