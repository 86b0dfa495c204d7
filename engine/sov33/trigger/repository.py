"""A model's git repository. Only its objects are read: never its working tree or its index."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

from sov33 import home
from sov33.errors import BadInput, Error
from sov33.paths import expanded
from sov33.text import first_line

# A hook is given these, and they would aim every later git command at the pushed repository.
_AIMING = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
)  # fmt: skip
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")


def git(folder: Path, *args: str) -> str:
    command = ["git", *(() if args[0] == "config" else _NO_HOOKS), "-C", str(folder), *args]
    quiet = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=quiet)
    except FileNotFoundError:
        raise Error("A trigger needs git.", "Install it.") from None
    if done.returncode:
        # Shortened last, as a login that has lost its @ is not recognised.
        cause = first_line(without_login(done.stderr.decode(errors="replace"))).rstrip(".")
        raise Error(f"`git {args[0]}` failed: {cause}.")
    return os.fsdecode(done.stdout).removesuffix("\n")


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


class Repository:
    def __init__(self, source: str) -> None:
        """`source` is a folder in a repository, or a URL, which is copied into the home."""
        for name in _AIMING:
            os.environ.pop(name, None)
        path = expanded(source)
        remote = not path.is_dir()
        if remote and (source.startswith("-") or ":" not in source):
            raise BadInput(f"There is no folder {source}.", "Give a repository's folder or URL.")
        if remote and re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@", source, re.IGNORECASE):
            raise BadInput(
                "A login in the URL would show in git's process arguments.",
                "Use SSH, or a git credential helper.",
            )
        self.url = source if remote else None
        self.source = without_login(source).rstrip("/") if remote else str(_git_dir(path))
        last = re.split("[/:]", self.source.removesuffix("/.git"))[-1].removesuffix(".git")
        self.name = last.strip(".") or "model"
        digest = hashlib.sha256(os.fsencode(self.source)).hexdigest()[:12]
        self.workspace = home.folder(f"trigger/{digest}")
        self.git_dir = self.workspace / "mirror.git" if remote else Path(self.source)
        # Each of a repository's working trees has its own HEAD.
        self._heads = self.git_dir if remote else path.absolute()

    def git(self, *args: str) -> str:
        return git(self.git_dir, *args)

    def setting(self, name: str) -> str:
        return self.git("config", "--default=", name)

    def update(self) -> None:
        if self.url is not None:
            git(self.workspace, "init", "--bare", "-q", self.git_dir.name)
            self.git("fetch", "-q", "--prune", "--", self.url, "+refs/heads/*:refs/heads/*")
            listed = self.git("ls-remote", "--symref", "--", self.url, "HEAD")
            if default := re.match(r"ref: (refs/heads/\S+)", listed):
                self.git("symbolic-ref", "HEAD", default[1])

    def branches(self) -> dict[str, str]:
        listed = self.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def commit(self, revision: str) -> str | None:
        """Nothing for what it does not hold, such as the zeros that stand before a new branch."""
        try:
            wanted = f"{revision}^{{commit}}"
            return git(self._heads, "rev-parse", "--verify", "--end-of-options", wanted)
        except Error:
            return None

    def files(self, commit: str) -> dict[str, tuple[str, int]]:
        """By path: the id of its content, and its size."""
        found = {}
        for line in filter(None, self.git("ls-tree", "-rlz", "--full-tree", commit).split("\0")):
            facts, _, path = line.partition("\t")
            *_, blob, size = facts.split()
            found[path] = (blob, 0 if size == "-" else int(size))
        return found


def _git_dir(folder: Path) -> Path:
    try:
        return (folder / git(folder, "rev-parse", "--git-common-dir")).resolve()
    except Error as error:
        raise BadInput(f"Cannot use {folder.absolute()} as a repository. {error}") from error
