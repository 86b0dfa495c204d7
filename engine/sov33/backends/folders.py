"""What tells one model's folder from another, in either layout: transformers' or NanoJev's."""

from pathlib import Path

from sov33.backends import files
from sov33.backends.nanojev import checkpoint
from sov33.options import Options
from sov33.receipts.digests import fingerprint
from sov33.records import ModelId

_SETTINGS = ("*config*.json", "*.jinja", "chat_template.*", "additional_chat_templates/*")


def stamp(folder: Path) -> str:
    """Changes whenever a file that shapes the replies does, and reads none of them."""
    return checkpoint.stamp(folder) if _is_nanojev(folder) else files.stamp(_shaping(folder))


def digest(folder: Path) -> str:
    """Of those files' contents."""
    if _is_nanojev(folder):
        return fingerprint(checkpoint.identify(folder))
    return files.digest_of(_shaping(folder))


def identify(folder: Path, base: str | None) -> ModelId:
    """As a receipt would, apart from the template. `base` is for an adapter."""
    from sov33.backends.local import choose_model, locating

    if _is_nanojev(folder):
        checkpoint.read_settings(folder)
        return checkpoint.identify(folder)
    spec = choose_model(str(folder), Options(base=base, device="cpu"))
    return locating.identify(spec, *locating.fetch(spec, lambda *_: None))


def _is_nanojev(folder: Path) -> bool:
    return (folder / checkpoint.BACKBONE).is_dir()


def _shaping(folder: Path) -> set[Path]:
    settings = (path for pattern in _SETTINGS for path in folder.glob(pattern))
    return {*files.weight_files(folder), *files.tokenizer_files(folder), *settings}
