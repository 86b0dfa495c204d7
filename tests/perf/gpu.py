"""Time SOV33 against lm-eval on vLLM, on one GPU. Each figure is printed as soon as it is known.

  gsm8k   its test split at 256 tokens, against lm-eval and against plain vLLM
  choice  2,000 MMLU-Pro rows, against lm-eval
  warm    the first row of a second run on a warm worker
  five    the five benchmarks that lm-eval has, as one job, against lm-eval
  audit   of the gsm8k run, against generating it
  seven   all seven as one job with an instant judge, and how busy the GPU is

The first four share one start of SOV33's engine, and one of the peer's. The last two take one each.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import sov33
from sov33 import gpus
from sov33.backends.vllm.arguments import graph_sizes
from sov33.runs.submit import orders
from tests.commands import result, results, stop_workers, wait_for
from tests.perf.harness import compare, ours
from tests.scripted_server import ScriptedServer

ROWS = ("gsm8k", "choice", "warm", "five", "audit", "seven")
FIVE = ("mmlu_pro", "gsm8k", "aime2024", "ifeval", "bbh")
# Each benchmark keeps its own token limit, from 512 to 4,096, so the lengths are mixed.
SUITE = ("--n", 200, "--samples", 1, "--thinking", "off")
JOBS = {
    "gsm8k": ("gsm8k", "--max-tokens", 256),
    "choice": ("mmlu_pro", "--protocol", "choice", "--n", 2000),
    "five": (*FIVE, *SUITE),
}
CACHES = ("VLLM_CACHE_ROOT", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
QUIET = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}


def caches(folder):
    return {name: str(Path(folder, name)) for name in CACHES}


def say(line):
    print(line, flush=True)


class Bench:
    def __init__(self, args, home):
        self.model, self.data, self.python, self.home = args.model, args.data, args.python, home
        self.few = ("--n", 2, "--max-tokens", 4) if args.rehearse else ()
        self.flags = ("--backend", "vllm", "--data", args.data, *self.few)
        # Each side compiles for itself, and an audit changes this process's environment.
        self.peer_environment = os.environ | QUIET | caches(home / "peer")
        os.environ.update(caches(home / "ours"))
        self.timed = {}

    def on_one_worker(self, rows):
        starter = (self.model, "starter", "--backend", "vllm", "--keep-warm", 10)
        load = ours(*starter, "--n", 1, "--max-tokens", 1).whole
        say(f"SOV33 starts in {load:.1f} s")
        for name in (name for name in JOBS if name in rows):
            timed = self.timed[name] = ours(self.model, *JOBS[name], *self.flags, "--keep-warm", 10)
            timed.whole += load
            verdict = timed.config()["environment"]["repeatability"]["generation"]
            say(
                f"{name}: SOV33 {timed.working:.1f} s, of which {in_worker(timed):.1f} in the "
                f"worker; {timed.tokens / in_worker(timed):.0f} tokens a second there, "
                f"{timed.tokens:.0f} in all; {verdict}"
            )
        if "warm" in rows:
            started = time.monotonic()
            run_id = result("run", *starter, "--max-tokens", 48, *self.few, "--detach")["run_id"]
            assert wait_for(run_id, lambda run: run.done or not run.active).done
            say(f"warm: the first row took {time.monotonic() - started:.2f} s")
            wait_for(run_id, lambda run: not run.active)
        stop_workers()

    def peer(self, rows):
        jobs = {name: timed for name, timed in self.timed.items() if name in rows}
        jobs |= {"plain": jobs["gsm8k"]} if "gsm8k" in jobs else {}
        named = [f"{name}={','.join(r['run_dir'] for r in jobs[name].runs)}" for name in jobs]
        command = [self.python, "-m", "tests.perf.vllm_peer", self.model]
        command += [json.dumps(engine_args(next(iter(jobs.values())).config())), *named]
        log = self.home / "peer.log"
        with log.open("w") as file:
            options = {"stdout": subprocess.PIPE, "stderr": file, "env": self.peer_environment}
            with subprocess.Popen(command, text=True, **options) as peer:
                for line in peer.stdout:
                    if line.startswith('{"job"'):
                        report(jobs, **json.loads(line))
                    else:
                        print(line, end="", file=file, flush=True)
        if peer.returncode:
            say(f"The peer failed:\n{log.read_text()[-4000:]}")
        return peer.returncode

    def audit(self):
        timed, last = self.timed["gsm8k"], {}

        def on_progress(_activity, share):
            last["loading" if share is None else "auditing"] = time.monotonic()

        started, options = time.monotonic(), sov33.Options(data=self.data)
        audit = sov33.audit(timed.runs[0]["run_id"], options=options, on_progress=on_progress)
        ended = time.monotonic()
        seconds = last.get("auditing", ended) - last["loading"]
        say(
            f"audit: {audit.rows} rows in {seconds:.1f} s, give or take 0.25 "
            f"({ended - started:.1f} s with a start from the compile cache): "
            f"{in_worker(timed) / seconds:.2f}x generating; {len(audit.false_rows)} false; "
            + next(check.detail for check in audit.checks if check.name == "stack")
        )

    def seven(self):
        """A job with a judge always gets a new worker."""
        with ScriptedServer(judge) as server, sov33.Viewer() as viewer:
            job = ("run", self.model, "all", *SUITE, *self.flags, "--judge-url", server.url)
            ids = [run["run_id"] for run in results(*job, "--detach")]
            wait_for(ids[0], lambda run: run.state == "running" or not run.active, 600)
            started, loads = time.monotonic(), []
            while any(viewer.run(run_id).active for run_id in ids):
                loads += [gpu.load for gpu in gpus.visible() if gpu.load is not None]
                time.sleep(0.1)
            seconds = time.monotonic() - started
            sealed = sum(viewer.run(run_id).state == "sealed" for run_id in ids)
        busy = f"GPU busy {fmean(loads):.0%}" if loads else "no GPU reports its load"
        say(f"seven: {sealed} sealed in {seconds:.1f} s after loading; {busy}")


def in_worker(timed):
    """Seconds from the first request to the last signature, without the command around them."""
    return max(config["environment"]["timings"]["run_seconds"] for config in timed.configs())


def engine_args(config):
    """The peer at its best: our batch limits and CUDA graphs exceed vLLM's defaults."""
    stack = config["environment"]["stack"]
    return {name: stack[name] for name in ("dtype", "max_num_seqs", "max_num_batched_tokens")} | {
        "max_model_len": min(config["experiment"]["generation"]["context"], 16384),
        "gpu_memory_utilization": 0.9,
        "compilation_config": {"cudagraph_capture_sizes": graph_sizes(stack["max_num_seqs"])},
    }


