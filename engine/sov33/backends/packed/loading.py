"""Builds the engine that suits a model."""

import gc
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import transformers

from sov33.backends.engine import EngineSettings
from sov33.backends.packed import machine
from sov33.backends.packed.lanes import TorchEngine
from sov33.backends.packed.pages import pages_for
from sov33.backends.packed.products import GPU_ROWS, Cores, choose_kernel
from sov33.backends.packed.reading import read_model
from sov33.backends.packed.runners import PackedRunner, SerialRunner
from sov33.backends.packed.schedules import PackedSchedule, SerialSchedule
from sov33.backends.packed.trial import pack
from sov33.errors import OutOfMemory

ARITHMETIC = 2
"""Raise this with any change in this package that can change a bit of output."""
CPU_ROWS = 512
MOST_LANES = 8
"""More would only queue for the interpreter. Further cores share the lanes' products."""

Reader = Callable[[EngineSettings], Any]
"""Gives a causal language model, or anything that is called like one."""

log = logging.getLogger(__name__)


def load(settings: EngineSettings, read: Reader | None = None) -> TorchEngine:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    # Like all the engine's arithmetic, its trials run in a thread that torch may not split.
    with ThreadPoolExecutor(1, "sov33-load", torch.set_num_threads, (1,)) as thread:
        try:
            return thread.submit(_build, settings, read or read_model).result()
        except (MemoryError, RuntimeError, OSError) as error:
            raise machine.explained(error) from error.__cause__


@torch.no_grad()
def _build(settings: EngineSettings, read: Reader) -> TorchEngine:
    device, context = settings.device, settings.context
    kernel = choose_kernel(device, getattr(torch, settings.dtype))
    cores = Cores(machine.threads() if device == "cpu" else 1)
    runner = _try_packing(read(settings), settings, kernel, cores)
    if runner is None:
        gc.collect()
        serial = SerialRunner(read(settings), device, kernel, cores)
        return TorchEngine(serial, SerialSchedule(), _stack(settings, kernel, False), context)
    machine.keep_freed_memory()
    lanes = min(cores.count, MOST_LANES)
    capacity = max(64, 32 * lanes) if device == "cpu" else GPU_ROWS
    memory = machine.free_memory(device) // 2
    runner.pages = runner.pages.resized(memory, most=capacity * pages_for(context))
    rows = GPU_ROWS if kernel == "cublas" else CPU_ROWS
    schedule = PackedSchedule(runner.pages, capacity, lanes, rows)
    return TorchEngine(runner, schedule, _stack(settings, kernel, True), context)


def _try_packing(
    model: Any, settings: EngineSettings, kernel: str, cores: Cores
) -> PackedRunner | None:
    try:
        return pack(model, settings.device, kernel, cores, settings.context)
    except Exception as error:  # Unforeseen model code can fail in any way.
        if isinstance(machine.explained(error), OutOfMemory):
            raise
        log.info("The model runs one sequence at a time: %s", error)
        return None


def _stack(settings: EngineSettings, kernel: str, packed: bool) -> dict[str, Any]:
    return {
        "backend": "torch",
        "arithmetic": ARITHMETIC,
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
        "device": torch.cuda.get_device_name() if settings.device == "cuda" else "cpu",
        "cpu": machine.instructions(),
        "dtype": settings.dtype,
        "packed": packed,
        "matmul": kernel,
    }
