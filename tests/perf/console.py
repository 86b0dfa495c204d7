"""The console's speed, in a real 200x60 terminal: `python -m tests.perf.console`.

The store has 1,000 copies of a real run, and one run of 200,000 rows. A stand-in for a worker
writes that run's rows through the store's own functions, with made-up signatures, because no model
on a CPU gives 1,000 rows a second. CPU time is the console's own.
"""

import argparse
import os
import random
import secrets
import statistics
import sys
import tempfile
import threading
import time
from itertools import islice
from pathlib import Path

import msgspec
import psutil

from sov33 import arena, benchmarks, stats
from sov33.benchmarks.rows import result_of
from sov33.records import Row
from sov33.store import locks, rows, runs, workers
from sov33.store.db import opened, transaction
from sov33.store.progress import Chained, Signed, record
from sov33.store.workers import Pulse, RunPulse
from tests.arena import helpers
from tests.console import stores
from tests.console.terminal import CONSOLE, Terminal

SIZE = (200, 60)
RATE, IN_FLIGHT = 1000, 512
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("painted")
Empty().run()
"""
ESC, DOWN, RIGHT, PAGE_DOWN, END, HOME = "\x1b", "j", "\x1b[C", "\x1b[6~", "G", "g"


class Feeder:
    """A run as its worker would write it: a batch every tenth of a second."""

    def __init__(self, db, model_run, n):
        self.id, self._n, self._next, self._right = secrets.token_hex(6), n, 0, 0
        source = runs.find(db, model_run)
        self._summary = msgspec.json.decode(runs.summary(db, model_run))
        self._rows = [msgspec.json.decode(line, type=Row) for line in rows.lines(db, model_run)]
        self._results = [result_of(benchmarks.find("starter"), row) for row in self._rows]
        self._lock, self._random = locks.take(self.id), random.Random(0)
        with transaction(db):
            workers.add(db, self.id, "large", None, 0)
            workers.add_job(db, self.id, self.id, {})
            runs.add(db, self.id, "large", "starter", n, source.verify_key, None)
            runs.enqueue(db, self.id, self.id)
            runs.put_document(
                db, self.id, "config.json", runs.documents(db, model_run)["config.json"]
            )
            runs.set_state(db, self.id, "running")
            rows.add_items(db, self.id, [self._rows[i % len(self._rows)].item for i in range(n)])

    def write(self, db, count):
        batch = range(self._next, min(self._next + count, self._n))
        steps = []
        with transaction(db):
            for i in batch:
                pick = self._random.randrange(len(self._rows))
                line = msgspec.json.encode(msgspec.structs.replace(self._rows[pick], i=i))
                self._right += self._results[pick].score
                steps.append(Signed(i, self._results[pick], line, _hex(32), _hex(64)))
            record(db, self.id, steps + [Chained(i, _hex(32)) for i in batch])
            self._next = batch.stop
            self._summary["metrics"]["accuracy"] = stats.wilson(self._right, self._next)
            for group in self._summary["groups"]["category"].values():
                n = group["n"] = self._next // 3 + 1
                group["metrics"]["accuracy"] = stats.wilson(n * self._random.uniform(0.4, 0.6), n)
            runs.set_provisional(db, self.id, self._summary)
            flying = range(self._next, min(self._next + IN_FLIGHT, self._n))
            tokens = {i: self._random.randrange(48) for i in flying}
            pulse = RunPulse(
                tokens, self._random.uniform(26e3, 28e3), (self._n - self._next) / RATE
            )
            workers.beat(db, self.id, Pulse(runs={self.id: pulse}))

    def feed(self, seconds):
        with opened() as db:
            start = time.monotonic()
            for step in range(round(seconds * 10)):
                self.write(db, RATE // 10)
                time.sleep(max(start + (step + 1) / 10 - time.monotonic(), 0))

    def stop(self, db):
        self.write(db, self._n)
        runs.set_state(db, self.id, "paused")


def _hex(size):
    return f"0x{secrets.token_hex(size)}"


def cpu(terminal):
    """To the nanosecond, where psutil counts hundredths."""
    return time.clock_gettime(~terminal.child.pid << 3 | 2)


def settle(terminal, quiet=0.4):
    """Read until it has been quiet, and return when the last byte came."""
    last = time.monotonic()
    while terminal.read(quiet):
        last = time.monotonic()
    return last


def first_paint(command, mark):
    start = time.monotonic()
    with Terminal(*command, size=SIZE) as terminal:
        while mark not in terminal.output:
            terminal.read(1)
        return time.monotonic() - start, cpu(terminal)


def measure_start():
    empty, console = [], []
    for _ in range(11):
        empty.append(first_paint([sys.executable, "-c", EMPTY_APP], b"painted"))
        console.append(first_paint([CONSOLE], b"model-990"))
    for n, clock in enumerate(("wall", "CPU")):
        base, own = (statistics.median(t[n] for t in times) for times in (empty, console))
        print(f"first paint, {clock}: {own:.3f} s, {own / base:.2f} x an empty app's (target 1.5)")


def measure_load(terminal, name, seconds, work=time.sleep):
    writer = threading.Thread(target=work, args=(seconds,))
    start, used, sent = time.monotonic(), cpu(terminal), len(terminal.output)
    writer.start()
    while writer.is_alive():
        terminal.read(0.1)
    took = time.monotonic() - start
    share, rate = (cpu(terminal) - used) / took, (len(terminal.output) - sent) / took / 1000
    print(f"{name}: {share:.1%} of a core, {rate:.1f} KB/s, over {took:.1f} s")


def press(terminal, key, quiet):
    """An answer has begun with its first byte, and is whole once the terminal is quiet."""
    start, before = time.monotonic(), cpu(terminal)
    terminal.send(key)
    assert terminal.read(10), f"no answer to {key!r}"
    return time.monotonic() - start, settle(terminal, quiet) - start, cpu(terminal) - before


def report(name, answers):
    begun, whole, used = (statistics.median(times) * 1000 for times in zip(*answers, strict=True))
    worst = max(answer[1] for answer in answers) * 1000
    print(
        f"key, {name}: begun in {begun:.0f} ms, whole in {whole:.0f} ms (worst {worst:.0f})"
        f" with {used:.0f} ms of CPU"
    )


def measure_keys(terminal, name, keys):
    report(name, [press(terminal, key, 0.15) for key in keys])


def measure_screen(terminal, name, key, mark):
    """Five times there and back, and there once more. Esc is the bare byte, as tmux sends it."""
    there, back = [], []
    for left in range(5, -1, -1):
        there.append(press(terminal, key, 0.5))
        assert mark in terminal.text, f"{name}: no {mark!r} in\n{terminal.text}"
        assert "reading rows" not in terminal.text, f"{name} is not whole"
        if left:
            back.append(press(terminal, ESC, 0.3))
    report(f"open {name}", there)
    report(f"back from {name}", back)


def measure_cold():
    """Enter comes with the first paint, so nothing has been read ahead."""
    with Terminal(CONSOLE, size=SIZE) as terminal:
        while b"large" not in terminal.output:
            terminal.read(1)
        _, whole, _ = press(terminal, "\r", 2)
        assert "share right" in terminal.text
        print(f"open the run at the first paint: its map is whole in {whole * 1000:.0f} ms")


def measure_live(feeder, seconds):
    with Terminal(CONSOLE, feeder.id, size=SIZE) as terminal:
        terminal.wait_for("chain head")
        for name, keys in (("map", ""), ("a cell a row", "z"), ("rows", "b"), ("runs", "1")):
            terminal.send(keys)
            settle(terminal, 1)
            measure_load(terminal, f"{RATE:,} rows a second, {name}", seconds, feeder.feed)


def measure_finished():
    with Terminal(CONSOLE, size=SIZE) as terminal:
        terminal.wait_for("large")
        settle(terminal)
        measure_keys(terminal, "runs", [DOWN, PAGE_DOWN, END, HOME] * 3)
        measure_screen(terminal, "the form", "n", "Benchmarks")
        press(terminal, ESC, 0.3)
        measure_screen(terminal, "the run", "\r", "share right")
        measure_load(terminal, "idle", 5)
        measure_keys(terminal, "map", [RIGHT, DOWN, END, HOME] * 3)
        measure_screen(terminal, "help", "?", "The map has")
        press(terminal, ESC, 0.3)
        measure_screen(terminal, "the rows", "b", "OUTCOME")
        measure_keys(terminal, "rows", [DOWN, PAGE_DOWN, END, HOME] * 3)
        measure_keys(terminal, "filter by outcome", ["f"] * 5)
        measure_screen(terminal, "a row", "\r", "Copy sigil")
        measure_keys(terminal, "next row", [RIGHT] * 8)
        press(terminal, ESC, 0.3)
        terminal.send("/")
        settle(terminal)
        measure_keys(terminal, "typing while it searches", list("the zebra"))
        terminal.wait_for("▸ thinking")
        process = psutil.Process(terminal.child.pid)
        print(f"memory: {process.memory_info().rss / 1e6:.0f} MB (target 200)")
        loaded = [part.path for part in process.memory_maps() if "libtorch" in part.path]
        print(f"torch is {'LOADED' if loaded else 'not loaded'}")


def measure_arena(path, seconds):
    """A million votes among 200 models, and then a follower that is fed more."""
    strengths = {f"model-{n}": n / 100 for n in range(200)}
    for seed in range(10):
        days = (seed * 4, seed * 4 + 4)
        helpers.write(path, helpers.simulated(100_000, strengths, seed, days), "a")
    arena.ingest([str(path)])
    arena.follow([str(path)])
    more = iter(helpers.simulated(seconds * RATE, strengths, 10, (40, 41)))

    def feed(seconds):
        for _ in range(seconds * 10):
            helpers.write(path, list(islice(more, RATE // 10)), "a")
            time.sleep(0.1)

    try:
        with Terminal(CONSOLE, size=SIZE) as terminal:
            terminal.wait_for("large")
            terminal.send("2")
            terminal.wait_for("┤")
            settle(terminal, 1)
            measure_load(terminal, f"{RATE:,} votes a second", seconds, feed)
            arena.stop()
            settle(terminal, 3)
            measure_keys(terminal, "another section", ["3", "2", "1"] * 3)
            terminal.send("3")
            settle(terminal)
            measure_keys(terminal, "models", [DOWN, PAGE_DOWN, END, HOME] * 3)
            memory = psutil.Process(terminal.child.pid).memory_info().rss
            print(f"memory with the Arena: {memory / 1e6:.0f} MB (target 200)")
    finally:
        arena.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--seconds", type=int, default=8, help="for each live measurement")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        # Both apps run from compiled modules, as they do once installed.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(SOV33_HOME=home, PYTHONPYCACHEPREFIX=f"{home}/compiled")
        (real,) = stores.finish("tiny-model", ["starter"], stores.starter_reply)
        with opened() as db:
            stores.copy_runs(db, real, 1000)
            measure_start()
            feeder = Feeder(db, real, given.rows)
            feeder.write(db, max(given.rows - 5 * given.seconds * RATE, 1))
            measure_live(feeder, given.seconds)
            feeder.stop(db)
        measure_cold()
        measure_finished()
        measure_arena(Path(home, "votes.jsonl"), 4 * given.seconds)


if __name__ == "__main__":
    main()
