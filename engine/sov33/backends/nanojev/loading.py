"""Load a NanoJev checkpoint: fetch it, hash it while its engine starts, and probe the engine."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sov33.backends import decisions
from sov33.backends.base import Announce, Backend, Identity, ModelSpec
from sov33.backends.engine import EngineSettings
from sov33.backends.nanojev import checkpoint
from sov33.errors import BadInput, Error
from sov33.records import ModelId
from sov33.tasks import in_thread
from sov33.text import first_line

if TYPE_CHECKING:
    from sov33.backends.nanojev.scorer import Scorer

ARITHMETIC = 1
"""Raise this with any change in this package that can change a bit of output."""


async def load(spec: ModelSpec, announce: Announce) -> Backend:
    scorer, model = await in_thread(partial(_load, spec, announce))
    from sov33.backends.nanojev.backend import NanoJevBackend

    try:
        announce("Checking that the batch changes no bit", None)
        probed = await scorer.probe()
    except BaseException:
        scorer.close()
        raise
    own = {"backend": "nanojev", "nanojev": ARITHMETIC, "instructions": decisions.INSTRUCTIONS}
    identity = Identity(
        model=model,
        stack=scorer.engine.stack | own | {"probe": probed.digest},
        repeatability="exact" if probed.passed else "best-effort",
        dtype=scorer.engine.stack["dtype"],
        context=scorer.engine.context,
    )
    return NanoJevBackend(scorer, identity)


def _load(spec: ModelSpec, announce: Announce) -> tuple["Scorer", ModelId]:
    folder = _fetch(spec, announce)
    announce(f"Loading {spec.name}", None)
    stamp = checkpoint.stamp(folder)
    with ThreadPoolExecutor(1) as pool:
        model = pool.submit(checkpoint.identify, folder)
        scorer = _build(folder, spec)
    if checkpoint.stamp(folder) != stamp:
        scorer.close()
        raise Error(f"The files in {folder} changed while they loaded.", "Run it again.")
    return scorer, model.result()


def _fetch(spec: ModelSpec, announce: Announce) -> Path:
    if spec.folder is not None:
        return Path(spec.folder)
    from sov33.backends import hub

    return hub.fetch(spec.name, spec.revision or "main", list(checkpoint.ON_THE_HUB), announce)


def _build(folder: Path, spec: ModelSpec) -> "Scorer":
    from safetensors import SafetensorError
    from transformers import AutoTokenizer

    from sov33.backends import packed
    from sov33.backends.nanojev.network import Backbone, Head, backbone_config
    from sov33.backends.nanojev.scorer import Scorer

    settings = checkpoint.read_settings(folder)
    try:
        head = Head(folder, compares=settings.set_head == "attention")
        tokenizer = AutoTokenizer.from_pretrained(
            folder / checkpoint.TOKENIZER, local_files_only=True, trust_remote_code=False
        )
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise BadInput(
                f"{spec.name} needs code from its own files, which this backend never runs."
            ) from error
        raise BadInput(f"Cannot read {spec.name}: {first_line(error)}") from error
    if tokenizer.eos_token_id is None or len(tokenizer) > backbone_config(folder).vocab_size:
        raise BadInput(f"The tokenizer of {spec.name} has no end token, or is another model's.")
    context = min(settings.max_length, spec.context or settings.max_length)
    device = "cpu" if spec.device == "cpu" else "cuda"
    engine = packed.load(EngineSettings(folder, spec.dtype or "float32", device, context), Backbone)
    return Scorer(engine, head, tokenizer)
