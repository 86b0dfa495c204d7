"""The decoder layer that Llama, Mistral and Qwen share, in half of transformers' calls.

A small model's step is largely calls, and each one may hand the interpreter to another lane.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import torch
from torch import Tensor, nn

from sov33.backends.packed.batch import Mask, current
from sov33.backends.packed.products import Linear

FAMILIES = ("Llama", "Mistral", "Mixtral", "Qwen2", "Qwen2Moe", "Qwen3", "Qwen3Moe")

MakeLinear = Callable[[Tensor, Tensor | None], Linear]
Rotation = tuple[Tensor, Tensor]


def shorten(model: nn.Module, linear: MakeLinear, pool: Executor) -> None:
    names = [f"{family}DecoderLayer" for family in FAMILIES]
    layers = [module for module in model.modules() if type(module).__name__ in names]
    shortcuts = pool.map(lambda layer: Shortcut(layer, linear, last=layer is layers[-1]), layers)
    for layer, shortcut in zip(layers, shortcuts, strict=True):
        layer.forward = shortcut


def _norm(module: Any) -> Callable[[Tensor], Tensor]:
    weight, epsilon = module.weight.data, module.variance_epsilon
    return lambda x: torch.rms_norm(x, weight.shape, weight, epsilon)


class Shortcut:
    def __init__(self, layer: Any, linear: MakeLinear, last: bool) -> None:
        attention, self.mlp, self.last = layer.self_attn, layer.mlp, last
        self.dense = hasattr(self.mlp, "down_proj")
        self.before = _norm(layer.input_layernorm)
        self.after = _norm(layer.post_attention_layernorm)
        self.features, self.scaling = attention.head_dim, attention.scaling
        self.parts = attention.q_proj, attention.k_proj, attention.v_proj
        self.output = attention.o_proj
        self.heads = [part.out_features // self.features for part in self.parts]
        normed = hasattr(attention, "q_norm")
        self.norms = [_norm(attention.q_norm), _norm(attention.k_norm)] if normed else []
        biases = [part.bias for part in self.parts if part.bias is not None]
        weight = torch.cat([part.weight for part in self.parts])
        self.joined = linear(weight, torch.cat(biases) if biases else None)
        for part in self.parts:
            # What is left of each is a place for an adapter's hook.
            part.weight, part.forward = None, lambda _, own: own

    def __call__(
        self, states: Tensor, attention_mask: Mask, position_embeddings: Rotation, **_: Any
    ) -> Tensor:
        batch, rows = current.get(), states[0]
        # A GPU's bits depend on the number of rows.
        narrow = self.last and batch.kernel != "cublas"
        if narrow:
            batch.narrow()
        with torch._C.DisableTorchFunction():
            cos, sin = batch.rotation = batch.rotation or self._rotation(*position_embeddings)
            unturned, value = self._project(self.before(rows))
            turned = unturned.roll(self.features // 2, 2).mul_(sin).addcmul_(unturned, cos)
            query, key = turned.split_with_sizes(self.heads[:2], 1)
            attended = batch.attend(query, key, value, attention_mask).view(rows.shape[0], -1)
        if not narrow:
            self._finish(rows, attended)
        elif batch.outputs:
            kept = torch.tensor(batch.outputs)
            rows[kept] = self._finish(rows[kept], attended[kept])
        return states

    def _rotation(self, cos: Tensor, sin: Tensor) -> Rotation:
        """It also gives queries and keys each their half of the scaling."""
        cos, sin = (part[0, :, None].float() * self.scaling**0.5 for part in (cos, sin))
        sin[..., : self.features // 2].neg_()
        return cos, sin

    def _project(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The heads of queries and keys, in float32, and those of values."""
        heads = self.joined(x).view(x.shape[0], -1, self.features)
        if any(part._forward_hooks for part in self.parts):
            for part, own in zip(self.parts, heads.split_with_sizes(self.heads, 1), strict=True):
                own.copy_(part(x, own.flatten(1)).view_as(own))
        if self.norms:
            for norm, own in zip(self.norms, heads.split_with_sizes(self.heads, 1), strict=False):
                own.copy_(norm(own.contiguous()))
        unturned, value = heads.split_with_sizes([sum(self.heads[:2]), self.heads[2]], 1)
        return unturned.float(), value

    def _finish(self, rows: Tensor, attended: Tensor) -> Tensor:
        x = self.after(rows.add_(self.output(attended)))
        return rows.add_(self.mlp(x) if self.dense else self.mlp(x[None])[0])
