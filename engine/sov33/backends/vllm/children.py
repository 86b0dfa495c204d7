"""The processes that vLLM starts: engines, their GPU workers and a coordinator.

Each one dies with its parent, listens on loopback only, and leaves a note of why it failed.
"""

import logging
import multiprocessing
import os
import shutil
import socket
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from sov33.backends.vllm.failures import out_of_memory
from sov33.processes import kill_children

_FAILURES = "failures"
_REPORTERS = ("vllm.v1.engine.core", "vllm.v1.executor.multiproc_executor")
_KEY = "sov33"


class Children:
    def __init__(self) -> None:
        self._notes = Path(tempfile.mkdtemp(prefix="sov33-"))
        self._started: set[Any] = set()

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Adopt the processes that start meanwhile."""
        _listen_on_loopback()
        before = set(multiprocessing.active_children())
        _inherited()[_KEY] = _Passenger(self._notes)
        try:
            yield
        finally:
            del _inherited()[_KEY]
            self._started = set(multiprocessing.active_children()) - before

    def note(self, name: str) -> str:
        with suppress(FileNotFoundError):
            return (self._notes / name).read_text()
        return ""

    def failures(self) -> str:
        """One exception a line, the earliest first."""
        return self.note(_FAILURES)

    @contextmanager
    def ending(self) -> Iterator[None]:
        """Afterwards they are gone, and so the next model finds the GPU's memory free."""
        workers = []
        for child in self._started:
            with suppress(psutil.NoSuchProcess):
                workers += psutil.Process(child.pid).children()
        try:
            yield
        finally:
            for child in self._started:
                child.kill()
                child.join()
            psutil.wait_procs(workers, timeout=10)
            shutil.rmtree(self._notes, ignore_errors=True)


def leave_note(name: str, text: str) -> None:
    """In one of vLLM's processes, add to what `Children.note` reads."""
    with (_inherited()[_KEY].notes / name).open("a") as file:
        print(text, file=file)


def _inherited() -> Any:
    """multiprocessing pickles this for each process that it spawns, and that one for its own.

    vLLM has no hook that reaches all of its processes, or that runs before its slow imports.
    """
    return vars(multiprocessing.current_process())["_config"]


class _Passenger:
    def __init__(self, notes: Path) -> None:
        self.notes = notes

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.notes, os.getpid(), multiprocessing.parent_process() is None)


def _arrive(notes: Path, parent: int, first_generation: bool) -> _Passenger:
    os.setpgrp()  # Ctrl-C is for the worker, which pauses its runs and then ends the engine.
    watch = parent, notes if first_generation else None
    threading.Thread(target=_die_with, args=watch, daemon=True).start()
    for name in _REPORTERS:  # vLLM's own set-up of logging would remove a handler.
        logging.getLogger(name).addFilter(_note_failure)
    _listen_on_loopback()
    return _Passenger(notes)


def _die_with(parent: int, notes: Path | None) -> None:
    """However the worker ends, nothing may keep its GPU."""
    while os.getppid() == parent:
        time.sleep(0.2)
    kill_children()
    if notes:
        shutil.rmtree(notes, ignore_errors=True)
    os._exit(1)


def _note_failure(record: logging.LogRecord) -> bool:
    """With its whole chain: memory that runs out in a CUDA graph surfaces as another error."""
    error = record.exc_info[1] if record.exc_info else None
    while error is not None:
        text = " ".join(traceback.format_exception_only(error)[0].split())
        with suppress(OSError):
            leave_note(_FAILURES, text)
        if out_of_memory(text):  # vLLM would carry on, and the other GPUs wait for this one.
            ending = threading.Timer(1, os._exit, [1])
            ending.daemon = True
            ending.start()
        error = error.__context__
    return True


@cache
def _listen_on_loopback() -> None:
    """torch's store listens on every interface, whatever its host, unless given a socket."""
    from torch.distributed import TCPStore  # type: ignore[attr-defined]

    create: Any = TCPStore.__init__

    def on_loopback(store: Any, host_name: str, port: int, *rest: Any, **options: Any) -> None:
        serves = options.get("is_master") and "master_listen_fd" not in options
        if serves and host_name == "127.0.0.1":
            listener = socket.create_server((host_name, port))
            port, options["master_listen_fd"] = listener.getsockname()[1], listener.detach()
        create(store, host_name, port, *rest, **options)

    TCPStore.__init__ = on_loopback  # type: ignore[assignment, method-assign]
