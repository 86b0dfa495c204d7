"""Time every command on small and large runs, long replies and a full store, and print a table.

Usage: python -m tests.perf.wide DATA_FOLDER [30|20000|197000|long|stored]... [--only GROUP,...]
"""

import argparse
import gzip
import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import sov33
from tests.commands import command, result, wait_for
from tests.conftest import SMOL
from tests.perf.endpoint import start_server

ALL = ("30", "20000", "197000", "long", "stored")
GROUPS = "reading,moving,preparing,steering,trusting,pushing,rating,rechecking"
HERE = "--foreground"
CELL = "{:>8.2f} s{:>6.0f} MB"
GATES = ("gate", "trigger")
LONG_ROWS, STORED_RUNS = 300, 1000
DATA = ("--data", "JA_JP.test.jsonl", "--language", "JA_JP")
SETTINGS = """
[gates.mmmlu]
min = 0.1
[trigger]
model = "pushed"
benchmarks = ["mmmlu"]
[models.pushed]
model = "served"
data = "JA_JP.test.jsonl"
language = "JA_JP"
"""
# About 32,000 tokens.
THOUGHT = "If option (C) held, 12 * 3.5 = 42 would follow, so look at it again.\n" * 1200


def timed(folder, *args, instant=False):
    """Seconds, and the megabytes of the largest process."""
    line = [sys.executable, "-m", "tests.perf.instant"] if instant else command()
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        process = subprocess.Popen(
            [*line, *map(str, args)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        output.seek(0)
        said = output.read().decode()
    # A run on made-up questions is intact but unconfirmed, and so no gate counts it.
    expected = (0, 3, *[1] * (args[0] in GATES and "unmeasured" in said))
    if os.waitstatus_to_exitcode(status) not in expected:
        sys.exit(f"{args[0]} failed:\n{said[-2000:]}")
    return seconds, usage.ru_maxrss / 1024


def write_lines(path, records):
    """A line at a time, to keep this process small."""
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def write_inputs(data, folder, count, reply):
    """MMMLU's Japanese rows over and over, and a reply to each."""
    with gzip.open(Path(data, "choice/mmmlu/JA_JP.test.sample.jsonl.gz")) as file:
        sample = [json.loads(line) for line in file]
    rows = (row | {"Unnamed: 0": i} for i, row in enumerate(islice(cycle(sample), count)))
    write_lines(folder / "JA_JP.test.jsonl", rows)
    write_lines(folder / "replies.jsonl", ({"index": i} | reply for i in range(count)))
    (folder / "sov33.toml").write_text(SETTINGS)


def fill_store(folder, count=STORED_RUNS):
    replies = write_lines(folder / "few.jsonl", [{"index": 0, "response": "Answer: 7"}])
    for number in range(count):
        sov33.work(sov33.score("starter", str(replies), model=f"m{number % 50}", foreground=True))


def write_votes(folder, count):
    """Also two runs to vote on."""
    from tests.arena import helpers

    strengths = {f"model-{n}": n / 100 for n in range(min(200, count // 10))}
    helpers.write(folder / "votes.jsonl", helpers.simulated(count, strengths, days=(0, 40)))
    fill_store(folder, 2)


def copy_model(folder):
    """With a context that holds the long replies."""
    from sov33.backends import hub

    shutil.copytree(hub.download(SMOL, "main", False, lambda *_: None), folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 2**15}))


def apart(work, *args, **options):
    """In a process of its own, as a child's peak memory starts from its parent's."""
    process = multiprocessing.get_context("fork").Process(target=work, args=args, kwargs=options)
    process.start()
    process.join()
    assert process.exitcode == 0


def newest():
    with sov33.Viewer() as viewer:
        return viewer.runs()[0].id


class Case:
    """Each group of commands yields their names and what `timed` found."""

    def __init__(self, data, name, url, folder):
        os.environ["SOV33_HOME"] = str(folder / "home")
        self.url, self.folder, self.long = url, folder, name == "long"
        self.count = {"long": LONG_ROWS, "stored": 30}.get(name) or int(name)
        thought = {"thinking": THOUGHT} if self.long else {}
        write_inputs(data, folder, self.count, {"response": "B"} | thought)
        if name == "stored":
            apart(fill_store, folder)
        self.sov33("ls")  # Makes the store.

    def sov33(self, *args, **options):
        return timed(self.folder, *args, **options)

    def making(self):
        served = ("run", "served", "mmmlu", *DATA, "--base-url", self.url)
        yield "run --dry-run", self.sov33(*served, "--dry-run")
        yield "run", self.sov33(*served, HERE)
        yield "score", self.sov33("score", "mmmlu", "replies.jsonl", *DATA, "--model", "m", HERE)
        self.run = newest()

    def reading(self):
        run = self.run
        yield "--help", self.sov33("--help")
        yield "ls", self.sov33("ls")
        yield "show", self.sov33("show", run)
        yield "show --row", self.sov33("show", run, "--row", self.count - 1)
        yield "watch", self.sov33("watch", run)
        yield "verify", self.sov33("verify", run)
        yield "compare", self.sov33("compare", "served", "m")
        yield "gate", self.sov33("gate", "m", "--only", "mmmlu")
        yield "coverage", self.sov33("coverage", "m")
        yield "doctor", self.sov33("doctor")

    def moving(self):
        for kind in "csv", "markdown", "html":
            yield f"export {kind}", self.sov33("export", self.run, "--format", kind, "-o", kind)
        yield "export --receipt", self.sov33("export", self.run, "--receipt", "-o", "receipt")
        yield "export", self.sov33("export", self.run, "--output", "run.zip")
        yield "rm", self.sov33("rm", self.run)
        yield "import", self.sov33("import", "run.zip")
        yield "rescore", self.sov33("rescore", self.run, *DATA[:2], HERE)

    def preparing(self):
        yield "prepare", self.sov33("prepare", "--benchmark", "mmmlu", *DATA, "--output", "p.jsonl")
        served = ("evaluated", "--data", "p.jsonl", "--base-url", self.url)
        yield "evaluate", self.sov33("evaluate", *served, HERE)

    def steering(self):
        """A server that never answers keeps the run going, however small it is."""
        with socket.create_server(("127.0.0.1", 0)) as silent:
            url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
            detached = self.sov33("run", "slow", "mmmlu", *DATA, "--base-url", url, "--detach")
            yield "run --detach", detached
            run = newest()
            for name, *flags in ["pause"], ["resume", "--detach"], ["cancel"]:
                wait_for(run, lambda it: it.state not in ("queued", "loading"))
                yield name, self.sov33(name, run, *flags)

    def trusting(self):
        for name, *rest in (
            ("create", "lab"), ("rotate", "lab"), ("publish", "lab", "-o", "keys.json"),
            ("trust", "keys.json"), ("revoke", "lab.1"), ("list",),
        ):  # fmt: skip
            yield f"keys {name}", self.sov33("keys", name, *rest)
        member = result("keys", "create", "member")["verify_key"]
        yield "council create", self.sov33("council", "create", "Council", member)
        flags = ("--roster", "roster.json", "--key", "member", "-o", "yes.json", *DATA[:2])
        yield "council endorse", self.sov33("council", "endorse", self.run, *flags)
        yield "council merge", self.sov33("council", "merge", self.run, "yes.json")
        yield "council trust", self.sov33("council", "trust", "roster.json")

    def pushing(self):
        who = ("-c", "user.name=bench", "-c", "user.email=bench@localhost")
        for step in ["init"], ["add", "sov33.toml", DATA[1]], [*who, "commit", "-m", "A model"]:
            subprocess.run(["git", *step], cwd=self.folder, check=True, capture_output=True)
        before = newest()
        yield "trigger install", self.sov33("trigger", "install", "--base-url", self.url)
        yield "trigger run", self.sov33("trigger", "run", "--base-url", self.url)
        assert newest() != before
        yield "trigger run, again", self.sov33("trigger", "run", "--base-url", self.url)
        yield "trigger log", self.sov33("trigger", "log")

    def rating(self):
        apart(write_votes, self.folder, self.count)
        for name, *rest in (
            ("ingest", "votes.jsonl"), ("status",), ("board",), ("history", "model-0"), ("seal",),
            ("enter", "served", "--base-url", self.url), ("vote",),
        ):  # fmt: skip
            yield f"arena {name}", self.sov33("arena", name, *rest)
        yield "arena follow", self.sov33("arena", "ingest", "votes.jsonl", "--follow")
        yield "arena stop", self.sov33("arena", "stop")

    def rechecking(self):
        """On an engine that answers at once."""
        model = self.folder / "model"
        apart(copy_model, model)
        work = ("starter", "--max-tokens", 32_000) if self.long else ("mmmlu", *DATA)
        where, data = ("--backend", "torch", "--device", "cpu"), () if self.long else DATA[:2]
        yield "run, local", self.sov33("run", model, *work, *where, HERE, instant=True)
        for name in "audit", "replay":
            yield name, self.sov33(name, newest(), *where, *data, instant=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("cases", nargs="*", default=ALL)
    parser.add_argument("--only", type=lambda text: text.split(","), default=GROUPS)
    given, url, lines = parser.parse_args(), start_server(), {}
    for name in given.cases:
        with tempfile.TemporaryDirectory() as folder:
            case = Case(given.data, name, url, Path(folder))
            for group in dict.fromkeys(["making", *given.only]):
                for title, used in getattr(case, group)():
                    print(name, title, CELL.format(*used), file=sys.stderr)
                    lines[title] = lines.get(title, "") + CELL.format(*used)
    print(f"{'':<20}" + "".join(f"{name:>19}" for name in given.cases))
    for title, cells in lines.items():
        print(f"{title:<20}{cells}")


if __name__ == "__main__":
    main()
