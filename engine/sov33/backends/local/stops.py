"""Where a stop string ends a reply."""

from collections.abc import Callable, Sequence

from sov33.benchmarks.thinking import answer_start

_LONGEST_CHARACTER = 4
_SPOILT = "\N{REPLACEMENT CHARACTER}"


def find_stop(raw: str, stops: Sequence[str], opened: bool) -> int | None:
    """The offset of the first stop string. None fires inside thinking."""
    start = answer_start(raw, opened) if stops else None
    if start is None:
        return None
    return min((at for stop in stops if (at := raw.find(stop, start)) >= 0), default=None)


class Stopper:
    """Finds the first token that completes a stop string, however many arrive at a time."""

    def __init__(
        self, stops: Sequence[str], decode: Callable[[Sequence[int]], str], opened: bool
    ) -> None:
        self._stops, self._decode, self._opened = stops, decode, opened
        # A token holds at least a byte, so this many cover any stop string.
        self._reach = max((len(stop.encode()) for stop in stops), default=0) + 1
        self._seen = 0
        self.length: int | None = None

    def stops(self, tokens: Sequence[int]) -> bool:
        start, self._seen = self._seen, len(tokens)
        if self.length is None and self._stops and self._near(tokens, start, len(tokens)):
            ends = range(start + 1, len(tokens) + 1)
            self.length = next((end for end in ends if self._ends_at(tokens, end)), None)
        return self.length is not None

    def _near(self, tokens: Sequence[int], start: int, end: int) -> bool:
        """A cut through a character can spoil the bytes beside it, and a line end may be one."""
        for more in range(_LONGEST_CHARACTER):
            tail = self._decode(tokens[max(0, start - self._reach - more) : end])
            if not tail.startswith(_SPOILT):
                break
        return any(stop in tail for stop in self._stops) or (end > start + 1 and _SPOILT in tail)

    def _ends_at(self, tokens: Sequence[int], end: int) -> bool:
        return (
            self._near(tokens, end - 1, end)
            and find_stop(self._decode(tokens[:end]), self._stops, self._opened) is not None
        )
