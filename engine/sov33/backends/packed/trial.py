"""Packing is trusted only after it has reproduced the plain model on a short text."""

from typing import Any

import torch

from sov33.backends.packed.batch import Unpackable
from sov33.backends.packed.products import Cores
from sov33.backends.packed.runners import PackedRunner, rope_limit
from sov33.backends.packed.sequences import Scoring, Span

PROMPT, REPLY = 7, 6
TOLERANCE = {torch.float32: 0.002, torch.float16: 0.1, torch.bfloat16: 0.25}
"""The largest error in the logits, as a share of their spread."""


def pack(model: Any, device: str, kernel: str, cores: Cores, context: int) -> PackedRunner:
    """Raises if the model cannot be packed, and may have altered it by then."""
    config = model.config.get_text_config()
    if getattr(model.config, "quantization_config", None) or model.is_remote_code():
        raise Unpackable("it is quantized or runs its own code")
    if not model._supports_attention_backend:
        raise Unpackable("it has no attention interface")
    if set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        raise Unpackable("it has layers other than attention")
    if any(context > (rope_limit(config, kind) or context) for kind in ("dynamic", "longrope")):
        raise Unpackable("its rotary embedding depends on the longest sequence")

    tokens = [(101 + 37 * n) % config.vocab_size for n in range(PROMPT + REPLY)]
    end = len(tokens) - 1
    plain = model(input_ids=torch.tensor([tokens[:end]], device=device), use_cache=False)
    expected = plain.logits[0, -REPLY:].cpu().float().log_softmax(1)
    tolerance = TOLERANCE[model.dtype]

    runner = PackedRunner(model, device, kernel, cores)
    alone, mixed = (Scoring(tokens[:PROMPT], tokens[PROMPT:]) for _ in range(2))
    other = Scoring(tokens[::-1][:PROMPT], tokens[:REPLY])
    alone.pages, mixed.pages, other.pages = [0], [1], [2]
    logits = runner.step([Span(alone, 0, end)])
    if not (logits.log_softmax(1) - expected).std() <= tolerance * expected.std():
        raise Unpackable("packing changes its output")
    # Anything that mixes positions outside attention, or counts them itself, shows here.
    runner.step([Span(other, 0, 3), Span(mixed, 0, 2)])
    early = runner.step([Span(other, 3, 5), Span(mixed, 2, end - 1)])
    late = runner.step([Span(mixed, end - 1, end)])
    if not torch.equal(torch.cat([early, late]), logits):
        raise Unpackable("its output depends on the batch")
    return runner
