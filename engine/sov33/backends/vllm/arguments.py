"""The engine's arguments."""

import json
from typing import Any

from sov33 import gpus
from sov33.backends.engine import EngineSettings
from sov33.backends.files import weight_files
from sov33.backends.vllm.failures import MAKE_ROOM
from sov33.errors import OutOfMemory

GIB = 2**30
_CUDA_CONTEXT = 1.5 * GIB
_WIDTH = {"bfloat16": 2, "float16": 2, "float32": 4}


def limits(settings: EngineSettings) -> dict[str, int]:
    """These shape the compiled kernels, so they follow the card's size and never the run's."""
    total = gpus.visible()[0].total if settings.device == "cuda" else 0
    sequences, tokens = (
        (1024, 16384) if total > 70 * GIB else (256, 8192) if total > 20 * GIB else (128, 2048)
    )
    return {"max_num_seqs": sequences, "max_num_batched_tokens": tokens}


def graph_sizes(sequences: int) -> list[int]:
    """Each is captured at start-up, and a padded step costs little."""
    sizes = [1, 2, 4, 8, 16, *range(32, 256, 32), *range(256, 1025, 64)]
    return [size for size in sizes if size <= sequences]


def arguments(settings: EngineSettings) -> dict[str, Any]:
    chosen: dict[str, Any] = limits(settings) | {
        "model": str(settings.folder),
        "dtype": settings.dtype,
        "trust_remote_code": settings.trust_remote_code,
        # Text, stop tokens and decoding settings are ours.
        "skip_tokenizer_init": True,
        "generation_config": "vllm",
        "language_model_only": True,  # A vision tower would take memory, and want a tokenizer.
        "max_model_len": -1,  # The model's whole context, or as much of it as fits.
        "stream_interval": 16,
        "disable_log_stats": True,
        "use_tqdm_on_load": False,
        "tensor_parallel_size": settings.tp,
        "data_parallel_size": settings.dp,
    }
    if settings.lora_rank is not None:
        chosen |= {"enable_lora": True, "max_lora_rank": settings.lora_rank}
    if settings.device == "cuda":
        chosen |= _for_gpu(
            settings, settings.engine_args.get("max_num_seqs", chosen["max_num_seqs"])
        )
    return _merged(chosen, settings.engine_args)


def _merged(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """A user's `compilation_config` adds to ours, or the output would stop repeating."""
    nested = (name for name in theirs if isinstance(theirs[name], dict) and name in ours)
    return ours | theirs | {name: _merged(ours[name], theirs[name]) for name in nested}


def _for_gpu(settings: EngineSettings, sequences: int) -> dict[str, Any]:
    config = json.loads((settings.folder / "config.json").read_bytes())
    saved = _WIDTH.get(config.get("dtype") or config.get("torch_dtype"), 4)
    scale = min(1, _WIDTH[settings.dtype] / saved) / settings.tp
    weights = sum(path.stat().st_size for path in weight_files(settings.folder)) * scale
    least = 0 if settings.engine_args else weights  # They may offload or quantize.
    share = 0.9
    for gpu in gpus.visible():
        share = min(share, (gpu.free - _CUDA_CONTEXT) / gpu.total)
        if share * gpu.total <= least:
            raise OutOfMemory(
                f"The weights take {weights / GIB:.1f} GiB, and the {gpu.name} has "
                f"{max(share * gpu.total, 0) / GIB:.1f} GiB to give.",
                MAKE_ROOM,
            )
    chosen: dict[str, Any] = {
        "gpu_memory_utilization": share,
        "compilation_config": {
            "cudagraph_capture_sizes": graph_sizes(sequences),
            # Inductor otherwise picks kernels by timing them, and they round differently.
            "inductor_compile_config": {
                "deterministic": True,
                "combo_kernels": False,
                "benchmark_combo_kernel": False,
            },
        },
    }
    if "quantization_config" not in config:
        chosen["moe_backend"] = "triton"  # The one with batch-invariant kernels.
    return chosen
