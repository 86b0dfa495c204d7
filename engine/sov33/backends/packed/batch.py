"""Lays spans side by side as one long row, and answers the model's calls for attention."""

from collections.abc import Callable
from contextvars import ContextVar
from threading import Event
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from sov33.backends.packed.attention import Form, ReplyPlan, Token
from sov33.backends.packed.pages import PAGE, Pages
from sov33.backends.packed.prompts import PromptPlan
from sov33.backends.packed.sequences import Span

IMPLEMENTATION = "sov33"
UNLIMITED = 2**30
HARMLESS = frozenset({"position_ids", "cache_position"})
"""Any other tensor given to attention, such as sinks or a bias, would change its result."""


class Unpackable(Exception):
    """The model does something that packing would get wrong."""


class Closed(Exception):
    """The engine was closed in the middle of a step."""


class Mask(NamedTuple):
    """What the model gets in place of a mask, and hands on to the layers that it is for."""

    window: int | None
    """None if it is neither causal nor a sliding window. Models build masks they never use."""


class Batch:
    def __init__(
        self, spans: list[Span], pages: Pages, device: str, kernel: str, closed: Event
    ) -> None:
        self.pages, self.kernel, self.closed = pages, kernel, closed
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.outputs: list[int] = []
        self.prompts: list[tuple[int, int, int, list[int]]] = []
        self.replies: list[Token] = []
        slots = []
        for span in spans:
            sequence, start, end = span
            shift, boundary, own = len(self.tokens) - start, len(sequence.prompt), sequence.pages
            if start < boundary:
                self.prompts.append((shift + start, start, min(end, boundary), own))
            self.replies += [Token(shift + at, at, own) for at in range(max(start, boundary), end)]
            self.tokens += sequence.tokens[start:end]
            self.positions += range(start, end)
            self.outputs += range(shift + end - span.outputs, shift + end)
            slots += [(own[at // PAGE], at % PAGE) for at in range(start, end)]
        self.slots = torch.tensor(slots, device=device).unbind(1)
        self.prompt_plans: dict[Form, list[PromptPlan]] = {}
        self.reply_plans: dict[Form, list[ReplyPlan]] = {}
        self.depth = 0
        self.rotation: tuple[Tensor, Tensor] | None = None
        """Kept here by the first layer that works it out."""

    def narrow(self) -> None:
        """From here on only the outputs matter, so other positions need no attention."""
        self.prompts = [
            (row + end - 1 - start, end - 1, end, pages)
            for row, start, end, pages in self.prompts
            if row + end - 1 - start in self.outputs
        ]
        self.prompt_plans.clear()

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, mask: Any, softcap: float | None = None
    ) -> Tensor:
        """Takes rows of heads, with queries and keys scaled and in float32. Gives a head a row."""
        if self.closed.is_set():
            raise Closed
        if not isinstance(mask, Mask) or not mask.window:
            raise Unpackable("its attention has a mask of its own")
        rows, heads, features = query.shape
        layer = self.pages.layer(self.depth, key, value)
        self.depth += 1
        layer.write(self.slots, key, value)
        shape = heads, key.shape[1], features, value.shape[2]
        form = Form(*shape, value.dtype, mask.window, softcap, query.device, self.kernel)
        if form not in self.prompt_plans:
            self.prompt_plans[form] = [PromptPlan(form, *prompt) for prompt in self.prompts]
        if form not in self.reply_plans:
            self.reply_plans[form] = [ReplyPlan(form, self.replies)] if self.replies else []
        query, out = query.reshape(-1, features), value.new_zeros(rows * heads, value.shape[2])
        for plan in self.prompt_plans[form] + self.reply_plans[form]:
            plan.attend(query, layer, out)
        return out


current: ContextVar[Batch] = ContextVar("batch")


def _mask(mask_function: Callable[..., Tensor], local_size: int | None = None, **_: Any) -> Mask:
    """Know the causal mask and the sliding window by how they behave at their edges."""
    window = local_size or UNLIMITED
    position = (local_size or 4096) * 2
    distance = torch.tensor([-1, 0, 1, position // 2 - 1, position // 2, position])
    zero = torch.tensor(0)
    seen = mask_function(zero, zero, zero + position, position - distance)
    return Mask(window if torch.equal(seen, (distance >= 0) & (distance < window)) else None)


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> tuple[Tensor, None]:
    extras = {name for name, option in options.items() if isinstance(option, Tensor)} - HARMLESS
    if extras:
        raise Unpackable("its attention has sinks or a bias")
    with torch._C.DisableTorchFunction():  # Shapes here are already independent of the batch.
        query, key, value = (part[0].transpose(0, 1) for part in (query, key, value))
        query = query.float() * (options.get("scaling") or query.shape[2] ** -0.5)
        out = current.get().attend(
            query, key.float(), value, attention_mask, options.get("softcap")
        )
    return out.view(1, *query.shape[:2], -1), None


AttentionInterface.register(IMPLEMENTATION, _attention)
AttentionMaskInterface.register(IMPLEMENTATION, _mask)
