"""The NVIDIA GPUs that this process may use, read through NVML so that torch stays unloaded."""

import os
from contextlib import suppress
from typing import Any

import psutil
import pynvml
from msgspec import Struct


class Gpu(Struct, frozen=True):
    uuid: str
    name: str
    capability: tuple[int, int]
    total: int
    free: int
    load: float | None
    selector: str
    """What CUDA_VISIBLE_DEVICES calls it, with devices in PCI order."""


def visible(selectors: str | None = None) -> list[Gpu]:
    """`selectors` takes the place of CUDA_VISIBLE_DEVICES."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    found: dict[str, Gpu] = {}
    # As in CUDA, the list ends at its first entry that names no device.
    with suppress(pynvml.NVMLError):
        everything = ",".join(map(str, range(pynvml.nvmlDeviceGetCount())))
        listed = selectors or os.environ.get("CUDA_VISIBLE_DEVICES", everything)
        for selector in listed.split(","):
            gpu = _read(selector.strip())
            found[gpu.uuid] = gpu
    pynvml.nvmlShutdown()
    return list(found.values())


def indices(device: str) -> list[int]:
    """Those in `cuda:0,2`. None for `cuda`, which means any."""
    return sorted({int(index) for index in device.partition(":")[2].split(",") if index})


def named(device: str, cards: list[Gpu]) -> list[Gpu]:
    wanted = indices(device)
    return [card for index, card in enumerate(cards) if index in wanted or not wanted]


def _read(selector: str) -> Gpu:
    if selector.startswith("MIG-"):
        device = pynvml.nvmlDeviceGetHandleByUUID(selector)
        card = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device)
    else:
        card = _card(selector)
        device = _first_partition(card) or card
        if not selector.isdecimal():
            selector = pynvml.nvmlDeviceGetUUID(card)
    load = None
    with suppress(pynvml.NVMLError):  # A partitioned card reports no load.
        load = pynvml.nvmlDeviceGetUtilizationRates(device).gpu / 100
    total, free = _memory(device)
    return Gpu(
        uuid=pynvml.nvmlDeviceGetUUID(device),
        name=pynvml.nvmlDeviceGetName(device),
        capability=tuple(pynvml.nvmlDeviceGetCudaComputeCapability(card)),
        total=total,
        free=free,
        load=load,
        selector=selector,
    )


def _card(selector: str) -> Any:
    """CUDA takes any unique start of a UUID, where NVML and vLLM take only the whole."""
    if selector.isdecimal():
        return pynvml.nvmlDeviceGetHandleByIndex(int(selector))
    with suppress(pynvml.NVMLError):
        return pynvml.nvmlDeviceGetHandleByUUID(selector)
    cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
    fits = [card for card in cards if pynvml.nvmlDeviceGetUUID(card).startswith(selector)]
    if len(fits) != 1 or not selector.startswith("GPU-"):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
    return fits[0]


def _first_partition(card: Any) -> Any:
    """What CUDA uses of a card in MIG mode. In a container, nothing else of it can be read."""
    with suppress(pynvml.NVMLError):
        for place in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(card)):
            with suppress(pynvml.NVMLError):
                return pynvml.nvmlDeviceGetMigDeviceHandleByIndex(card, place)
    return None


def _memory(device: Any) -> tuple[int, int]:
    try:
        memory = pynvml.nvmlDeviceGetMemoryInfo(device)
    except pynvml.NVMLError_NotSupported:  # It shares the machine's, as on a DGX Spark.
        shared = psutil.virtual_memory()
        return shared.total, shared.available
    return memory.total, memory.free
