"""Time the worker's own share of a run on a local model, with an engine that answers at once.

Usage: python -m tests.perf.worker DATA_FOLDER
"""

import sys
import time

import sov33
from sov33.backends import hub, packed
from tests.conftest import SMOL
from tests.perf.instant import InstantEngine

WORK = {
    "2,000 choices": ("mmlu_pro", {"protocol": "choice", "n": 2000}),
    "GSM8K, 256 tokens": ("gsm8k", {"max_tokens": 256}),
    "2,000 of BBH, with stops": (
        "bbh",
        {"protocol": "official", "n": 2000, "max_tokens": 300},
    ),
}


def main(data):
    engine = InstantEngine(hub.download(SMOL, "main", False, lambda *_: None))
    loaded = []
    packed.load = lambda settings: engine
    engine.use_adapter = lambda folder: loaded.append(time.monotonic())
    for name, (bench, options) in WORK.items():
        engine.asked.clear()
        started = time.monotonic()
        wanted = sov33.Options(data=data, backend="torch", device="cpu", **options)
        job = sov33.submit(SMOL, [bench], wanted, foreground=True)
        submitted = time.monotonic()
        sov33.work(job)
        ended, (first, *_, last) = time.monotonic(), engine.asked
        print(
            f"{name}: submit {submitted - started:.2f} s; once loaded, the first request at "
            f"{first - loaded[-1]:.2f} s, the last at {last - loaded[-1]:.2f} s, "
            f"sealed at {ended - loaded[-1]:.2f} s",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
