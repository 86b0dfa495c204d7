"""Which files make a model, and their digests."""

import hashlib
import json
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sov33 import home
from sov33.backends import lora
from sov33.errors import BadInput
from sov33.receipts.digests import fingerprint

# In the order in which transformers looks for them.
WEIGHT_NAMES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
_OLD_VOCABULARIES = ("*.model", "*.tiktoken", "vocab.*", "merges.txt")
# A write in the same tick of a file system's clock leaves the times as they were.
_SETTLED_SECONDS = 2


def weight_names(folder: Path) -> list[str]:
    if lora.holds_adapter(folder):
        return [lora.WEIGHTS]
    name = next((name for name in WEIGHT_NAMES if (folder / name).exists()), None)
    if name is None or not name.endswith(".json"):
        return [name] if name else []
    try:
        return sorted(set(json.loads((folder / name).read_bytes())["weight_map"].values()))
    except (ValueError, KeyError) as error:
        raise BadInput(f"{folder / name} is not an index of weights: {error!r}.") from error


def weight_files(folder: Path) -> list[Path]:
    files = [folder / name for name in weight_names(folder) or WEIGHT_NAMES[:1]]
    for path in files if lora.holds_adapter(folder) else (folder / "config.json", *files):
        if not path.is_file():
            raise BadInput(
                f"{folder} has no {path.name}.",
                "Give a whole model, as `save_pretrained` writes it.",
            )
    return files


def check_whole(folder: Path) -> None:
    """A damaged `generation_config.json` would otherwise lose its stop tokens without a word."""
    from safetensors import SafetensorError, safe_open

    for path in (*weight_files(folder), *folder.glob("generation_config.json")):
        try:
            if path.suffix == ".json":
                json.loads(path.read_bytes())
            elif path.suffix == ".safetensors":
                safe_open(path, "numpy")
        except (SafetensorError, ValueError) as error:
            raise BadInput(
                f"{path} is cut short or damaged.",
                "Copy or download it again. In a git clone, run `git lfs pull`.",
            ) from error


def config_files(folder: Path, remote_code: bool) -> list[Path]:
    return [folder / "config.json", *(folder.glob("*.py") if remote_code else ())]


def tokenizer_files(folder: Path) -> list[Path]:
    vocabulary = ("tokenizer.json",) if (folder / "tokenizer.json").exists() else _OLD_VOCABULARIES
    return [path for name in (*vocabulary, *_TOKENIZER_SETTINGS) for path in folder.glob(name)]


def digest_of(files: Iterable[Path]) -> str:
    """Over each file's name and SHA-256, which is fast and is what the Hub shows."""
    paths = list(files)
    with ThreadPoolExecutor(8) as pool:
        hashes = pool.map(_sha256, paths)
        return fingerprint({path.name: sha for path, sha in zip(paths, hashes, strict=True)})


def stamp(files: Iterable[Path]) -> str:
    """Changes whenever a file does: no program can set a file's change time back."""
    stats = [(str(path.resolve()), path.stat()) for path in sorted(files)]
    facts = [(p, s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in stats]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _sha256(path: Path) -> str:
    before = stamp([path])
    cached = home.folder("digests") / before
    if cached.exists():
        return cached.read_text()
    settled = time.time() - path.stat().st_ctime > _SETTLED_SECONDS
    with path.open("rb") as file:
        sha = hashlib.file_digest(file, "sha256").hexdigest()
    if settled and stamp([path]) == before:
        home.create_private(cached, sha.encode())
    return sha
