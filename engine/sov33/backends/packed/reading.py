"""Reads a model from its folder, and refuses one whose weights are not all and only its own."""

import warnings
from copy import deepcopy
from typing import Any

import torch
from torch import nn
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    GenerationConfig,
)

from sov33.backends.engine import EngineSettings
from sov33.backends.packed import machine
from sov33.errors import BadInput, Error, OutOfMemory
from sov33.text import first_line

# A training run may have left these in the configuration.
_PLAIN = {"return_dict": True, "output_router_logits": False, "output_hidden_states": False}
_TOGETHER = "Check that config.json and the weights belong together."


def read_model(settings: EngineSettings) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            model, found = _read(settings)
    except Exception as error:  # Each library that it relies on has classes of its own.
        if isinstance(machine.explained(error), Error):
            raise
        cause = first_line(error)
        raise BadInput(f"Cannot load the model in {settings.folder}: {cause}") from error
    # transformers fills these two kinds with random numbers.
    if missing := sorted(found["missing_keys"]):
        raise BadInput(
            f"The weights lack {len(missing)} of the model's tensors, such as {missing[0]}.",
            "Save it again with `save_pretrained`.",
        )
    if found["mismatched_keys"]:
        name, saved, wanted = min(found["mismatched_keys"])
        raise BadInput(f"{name} has the shape {list(saved)}, not {list(wanted)}.", _TOGETHER)
    if dropped := sorted(name for name in found["unexpected_keys"] if _matters(model, name)):
        raise BadInput(f"The model has no place for the weights' {dropped[0]}.", _TOGETHER)
    return model.requires_grad_(False).to(settings.device)


def _read(settings: EngineSettings) -> Any:
    options: Any = {"local_files_only": True, "trust_remote_code": settings.trust_remote_code}
    config = AutoConfig.from_pretrained(settings.folder, **options)
    for part in config, config.get_text_config():
        part.update({name: value for name, value in _PLAIN.items() if hasattr(part, name)})
    kind = type(config)
    sees = kind not in MODEL_FOR_CAUSAL_LM_MAPPING and kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    maker: Any = AutoModelForImageTextToText if sees else AutoModelForCausalLM
    # The default attention would silently leave the cap out.
    capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    config._attn_implementation = "eager" if capped else None
    if not getattr(config, "quantization_config", None):
        with torch.device("meta"):
            outline = maker.from_config(
                deepcopy(config), trust_remote_code=settings.trust_remote_code
            )
        _check_fit(settings, outline.num_parameters())
    return maker.from_pretrained(
        settings.folder,
        config=config,
        generation_config=GenerationConfig(),  # type: ignore[no-untyped-call]
        dtype=getattr(torch, settings.dtype),
        experts_implementation="eager",
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        **options,
    )


def _check_fit(settings: EngineSettings, parameters: int) -> None:
    needed = parameters * getattr(torch, settings.dtype).itemsize
    free = machine.free_memory(settings.device)
    if needed > free:
        cause = f"The weights need {needed / 1e9:.1f} GB of memory; {free / 1e9:.1f} GB is free."
        raise OutOfMemory(cause, "Choose a smaller model, or free some memory.")


def _matters(model: Any, name: str) -> bool:
    """A further layer, or a linear layer's bias or scale. A value head or an image tower is not."""
    owner = model
    for part in name.split("."):
        if not isinstance(child := getattr(owner, part, None), nn.Module):
            break
        owner = child
    # Layers that draft further tokens are saved after the model's own.
    config = model.config.get_text_config()
    drafts = getattr(config, "num_nextn_predict_layers", 0) or getattr(config, "num_mtp_layers", 0)
    return type(owner) is nn.Linear or (isinstance(owner, nn.ModuleList) and not drafts)
