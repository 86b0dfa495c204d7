"""From what a user calls MODEL to one set of weights and its runs."""

from pathlib import Path

from msgspec import Struct

from sov33 import settings
from sov33.errors import BadInput, Error
from sov33.options import Options
from sov33.paths import expanded
from sov33.receipts import format as fmt
from sov33.records import ModelId
from sov33.reports.results import Entry, Results, entry_of, weights_of
from sov33.runs.checks.opening import is_path, open_receipt
from sov33.store import runs
from sov33.store.db import opened

_SHORTEST_PREFIX = 4


class Subject(Struct, frozen=True):
    name: str
    weights: ModelId
    entries: list[Entry]
    """Newest first."""
    notices: list[str] = []


def find_model(model: str, results: Results) -> Subject:
    """A folder means the weights that it holds now, and a name those that ran last under it.

    A run's id means that run's weights.
    """
    if not model:
        raise BadInput("The model's name is empty.")
    name, options = settings.load().resolve(model, Options())
    served = bool(options.base_url)
    if is_receipt(name):
        raise BadInput(f"{name} is not a model.", "`sov33 import` a run, then give its id.")
    folder = expanded(name)
    if not served and is_path(str(folder)):
        return subject_of(folder.resolve().name, _hashed(folder, options), results)
    named = [
        entry
        for entry in results.entries.values()
        if entry.model == name
        and not (served and entry.weights.weights)
        and (entry.revision or "").startswith(_commit(options.revision))
    ]
    if not named and (entry := stored_run(model, results)):
        return subject_of(entry.model, entry.weights, results)
    known = list(dict.fromkeys(entry.weights for entry in named if entry.weights != ModelId()))
    notices = []
    if len(known) > 1:
        notices.append(
            f"{len(known)} sets of weights have run as {name}, and this is the newest."
            " A folder or a run's id names another."
        )
    return subject_of(name, known[0] if known else ModelId(), results, notices)


def subject_of(
    name: str, weights: ModelId, results: Results, notices: list[str] | None = None
) -> Subject:
    own = [entry for entry in results.entries.values() if entry.owner in (weights, name)]
    return Subject(name, weights, own, notices or [])


def stored_run(prefix: str, results: Results) -> Entry | None:
    if len(prefix) < _SHORTEST_PREFIX:
        return None
    with opened() as db:
        if not runs.select(db, "substr(runs.id, 1, ?) = ?", len(prefix), prefix):
            return None
        run = runs.find(db, prefix)
    if run.id not in results.entries:
        raise BadInput(f"Run {run.id} ({run.bench}, {run.state}) holds no model's results.")
    return results.entries[run.id]


def is_receipt(path: str) -> bool:
    """A run folder or an exported file, and not a model's folder."""
    return is_path(path) and (Path(path).is_file() or (Path(path) / fmt.ROOT).exists())


def read_entry(run: str) -> Entry:
    """A sealed run, wherever it lies."""
    with open_receipt(run) as source:
        if source.receipt.bare:
            raise BadInput(f"{run} holds only a root and a chain.", "Use the run's bundle.")
        entry = entry_of(source.run.id if source.run else run, source.receipt.documents, source.run)
    if entry is None or entry.root is None:
        raise Error(f"The receipt of {run} is damaged.", "`sov33 verify` says more.")
    return entry


def _commit(revision: str | None) -> str:
    """Receipts record commits, and only the Hub knows where a branch or a tag points."""
    return revision if revision and set(revision) <= set("0123456789abcdef") else ""


def _hashed(folder: Path, options: Options) -> ModelId:
    from sov33.backends import folders

    try:
        return weights_of(folders.identify(folder, options.base))
    except BadInput as error:
        raise BadInput(error.cause, "The id of one of its runs also names a model.") from error
