"""A receipt as a run folder."""

import os
import shutil
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path
from zipfile import BadZipFile

from sov33.errors import BadInput, Error
from sov33.receipts import format as fmt


def write(
    path: Path,
    documents: Mapping[str, bytes],
    rows: Iterable[bytes] | None,
    links: Iterable[bytes],
) -> None:
    """The folder appears whole or not at all. One left by an interrupted sealing is replaced."""
    draft, stale = (path.with_name(f".{path.name}.{kind}") for kind in ("draft", "stale"))
    for leftover in (draft, stale):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        for name, data in documents.items():
            _write(draft / name, [data])
        for name, lines in ((fmt.ROWS, rows), (fmt.CHAIN, links)):
            if lines is not None:
                _write(draft / name, (line + b"\n" for line in lines))
        script = draft / fmt.SCRIPT
        script.chmod(script.stat().st_mode | 0o100)
        if path.exists():
            path.rename(stale)
        draft.rename(path)
    finally:
        for leftover in (draft, stale):
            shutil.rmtree(leftover, ignore_errors=True)


def read(path: Traversable) -> fmt.Receipt:
    """`path` is a folder, on disk or inside a bundle."""
    present = [name for name in fmt.DOCUMENTS if (path / name).is_file()]
    rows, links = (
        fmt.Lines(partial(_lines, path / name)) if (path / name).is_file() else None
        for name in (fmt.ROWS, fmt.CHAIN)
    )
    return fmt.Receipt({name: read_whole(path / name) for name in present}, rows, links)


def read_whole(path: Traversable, limit: int = fmt.MAX_FILE) -> bytes:
    with readable(path), path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise _too_large(str(path), limit)
    return data


@contextmanager
def readable(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror or error}.") from error
    except (BadZipFile, EOFError, zlib.error, NotImplementedError, UnicodeError) as error:
        raise Error(f"{path} is damaged ({error}).", "Fetch or export it again.") from error


def _lines(path: Traversable) -> Iterator[bytes]:
    with readable(path), path.open("rb") as file:
        for i, line in enumerate(iter(partial(file.readline, fmt.MAX_FILE + 1), b"")):
            if len(line) > fmt.MAX_FILE:
                raise _too_large(f"{path}, row {i},", fmt.MAX_FILE)
            line = line.removesuffix(b"\n").removesuffix(b"\r")
            yield line if i else line.removeprefix(BOM_UTF8)


def _too_large(place: str, limit: int) -> BadInput:
    return BadInput(f"{place} is over the limit of {limit // 2**20} MiB.")


def _write(path: Path, parts: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())
