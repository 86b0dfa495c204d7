"""Time the screens that verify, compare and vote, on real receipts in a real terminal.

Usage: python -m tests.perf.screens DATA_FOLDER [30|200000|long|stored]...

Each figure is a key's first answer, and then the time until its screen is whole.
"""

import random
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from sov33 import arena
from tests.arena import helpers
from tests.console.terminal import CONSOLE, Terminal
from tests.perf.console import DOWN, END, ESC, RIGHT, SIZE, settle
from tests.perf.wide import DATA, HERE, LONG_ROWS, THOUGHT, Case, newest, write_lines

ALL = ("30", "200000", "long", "stored")
ENTER, PALETTE = "\r", ":"
# A name, a key, and what shows once the answer is whole. Without a name, it only leads on.
TOUR = (
    ("rows", "b", "Outcome"),
    ("row", ENTER, "Copy sigil"),
    ("row, the next", RIGHT, ""),
    (None, ESC, "Outcome"),
    (None, ESC, "root_chain"),
    ("command", "!", "--help lists them"),
    (None, "ls", ""),
    ("command, its output", ENTER, "exit code 0"),
    (None, ESC, "root_chain"),
    ("log", "l", "Log"),
    (None, ESC, "root_chain"),
    ("receipt", "v", "  council "),
    ("receipt, its last link", END, ""),
    ("palette", PALETTE, "Search"),
    (None, ESC, "Checks"),
    ("compare", "3", "95% intervals"),
    ("coverage", "c", "Measured here"),
    (None, ESC, "95% intervals"),
    ("gates", "v", "unmeasured"),
    (None, ESC, "95% intervals"),
    (None, " ", "◆"),
    (None, DOWN, ""),
    ("pair", "=", "McNemar"),
    ("pair, its last flip", END, ""),
    ("pair, lost rows", "f", "Lost rows"),
    ("flip", ENTER, "Fold"),
    ("flip, the next", RIGHT, "2 of"),
    ("arena", "2", "┤"),
    ("terms", "w", "Window"),
    (None, ESC, "┤"),
    ("history", ENTER, "Boards"),
    (None, ESC, "┤"),
    ("feeds", "f", "votes.jsonl"),
    (None, ESC, "┤"),
    ("vote", "v", "reply A"),
    ("vote, the second", "a", "1 cast"),
    ("vote, the third", "b", "2 cast"),
)


def fill(data, name, folder):
    """Two models' runs of sums, the newer one's run of choices, and some votes."""
    case = Case(data, name if name == "stored" else "30", None, folder)
    count = LONG_ROWS if name == "long" else 30 if name == "stored" else int(name)
    sums = ({"question": f"What is {i} + 1?", "answer": f"#### {i + 1}"} for i in range(count))
    write_lines(folder / "sums.jsonl", sums)
    working = THOUGHT if name == "long" else ""
    for model in "older", "newer":
        slips = random.Random(model).choices((0, 1), k=count)
        said = (f"{working}Answer: {i + 1 + slip}" for i, slip in enumerate(slips))
        write_lines(
            folder / "said.jsonl", ({"index": i, "response": x} for i, x in enumerate(said))
        )
        case.sov33("score", "gsm8k", "said.jsonl", "--data", "sums.jsonl", "--model", model, HERE)
    run = newest()
    case.sov33("score", "mmmlu", "replies.jsonl", *DATA, "--model", "newer", HERE)
    (folder / "sov33.toml").write_text("[gates.gsm8k]\nmin = 0.1\n")
    votes = helpers.simulated(max(count, 1000), days=(0, 40))
    arena.ingest([str(helpers.write(folder / "votes.jsonl", votes))])
    return run


def answer(terminal, key, mark):
    """Milliseconds to the first byte, and to the last one before `mark` shows."""
    start = time.monotonic()
    terminal.send(key)
    assert terminal.read(60), f"no answer to {key!r} in\n{terminal.text}"
    begun = last = time.monotonic()
    while True:
        while terminal.read(0.1):
            last = time.monotonic()
        if mark in terminal.text:
            return 1000 * (begun - start), 1000 * (last - start)
        assert time.monotonic() < start + 40, f"no {mark!r} in\n{terminal.text}"


def tour(run):
    with Terminal(CONSOLE, run, size=SIZE) as terminal:
        terminal.wait_for("root_chain", 20)
        settle(terminal, 2)
        for name, key, mark in TOUR:
            times = answer(terminal, key, mark)
            if name:
                yield name, times


def main(data, *cases):
    lines, data = {}, Path(data).resolve()
    for name in cases or ALL:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for title, times in tour(fill(data, name, Path(folder))):
                lines[title] = lines.get(title, "") + "{:>7.0f}{:>7.0f} ms".format(*times)
    print(f"{'':<24}" + "".join(f"{name:>17}" for name in cases or ALL))
    for title, cells in lines.items():
        print(f"{title:<24}{cells}")


if __name__ == "__main__":
    main(*sys.argv[1:])
