"""Models that the user may want to run: recent ones, aliases and those already downloaded."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from sov33 import settings
from sov33.backends.base import ModelSpec
from sov33.store import browsing
from sov33.store.db import opened

STARTER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_RECENT_JOBS = 200


class Suggestion(Struct, frozen=True):
    name: str
    origin: str
    base_urls: tuple[str, ...] = ()
    """Where a recent model was served."""


class _Job(Struct):
    model: ModelSpec


def suggestions() -> list[Suggestion]:
    aliases = (Suggestion(name, "alias") for name in settings.load().models)
    found: dict[str, Suggestion] = {}
    for suggestion in (*_recent(), *aliases, *_downloaded(), Suggestion(STARTER, "small")):
        found.setdefault(suggestion.name, suggestion)
    return list(found.values())


def _recent() -> Iterator[Suggestion]:
    with opened() as db:
        specs = browsing.recent_job_specs(db, _RECENT_JOBS)
    for spec in specs:
        with suppress(msgspec.DecodeError):
            model = msgspec.json.decode(spec, type=_Job).model
            if model.device or model.base_urls:  # Not one that only named a file of replies.
                yield Suggestion(model.folder or model.name, "recent", model.base_urls)


def _downloaded() -> Iterator[Suggestion]:
    """A glob, since the Hub client's own scan reads every file's size and takes seconds."""
    from huggingface_hub.constants import HF_HUB_CACHE

    for repo in sorted(Path(HF_HUB_CACHE).glob("models--*")):
        if any(repo.glob("snapshots/*/*.safetensors")) or any(repo.glob("snapshots/*/*.bin")):
            yield Suggestion(repo.name.removeprefix("models--").replace("--", "/"), "downloaded")
