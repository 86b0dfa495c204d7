"""Time and memory for replies of 32,000 tokens that carry their ids, as a local model's do.

Usage: python -m tests.perf.long_replies DATA_FOLDER [ROWS]
"""

import os
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import anyio
import msgspec

import sov33
from sov33.backends.base import Reply
from sov33.backends.endpoint.backend import EndpointBackend
from tests.perf.wide import CELL, THOUGHT, apart, newest, timed
from tests.scripted_server import ScriptedServer

TOKENS = msgspec.json.encode(random.Random(0).choices(range(150_000), k=32_000))


def measure(name, bench, **options):
    """The judge gives no verdict until the last reply is in, which is the worst case."""
    asked = [time.monotonic()]

    async def generate(self, request, progress):
        await anyio.lowlevel.checkpoint()
        asked.append(time.monotonic())
        return Reply("Answer: 7", f"{THOUGHT}{request.seed}", "stop", msgspec.json.decode(TOKENS))

    def slow(call):
        while len(asked) > 1 and time.monotonic() < asked[-1] + 1:
            time.sleep(0.2)
        return "m"

    EndpointBackend.generate = generate
    with ScriptedServer(slow) as judge:
        wanted = sov33.Options(
            base_url=(judge.url,), judge_url=judge.url, concurrency=2048, **options
        )
        job = sov33.submit("long", [bench], wanted, foreground=True)
        sov33.work(job)
    used = time.monotonic() - asked[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    with sov33.Viewer() as viewer:
        assert (run := viewer.run(job.run_ids[0])).state == "sealed", run.message
    print(f"{f'{len(asked) - 1:,} replies, {name}':<40}" + CELL.format(*used), flush=True)


def main(data, rows="2000"):
    cases = {
        "64 to a row": ("aime2024", {"samples": 64, "temperature": 0.7}),
        "waiting for a judge": ("alpaca_eval", {}),
        "one to a row": ("gsm8k", {"split": "train", "n": int(rows)}),
    }
    for name, (bench, options) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SOV33_HOME"] = str(Path(folder, "home"))
            timed(folder, "ls")  # Makes the store.
            apart(measure, name, bench, data=data, **options)
            for command in ("verify", newest()), ("rescore", newest(), "--foreground"):
                print(f"  {command[0]:<38}" + CELL.format(*timed(folder, *command)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
