"""A source's files, from wherever it is kept, and their rows."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from sov33.errors import Error
from sov33.sources import reader
from sov33.sources.catalog import DATA, Remote
from sov33.sources.record import Record

USE_A_COPY = "or give a local copy with --data."


def download(remote: Remote, names: Sequence[str], folder: Path) -> list[Path]:
    if remote.host == "shipped":
        return [Path(str(DATA / name)) for name in names]
    from sov33.sources.fetching import fetch  # A cached load need not import the Hub's client.

    return fetch(remote, names, folder)


def read_download(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[Record]:
    """The Hub's tables open with `datasets`, but not its CSV: pandas takes "None" for missing."""
    if path.suffix not in (".parquet", ".arrow"):
        return reader.read(path, required, optional)
    import datasets

    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    try:
        if path.suffix == ".arrow":
            table = datasets.Dataset.from_file(str(path), in_memory=True)
            table.data.validate(full=True)
        else:
            pattern, cache = glob.escape(str(path)), str(path.parent / "tables")
            table = datasets.Dataset.from_parquet(pattern, cache_dir=cache)
    except (ValueError, OSError, datasets.exceptions.DatasetsError) as error:
        raise Error(f"The Hub's {path.name} is damaged.", f"Try again, {USE_A_COPY}") from error
    rows = (Record(path, at, row, "record") for at, row in enumerate(table.to_list(), 1))
    return reader.take(path, rows, required, optional)
