"""Third-party prompt and grading files: a local copy, or the pinned one checked by digest."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sov33.errors import Error
from sov33.sources import remote, stored
from sov33.sources.catalog import Dataset, Extra
from sov33.sources.reader import read_text
from sov33.writing import replace_file


def locate(extra: Extra, names: Collection[str], near: Path | None, cache: Path) -> dict[str, Path]:
    found = {name: _beside(extra, name, near) or _cached(extra, name, cache) for name in names}
    if missing := [name for name, path in found.items() if path is None]:
        _fetch(extra, missing, cache)
    return {name: path or _cache_path(extra, name, cache) for name, path in found.items()}


def texts(extra: Extra, names: Collection[str], near: Path | None, cache: Path) -> dict[str, str]:
    return {name: read_text(path) for name, path in locate(extra, names, near, cache).items()}


def reference_answers(dataset: Dataset, near: Path | None, cache: Path) -> Path | None:
    for extra in dataset.extras:
        if extra.use == "items":
            [path] = locate(extra, extra.sha256, near, cache).values()
            return path
    return None


def _beside(extra: Extra, name: str, near: Path | None) -> Path | None:
    patterns = (pattern.format(name=name) for pattern in extra.local)
    return next((path for it in patterns for path in sorted(near.glob(it))), None) if near else None


def _cache_path(extra: Extra, name: str, cache: Path) -> Path:
    return cache / "files" / (extra.sha256[name] + Path(name).suffix)


def _cached(extra: Extra, name: str, cache: Path) -> Path | None:
    path = _cache_path(extra, name, cache)
    with suppress(OSError):
        if stored.sha256(path.read_bytes()) == extra.sha256[name]:
            return path
    return None


def _fetch(extra: Extra, names: list[str], cache: Path) -> None:
    with TemporaryDirectory() as folder:
        paths = remote.download(extra, [extra.path.format(name=it) for it in names], Path(folder))
        for name, path in zip(names, paths, strict=True):
            data = path.read_bytes()
            if stored.sha256(data) != extra.sha256[name]:
                raise Error(
                    f"The download of {name} from {extra.repo} does not match its pinned digest.",
                    "Check any mirror or proxy, or put the file in the --data folder.",
                )
            kept = _cache_path(extra, name, cache)
            kept.parent.mkdir(parents=True, exist_ok=True)
            replace_file(kept, data)
