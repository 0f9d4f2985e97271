"""Squared distances between rows, from float64 differences: a tile of them against four others.

Each row of a tile has a lane to itself, so its distances do not depend on its company.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.jit import inline, inner
from kentron.kernels.memory import Array
from kentron.kernels.simd import EXACT_LANES, fma, item, load, maximum, splat
from kentron.kernels.sparse_centers import add_square

TILE_ROWS = 32 if EXACT_LANES > 16 else 8  # four vectors of sums fill half the registers


class DenseRows(NamedTuple):
    values: Array
    n_columns: int

    @inline
    def put(self, row: int, tile: Array, lane: int) -> None:
        for j in range(self.n_columns):
            tile[np.uintp(j * TILE_ROWS + lane)] = item(self.values, row * self.n_columns + j)

    @inline
    def remove(self, row: int, tile: Array, lane: int) -> None:
        pass

    @inline
    def squared_distances(self, tile: Array, first: int, last: int) -> tuple[Any, ...]:
        """From the rows in the tile to four rows from `first`, padded with `last`."""
        X, d = self.values, self.n_columns
        p, q, r = min(first + 1, last) * d, min(first + 2, last) * d, min(first + 3, last) * d
        s0 = s1 = s2 = s3 = splat(0.0, TILE_ROWS)
        for j in range(d):
            x = load(tile, j * TILE_ROWS, TILE_ROWS)
            a, b = x - item(X, first * d + j), x - item(X, p + j)
            s0, s1 = fma(a, a, s0), fma(b, b, s1)
            a, b = x - item(X, q + j), x - item(X, r + j)
            s2, s3 = fma(a, a, s2), fma(b, b, s3)
        return s0, s1, s2, s3


class SparseRows(NamedTuple):
    """After its columns, a tile holds each row's squared length to twice float64's precision."""

    values: Array
    columns: Array
    starts: Array
    n_columns: int

    @inline
    def put(self, row: int, tile: Array, lane: int) -> None:
        high = low = 0.0
        for p in range(self.starts[row], self.starts[row + 1]):
            tile[self.columns[p] * TILE_ROWS + lane] = self.values[p]
            high, low = add_square(high, low, self.values[p])
        tile[self.n_columns * TILE_ROWS + lane] = high
        tile[(self.n_columns + 1) * TILE_ROWS + lane] = low

    @inline
    def remove(self, row: int, tile: Array, lane: int) -> None:
        for p in range(self.starts[row], self.starts[row + 1]):
            tile[self.columns[p] * TILE_ROWS + lane] = 0

    @inline
    def squared_distances(self, tile: Array, first: int, last: int) -> tuple[Any, ...]:
        return (
            _to_sparse_row(self, tile, first),
            _to_sparse_row(self, tile, min(first + 1, last)),
            _to_sparse_row(self, tile, min(first + 2, last)),
            _to_sparse_row(self, tile, min(first + 3, last)),
        )


@inner
def _to_sparse_row(rows: SparseRows, tile: Array, row: int) -> Any:
    squared = high = low = splat(0.0, TILE_ROWS)
    for p in range(rows.starts[row], rows.starts[row + 1]):
        x = load(tile, item(rows.columns, p) * TILE_ROWS, TILE_ROWS)
        step = x - item(rows.values, p)
        squared = fma(step, step, squared)
        high, low = add_square(high, low, x)
    at = rows.n_columns * TILE_ROWS
    high, low = load(tile, at, TILE_ROWS) - high, load(tile, at + TILE_ROWS, TILE_ROWS) - low
    return squared + maximum(high + low, 0.0)
