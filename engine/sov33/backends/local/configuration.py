"""What a model's configuration files say about its context and its end tokens."""

import json
import re
from pathlib import Path
from typing import Any

from sov33.backends.base import ModelSpec
from sov33.errors import BadInput

_DEFAULT_CONTEXT = 8192
_CONTEXT_NAMES = ("max_position_embeddings", "max_seq_len", "seq_length")
# transformers would put a language model's head on these, and it would write nonsense.
_OTHER_HEADS = re.compile(r"For(\w*Classification|MaskedLM|PreTraining|QuestionAnswering)$")


def check_kind(config: Any, spec: ModelSpec) -> None:
    kind = (config.architectures or [config.model_type])[0]
    if config.is_encoder_decoder or _OTHER_HEADS.search(kind):
        raise BadInput(
            f"{spec.name} is a {kind}, not a causal language model.", "Choose another model."
        )
    if hasattr(config, "transformers_weights"):
        raise BadInput(
            f"The config.json of {spec.name} names its own weights, which a receipt would miss.",
            "Call them model.safetensors, and remove `transformers_weights`.",
        )


def context(config: Any, spec: ModelSpec) -> int:
    text = config.get_text_config()
    usual = next(filter(None, (getattr(text, name, None) for name in _CONTEXT_NAMES)), None)
    if not (spec.context and usual):
        return spec.context or usual or _DEFAULT_CONTEXT
    rope, limit = getattr(text, "rope_parameters", None) or {}, usual
    if rope.get("rope_type") == "yarn":  # Model cards say to add this, and leave the rest.
        original = rope.get("original_max_position_embeddings") or usual
        limit = max(usual, int(original * (rope.get("factor") or 1)))
    if spec.context > limit:
        raise BadInput(f"{spec.name} has a context of {limit} tokens.", "Lower --context.")
    return spec.context


def stop_tokens(folder: Path, config: Any, tokenizer: Any) -> tuple[int, ...]:
    """Nothing else of `generation_config.json` is used, so nothing else in it can be wrong."""
    sources = tokenizer, config, config.get_text_config()
    ends = [getattr(source, "eos_token_id", None) for source in sources]
    ends.append(field(folder / "generation_config.json", "eos_token_id"))
    ids = {id_ for end in ends for id_ in (end if isinstance(end, list) else [end])}
    return tuple(sorted(id_ for id_ in ids if id_ is not None))


def field(path: Path, name: str) -> Any:
    return json.loads(path.read_bytes()).get(name) if path.exists() else None
