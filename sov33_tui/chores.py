"""Work that no key waits for, done in short steps while the user's hands are still."""

import asyncio
import time
from collections.abc import Iterator

from textual.dom import DOMNode

_PAUSE = 0.06
"""Longer than any answer to a key takes."""
_BREATH = 0.001


class Chores:
    def __init__(self, owner: DOMNode) -> None:
        self._owner = owner
        self._left: dict[str, Iterator[None]] = {}
        self._not_before = 0.0

    def add(self, name: str, steps: Iterator[None]) -> None:
        """It takes the place of the chore of that name."""
        if not self._left:
            self._owner.run_worker(self._work())
        self._left[name] = steps

    def hold(self) -> None:
        self._not_before = time.monotonic() + _PAUSE

    async def _work(self) -> None:
        while self._left:
            await asyncio.sleep(max(self._not_before - time.monotonic(), _BREATH))
            if time.monotonic() >= self._not_before:
                name, steps = next(iter(self._left.items()))
                if next(steps, "ended") and self._left[name] is steps:
                    del self._left[name]
