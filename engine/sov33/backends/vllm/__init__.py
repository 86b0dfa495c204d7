"""vLLM's engine, set up so that its output repeats across batches and restarts."""

import os

from sov33.backends.engine import Engine, EngineSettings
from sov33.backends.vllm.failures import NoInvariance

# vLLM reads some of these on import, and the engine's process inherits them.
_ENVIRONMENT = {
    "VLLM_BATCH_INVARIANT": "1",
    "TORCHINDUCTOR_DETERMINISTIC": "1",
    "VLLM_USE_BREAKABLE_CUDAGRAPH": "0",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
}
_LOOPBACK = {
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}


def load(settings: EngineSettings) -> Engine:
    os.environ.update(_ENVIRONMENT)
    if "distributed_executor_backend" not in settings.engine_args:  # Ray must reach its nodes.
        os.environ.update(_LOOPBACK)
    os.environ.pop("VLLM_TUNED_CONFIG_FOLDER", None)
    from sov33.backends.vllm.engine import VllmEngine

    try:
        return VllmEngine(settings)
    except NoInvariance:
        os.environ["VLLM_BATCH_INVARIANT"] = "0"
        return VllmEngine(settings)
