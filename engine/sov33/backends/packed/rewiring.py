"""Routes a transformers model's arithmetic through operations that ignore the batch."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers.pytorch_utils import Conv1D

from sov33.backends.packed.products import Cores, Linear, without_copy
from sov33.backends.packed.shortcut import MakeLinear, shorten

VECTOR = 64
"""Torch computes what is left after whole vectors of this many by another formula."""
CURVES = frozenset({"silu", "gelu", "sigmoid", "tanh", "softplus", "mish", "elu"})


class Intercept(TorchFunctionMode):
    """Catches what no module stands for: experts' and routers' products, and ragged widths."""

    def __init__(self, kernel: str, cores: Cores) -> None:
        super().__init__()
        self.linear = partial(Linear, without_copy(kernel), cores)

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = func.__name__, kwargs or {}
        if name == "linear":
            return self.linear(args[1], args[2] if len(args) > 2 else kwargs.get("bias"))(args[0])
        if name in ("matmul", "__matmul__") and args[1].ndim == 2:
            return self.linear(args[1].T, None)(args[0])
        if name in CURVES:
            x = args[0]
            whole = nn.functional.pad(x.flatten(), (0, -x.numel() % VECTOR))
            return func(whole, *args[1:], **kwargs)[: x.numel()].view(x.shape)
        return func(*args, **kwargs)


def spread(model: nn.Module, kernel: str, cores: Cores) -> None:
    """Share an unpacked model's products among cores. Its weights stay, as it may read them."""
    for layer in model.modules():
        if type(layer) is nn.Linear:
            product = Linear(without_copy(kernel), cores, layer.weight, layer.bias, batched=False)
            layer.forward = product  # type: ignore[method-assign,assignment]


def rewire(
    model: nn.Module, kernel: str, cores: Cores
) -> Callable[[], AbstractContextManager[Any]]:
    """Replace the linear layers. Returns the context that each forward pass must run in."""
    linear = partial(Linear, kernel, cores)
    shorten(model, linear, cores.pool)
    # Backwards, as the last matrix is the largest and the other cores should not wait for it.
    regular = list(cores.pool.map(partial(_rewire, linear), list(model.modules())[::-1]))
    return nullcontext if all(regular) else partial(Intercept, kernel, cores)


def _rewire(linear: MakeLinear, layer: Any) -> bool:
    """Returns whether the module can do without `Intercept`."""
    if type(layer) not in (nn.Linear, Conv1D):
        matrices = any(weight.ndim > 1 for weight in layer.parameters(recurse=False))
        return isinstance(layer, nn.Embedding) or not matrices
    if layer.weight is None:  # It has been joined to others.
        return True
    weight: Tensor = layer.weight.data.T if type(layer) is Conv1D else layer.weight.data
    layer.forward = linear(weight, layer.bias)
    layer.weight = nn.Parameter(weight.new_empty(0), requires_grad=False)
    return len(weight) % VECTOR == 0
