"""The data that a receipt's questions are compared with."""

import hashlib
from contextlib import suppress
from pathlib import Path

from sov33 import benchmarks, home, seeds, sources
from sov33.benchmarks.own_definition import DEFINITION, definition_of
from sov33.errors import BadInput, Error
from sov33.receipts import format as fmt
from sov33.receipts.digests import tally
from sov33.receipts.integrity import check_documents, check_root
from sov33.records import Config, Generation, Item
from sov33.sources.base import Data, DataRequest, Reference
from sov33.sources.catalog import catalog, withheld


def load_data(generation: Generation, path: str | None) -> Data:
    """The data that a receipt's names point to: ours at its pin, or the user's copy."""
    if path is not None and _is_own(generation):
        return _own_data(generation, path)
    languages = tuple(generation.languages)
    request = DataRequest(generation.bench, generation.protocol, generation.split, languages, path)
    return sources.load(request, home.folder("datasets"))


def fetch_pinned(receipt: fmt.Receipt) -> None:
    """Fetch its data at our pin, so that the questions are confirmed. Verify reports any fault."""
    with suppress(Error, fmt.Broken):
        config = check_documents(receipt, check_root(receipt)).config
        if _claims_pin(config):
            load_data(config.experiment.generation, None)


def withheld_items(config: Config, path: str | None) -> list[Item]:
    generation = config.experiment.generation
    items = seeds.draw(
        load_data(generation, path).items, generation.selected.count, generation.seed
    )
    if tally(items) != generation.selected:
        raise BadInput(
            "The run's rows are withheld, and this data does not give its questions.",
            "Give the data that it was run on with --data.",
        )
    return items


def _claims_pin(config: Config) -> bool:
    dataset = catalog().get(config.experiment.generation.bench)
    claimed = config.environment.dataset.revision
    return dataset is not None and claimed is not None and claimed == dataset.revision


class KnownData:
    def __init__(self, data: str | None) -> None:
        self._data, self.data_given = data, data is not None

    def withheld(self, bench: str) -> bool | None:
        return withheld(bench) if benchmarks.exists(bench) else None

    def reference(self, config: Config) -> Reference:
        generation = config.experiment.generation
        if self._data is not None:
            return _reference(load_data(generation, self._data))
        if _is_own(generation):
            return _from_settings(generation)
        found = sources.reference(
            generation.bench, generation.split, generation.languages, home.home() / "datasets"
        )
        if found.revision is None and _claims_pin(config):
            raise fmt.Broken(fmt.CONFIG, "the official data has no such split or languages")
        return found


def _reference(data: Data) -> Reference:
    texts = data.prompt_files | data.grading_files
    hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}
    return Reference(None, data.tally, data.items, hashes)


def _is_own(generation: Generation) -> bool:
    return generation.bench not in benchmarks.NAMES


def _own_data(generation: Generation, path: str) -> Data:
    """`path` is a user's whole benchmark, or only its table."""
    from sov33.sources import own

    if path.lower().endswith(".toml") and (defined := own.find(path)):
        return own.load(defined.definition, Path(defined.data))
    with fmt.blaming(fmt.CONFIG):
        definition = definition_of(generation.prompts[DEFINITION])
    return own.load(definition, Path(path))


def _from_settings(generation: Generation) -> Reference:
    """A benchmark of that name counts only if it is the same: its owner may have edited it."""
    from sov33.sources import own

    with suppress(Error):
        if defined := own.find(generation.bench):
            data = own.load(defined.definition, Path(defined.data))
            if (data.tally, data.prompt_files) == (generation.items, generation.prompts):
                return _reference(data)
    return Reference(None, None, None)
