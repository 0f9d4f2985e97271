"""Squared distances between rows, in float64: a tile of them against four others.

Each row of a tile has a lane to itself, so its distances do not depend on its company.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.jit import inline, inner
from kentron.kernels.memory import Array
from kentron.kernels.simd import EXACT_LANES, bits, fma, item, load, maximum, splat, store, where
from kentron.kernels.sparse_centers import add_square

TILE_ROWS = 32 if EXACT_LANES > 16 else 8  # four vectors of sums fill half the registers
BLOCK_ROWS = 384
LINE = BLOCK_ROWS + 8  # of a block's table of distances


@inline
def from_products(products: Any, lengths: Any) -> tuple[Any, Any]:
    """|x|^2 + |y|^2 - 2 x.y, and a mask of the lanes where that has lost more than eight bits."""
    squared = fma(products, -2.0, lengths)
    return squared, squared < lengths * 2.0**-8


@inner
def fill_block(rows: Any, home: Any, away: Any, tile: Array, table: Array) -> None:
    """Fill `table[away row * LINE + home row]`. Each side is its first row and a count."""
    (first, n_home), (start, n_away) = home, away
    for lane in range(0, n_home, TILE_ROWS):
        count = min(TILE_ROWS, n_home - lane)
        for row in range(count):
            rows.put(first + lane + row, tile, row)
        for row in range(0, n_away, 4):
            a, b, c, d = rows.squared_distances(tile, start + row, start + n_away - 1)
            store(table, row * LINE + lane, a)
            store(table, (row + 1) * LINE + lane, b)
            store(table, (row + 2) * LINE + lane, c)
            store(table, (row + 3) * LINE + lane, d)
        for row in range(count):
            rows.remove(first + lane + row, tile, row)


class DenseRows(NamedTuple):
    values: Array
    n_columns: int

    @inline
    def space_size(self) -> int:
        return self.n_columns * TILE_ROWS

    @inline
    def fill_block(self, home: Any, away: Any, tile: Array, table: Array) -> None:
        fill_block(self, home, away, tile, table)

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
    def space_size(self) -> int:
        return (self.n_columns + 2) * TILE_ROWS

    @inline
    def fill_block(self, home: Any, away: Any, tile: Array, table: Array) -> None:
        fill_block(self, home, away, tile, table)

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
    products, length = splat(0.0, TILE_ROWS), 0.0
    for p in range(rows.starts[row], rows.starts[row + 1]):
        value = item(rows.values, p)
        products = fma(load(tile, item(rows.columns, p) * TILE_ROWS, TILE_ROWS), value, products)
        length += value * value
    squared, unsure = from_products(
        products, load(tile, rows.n_columns * TILE_ROWS, TILE_ROWS) + length
    )
    return where(unsure, _by_differences(rows, tile, row), squared) if bits(unsure) else squared


@inner
def _by_differences(rows: SparseRows, tile: Array, row: int) -> Any:
    squared = high = low = splat(0.0, TILE_ROWS)
    for p in range(rows.starts[row], rows.starts[row + 1]):
        x = load(tile, item(rows.columns, p) * TILE_ROWS, TILE_ROWS)
        step = x - item(rows.values, p)
        squared = fma(step, step, squared)
        high, low = add_square(high, low, x)
    at = rows.n_columns * TILE_ROWS
    high, low = load(tile, at, TILE_ROWS) - high, load(tile, at + TILE_ROWS, TILE_ROWS) - low
    return squared + maximum(high + low, 0.0)
