"""Decides which positions the next step computes. The engine's lock guards every call."""

from collections import deque
from itertools import islice

from sov33.backends.packed.machine import MEMORY_ADVICE
from sov33.backends.packed.pages import Pages, pages_for
from sov33.backends.packed.sequences import Sequence, Span
from sov33.errors import OutOfMemory

OUTPUTS = 128
"""The most rows of logits in a step. Each is as wide as the vocabulary."""
REACH = 2**18
"""The most positions that a step's reply tokens may see in all. Its plans grow with this."""
GUESSING_ROWS = 32
"""A smaller step guesses boldly: reading the weights costs more than its rows do."""
WORTH_WAITING = 16
"""A sequence waits for another to compute this many positions that they have in common."""
REMEMBERED = 32
"""How many finished prompts stay in the cache."""


class SerialSchedule:
    lanes = 1
    capacity = 2

    def __init__(self) -> None:
        self.waiting: deque[Sequence] = deque()
        self.running: list[Sequence] = []

    def take(self) -> list[Span]:
        while self.waiting or self.running:
            self.running = self.running or [self.waiting.popleft()]
            [sequence] = self.running
            if not sequence.future.done():
                end = max(len(sequence.prompt), sequence.computed + 1)
                return [Span(sequence, sequence.computed, end)]
            self.running = []
        return []

    def forget(self) -> None:
        """It keeps no prompt."""


def _common_length(one: Sequence, other: Sequence) -> int:
    """The last token is always computed, for its logits."""
    most = min(len(one.prompt) - 1, len(other.prompt))
    differs = one.prompt[:most] != other.prompt[:most]
    first = int(differs.argmax()) if most else 0
    return first if most and differs[first] else most


class PackedSchedule:
    def __init__(self, pages: Pages, capacity: int, lanes: int, rows: int) -> None:
        self.pages, self.capacity, self.lanes, self.rows = pages, capacity, lanes, rows
        self.waiting: deque[Sequence] = deque()
        self.running: list[Sequence] = []
        self.finished: deque[Sequence] = deque()
        self.awaited: dict[Sequence, tuple[Sequence, int]] = {}
        self.worth_a_lane = min(3 * lanes, 12)
        """Fewer rows wait to join a running batch: each step costs a turn at the interpreter."""

    def take(self) -> list[Span]:
        """A fair share of the running sequences, then new ones while there is room."""
        self._retire()
        idle = [sequence for sequence in self.running if not sequence.busy]
        others_busy = len(idle) < len(self.running)
        decoding = [each for each in idle if len(each.tokens) - each.computed == 1]
        reading = [each for each in idle if len(each.tokens) - each.computed > 1]
        share = max(self.worth_a_lane, -(-len(self.running) // self.lanes))
        queue = deque(decoding[:share] if len(decoding) >= share + self.worth_a_lane else decoding)
        queue += reading
        spans: list[Span] = []
        rows, outputs, reach = self.rows, OUTPUTS, REACH
        while rows and outputs and reach > 0:
            sequence = queue.popleft() if queue else self._admit()
            if sequence is None:
                break
            start, boundary = sequence.computed, len(sequence.prompt) - 1
            affordable = min(outputs, -(-reach // len(sequence.tokens)))
            end = min(len(sequence.tokens), start + rows, max(start, boundary) + affordable)
            spans.append(Span(sequence, start, end))
            rows -= end - start
            outputs -= spans[-1].outputs
            reach -= spans[-1].outputs * end
        used = self.rows - rows
        if reach > 0 and spans:
            if others_busy and used < self.worth_a_lane:
                return []
            cheap = max(0, GUESSING_ROWS - used) // len(spans)
            most = min(max(cheap, 1), min(rows, outputs) // len(spans))
            spans = [Span(it, start, end + it.guess(most, cheap > 0)) for it, start, end in spans]
        for span in spans:
            self.pages.extend(span.sequence, span.end)
        return spans

    def forget(self) -> None:
        """Empty the cache of prompts."""
        self._retire(remembered=0)

    def _retire(self, remembered: int = REMEMBERED) -> None:
        for sequence in [each for each in self.running if not each.busy and each.future.done()]:
            self.running.remove(sequence)
            self.pages.release(sequence, keep=len(sequence.prompt))
            self.finished.append(sequence)
        while len(self.finished) > remembered:
            self.pages.release(self.finished.popleft())

    def _admit(self) -> Sequence | None:
        if len(self.running) >= self.capacity:
            return None
        while self.waiting and self.waiting[0].future.done():
            self.awaited.pop(self.waiting.popleft(), None)
        for sequence in list(islice(self.waiting, self.capacity)):
            if pages_for(sequence.length) > self.pages.count:
                cause = f"There is too little memory for {sequence.length + 1:,} tokens at once."
                sequence.finish(OutOfMemory(cause, MEMORY_ADVICE))
            if sequence.future.done() or self._must_wait(sequence):
                continue
            while not self.pages.reserve(sequence, *self._donor(sequence)):
                if not self.finished:
                    return None
                self.pages.release(self.finished.popleft())
            self.waiting.remove(sequence)
            self.running.append(sequence)
            return sequence
        return self._admit() if self.waiting and self.waiting[0].future.done() else None

    def _must_wait(self, sequence: Sequence) -> bool:
        """Is another sequence about to compute a good part of this one's prompt?"""
        if sequence in self.awaited:
            leader, common = self.awaited[sequence]
            if leader.computed < common and not leader.future.done():
                return True
            del self.awaited[sequence]
        _, ready = self._donor(sequence)
        for leader in self.running:
            if leader.computed < len(leader.prompt) and not leader.future.done():
                common = _common_length(sequence, leader)
                if common >= ready + WORTH_WAITING:
                    self.awaited[sequence] = leader, common
                    return True
        return False

    def _donor(self, sequence: Sequence) -> tuple[Sequence, int]:
        """Who holds the most of this prompt, and how much. A reply's positions round otherwise."""
        offers = [
            (other, min(other.computed, _common_length(sequence, other)))
            for other in (*self.running, *self.finished)
        ]
        return max(offers, key=lambda offer: offer[1], default=(sequence, 0))
