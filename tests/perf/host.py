"""Time the host's share of a run on vLLM: its real scheduler, over a GPU that takes no time.

Usage: python -m tests.perf.host DATA_FOLDER
"""

import shutil
import sys
import tempfile
from pathlib import Path

from sov33.backends import hub
from sov33.store.db import opened
from tests.backends import real_vllm
from tests.backends.tiny_models import save_tiny
from tests.commands import stop_workers
from tests.conftest import SMOL
from tests.perf.gpu import JOBS, in_worker
from tests.perf.harness import ours

# The limits of an H100, and a cache that holds a whole batch.
LIMITS = ("max_num_seqs=1024", "max_num_batched_tokens=16384", "kv_cache_memory_bytes=2000000000")


def cpu_seconds():
    """Of the warm worker, and of vLLM's processes."""
    with opened() as db:
        (pid,) = db.execute("SELECT pid FROM workers WHERE state != 'gone'").fetchone()
    worker, *engine = (sum(it.cpu_times()[:2]) for it in real_vllm.family_of(pid))
    return worker, sum(engine)


def measure(model, data):
    flags = ["--backend", "vllm", "--data", data, "--keep-warm", 10]
    flags += [f"--engine-arg={limit}" for limit in LIMITS]
    options = real_vllm.on_cpu(INSTANT_GPU=1)
    ours(model, "gsm8k", "--n", 1, *flags, **options)
    for name in "gsm8k", "choice":
        before, timed = cpu_seconds(), ours(model, *JOBS[name], *flags, **options)
        worker, engine = (now - then for now, then in zip(cpu_seconds(), before, strict=True))
        print(
            f"{name}: {timed.whole:.1f} s, of which {in_worker(timed):.1f} in the worker. "
            f"CPU time: {engine:.1f} s in vLLM's engine, {worker:.1f} s in the worker",
            flush=True,
        )


def main(data):
    words = hub.download(SMOL, "main", False, lambda *_: None)
    with tempfile.TemporaryDirectory() as folder:
        save_tiny(Path(folder), "qwen3", vocab_size=49152, max_position_embeddings=40960)
        for name in "tokenizer.json", "tokenizer_config.json":
            shutil.copy(words / name, folder)
        try:
            measure(folder, data)
        finally:
            stop_workers()


if __name__ == "__main__":
    main(*sys.argv[1:])
