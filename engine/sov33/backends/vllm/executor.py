"""vLLM's executors, with one step added between loading the weights and compiling."""

from typing import Any

from vllm.v1.executor.multiproc_executor import MultiprocExecutor
from vllm.v1.executor.uniproc_executor import UniProcExecutor

from sov33.backends.vllm.children import leave_note
from sov33.backends.vllm.matmul import prefer_cublas

CUBLAS = "cublas"
"""The note that lists the shapes moved."""


class _PrefersCublas:
    collective_rpc: Any

    def _init_executor(self) -> None:
        super()._init_executor()  # type: ignore[misc]
        leave_note(CUBLAS, " ".join(self.collective_rpc(prefer_cublas)[0]))


class OneGpu(_PrefersCublas, UniProcExecutor):  # type: ignore[misc]
    pass


class ManyGpus(_PrefersCublas, MultiprocExecutor):  # type: ignore[misc]
    pass
