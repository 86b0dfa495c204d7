"""Attention for a packed batch, in shapes that depend on a token's position and nothing else.

A prompt is attended in aligned blocks, padded where a step holds only part of one. A reply's
tokens are attended one by one, whether they are being generated or scored.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sov33.backends.packed.pages import PAGE, Layer, pages_for
from sov33.backends.packed.products import onednn

BLOCK = 32
WORTH_A_CALL = 3 * 2**19
"""From this many multiplications a head, oneDNN's wider vectors make up for its slow start."""


class Form(NamedTuple):
    """All that a layer's plans depend on. Layers of one form share them."""

    heads: int
    kv_heads: int
    features: int
    window: int
    """How many positions a token sees, itself included."""
    softcap: float | None
    device: torch.device
    kernel: str

    def place(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def cap(self, scores: Tensor) -> Tensor:
        return scores.div_(self.softcap).tanh_().mul_(self.softcap) if self.softcap else scores


class PromptPlan:
    """Positions `start` to `end` of one prompt, which begin at `row` of the batch."""

    def __init__(self, form: Form, row: int, start: int, end: int, pages: list[int]) -> None:
        self.form = form
        self.rows = slice(row * form.heads, (row + end - start) * form.heads)
        blocks = range(start - start % BLOCK, end, BLOCK)
        first_page = max(0, blocks[0] - form.window + 1) // PAGE
        origin = first_page * PAGE
        self.written = end - origin
        self.blocks: list[tuple[int, int, Tensor]] = []
        for block in blocks:
            first = max(0, block - form.window + 1) // BLOCK * BLOCK
            # Only the last block of keys needs a mask, until the window starts to slide.
            masked = block if block + BLOCK <= form.window else first
            distance = np.arange(block, block + BLOCK)[:, None] - np.arange(masked, block + BLOCK)
            mask = np.where((distance < 0) | (distance >= form.window), -np.inf, 0)
            mask = mask.astype(np.float32).repeat(form.heads // form.kv_heads, 0)
            self.blocks.append((first - origin, block + BLOCK - first, form.place(mask)))

        # Heads by block, key head, position and group. Padding repeats the nearest position.
        ordered = np.arange(len(blocks) * BLOCK * form.heads)
        ordered = ordered.reshape(len(blocks), BLOCK, form.kv_heads, -1).swapaxes(1, 2).ravel()
        position, head = np.divmod(ordered, form.heads)
        position = (position - start % BLOCK).clip(0, end - start - 1)
        self.padded = form.place((row + position) * form.heads + head)
        skipped = start % BLOCK * form.heads
        self.unpadded = form.place(ordered.argsort()[skipped:][: (end - start) * form.heads])

        slabs = np.array(pages[first_page : pages_for(end)]) * form.kv_heads
        slabs = slabs + np.arange(form.kv_heads)[:, None]
        self.slabs = form.place(slabs.ravel())
        features = np.arange(form.features)[:, None]
        self.key_rows = form.place((slabs[:, None] * form.features + features).ravel())

    def attend(self, query: Tensor, layer: Layer, out: Tensor) -> None:
        form = self.form
        keys = layer.key_table.index_select(0, self.key_rows)
        keys = keys.view(form.kv_heads, form.features, -1)
        values = layer.values.flatten(0, 1).index_select(0, self.slabs)
        values = values.view(form.kv_heads, -1, values.shape[2])
        values = values.float() if form.kernel == "blas" else values
        # The last page's unwritten part could hold a NaN, which no mask would hide.
        keys[..., self.written :] = values[:, self.written :] = 0
        queries = query.index_select(0, self.padded)
        queries = queries.view(len(self.blocks), form.kv_heads, -1, form.features)
        results = values.new_empty(*queries.shape[:3], values.shape[2])
        for block, result, (first, count, mask) in zip(queries, results, self.blocks, strict=True):
            scores = form.cap(_scores(block, keys.narrow(2, first, count), form.kernel))
            scores[..., -mask.shape[1] :].add_(mask)
            weights = torch.softmax(scores, 2, out=scores).to(values.dtype)
            torch.bmm(weights, values.narrow(1, first, count).contiguous(), out=result)
        torch.index_select(
            results.flatten(0, 2).to(out.dtype), 0, self.unpadded, out=out[self.rows]
        )


def _scores(queries: Tensor, keys: Tensor, kernel: str) -> Tensor:
    if kernel == "onednn" and queries[0].numel() * keys.shape[2] >= WORTH_A_CALL:
        pairs = zip(queries, keys.contiguous().mT, strict=True)
        return torch.stack([onednn(query, key) for query, key in pairs])
    return torch.bmm(queries, keys.contiguous())


class Token(NamedTuple):
    row: int
    position: int
    pages: list[int]


class ReplyPlan:
    """All the reply tokens of a step, in two calls that read the pages where they lie.

    `embedding_bag` makes weighted sums of a table's rows, each in order and on its own. Scores
    are sums of a page's key features weighted by the query; results are sums of values.
    """

    def __init__(self, form: Form, tokens: list[Token]) -> None:
        def first_page(token: Token) -> int:
            return max(0, token.position - form.window + 1) // PAGE

        self.form, place = form, form.place
        tokens = sorted(tokens, key=lambda token: token.position // PAGE - first_page(token))
        seen = [token.pages[first_page(token) : token.position // PAGE + 1] for token in tokens]
        rows = np.array([token.row for token in tokens])
        counts = np.array([len(pages) for pages in seen])

        # From here on there is one entry for each token, head and page that it sees.
        per_head = counts.repeat(form.heads)
        starts = per_head.cumsum() - per_head
        token, head = np.divmod(np.arange(len(per_head)).repeat(per_head), form.heads)
        nth = np.arange(len(token)) - starts.repeat(per_head)
        page = np.concatenate(seen)[(counts.cumsum() - counts)[token] + nth]
        slab = (page * form.kv_heads + head // (form.heads // form.kv_heads)).astype(np.int32)
        reach = np.array([each.position - first_page(each) * PAGE for each in tokens])
        last = (reach[token] - nth * PAGE).astype(np.int32)[:, None]
        offsets = np.arange(PAGE, dtype=np.int32)
        # A hidden position has no weight, but must still point at a value that was written.
        visible = np.minimum(np.maximum(offsets, last - form.window + 1), last)

        self.rows = place((rows[:, None] * form.heads + np.arange(form.heads)).ravel())
        # Keys are visited in the cache's order, so that all who see a page find it at hand.
        visits = slab.argsort(kind="stable")
        self.queries = place((rows[token] * form.heads + head)[visits])
        features = np.arange(form.features, dtype=np.int32)
        self.key_rows = place((slab[visits, None] * form.features + features).ravel())
        self.key_bags = place(np.arange(len(slab), dtype=np.int32) * form.features)
        self.visited = place(visits.argsort())
        self.scores = torch.empty(len(slab), PAGE, device=form.device)
        self.flat = self.scores.view(-1)
        # A softmax over each group of equal length needs no padding to the batch's longest.
        groups = Counter(len(pages) for pages in seen)
        parts = self.scores.split_with_sizes(
            [pages * n * form.heads for pages, n in groups.items()]
        )
        self.groups = [
            part.view(-1, pages * PAGE) for part, pages in zip(parts, groups, strict=True)
        ]
        self.hidden = place(np.flatnonzero(visible != offsets))
        self.value_rows = place((slab[:, None] * PAGE + visible).ravel())
        self.value_bags = place((starts * PAGE).astype(np.int32))

    def attend(self, query: Tensor, layer: Layer, out: Tensor) -> None:
        weights = query.index_select(0, self.queries).view(-1)
        scores = self.form.cap(_sums(layer.key_table, self.key_rows, self.key_bags, weights))
        torch.index_select(scores, 0, self.visited, out=self.scores)
        self.flat.index_fill_(0, self.hidden, -torch.inf)
        for group in self.groups:
            torch.softmax(group, 1, out=group)
        result = _sums(layer.value_table, self.value_rows, self.value_bags, self.flat.to(out.dtype))
        out.index_copy_(0, self.rows, result)


def _sums(table: Tensor, rows: Tensor, bags: Tensor, weights: Tensor) -> Tensor:
    return torch.embedding_bag(table, rows, bags, False, 0, False, weights)[0]
