"""A GPU's memory faults, raised where vLLM's worker would meet them.

VLLM_ON_CPU_FAULT names a file. While that holds a worker's method, and perhaps a rank after it,
the method fails.
"""

import os
from contextlib import suppress
from functools import wraps
from pathlib import Path
from types import SimpleNamespace

import torch
from vllm.v1.worker.utils import request_memory

GIB = 2**30


def _allocate(_worker):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


def _capture_a_graph(worker):
    try:
        _allocate(worker)
    finally:
        raise RuntimeError("CUDA error: operation failed due to a previous error during capture")


def _find_the_card_taken(worker):
    card = SimpleNamespace(device_="cuda:0", total_memory=80 * GIB, free_memory=GIB)
    request_memory(card, worker.cache_config)


FAULTS = {
    "init_device": _find_the_card_taken,
    "load_model": _allocate,
    "determine_available_memory": _allocate,
    "compile_or_warm_up_model": _capture_a_graph,
    "execute_model": _allocate,
}


def install(worker_class):
    if switch := os.environ.get("VLLM_ON_CPU_FAULT"):
        for name in FAULTS:
            setattr(worker_class, name, _failing(getattr(worker_class, name), name, Path(switch)))


def _failing(method, name, switch):
    @wraps(method)
    def perhaps(worker, *args, **kwargs):
        with suppress(FileNotFoundError):
            if switch.read_text() in (name, f"{name} {worker.rank}"):
                FAULTS[name](worker)
        return method(worker, *args, **kwargs)

    return perhaps
