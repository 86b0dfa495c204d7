"""Reading the files that `sov33 prepare` wrote, perhaps on another machine."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sov33.errors import BadInput
from sov33.receipts.digests import canon, digest
from sov33.records import Item
from sov33.sources import stored
from sov33.sources.base import DataRequest
from sov33.sources.catalog import Dataset, asks_for_all, find
from sov33.sources.layout import tables_in
from sov33.sources.normalize import Rows, claim_id, joined
from sov33.sources.reader import has_columns, read, read_text
from sov33.sources.stored import Source, source_path

FIELDS = Item.__struct_fields__
AGAIN = "Run `sov33 prepare` again, and keep the two files together."


def read_source(path: Path) -> Source:
    beside = source_path(path)
    if not path.is_file():
        raise BadInput(f"There is no file {path}.", "Check the path.")
    if not beside.is_file():
        raise BadInput(f"{path} has no {beside.name} beside it.", AGAIN)
    try:
        source = msgspec.json.decode(read_text(beside), type=Source)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{beside} is damaged: {error}.", AGAIN) from None
    if source.schema != stored.SCHEMA:
        raise BadInput(f"{beside} is from another version of SOV33.", AGAIN)
    return source


def prepared_requests(paths: Sequence[Path], protocol: str = "choice") -> list[DataRequest]:
    """One request for each benchmark and split among the files, in the order given."""
    runs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in paths:
        source = read_source(path)
        dataset = find(source.benchmark)
        runs[dataset.bench, dataset.split(source.split)].append(str(path.absolute()))
    return [
        DataRequest(bench, protocol, split, path=first, more_paths=tuple(more))
        for (bench, split), (first, *more) in runs.items()
    ]


def prepared_in(dataset: Dataset, path: Path, split: str | None) -> list[Path]:
    """The prepared files that a path names: itself, or those of a folder for this split."""
    if not path.is_dir():
        return [path] if _is_prepared(path) else []
    paired = (it for it in tables_in(path, 1) if source_path(it).is_file())
    found = [(it, read_source(it)) for it in paired if _is_prepared(it)]
    found = [(it, source) for it, source in found if source.benchmark == dataset.bench]
    if split is None and len({source.split for _, source in found}) == 1:
        return [it for it, _ in found]
    wanted = dataset.split(split)
    return [it for it, source in found if source.split in (wanted, *dataset.parts_of(wanted))]


def _is_prepared(path: Path) -> bool:
    """The `arc.source.json` of `arc.jsonl` says nothing of the `arc.csv` that it was made from."""
    return (path.suffix == ".jsonl" and source_path(path).is_file()) or has_columns(path, FIELDS)


def read_prepared(
    dataset: Dataset, paths: Sequence[Path], split: str | None, asked: Sequence[str]
) -> tuple[Rows, list[Source]]:
    """The asked rows, in the order of the official data whatever the order of the files."""
    sources = [read_source(path) for path in paths]
    for path, source in zip(paths, sources, strict=True):
        if source.benchmark != dataset.bench:
            raise BadInput(
                f"{path} was prepared for {source.benchmark[:40]!r}, not {dataset.bench}.",
                "Check the benchmark's name.",
            )
    languages = dataset.pick_languages(asked or ["all"])
    files = list(zip(paths, sources, strict=True))
    files = [it for it in files if set(it[1].language.split(",")) & set(languages)] or files
    first_seen: dict[str, tuple[Path, str]] = {}
    rows = joined(_read_rows(path, source, first_seen) for path, source in files)
    pieces: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, item in enumerate(rows.items):
        language = item.tags.get("language", "") if dataset.languages else ""
        pieces[item.tags.get("split", ""), language].append(at)
    splits = [name for name in dataset.splits if any(name == held for held, _ in pieces)]
    if not asked or asks_for_all(asked):
        languages = [code for code in languages if any(code == held for _, held in pieces)]
    order = []
    for name in dataset.parts_of(dataset.split(split)) if split or not splits else splits:
        for code in languages or [""]:
            if (name, code) not in pieces:
                raise BadInput(
                    f"{paths[0]} has no rows for {f'{code} {name}'.strip()}.",
                    "Prepare them too, or check --split and --language.",
                )
            order += pieces[name, code]
    kept = Rows([rows.items[at] for at in order], [rows.digests[at] for at in order], rows.excluded)
    return kept, [source for _, source in files]


def _read_rows(path: Path, source: Source, first_seen: dict[str, tuple[Path, str]]) -> Rows:
    """The digest is of the rows, not the bytes, so that CRLF or gzip on the way does no harm."""
    items, digests, whole = [], [], hashlib.sha256()
    for row in read(path, FIELDS):
        try:
            items.append(msgspec.convert(row.values, Item))
            line = canon(items[-1])
        except ValueError as error:
            raise row.fault(f"not a prepared row ({error})", AGAIN) from None
        claim_id(first_seen, items[-1].id, row)
        digests.append(digest(line))
        whole.update(line + b"\n")
    if whole.hexdigest() != source.normalized_sha256:
        raise BadInput(f"{path} does not match the digest in {source_path(path).name}.", AGAIN)
    return Rows(items, digests, source.excluded)
