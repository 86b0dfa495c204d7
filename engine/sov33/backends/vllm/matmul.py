"""Use cuBLASLt for linear layers wherever it proves to be batch-invariant.

vLLM's invariant mode multiplies with a Triton kernel, which is slow for small batches. On Hopper
it also turns off cuBLASLt's split-K, the usual reason for a row's bits to depend on its batch.
That is no promise, so each shape of weights is tried before it is moved over.
"""

import os
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from vllm.model_executor.layers import linear as layers
from vllm.model_executor.layers import vocab_parallel_embedding as embeddings

_ROW_COUNTS = [*range(1, 1025), *range(1025, 16385, 61)]
_MOST_OUTPUTS = 2**28

Shape = tuple[int, int, bool]


def prefer_cublas(worker: Any) -> list[str]:
    """Call this in each of vLLM's workers before it compiles. Returns the shapes moved."""
    invariant = os.environ["VLLM_BATCH_INVARIANT"] == "1"
    hopper = torch.cuda.is_available() and torch.cuda.get_device_capability()[0] == 9
    shapes = _move(worker.get_model()) if invariant and hopper else []
    moved = [f"{rows}x{columns}{'+bias' * biased}" for rows, columns, biased in shapes]
    # The compile cache holds these choices, and is keyed by the configuration.
    worker.vllm_config.additional_config["sov33_cublas"] = moved
    return moved


def _move(model: torch.nn.Module) -> list[Shape]:
    found: dict[Shape, tuple[Tensor, Tensor | None]] = {}
    for module in model.modules():
        weight, bias = getattr(module, "weight", None), getattr(module, "bias", None)
        dense = isinstance(module, layers.LinearBase | embeddings.VocabParallelEmbedding)
        if dense and weight is not None and weight.dim() == 2 and weight.element_size() == 2:
            found[_shape(weight, bias)] = weight, bias
    proven = [shape for shape in sorted(found) if _invariant(*found[shape])]
    triton_linear = layers.linear_batch_invariant

    def multiply(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return (linear if _shape(weight, bias) in proven else triton_linear)(x, weight, bias)

    layers.linear_batch_invariant = embeddings.linear_batch_invariant = multiply
    torch.cuda.empty_cache()
    return proven


def _shape(weight: Tensor, bias: Tensor | None) -> Shape:
    return weight.shape[0], weight.shape[1], bias is not None


@torch.inference_mode()
def _invariant(weight: Tensor, bias: Tensor | None) -> bool:
    counts = [count for count in _ROW_COUNTS if count * len(weight) <= _MOST_OUTPUTS]
    noise = torch.Generator(weight.device).manual_seed(0)
    x = torch.empty(counts[-1], weight.shape[1], dtype=weight.dtype, device=weight.device)
    whole = linear(x.normal_(generator=noise), weight, bias)
    return all(torch.equal(linear(x[:count], weight, bias), whole[:count]) for count in counts)
