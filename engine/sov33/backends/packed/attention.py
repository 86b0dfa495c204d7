"""Attention for replies, in shapes that depend on a token's position and nothing else.

A reply's tokens are attended one by one, whether they are being generated or scored.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sov33.backends.packed.pages import PAGE, Layer


class Form(NamedTuple):
    """All that a layer's plans depend on. Layers of one form share them."""

    heads: int
    kv_heads: int
    features: int
    value_features: int
    dtype: torch.dtype
    window: int
    """How many positions a token sees, itself included."""
    softcap: float | None
    device: torch.device
    kernel: str

    @property
    def mixing(self) -> torch.dtype:
        """In what a prompt's values are added up."""
        return torch.float32 if self.kernel == "blas" else self.dtype

    def place(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def cap(self, scores: Tensor) -> Tensor:
        return scores.div_(self.softcap).tanh_().mul_(self.softcap) if self.softcap else scores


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
