"""What beginning the longest rows first gains, on a server whose time goes with a reply's length.

The lengths are those of real replies. Each case runs three times: with no earlier run, guided by
another model's run, and guided by its own.

Usage: python -m tests.perf.ordering DATA_FOLDER
"""

import gzip
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import sov33
from tests.in_process import number, run, sums
from tests.scripted_server import ScriptedServer

IDEAL_SECONDS = 4
"""With every slot always busy. The server's speed is set from it."""
SLOTS = 32, 128


def lengths(path, field, **only):
    with gzip.open(path) as file:
        rows = map(json.loads, file)
        return [len(row[field]) for row in rows if only.items() <= row.items()]


def seconds(model, replies, slots, data):
    """From the first request to the last reply."""
    pace, times = IDEAL_SECONDS * slots / sum(replies), []

    def script(call):
        times.append(time.monotonic())
        time.sleep(pace * replies[number(call)])
        times.append(time.monotonic())
        return "x" * replies[number(call)]

    with ScriptedServer(script) as server:
        report, _ = run("gsm8k", server, model=model, data=data, concurrency=slots)
    return max(times) - min(times), report.run.id


def main(data):
    ifeval, gsm8k = Path(data, "ifeval"), Path(data, "gsm8k/model_solutions.jsonl.gz")
    cases = {
        "IFEval, Llama 3.1 8B after Qwen2.5 1.5B": [
            lengths(ifeval / f"{name}.jsonl.gz", "response")
            for name in ("llama31_8b_awq", "qwen25_1.5b_gptq")
        ],
        "GSM8K, GPT-3 175B after 6B": [
            lengths(gsm8k, "solution", model=f"{size}_finetuning") for size in ("175b", "6b")
        ],
    }
    for name, (own, other) in cases.items():
        for slots in SLOTS:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["SOV33_HOME"] = str(Path(folder, "home"))
                questions = sums(Path(folder), len(own))
                unguided, first = seconds("own", own, slots, questions)
                sov33.remove(first)
                seconds("other", other, slots, questions)
                by_other, by_own = (seconds("own", own, slots, questions)[0] for _ in range(2))
            print(
                f"{name}, {slots} slots: {unguided:.2f} s in dataset order; "
                f"{unguided / by_other:.2f}x after the other, "
                f"{unguided / by_own:.2f}x after itself",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
