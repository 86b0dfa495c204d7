"""Downloading files at a pinned commit, and saying briefly why that failed."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, hf_hub_url
from huggingface_hub.errors import GatedRepoError, OfflineModeIsEnabled
from huggingface_hub.utils import http_backoff  # type: ignore[attr-defined]

from sov33 import hub_client
from sov33.errors import NO_ROOM, BadInput, Error
from sov33.sources.catalog import Remote
from sov33.sources.remote import USE_A_COPY


def fetch(remote: Remote, names: Sequence[str], folder: Path) -> list[Path]:
    def one(name: str, first: bool = False) -> Path:
        try:
            if remote.host == "github":
                return _from_github(remote, name, folder)
            if first:
                hub_client.knock(hf_hub_url(remote.repo, name, **_at_pin(remote)))
            return Path(hf_hub_download(remote.repo, name, cache_dir=folder, **_at_pin(remote)))
        except Exception as error:  # The client's own classes change between its versions.
            raise _explain(remote, name, folder, error) from error

    hub_client.quieten()
    # The first file goes alone, so that a refusal costs one request.
    with ThreadPoolExecutor(8) as pool:
        return [one(names[0], first=True), *pool.map(one, names[1:])]


def _at_pin(remote: Remote) -> dict[str, Any]:
    """The client reads HF_ENDPOINT only when it is imported, which may be before it is set."""
    endpoint = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    return {"repo_type": "dataset", "revision": remote.revision, "endpoint": endpoint}


def _from_github(remote: Remote, name: str, folder: Path) -> Path:
    # The Hub's client brings proxies, certificates, offline mode and retries. It adds no token.
    server = os.environ.get("SOV33_GITHUB_RAW_URL") or "https://raw.githubusercontent.com"
    url = f"{server.rstrip('/')}/{remote.repo}/{remote.revision}/{name}"
    reply = http_backoff("GET", url, retry_on_exceptions=(), timeout=hub_client.PATIENCE)
    reply.raise_for_status()
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(reply.content)
    return path


def _explain(remote: Remote, name: str, folder: Path, error: BaseException) -> Error:
    """The library's own words are left out: they can hold an address with a password."""
    site = "the Hugging Face Hub" if remote.host == "hub" else "GitHub"
    status = hub_client.status_of(error)
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return Error(f"There is no room for {name} in {folder.parent}.", "Free some space there.")
    if isinstance(error, GatedRepoError):
        return Error(
            f"{remote.repo} is gated, and the Hub refused access (HTTP {status}).",
            f"Accept its terms at https://huggingface.co/datasets/{remote.repo}, "
            "then run `hf auth login` or set HF_TOKEN.",
        )
    if status in (401, 403):
        return Error(
            f"Access to {remote.repo} on {site} was refused (HTTP {status}).",
            f"Check your token and proxy, {USE_A_COPY}",
        )
    if status == 404:
        return BadInput(
            f"{remote.repo} on {site} has no {name} at revision {remote.revision}.",
            f"Check the revision, {USE_A_COPY}",
        )
    if isinstance(error, OfflineModeIsEnabled):
        return Error(
            f"{name} of {remote.repo} is not on this machine, and HF_HUB_OFFLINE is set.",
            f"Unset it, {USE_A_COPY}",
        )
    cause = f"HTTP {status}" if status else getattr(error, "strerror", None) or "no connection"
    return Error(
        f"Could not download {name} of {remote.repo} from {site}: {cause}.",
        f"Check the network and try again, {USE_A_COPY}",
    )
