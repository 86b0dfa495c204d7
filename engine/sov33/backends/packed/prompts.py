"""Attention for prompts, in aligned blocks: the keys that a row meets follow from its position.

A step that holds part of a block leaves the other rows out, once that has shown the same bits.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sov33.backends.packed.attention import Form
from sov33.backends.packed.pages import PAGE, Layer
from sov33.backends.packed.products import cancelling, onednn

BLOCK = 128
GRAIN = 8
"""A part of a block has a multiple of this many positions, as each shape is compiled."""


def _scores(kernel: str, queries: Tensor, keys: Tensor) -> Iterator[Tensor]:
    """A CPU takes one head at a time, whose scores fit in its cache."""
    if kernel == "cublas":
        yield torch.bmm(queries, keys)
        return
    for query, key in zip(queries.unbind(), keys.mT.unbind(), strict=True):
        yield onednn(query, key) if kernel == "onednn" else query @ key.T


def _rounding(form: Form, positions: int, seen: int) -> list[Tensor]:
    """What a block's two products give in every row of the test. NaN if the rows differ."""

    def operands(inputs: int, outputs: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        row, weight = cancelling(outputs, inputs, dtype)
        rows = positions * form.heads // form.kv_heads
        return row.repeat(form.kv_heads, rows, 1), weight.T.repeat(form.kv_heads, 1, 1)

    scores = next(_scores(form.kernel, *operands(form.features, seen, torch.float32)))
    mixed = torch.bmm(*operands(seen, form.value_features, form.mixing)).flatten(0, 1)
    return [y[0].clone() if (y == y[0]).all() else y.new_tensor(torch.nan) for y in (scores, mixed)]


@cache
def _may_shrink(form: Form, positions: int, seen: int) -> bool:
    if form.kernel == "cublas" or positions == BLOCK:
        return False
    return all(map(torch.equal, _rounding(form, positions, seen), _rounding(form, BLOCK, seen)))


class Block(NamedTuple):
    first: int
    last: int
    """It sees the positions from `first` up to, and not including, this one."""
    positions: np.ndarray
    mask: Tensor
    """For the last keys. The others need none, until the window starts to slide."""


def _block(form: Form, origin: int, start: int, end: int) -> Block:
    first, last = max(0, origin - form.window + 1) // PAGE * PAGE, origin + BLOCK
    start = max(start, origin)
    count = -(-(min(end, last) - start) // GRAIN) * GRAIN
    if not _may_shrink(form, count, last - first):
        start, count = origin, BLOCK
    positions = np.arange(start, start + count).clip(max=last - 1)
    distance = positions[:, None] - np.arange(origin if last <= form.window else first, last)
    mask = np.where((distance < 0) | (distance >= form.window), np.float32(-np.inf), np.float32(0))
    return Block(first, last, positions, form.place(mask.repeat(form.heads // form.kv_heads, 0)))


class PromptPlan:
    """Positions `start` to `end` of one prompt, which begin at `row` of the batch."""

    def __init__(self, form: Form, row: int, start: int, end: int, pages: list[int]) -> None:
        self.form, place = form, form.place
        self.rows = slice(row * form.heads, (row + end - start) * form.heads)
        origins = range(start - start % BLOCK, end, BLOCK)
        self.blocks = [_block(form, origin, start, end) for origin in origins]
        self.sizes = [len(block.mask) for block in self.blocks]
        self.first = self.blocks[0].first
        self.written = end - self.first

        # Queries go by key head, position and group. Padding repeats the nearest position.
        positions = np.concatenate([block.positions for block in self.blocks]) - start
        heads = np.arange(form.heads).reshape(form.kv_heads, 1, -1)
        nearest = row + positions.clip(0, end - start - 1)
        self.queries = place((nearest[:, None] * form.heads + heads).ravel())
        found, where = np.unique(positions[:, None] * form.heads + heads, return_index=True)
        self.results = place(where[found >= 0][: (end - start) * form.heads])

        # The last block may reach past the last page, and then any page will do.
        needed = range(self.first // PAGE, self.blocks[-1].last // PAGE)
        slabs = np.take(pages, needed, mode="clip") * form.kv_heads
        slabs = slabs + np.arange(form.kv_heads)[:, None]
        self.slabs = place(slabs.ravel())
        features = np.arange(form.features)[:, None]
        self.key_rows = place((slabs[:, None] * form.features + features).ravel())

    def attend(self, query: Tensor, layer: Layer, out: Tensor) -> None:
        form = self.form
        keys = layer.key_table.index_select(0, self.key_rows).view(form.kv_heads, form.features, -1)
        values = layer.values.flatten(0, 1).index_select(0, self.slabs).to(form.mixing)
        values = values.view(form.kv_heads, -1, form.value_features)
        # What was never written could hold a NaN, which no mask would hide.
        keys[..., self.written :] = values[:, self.written :] = 0
        queries = query.index_select(0, self.queries).view(form.kv_heads, -1, form.features)
        results = []
        for block, rows in zip(self.blocks, queries.split_with_sizes(self.sizes, 1), strict=True):
            first, count = block.first - self.first, block.last - block.first
            weights = values.new_empty(*rows.shape[:2], count)
            parts = [weights] if form.kernel == "cublas" else weights.unbind()
            heads = _scores(form.kernel, rows, keys.narrow(2, first, count).contiguous())
            for part, scores in zip(parts, heads, strict=True):
                form.cap(scores)[..., -block.mask.shape[1] :].add_(block.mask)
                part.copy_(torch.softmax(scores, -1, out=scores))
            results.append(torch.bmm(weights, values.narrow(1, first, count).contiguous()))
        result = torch.cat(results, 1).flatten(0, 1).to(out.dtype)
        torch.index_select(result, 0, self.results, out=out[self.rows])
