"""Watch a repository whose hooks are out of reach."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from sov33.errors import Error
from sov33.trigger.pushes import Push, push_of
from sov33.trigger.repository import Repository
from sov33.writing import replace_file


def poll(repository: Repository) -> Iterator[Push]:
    """The branches that have moved since the last call. At first, only the default branch.

    A push counts as seen once the caller asks for the next, so an interrupted one comes again.
    """
    repository.update()
    path, branches = repository.workspace / "seen.json", repository.branches()
    if path.exists():
        seen = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    else:
        default = None
        with suppress(Error):  # HEAD is detached.
            default = repository.git("symbolic-ref", "HEAD").removeprefix("refs/heads/")
        seen = {
            name: at for name, at in branches.items() if default in branches and name != default
        }
    seen = {name: at for name, at in seen.items() if name in branches}
    replace_file(path, msgspec.json.encode(seen))
    for name, commit in branches.items():
        if seen.get(name) != commit:
            yield push_of(repository, commit, seen.get(name), name)
            seen[name] = commit
            replace_file(path, msgspec.json.encode(seen))
