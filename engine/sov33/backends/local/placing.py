"""Which backend a model gets, and on how many GPUs."""

import re
from importlib.util import find_spec
from typing import Any

from sov33 import gpus
from sov33.backends.base import BackendName
from sov33.errors import BadInput
from sov33.options import Options

INVARIANT_FROM = (8, 0)
# These would make a receipt name other weights or settings than ran, run code, or store a secret.
_NOT_FOR_USERS = re.compile(
    r"model|.*tokenizer.*|.*revision|dtype|trust_remote_code|hf_.*|.*_cls|load_format|model_.*"
    r"|.*generation_config|logits_processors|.*lora.*|tensor_parallel_size|data_parallel_.*"
    r"|device_ids"
)
# These take GPUs that the job has not claimed.
_MORE_GPUS = ("pipeline_parallel_size", "prefill_context_parallel_size")


def place(options: Options) -> dict[str, Any]:
    """The fields of a `ModelSpec` that say where it runs."""
    device = choose_device(options)
    cards = [] if device == "cpu" else gpus.visible()
    count = _count(options, len(cards))
    tp = options.tp or (max(1, count // options.dp) if options.dp else 1)
    dp = options.dp or max(1, count // tp)
    engine_args = _engine_args(options.engine_args or {})
    if count and tp * dp != count:
        raise BadInput(f"--tp {tp} times --dp {dp} is not the {count} GPUs asked for.")
    offered = len(gpus.named(device, cards))
    if cards and tp * dp > offered and "distributed_executor_backend" not in engine_args:
        raise BadInput(
            f"That takes {tp * dp} GPUs, and there are {offered}.", "Check --tp and --dp."
        )
    tuned = tp * dp > 1 or bool(engine_args)
    suits = bool(cards) and gpus.named(device, cards)[0].capability >= INVARIANT_FROM
    has_vllm = find_spec("vllm") is not None
    fast = has_vllm and suits and options.dtype != "float32"
    backend: BackendName = options.backend or ("vllm" if fast or tuned else "torch")
    if backend == "vllm" and not has_vllm:
        raise BadInput("vLLM is not installed.", "Run `pip install '.[gpu]'` in SOV33's folder.")
    if backend != "vllm" and tuned:
        raise BadInput(
            "Several GPUs and --engine-arg need the vllm backend.", "Leave out --backend."
        )
    return {"backend": backend, "device": device, "tp": tp, "dp": dp, "engine_args": engine_args}


def choose_device(options: Options) -> str:
    present = 0 if options.device == "cpu" else len(gpus.visible())
    listed = f"cuda:{options.gpus.strip(',')}" if options.gpus and "," in options.gpus else None
    device = listed or options.device or ("cuda" if present or options.gpus else "cpu")
    if device != "cpu" and max(gpus.indices(device) or [0]) >= present:
        raise BadInput(
            f"There is no GPU {device} here.", "Check `nvidia-smi`, or use --device cpu."
        )
    return device


def _count(options: Options, present: int) -> int:
    """Zero when the user did not say."""
    if options.gpus and "," in options.gpus:
        return len(set(options.gpus.strip(",").split(",")))
    return present if options.gpus == "all" else int(options.gpus or 0)


def _engine_args(given: dict[str, Any]) -> dict[str, Any]:
    engine_args = {name.lstrip("-").replace("-", "_"): value for name, value in given.items()}
    for name, value in engine_args.items():
        other_executor = name == "distributed_executor_backend" and value != "ray"
        if _NOT_FOR_USERS.fullmatch(name) or other_executor:
            raise BadInput(f"SOV33 sets the engine argument {name} itself.", "Leave it out.")
        if name in _MORE_GPUS and value != 1 and "distributed_executor_backend" not in engine_args:
            raise BadInput(f"{name} needs the GPUs of a Ray cluster.", "Use --tp on one machine.")
    return engine_args
