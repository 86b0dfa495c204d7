"""Load a local model: fetch it, hash it while its engine starts, and probe the engine."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace

from sov33.backends import files, folders
from sov33.backends.base import Announce, Backend, Identity, ModelSpec
from sov33.backends.engine import Engine, EngineSettings
from sov33.backends.importing import import_engine
from sov33.backends.local.locating import fetch, identify, tokenizer_folder
from sov33.backends.local.probe import probe
from sov33.errors import BadInput, Error
from sov33.options import Dtype
from sov33.receipts.digests import digest, to_hex
from sov33.records import ModelId
from sov33.tasks import in_thread

if TYPE_CHECKING:
    from sov33.backends.local.backend import LocalBackend
    from sov33.backends.local.chat import Chat

_ENGINES = {"torch": "sov33.backends.packed", "vllm": "sov33.backends.vllm"}


async def open_backend(
    spec: ModelSpec, announce: Announce, warm: Backend | None = None
) -> "LocalBackend":
    """`warm` has the same base under another adapter, or none. Its engine is taken over."""
    kept: Engine | None = getattr(warm, "engine", None)
    with ExitStack() as on_failure:
        engine, chat, model, settings = await in_thread(partial(_load, spec, announce, kept))
        on_failure.callback(engine.close)
        announce("Checking that the batch changes no bit", None)
        probed = await probe(engine, chat.encode_plain, chat.context, settings.device == "cuda")
        on_failure.pop_all()
    from sov33.backends.local.backend import LocalBackend

    identity = Identity(
        model=model,
        stack=engine.stack | {"probe": probed.digest},
        repeatability="exact" if probed.passed else "best-effort",
        dtype=settings.dtype,
        context=chat.context,
        stop_tokens=chat.stop_tokens,
    )
    return LocalBackend(engine, chat, identity)


def _load(
    spec: ModelSpec, announce: Announce, engine: Engine | None
) -> tuple[Engine, "Chat", ModelId, EngineSettings]:
    with ExitStack() as on_failure, ThreadPoolExecutor(1) as pool:
        if engine is not None:
            on_failure.callback(engine.close)
        base, adapter = fetch(spec, announce)
        announce(f"Loading {spec.name}", None)
        stamps = {folder: folders.stamp(folder) for folder in filter(None, (base, adapter))}
        for folder in stamps:
            files.check_whole(folder)
        digests = pool.submit(identify, spec, base, adapter)
        # Only now, so that the weights are hashed during these slow imports too.
        load = import_engine(_ENGINES[spec.backend]).load
        chat = open_chat(base, tokenizer_folder(base, adapter), spec)
        settings = _settings(spec, base, chat)
        if engine is None:
            engine = load(settings)
            on_failure.callback(engine.close)
        engine.use_adapter(adapter)
        template = chat.template and to_hex(digest(chat.template.encode()))
        model = replace(digests.result(), chat_template=template)
        for folder, stamp in stamps.items():
            if folders.stamp(folder) != stamp:
                raise Error(f"The files in {folder} changed while they loaded.", "Run it again.")
        on_failure.pop_all()
    return engine, chat, model, settings


def open_chat(folder: Path, words: Path, spec: ModelSpec) -> "Chat":
    from sov33.backends.local.chat import Chat

    if not files.tokenizer_files(words):
        raise BadInput(f"{spec.name} has no tokenizer.", "Save the tokenizer beside the weights.")
    try:
        return Chat(folder, spec, words)
    except Error:
        raise
    except Exception as error:  # The tokenizers library raises no narrower class.
        if "trust_remote_code" in str(error):
            raise BadInput(
                f"{spec.name} needs to run code from its own files.",
                "Read that code, then pass --trust-remote-code.",
            ) from error
        cause = " ".join(str(error).split()).split(". ")[0][:300]
        raise BadInput(f"Cannot read the settings or tokenizer of {spec.name}: {cause}") from error


def _settings(spec: ModelSpec, folder: Path, chat: "Chat") -> EngineSettings:
    device = "cpu" if spec.device == "cpu" else "cuda"
    saved = str(chat.config.dtype or chat.config.get_text_config().dtype).removeprefix("torch.")
    saved = saved if saved in get_args(Dtype) else "float32"
    if (saved, spec.backend, device) == ("float32", "vllm", "cuda"):
        saved = "bfloat16"  # Its attention kernels have no float32.
    return EngineSettings(
        folder, spec.dtype or saved, device, chat.context, spec.trust_remote_code,
        spec.lora_rank, spec.tp, spec.dp, spec.engine_args,
    )  # fmt: skip
