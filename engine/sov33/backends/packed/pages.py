"""The cache of keys and values, in pages that sequences with a common prefix share."""

import heapq
from collections import Counter
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from sov33.backends.packed.sequences import Sequence

PAGE = 64


def pages_for(positions: int) -> int:
    return -(-positions // PAGE)


class Layer:
    def __init__(self, keys: Tensor, values: Tensor) -> None:
        self.keys = keys
        """Page, head, feature, position. In float32, so that attention scores are too."""
        self.values = values
        """Page, head, position, feature."""
        self.key_table, self.value_table = keys.flatten(0, 2), values.flatten(0, 2)
        self._by_slot = keys.permute(0, 3, 1, 2), values.transpose(1, 2)

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.keys, self.values))

    def write(self, slots: tuple[Tensor, ...], key: Tensor, value: Tensor) -> None:
        """`slots` gives each token's page and offset. Any further rows are padding."""
        count = slots[0].shape[0]
        for cached, new in zip(self._by_slot, (key, value), strict=True):
            cached.index_put_(slots, new if new.shape[0] == count else new[:count])

    def resized(self, pages: int) -> "Layer":
        return Layer(*(_unwritten(part, pages) for part in self))


def _unwritten(like: Tensor, pages: int) -> Tensor:
    """A CPU's memory is committed on first use, far faster in the huge pages NumPy asks for."""
    if like.is_cuda:
        return like.new_empty(pages, *like.shape[1:])
    memory = torch.from_numpy(np.empty(pages * like[0].nbytes + 64, np.uint8))
    aligned = memory[-memory.data_ptr() % 64 :][: len(memory) - 64]
    return aligned.view(like.dtype).view(pages, *like.shape[1:])


class Pages:
    def __init__(self, count: int) -> None:
        self.count = count
        self.layers: list[Layer] = []
        self.free = list(range(count))
        self.users: Counter[int] = Counter()
        self.promised: Counter[Sequence] = Counter()

    def layer(self, index: int, key: Tensor, value: Tensor) -> Layer:
        """The first forward pass shows how many layers there are, and their shapes."""
        if index == len(self.layers):
            keys = key.new_empty(self.count, *key.shape[1:], PAGE, dtype=torch.float32)
            values = value.new_empty(self.count, value.shape[1], PAGE, value.shape[2])
            self.layers.append(Layer(keys, values))
        return self.layers[index]

    def resized(self, memory: int, most: int) -> "Pages":
        """An empty cache for the same model, within `memory` bytes."""
        page = sum(part[0].nbytes for layer in self.layers for part in layer)
        pages = Pages(max(0, min(most, memory // page)))
        pages.layers = [layer.resized(pages.count) for layer in self.layers]
        return pages

    def reserve(self, sequence: Sequence, donor: Sequence, shared: int) -> bool:
        """Promise `sequence` every page it can need, and give it `donor`'s first positions."""
        whole = shared // PAGE
        needed = pages_for(sequence.length) - whole
        if needed > len(self.free) - self.promised.total():
            return False
        self.promised[sequence] = needed
        sequence.pages, sequence.computed = donor.pages[:whole], shared
        self.users.update(sequence.pages)
        if shared % PAGE:
            self.extend(sequence, shared)
            for layer in self.layers:
                for part in layer:
                    part[sequence.pages[whole]] = part[donor.pages[whole]]
        return True

    def extend(self, sequence: Sequence, positions: int) -> None:
        """Pages are handed out late and lowest first, so that the rest is never committed."""
        while len(sequence.pages) < pages_for(positions):
            sequence.pages.append(heapq.heappop(self.free))
            self.users[sequence.pages[-1]] += 1
            self.promised[sequence] -= 1

    def release(self, sequence: Sequence, keep: int = 0) -> None:
        """Free all but the pages of the first `keep` positions."""
        del self.promised[sequence]
        while len(sequence.pages) > pages_for(keep):
            page = sequence.pages.pop()
            self.users[page] -= 1
            if not self.users[page]:
                heapq.heappush(self.free, page)
