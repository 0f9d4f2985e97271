"""The size of the values, and distances from float64 differences."""

from typing import Any

import triton
import triton.language as tl
from triton.language import tensor


@triton.jit
def widen(values: tensor) -> Any:
    if values.dtype != tl.float64:
        values = values.to(tl.float32).to(tl.float64)
    return values


@triton.jit(do_not_specialize=["n_tiles", "rest"])
def survey(
    values: tensor, found: tensor, n_tiles: tensor, rest: tensor,
    TILE: tl.constexpr,
) -> None:  # fmt: skip
    """For each program: the largest magnitude, infinite after a NaN, and the least but zero."""
    program, at = tl.program_id(0), tl.arange(0, TILE)
    last = tl.load(values + n_tiles.to(tl.int64) * TILE + at, mask=at < rest, other=0.0)
    largest, least = _magnitudes(last)
    for tile in range(program, n_tiles, tl.num_programs(0)):
        large, small = _magnitudes(tl.load(values + tl.cast(tile, tl.int64) * TILE + at))
        largest, least = tl.maximum(largest, large), tl.minimum(least, small)
    tl.store(found + 2 * program, tl.max(largest, 0).to(tl.float64))
    tl.store(found + 2 * program + 1, tl.min(least, 0).to(tl.float64))


@triton.jit
def _magnitudes(values: tensor) -> Any:
    if values.dtype != tl.float64:
        values = values.to(tl.float32)
    size = tl.abs(values)
    return tl.where(size < float("inf"), size, float("inf")), tl.where(size > 0, size, float("inf"))


@triton.jit
def squared_distance(
    X: tensor, row: tensor, centers: tensor, center: tensor, wanted: tensor,
    D: tl.constexpr, COLUMNS: tl.constexpr,
) -> Any:  # fmt: skip
    """From each wanted row to its own center."""
    squares = tl.zeros((row.shape[0], COLUMNS), tl.float64)
    for first in range(0, D, COLUMNS):
        j = first + tl.arange(0, COLUMNS)[None, :]
        mask = wanted[:, None] & (j < D)
        x = widen(tl.load(X + row[:, None] * D + j, mask=mask, other=0.0))
        gap = x - tl.load(centers + center.to(tl.int64)[:, None] * D + j, mask=mask, other=0.0)
        squares += gap * gap
    return tl.sum(squares, 1)


@triton.jit(do_not_specialize=["n"])
def measure(
    X: tensor, centers: tensor, labels: tensor, out: tensor, n: tensor,
    D: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Each row's squared distance to the center of its label."""
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    label = tl.load(labels + row, mask=row < n, other=0)
    tl.store(out + row, squared_distance(X, row, centers, label, row < n, D, COLUMNS), mask=row < n)


@triton.jit(do_not_specialize=["n", "k"])
def all_distances(
    X: tensor, columns: tensor, out: tensor, n: tensor, k: tensor,
    D: tl.constexpr, ROWS: tl.constexpr, CENTERS: tl.constexpr,
) -> None:  # fmt: skip
    """Fill `out[row, center]`. `columns` holds the centers, transposed."""
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    for first in range(0, k, CENTERS):
        center = first + tl.arange(0, CENTERS)[None, :]
        theirs, squares = columns + center, tl.zeros((ROWS, CENTERS), tl.float64)
        for j in range(D):
            x = widen(tl.load(X + row * D + j, mask=row < n, other=0.0))
            gap = x - tl.load(theirs, mask=center < k, other=0.0)
            squares += gap * gap
            theirs += k
        tl.store(out + row * k + center, tl.sqrt(squares), mask=(row < n) & (center < k))