def judge(call):
    return "Rating: [[5]]" if "[[rating]]" in call.prompt else "m"


def report(jobs, job, load, seconds, requests, tokens, same):
    work, name = ("gsm8k", "plain vLLM") if job == "plain" else (job, "lm-eval")
    compare(work, jobs[job], name, load, seconds)
    likeness = "" if job == "choice" else f", and {same} replies equal to ours"
    say(f"  {name} made {requests} requests for {tokens} tokens{likeness}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("python", help="one that has lm-eval and vLLM")
    parser.add_argument("rows", nargs="*", default=ROWS)
    parser.add_argument("--rehearse", action="store_true", help="two rows of four tokens each")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(unknown)}")
    rows = set(args.rows)
    home = Path(os.environ.setdefault("SOV33_HOME", tempfile.mkdtemp()))
    if cards := gpus.visible():  # Both sides get the same one.
        os.environ.update(CUDA_DEVICE_ORDER="PCI_BUS_ID", CUDA_VISIBLE_DEVICES=cards[0].selector)
    cache = "kept" if (home / "ours").exists() else "empty"
    say(f"{args.model} on {cards[0].name if cards else 'the CPU'}; {cache} compile caches")
    bench, failed = Bench(args, home), False
    for benches in (FIVE, ["all"]):  # Both sides start from data that has been read once.
        orders(args.model, benches, sov33.Options(data=args.data, n=1))
    try:
        if rows - {"seven"}:
            bench.on_one_worker(rows | {"gsm8k"} if "audit" in rows else rows)
        if rows & set(JOBS):
            failed = bench.peer(rows)
        if "seven" in rows:
            bench.seven()
        if "audit" in rows:
            bench.audit()
    finally:
        stop_workers()
    return failed


if __name__ == "__main__":
    sys.exit(main())
