"""Models on the Hugging Face Hub: pin one to a commit, then download what loading needs."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import (
    errors,
    hf_hub_download,
    hf_hub_url,
    snapshot_download,
    try_to_load_from_cache,
)
from tqdm import tqdm

from sov33 import hub_client
from sov33.backends import lora
from sov33.backends.base import Announce
from sov33.backends.files import WEIGHT_NAMES, weight_names
from sov33.errors import NO_ROOM, BadInput, Error

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.jinja"]


def pin(repo: str, revision: str | None) -> Path:
    """Fetch the configuration, and return its folder, which is named after the commit.

    Without a network, this is the commit that was downloaded before.
    """
    with _explained(repo):
        if _cached(repo, lora.CONFIG, revision):
            return _configuration(repo, lora.CONFIG, revision)
        try:
            return _configuration(repo, "config.json", revision)
        except errors.RemoteEntryNotFoundError:
            return _configuration(repo, lora.CONFIG, revision)


def _configuration(repo: str, name: str, revision: str | None) -> Path:
    if not _cached(repo, name, revision):
        hub_client.knock(hf_hub_url(repo, name, revision=revision))
    return Path(hf_hub_download(repo, name, revision=revision)).parent


def _cached(repo: str, name: str, revision: str | None) -> bool:
    return isinstance(try_to_load_from_cache(repo, name, revision=revision), str)


def download(repo: str, commit: str, remote_code: bool, announce: Announce) -> Path:
    """Repositories often hold their weights in several formats, and one is enough."""
    announce(f"Looking up {repo}", None)
    first = [*SMALL_FILES, WEIGHT_NAMES[0], *(["*.py"] if remote_code else [])]
    folder = fetch(repo, commit, first, announce, ignored="*/*")
    names = weight_names(folder) or [WEIGHT_NAMES[2]]
    if not all((folder / name).exists() for name in names):
        fetch(repo, commit, names, announce, ignored="*/*")
    # When the Hub is down, its client returns whatever it has of the folder.
    if not all((folder / name).exists() for name in weight_names(folder) or names):
        raise Error(
            f"The weights of {repo} could not be downloaded.",
            f"Check the network, and that it holds a {WEIGHT_NAMES[0]} or its shards.",
        )
    return folder


def fetch(
    repo: str, commit: str, names: list[str], announce: Announce, ignored: str | None = None
) -> Path:
    """Download the files that match `names`, and return their folder."""

    class Progress(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def display(self, *_: Any, **__: Any) -> None:
            # A second bar counts the bytes on the wire, of which there may be fewer.
            if self.unit == "B" and self.total and self.desc != "Downloading bytes":
                announce(f"Downloading {repo} ({self.total / 1e9:.1f} GB)", self.n / self.total)

    options: dict[str, Any] = {"ignore_patterns": ignored, "tqdm_class": Progress}
    with _explained(repo):
        return Path(snapshot_download(repo, revision=commit, allow_patterns=names, **options))


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    hub_client.quieten()
    try:
        yield
    except errors.GatedRepoError as error:
        raise BadInput(
            f"{repo} is gated.",
            f"Accept its terms at huggingface.co/{repo}, then run `hf auth login` or set HF_TOKEN.",
        ) from error
    except errors.RevisionNotFoundError as error:
        raise BadInput(f"{repo} has no such revision.", "Check --revision.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise BadInput(
            f"{repo} has no config.json, so it is not a transformers model.",
            "Serve other formats, and pass --base-url.",
        ) from error
    except Exception as error:
        denied = (status := hub_client.status_of(error)) in (401, 403, 404)
        if denied or isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
            raise BadInput(
                f"There is no folder, alias or public Hub model called {repo!r}.",
                "Check the name. For a private model, run `hf auth login` or set HF_TOKEN.",
            ) from error
        if isinstance(error, OSError) and (error.filename or error.errno in NO_ROOM):
            raise Error(
                f"Cannot save {repo}: {error.strerror}.", "Free space, or set HF_HOME."
            ) from error
        cause = f"The Hub answers HTTP {status}" if status else "Cannot reach the Hub"
        raise Error(
            f"{cause}, and {repo} is not fully downloaded.",
            "Check the network and try again, or give a folder that holds the model.",
        ) from error
