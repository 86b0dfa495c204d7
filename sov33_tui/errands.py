"""Slow or heavy work runs as a command of its own, so the console stays quick and small."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import IO, Any


class Errand:
    """It writes to files and has its own session, so a dropped connection does not end it."""

    def __init__(self, arguments: Sequence[str], module: str = "sov33") -> None:
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._started = time.monotonic()
        self.printed = b""
        self.notes: list[str] = []
        """What it has said to people. A progress bar leaves its latest form."""
        self.exit_code: int | None = None

    @property
    def running(self) -> bool:
        return self.exit_code is None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @cached_property
    def results(self) -> list[dict[str, Any]]:
        """The lines of JSON that it has printed."""
        found = []
        for line in self.printed.splitlines():
            with suppress(ValueError):  # The last line may be half written.
                found.append(json.loads(line))
        return found

    @property
    def latest(self) -> str:
        return self.notes[-1] if self.notes else ""

    @property
    def problem(self) -> str:
        said = "\n".join(self.notes)
        if "Error: " in said and "Traceback" not in said:
            return said.rpartition("Error: ")[2]
        return self.latest or f"It ended with exit code {self.exit_code}."

    async def run(self, on_news: Callable[[], object] = lambda: None, *, outlive: bool) -> None:
        """If this is cancelled, the command goes on only with `outlive`."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            child = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            try:
                seen = None
                while self.running:
                    await asyncio.sleep(0.05)
                    self.exit_code = child.poll()
                    if seen != (seen := (_size(out), _size(err), self.exit_code)):
                        said = _tail(err, 2**14).decode(errors="replace")
                        self.printed = _tail(out, 2**26)
                        vars(self).pop("results", None)
                        self.notes = [line for line in said.splitlines() if line.strip()]
                        on_news()
            finally:
                if self.running and not outlive:
                    with suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGTERM)  # With its own helpers.


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes], most: int) -> bytes:
    """Without moving the offset, which the child shares."""
    size = _size(file)
    return os.pread(file.fileno(), min(size, most), max(0, size - most))
