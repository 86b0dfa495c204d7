"""Check on a GPU that GSM8K's root survives restarts, empty compile caches and any concurrency.

Usage: python -m tests.perf.gpu_repeat MODEL GSM8K_DATA [CONCURRENCY...]
"""

import sys
import tempfile

from tests.commands import cli
from tests.perf.gpu import caches
from tests.perf.harness import ours


def main(model, data, *concurrencies):
    roots = set()
    for concurrency in concurrencies or (2048, 700, 200):
        with tempfile.TemporaryDirectory() as empty:
            flags = ("--data", data, "--max-tokens", 256, "--concurrency", concurrency)
            timed = ours(model, "gsm8k", *flags, env=caches(empty))
        (run,), environment = timed.runs, timed.config()["environment"]
        cli("verify", run["run_dir"])
        roots.add(run["root_chain"])
        print(
            f"concurrency {concurrency}: {run['n_questions']} rows, {timed.tokens:.0f} tokens at "
            f"{timed.tokens / environment['timings']['run_seconds']:.0f} a second, "
            f"{environment['timings']}, {timed.whole:.1f} s in all, "
            f"{environment['repeatability']['generation']}, root {run['root_chain'][:18]}",
            flush=True,
        )
    print(environment["stack"])
    return len(roots) != 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
