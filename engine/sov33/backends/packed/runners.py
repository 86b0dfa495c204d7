"""The two ways to run a step: many sequences packed together, or one through the plain API."""

import inspect
from threading import Event
from typing import Any

import torch
from torch import Tensor

from sov33.backends.packed.batch import IMPLEMENTATION, Batch, Closed, current
from sov33.backends.packed.pages import Pages
from sov33.backends.packed.products import GPU_ROWS, Cores, round_up
from sov33.backends.packed.rewiring import rewire, spread
from sov33.backends.packed.sequences import Span

CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")


def rope_limit(config: Any, kind: str) -> int | None:
    """The length past which rotary embeddings of this kind change their frequencies."""
    rope = getattr(config, "rope_parameters", None) or {}
    for each in (rope, *rope.values()):
        if isinstance(each, dict) and each.get("rope_type") == kind:
            original = each.get("original_max_position_embeddings") if kind == "longrope" else None
            return int(original or config.max_position_embeddings)
    return None


class PackedRunner:
    def __init__(self, model: Any, device: str, kernel: str, cores: Cores) -> None:
        model.set_attn_implementation(IMPLEMENTATION)
        self.model, self.device, self.kernel, self.cores = model, device, kernel, cores
        self.context = rewire(model, kernel, cores)
        self.pages = Pages(8)
        self.closed = Event()

    def step(self, spans: list[Span]) -> Tensor:
        """The logits of every span's outputs, in order."""
        batch = Batch(spans, self.pages, self.device, self.kernel, self.closed)
        # A GPU chooses its reductions by the number of rows, so that number never changes.
        # A CPU pads here only to spare each product the work.
        rows = GPU_ROWS if self.kernel == "cublas" else round_up(len(batch.tokens))
        padding = [0] * (rows - len(batch.tokens))
        tokens = torch.tensor([batch.tokens + padding], device=self.device)
        current.set(batch)
        with self.cores.occupied(), self.context():
            output = self.model(
                input_ids=tokens,
                position_ids=tokens.new_tensor([batch.positions + padding]),
                attention_mask=torch.ones_like(tokens),
                logits_to_keep=tokens.new_tensor(batch.outputs),
                use_cache=False,
            )
        logits: Tensor = output.logits[0]
        return logits.cpu().float()

    def close(self) -> None:
        self.cores.pool.shutdown()
        self.model = None
        self.pages.layers.clear()


class SerialRunner:
    """Reads the prompt whole and the reply token by token, to score as well as to generate."""

    def __init__(self, model: Any, device: str, kernel: str, cores: Cores) -> None:
        self.model, self.device, self.cores = model, device, cores
        if device == "cpu":
            spread(model, kernel, cores)
        self.cache: dict[str, Any] = {}
        self.closed = Event()
        self.switch = rope_limit(model.config.get_text_config(), "longrope")
        self.stretches = rope_limit(model.config.get_text_config(), "dynamic") is not None
        self.accepted = inspect.signature(model.forward).parameters
        self.last_only = {"logits_to_keep": 1} if "logits_to_keep" in self.accepted else {}

    def step(self, spans: list[Span]) -> Tensor:
        [span] = spans
        if self.stretches and not span.start:
            # A short input makes the model forget how far the last sequence stretched it.
            self.model(input_ids=torch.tensor([[0]], device=self.device), use_cache=False)
        rows = []
        for end in range(span.end - span.outputs + 1, span.end + 1):
            if self.closed.is_set():
                raise Closed
            if end == len(span.sequence.prompt) or end - 1 == self.switch:
                self.cache = {}
            tokens = span.sequence.tokens[end - 1 if self.cache else 0 : end]
            inputs = torch.tensor([tokens], device=self.device)
            output = self.model(input_ids=inputs, use_cache=True, **self.cache, **self.last_only)
            names = [name for name in CACHE_NAMES if name in output and name in self.accepted]
            self.cache = {name: output[name] for name in names[:1]}
            rows.append(output.logits[0, -1].cpu().float())
        return torch.stack(rows)

    def close(self) -> None:
        self.cores.pool.shutdown()
        self.model, self.cache = None, {}
