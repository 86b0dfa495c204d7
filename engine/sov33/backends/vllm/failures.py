"""What to tell the user when vLLM fails. Only the text of an exception leaves its process."""

import re

from sov33.errors import Error, OutOfMemory
from sov33.text import first_line

MAKE_ROOM = "Stop what else uses the GPU, split the model with --tp, or choose a smaller one."

_NO_MEMORY = re.compile(r"out.?of.?memory|STATUS_ALLOC_FAILED", re.I)
_NO_CACHE = re.compile(r"No available memory|Cannot auto-fit|available KV cache memory")
_SHARED = re.compile(r"Free memory on device|Error in memory profiling")
_NO_INVARIANCE = re.compile(r"batch.invarian", re.I)


class NoInvariance(Error):
    """vLLM has no batch-invariant kernels for this model."""


def out_of_memory(cause: str) -> bool:
    return _NO_MEMORY.search(cause) is not None


def at_start(causes: str) -> Error:
    if out_of_memory(causes):
        return OutOfMemory("The GPU ran out of memory while the model loaded.", MAKE_ROOM)
    if _NO_CACHE.search(causes):
        return OutOfMemory("The model leaves no GPU memory for its replies.", MAKE_ROOM)
    if _SHARED.search(causes):
        return OutOfMemory(
            "Another program took or freed GPU memory while the model loaded.",
            "Stop it or let it settle, and run the command again.",
        )
    kind = NoInvariance if _NO_INVARIANCE.search(causes) else Error
    return _quoting(kind, "vLLM could not start", causes)


def in_a_run(causes: str) -> Error:
    if out_of_memory(causes):
        return OutOfMemory(
            "The GPU ran out of memory.",
            "Stop what else uses it or lower --concurrency, and run the command again.",
        )
    return _quoting(Error, "vLLM's engine stopped", causes)


def _quoting(kind: type[Error], what: str, causes: str) -> Error:
    brief = first_line(causes).rstrip(".")
    return kind(f"{what}: {brief}.", "The worker's log has more: `sov33 show RUN --log`.")
