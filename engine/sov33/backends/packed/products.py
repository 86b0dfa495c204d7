"""Matrix products in which a row's bits depend on that row and the weights alone.

Libraries choose a kernel by the number of rows, and kernels add in different orders. So one row
count is the reference, and another is used only after it has shown the reference's bits.
"""

import platform
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

GPU_ROWS = 128
"""On a GPU every product has exactly this many rows."""
TILE_WEIGHTS = 2**21
"""A larger matrix is cut into fixed tiles of columns, which idle cores share."""

Product = Callable[[Tensor], Tensor]


def choose_kernel(device: str, dtype: torch.dtype) -> str:
    """Without oneDNN, half precision crawls on a CPU, so `blas` multiplies in float32."""
    if device == "cuda":
        return "cublas"
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    if not x86 or not torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        return "blas"
    native = dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return "onednn" if native or dtype == torch.float32 else "blas"


def without_copy(kernel: str) -> str:
    """The kernel for weights that must stay where they are. oneDNN's is fed a rearranged copy."""
    return "aten" if kernel == "onednn" else kernel


def onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    y: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return y


def _bind(kernel: str, weight: Tensor, bias: Tensor | None) -> Product:
    if kernel == "onednn":
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64)
        return partial(onednn, weight=packed, bias=bias)
    if kernel == "blas":
        bias = None if bias is None else bias.float()
        return lambda x: linear(x.float(), weight.float().contiguous(), bias).to(x.dtype)
    weight = weight.contiguous()
    return lambda x: linear(x, weight, bias)


def round_up(rows: int) -> int:
    """Few row counts are used, as each is compiled."""
    step = 2 if rows <= 32 else 4 if rows <= 64 else 32
    return -(-rows // step) * step


def cancelling(outputs: int, inputs: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """A row and weights whose terms cancel, so that their product is rounding error alone.

    That shows a change in the order of addition, which ordinary data would mostly round away.
    """
    generator = torch.Generator().manual_seed(0)
    noise = torch.randn(17, inputs // 2, generator=generator)
    noise = (noise * torch.randn(noise.shape, generator=generator).exp()).to(dtype)
    mirrored = noise[:, torch.randperm(inputs // 2, generator=generator)]
    mirrored[0] *= -1
    terms = pad(torch.cat([noise, mirrored], 1), (0, inputs % 2))
    return terms[:1], terms[1 + torch.arange(outputs) % 16]


class RowCounts:
    """Finds the row counts that agree with the reference, for one shape of weights."""

    def __init__(self, kernel: str, outputs: int, inputs: int, dtype: torch.dtype, bias: bool):
        self.row, weight = cancelling(outputs, inputs, dtype)
        self.product = _bind(kernel, weight, weight[:, 0] * 2**-16 if bias else None)
        self.agrees, self.fit = cache(self._agrees), cache(self._fit)
        for self.reference in (16, 8, 4, 1):
            self.expected = self.product(self.row.repeat(self.reference, 1))[0]
            if self._agrees(self.reference):
                break

    def _agrees(self, rows: int) -> bool:
        return bool((self.product(self.row.repeat(rows, 1)) == self.expected).all())

    def _fit(self, rows: int) -> int:
        """How many rows the next call should have."""
        size = min(round_up(rows), 512)
        while not self.agrees(size):
            above, below = 1 << size.bit_length(), 1 << (size - 1).bit_length() - 1
            size = above if size < self.reference else below
        return size


row_counts = cache(RowCounts)


def _by_rows(product: Product, fit: Callable[[int], int], x: Tensor) -> Tensor:
    rows = x.shape[0]
    size = fit(rows)
    if size == rows:
        return product(x)
    if size > rows:
        return product(pad(x, (0, 0, 0, size - rows)))[:rows]
    parts, start = [], 0
    while start < rows:
        size = fit(rows - start)
        # A copy is aligned in memory, and kernels are chosen by alignment too.
        parts.append(_by_rows(product, fit, x[start : start + size].clone()))
        start += size
    return torch.cat(parts)


class Cores:
    """Lends the cores that run no batch of their own to those that do."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.busy: list[None] = []
        self.pool = ThreadPoolExecutor(count, "sov33-tile", torch.set_num_threads, (1,))

    @contextmanager
    def occupied(self) -> Iterator[None]:
        self.busy.append(None)
        try:
            yield
        finally:
            self.busy.pop()

    def apply(self, tiles: list[Product], x: Tensor) -> list[Tensor]:
        """Each core takes the next tile, so a helper that starts late delays nobody."""
        results = [x] * len(tiles)
        share = min(len(tiles), max(1, self.count // max(1, len(self.busy))))
        todo = deque([*range(len(tiles)), *[None] * share])

        def work() -> None:
            with torch.inference_mode():
                for index in iter(todo.popleft, None):
                    results[index] = tiles[index](x)

        helpers = [self.pool.submit(work) for _ in range(share - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results


class Linear:
    """`x @ weight.T + bias`. A sequence that is never `batched` may use any number of rows."""

    def __init__(
        self, kernel: str, cores: Cores, weight: Tensor, bias: Tensor | None, batched: bool = True
    ) -> None:
        self.cores = cores
        self.outputs, self.inputs = weight.shape
        self.tiles: list[Product] = []
        if kernel == "cublas":
            self.tiles.append(partial(_by_rows, _bind(kernel, weight, bias), lambda _: GPU_ROWS))
            return
        width = max(64, TILE_WEIGHTS // self.inputs // 64 * 64)
        for start in range(0, self.outputs, width):
            tile = weight[start : start + width]
            shift = None if bias is None else bias[start : start + width]
            product = _bind(kernel, tile, shift)
            if batched:
                counts = row_counts(kernel, len(tile), self.inputs, tile.dtype, bias is not None)
                product = partial(_by_rows, product, counts.fit)
            self.tiles.append(product)

    def __call__(self, x: Tensor) -> Tensor:
        with torch._C.DisableTorchFunction():  # Or `Intercept` would catch our own products.
            rows = (x if x.ndim == 2 else x.reshape(-1, self.inputs)).contiguous()
            if not x.numel():
                y = x.new_empty(0, self.outputs)
            elif len(self.tiles) == 1:
                y = self.tiles[0](rows)
            else:
                y = torch.cat(self.cores.apply(self.tiles, rows), 1)
            return y if x.ndim == 2 else y.view(*x.shape[:-1], self.outputs)
