"""Time SOV33 against lm-eval's `hf` backend on the CPU.

Usage: python -m tests.perf.cpu DATA_FOLDER PEER_PYTHON [WORK[:BATCH_SIZE,BATCH_SIZE...]]...
"""

import sys

from tests.conftest import SMOL
from tests.perf.harness import compare, ours, peer

WORK = {
    "gsm8k": ("gsm8k", "--n", 64, "--max-tokens", 256),
    "bbh": ("bbh", "--protocol", "official", "--n", 64, "--max-tokens", 128),
    "choice": ("mmlu_pro", "--protocol", "choice", "--n", 500),
}
# For lm-eval: the best of 16, 32 and 64, then its default; the best of 4, 8 and 16; and for
# choices, where 2, 4 and 8 are within the noise, both ends.
BATCH_SIZES = {"gsm8k": "32,1", "bbh": "4", "choice": "2,8"}


def main(data, python, *chosen):
    for name, _, sizes in (entry.partition(":") for entry in chosen or WORK):
        timed = ours(SMOL, *WORK[name], "--data", data, "--device", "cpu")
        for size in (sizes or BATCH_SIZES[name]).split(","):
            theirs = peer(python, "hf", SMOL, [timed], "--batch-size", size)
            compare(name, timed, f"lm-eval at batch size {size}", theirs["load"], theirs["jobs"][0])


if __name__ == "__main__":
    main(*sys.argv[1:])
