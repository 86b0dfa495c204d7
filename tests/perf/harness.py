"""What the benchmarks against lm-eval share: running us, running the peer, and the report."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.commands import results


@dataclass
class Timed:
    whole: float
    """Seconds for the whole command."""
    working: float
    """Seconds once the model is loaded, sealing included."""
    runs: list

    def configs(self):
        return (json.loads(Path(run["run_dir"], "config.json").read_text()) for run in self.runs)

    def config(self):
        return next(self.configs())

    @property
    def tokens(self):
        return sum(it["environment"]["usage"].get("output_tokens", 0) for it in self.configs())


def ours(*args, **options):
    started = time.monotonic()
    runs = results("run", *args, **options)
    timed = Timed(time.monotonic() - started, 0, runs)
    timed.working = timed.whole - timed.config()["environment"]["timings"]["load_seconds"]
    return timed


def peer(python, engine, model, jobs, *extra):
    """Give lm-eval the prompts and limits of our runs. Returns its load time and each job's."""
    groups = [",".join(run["run_dir"] for run in job.runs) for job in jobs]
    script = Path(__file__).with_name("lm_eval_peer.py")
    command = [python, "-P", script, engine, model, *groups, *extra]
    log = Path(os.environ["SOV33_HOME"], "logs", "lm-eval.log")
    started = time.monotonic()
    with log.open("a") as file:
        done = subprocess.run(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=file, text=True
        )
    if done.returncode:
        sys.exit(f"lm-eval failed:\n{log.read_text()[-3000:]}")
    jobs = json.loads(done.stdout.splitlines()[-1])
    # Like ours, its whole time is that of its process.
    return {"load": time.monotonic() - started - sum(jobs), "jobs": jobs}


def compare(work, timed, name, load, seconds):
    print(
        f"{work}: SOV33 {timed.working:.1f} s ({timed.whole:.1f} s with start-up); "
        f"{name} {seconds:.1f} s ({load + seconds:.1f} s): "
        f"{seconds / timed.working:.2f}x ({(load + seconds) / timed.whole:.2f}x)",
        flush=True,
    )
