"""Normalized rows on disk with a `.source.json` beside them: prepared files and the cache."""

import hashlib
from io import BytesIO
from pathlib import Path

import msgspec
from msgspec import Struct

from sov33.receipts.digests import canon, digest
from sov33.receipts.format import pretty
from sov33.records import Item, Origin
from sov33.sources.catalog import Dataset
from sov33.sources.normalize import Rows
from sov33.writing import replace_file, replacing

SCHEMA = "sov33.source/v1"
"""Raise the version whenever items come out differently: older copies are then made again."""


class Source(Struct, frozen=True):
    schema: str
    benchmark: str
    source: str
    revision: str | None
    config: str
    language: str
    """Several are joined by commas."""
    split: str
    source_split: str
    license: str | None
    normalized_sha256: str
    counts: dict[str, int]
    excluded: dict[str, int]
    files: dict[str, str] = {}
    """Third-party prompt and grading files, so that a machine without a network has them."""


def source_path(path: Path) -> Path:
    return path.with_name(Path(path.name.removesuffix(".gz")).stem + ".source.json")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write(
    path: Path,
    dataset: Dataset,
    rows: Rows,
    origin: Origin,
    split: str,
    languages: list[str],
    files: dict[str, str],
) -> Source:
    path.parent.mkdir(parents=True, exist_ok=True)
    whole = hashlib.sha256()
    with replacing(path, private=dataset.withheld) as file:
        for item in rows.items:
            file.write(line := canon(item) + b"\n")
            whole.update(line)
    kept, dropped = len(rows.items), sum(rows.excluded.values())
    source = Source(
        schema=SCHEMA,
        benchmark=dataset.bench,
        source=origin.name,
        revision=origin.revision,
        config=",".join(languages) or dataset.config,
        language=",".join(languages) or dataset.language,
        split=split,
        source_split=origin.source_split,
        license=origin.license,
        normalized_sha256=whole.hexdigest(),
        counts={"source": kept + dropped, "included": kept, "excluded": dropped},
        excluded=rows.excluded,
        files=files,
    )
    replace_file(source_path(path), pretty(source))
    return source


def cache_path(cache: Path, dataset: Dataset, split: str, language: str | None) -> Path:
    name = f"{split}.{language or dataset.language}.jsonl"
    return cache / dataset.bench / str(dataset.revision) / name


def read_cached(path: Path) -> Rows | None:
    """None for a copy that is missing, damaged or of another version."""
    try:
        source = msgspec.json.decode(source_path(path).read_bytes(), type=Source)
        data = path.read_bytes()
        if source.schema != SCHEMA or sha256(data) != source.normalized_sha256:
            return None
        items = msgspec.json.Decoder(Item).decode_lines(data)
    except (OSError, ValueError):
        return None
    return Rows(items, [digest(line[:-1]) for line in BytesIO(data)], source.excluded)
