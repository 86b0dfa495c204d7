"""`sov33 prepare`: a benchmark's rows in one file that a machine without a network can run."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from sov33 import home
from sov33.errors import BadInput, Error, disk_faults
from sov33.sources import stored
from sov33.sources.base import DataRequest
from sov33.sources.catalog import Dataset, find
from sov33.sources.loader import extra_files, open_copy, prompt_files
from sov33.sources.record import plain
from sov33.sources.stored import Source, source_path


def prepare(
    bench: str,
    output: Path,
    *,
    cache: Path | None = None,
    config: str | None = None,
    language: str | None = None,
    revision: str | None = None,
    split: str | None = None,
    data: Path | None = None,
) -> Source:
    """Write `output` and its `.source.json`. `language` may be `all`, or a list with commas."""
    cache = cache or home.folder("datasets")
    dataset = _at_revision(find(bench), revision)
    if data:  # Only a digest of ours can give a local copy a revision.
        dataset = find(bench)
    if config and plain(config) != plain(dataset.config):
        if not dataset.languages:
            raise BadInput(
                f"{dataset.bench} has no configuration {config!r} to prepare.",
                f"Use {dataset.config}, or leave --config out.",
            )
        # A multilingual set's configurations are its languages.
        if language and dataset.pick_languages([language]) != dataset.pick_languages([config]):
            raise BadInput(f"--config {config} and --language {language} differ.", "Give one.")
        language = config
    if output.suffix != ".jsonl":
        raise BadInput(f"{output} would hold JSONL.", "Give --output a name that ends in .jsonl.")
    languages = (language,) if language else ()
    request = DataRequest(bench, "", split, languages, str(data) if data else None)
    with disk_faults():
        if output.exists() and not source_path(output).exists():
            raise BadInput(f"{output} exists, and is no prepared file.", "Choose another --output.")
        copy = open_copy(dataset, request, cache)
        files = extra_files(dataset, "grading", copy, cache)
        # Only one protocol needs these, so a local copy may go without them.
        with suppress(*([Error] if data else [])):
            files |= prompt_files(dataset, copy, cache)
        return stored.write(
            output, dataset, copy.rows, copy.origin, copy.split, copy.languages, files
        )


def _at_revision(dataset: Dataset, revision: str | None) -> Dataset:
    if revision is None or revision.lower() == dataset.revision:
        return dataset
    if not re.fullmatch("[0-9a-fA-F]{40}", revision):
        raise BadInput(
            f"The revision {revision[:60]!r} is not a full commit: a branch or a tag can move.",
            "Give its 40 hex digits, or leave --revision out to use the pin.",
        )
    if dataset.host == "shipped":
        raise BadInput(f"{dataset.bench} has no revisions.", "Leave --revision out.")
    return replace(dataset, revision=revision.lower(), tallies={})
