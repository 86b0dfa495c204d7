"""data/datasets.toml: where each benchmark's data is pinned, and its splits and languages."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

from sov33.errors import BadInput
from sov33.records import Tally
from sov33.sources.record import plain

DATA = files("sov33") / "data"
Host = Literal["hub", "github", "shipped"]


class Remote(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    host: Host = "hub"
    repo: str
    revision: str | None = None


class Extra(Remote, frozen=True, kw_only=True):
    """Third-party files of one folder that a benchmark needs beside its rows."""

    use: Literal["prompt", "grading", "items"]
    path: str
    """In the repository. `{name}` is the file's name among `sha256`."""
    local: list[str]
    """Where a local copy may lie, as patterns from the data's folder, best first."""
    sha256: dict[str, str]


class Dataset(Remote, frozen=True, kw_only=True):
    bench: str
    license: str
    config: str = "default"
    splits: dict[str, str]
    """Each split's file in the repository. The first is the default."""
    source_split: str | None = None
    """The source's name for its only split, where that is not ours."""
    pooled: bool = False
    """Whether the split `all` takes every split."""
    names: list[str] = []
    """What else a local copy's file may be called."""
    subsets: list[str] = []
    """Tasks or subjects that come as one file each."""
    language: str = "en"
    languages: dict[str, str] = {}
    """A multilingual set's languages, each with its spelling in the repository."""
    withheld: bool = False
    tallies: dict[str, Tally] = {}
    mirrored: bool = False
    """The tallies are of the authors' files, and the repository is someone else's copy of them.
    If it differs it is still used, but its runs claim no pin."""
    extras: list[Extra] = []

    @property
    def split_names(self) -> list[str]:
        return [*self.splits, "all"] if self.pooled else list(self.splits)

    def has_languages(self, codes: Sequence[str]) -> bool:
        """Whether `pick_languages` could have given these."""
        in_order = [code for code in self.languages if code in codes]
        return list(codes) == in_order and bool(codes) == bool(self.languages)

    def split(self, name: str | None) -> str:
        default = next(iter(self.splits))
        name = (name or default).lower()
        name = {"val": "validation", self.source_split: default}.get(name, name)
        if name == "all" and len(self.splits) == 1:
            return default
        if name not in self.split_names:
            known = ", ".join(self.split_names)
            raise BadInput(f"{self.bench} has no split {name!r}.", f"Use: {known}.")
        return name

    def parts_of(self, split: str) -> list[str]:
        return list(self.splits) if split == "all" else [split]

    def pick_languages(self, names: Sequence[str]) -> list[str]:
        """In the catalog's spelling and order; empty for a set with one language."""
        known = list(self.languages) or [self.language]
        picked: set[str] = set()
        for name in _listed(names):
            found = [code for code in known if plain(name) in ("all", plain(code), code[:2])]
            if not found:
                raise BadInput(
                    f"{self.bench} has no language {name!r}.", f"Use: {', '.join(known)}."
                )
            picked.update(found)
        if self.languages and not picked:
            raise BadInput(
                f"{self.bench} comes in {len(known)} languages.",
                f"Choose with --language: all, or any of {', '.join(known)}.",
            )
        return [code for code in self.languages if code in picked]


def _listed(names: Sequence[str]) -> list[str]:
    return [part.strip() for name in names for part in name.split(",") if part.strip()]


def asks_for_all(languages: Sequence[str]) -> bool:
    return "all" in map(plain, _listed(languages))


@cache
def catalog() -> dict[str, Dataset]:
    tables = msgspec.toml.decode((DATA / "datasets.toml").read_bytes())
    subsets = tables.pop("subsets")
    return {
        bench: msgspec.convert(
            {**table, "bench": bench, "subsets": subsets.get(table.get("subsets"), [])}, Dataset
        )
        for bench, table in tables.items()
    }


def find(bench: str) -> Dataset:
    for name, dataset in catalog().items():
        if plain(name) == plain(bench):
            return dataset
    if plain(bench) == "arena":
        raise BadInput(
            "The Arena rates models from people's votes, so it cannot be run.",
            "Use `sov33 arena enter MODEL`, then `sov33 arena ingest` or `sov33 arena vote`.",
        )
    raise BadInput(f"There is no benchmark {bench!r}.", f"Use: {', '.join(catalog())}.")


def withheld(bench: str) -> bool:
    """Whether the terms of its data forbid republishing the rows."""
    return bench in catalog() and catalog()[bench].withheld


def languages(bench: str) -> list[str]:
    """A multilingual set's languages; empty for any other."""
    return list(find(bench).languages)
