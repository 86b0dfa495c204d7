"""How many cores and how much memory this process may use."""

import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from sov33.errors import OutOfMemory

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
MEMORY_ADVICE = "Free some memory and resume, or choose a smaller model or a shorter context."
_NO_MEMORY = (
    "can't allocate memory", "cannot allocate memory", "not enough memory", "bad_alloc",
    "error: out of memory", "status_alloc_failed",
)  # fmt: skip


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's groups and their ancestors, in version 2 and in version 1."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for line in lines:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / path for path in (group, *group.parents))


def threads() -> int:
    with suppress(KeyError, ValueError):
        return max(1, int(os.environ["OMP_NUM_THREADS"]))
    limits = [psutil.cpu_count(logical=False) or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for group in _cgroups("cpu"):
        with suppress(OSError, ValueError):
            quota, period = map(int, (group / "cpu.max").read_text().split())
            limits.append(-(-quota // period))
    return min(limits)


def instructions() -> str:
    """The CPU's features that decide which kernels run."""
    features = {
        platform.machine(): True,
        torch.backends.cpu.get_cpu_capability(): True,
        "BF16": torch.cpu._is_avx512_bf16_supported(),
        "AMX": torch.cpu._is_amx_tile_supported(),
    }
    return " ".join(name for name, present in features.items() if present)


def free_memory(device: str) -> int:
    if device == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info()[0]
    limits = [psutil.virtual_memory().available]
    for group in _cgroups("memory"):
        for name, used in ("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss"):
            # A group's total includes cached files, which the kernel drops when it must.
            with suppress(OSError, ValueError, KeyError):
                stats = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                limits.append(int((group / name).read_text()) - int(stats[used]))
    return min(limits)


def keep_freed_memory() -> None:
    """glibc gives back, and faults in again, any block larger than the largest it has freed."""
    torch.empty(31 * 2**20, dtype=torch.uint8)


def explained(error: Exception) -> Exception:
    """`OutOfMemory` for a failed allocation, which on a CPU has no class of its own."""
    failed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    if failed or any(word in str(error).lower() for word in _NO_MEMORY):
        return OutOfMemory("The model ran out of memory.", MEMORY_ADVICE)
    return error
