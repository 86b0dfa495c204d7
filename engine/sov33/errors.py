"""Failures that are shown to people: a cause and a next step, never a traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class Error(Exception):
    """A check or a run failed."""

    exit_code = 1

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause} {self.next_step}".strip()


class BadInput(Error):
    """An argument, a setting or a file cannot be used."""

    exit_code = 2


class OutOfMemory(Error):
    """The model or its work does not fit."""


class ReplyFailed(Error):
    """One request failed. The run goes on, and `resume` tries it again."""


class ReplyImpossible(ReplyFailed):
    """One request failed in a way that no retry can cure, such as a prompt over the context."""


@contextmanager
def disk_faults() -> Iterator[None]:
    """Put what the system refuses into words."""
    try:
        yield
    except BrokenPipeError:  # Whoever read the output has seen enough.
        raise
    except OSError as error:
        try:
            Path.cwd()
        except FileNotFoundError:
            raise Error("The working folder was deleted.", "Change to another.") from error
        raise Error(
            f"Cannot use {error.filename or 'the disk'}: {error.strerror or error}.",
            "Check the path, its permissions and the free space.",
        ) from error
