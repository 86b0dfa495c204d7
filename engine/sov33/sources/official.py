"""A benchmark's own data at a commit: fetched once, then kept in normalized form."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from sov33.errors import Error
from sov33.records import Item, Origin
from sov33.sources import extras, remote, stored
from sov33.sources.base import Reference
from sov33.sources.catalog import Dataset, catalog
from sov33.sources.normalize import Part, Rows, joined, normalize

EXAMPLES = "examples.json"


def origin(dataset: Dataset, split: str, rows: Rows, name: str, revision: str | None) -> Origin:
    source_split = dataset.source_split or "+".join(dataset.parts_of(split))
    return Origin(name, revision, dataset.license, source_split, rows.excluded, dataset.withheld)


def official_rows(dataset: Dataset, split: str, languages: Sequence[str], cache: Path) -> Rows:
    return joined(
        _cached(dataset, *piece, cache) or _fetch(dataset, *piece, cache)
        for piece in _pieces(dataset, split, languages)
    )


def _pieces(dataset: Dataset, split: str, languages: Sequence[str]) -> list[tuple[str, str | None]]:
    """One split in one language is fetched and cached as a unit."""
    codes: Sequence[str | None] = languages or [None]
    return [(name, code) for name in dataset.parts_of(split) for code in codes]


def _cached(dataset: Dataset, split: str, language: str | None, cache: Path) -> Rows | None:
    if dataset.host == "shipped":
        return _download(dataset, split, language, cache)
    return stored.read_cached(stored.cache_path(cache, dataset, split, language))


def _download(dataset: Dataset, split: str, language: str | None, cache: Path) -> Rows:
    pattern, spelling = dataset.splits[split], dataset.languages.get(language or "")
    subsets: Sequence[str | None] = dataset.subsets if "{subset}" in pattern else [None]
    names = [pattern.format(subset=subset, language=spelling) for subset in subsets]
    with TemporaryDirectory() as folder:
        paths = remote.download(dataset, names, Path(folder))
        parts = [
            Part(it, split, language, subset) for it, subset in zip(paths, subsets, strict=True)
        ]
        answers = extras.reference_answers(dataset, None, cache)
        return normalize(dataset, parts, answers, remote.read_download)


def _fetch(dataset: Dataset, split: str, language: str | None, cache: Path) -> Rows:
    rows = _download(dataset, split, language, cache)
    if dataset.tallies.get(split) not in (None, rows.tally()) and not dataset.mirrored:
        raise Error(
            f"The rows downloaded from {dataset.repo} do not match their pinned digest.",
            f"Check any mirror or proxy, {remote.USE_A_COPY}",
        )
    where = origin(dataset, split, rows, dataset.repo, dataset.revision)
    path = stored.cache_path(cache, dataset, split, language)
    stored.write(path, dataset, rows, where, split, [language] if language else [], {})
    return rows


def examples(items: list[Item]) -> str:
    """MMLU-Pro's worked examples, from its validation split."""
    shots = [
        {
            "category": item.tags.get("category"),
            "text": item.question["text"],
            "options": item.question["options"],
            "explanation": item.key["explanation"],
        }
        for item in items
    ]
    return msgspec.json.encode(shots).decode()


def reference(bench: str, split: str, languages: Sequence[str], cache: Path) -> Reference:
    """What is known here of the official data. Only the catalog's own spellings are known."""
    if (dataset := catalog().get(bench)) is None:
        return Reference(None, None, None)
    if split not in dataset.split_names or not dataset.has_languages(languages):
        return Reference(None, None, None)
    files = {
        name: digest
        for extra in dataset.extras
        if extra.use != "items"
        for name, digest in extra.sha256.items()
    }
    if bench == "mmlu_pro" and (shots := _cached(dataset, "validation", None, cache)):
        files[EXAMPLES] = stored.sha256(examples(shots.items).encode())
    pieces = []
    for piece in _pieces(dataset, split, languages):
        if (rows := _cached(dataset, *piece, cache)) is None:
            return Reference(dataset.revision, dataset.tallies.get(split), None, files)
        pieces.append(rows)
    rows = joined(pieces)
    return Reference(dataset.revision, rows.tally(), rows.items, files)
