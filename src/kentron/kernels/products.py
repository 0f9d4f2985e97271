"""Squared distances between two blocks of wide rows, from a float64 matrix product.

A product takes one operation a term, where differences take two. But |x|^2 + |y|^2 - 2 x.y cancels.
So the origin is a row of the first block, and a pair that still loses more than eight bits is
measured again by differences. The rows are read where they lie, a strip of columns at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.dense import IN_ORDER
from kentron.kernels.jit import inline, inner
from kentron.kernels.memory import Array, stack
from kentron.kernels.pairs import BLOCK_ROWS, LINE, TILE_ROWS, from_products
from kentron.kernels.panels import PANEL
from kentron.kernels.shuffles import load_columns, load_runs
from kentron.kernels.simd import (
    COLUMN_LANES,
    bits,
    fma,
    item,
    load,
    lowest_bit,
    prefetch,
    quick_total,
    splat,
    store,
    widen,
)

_STRIP = 128  # columns: a tile of them stays in the L1 cache
_PITCH = _STRIP + 8  # rows a power of two apart would share too few of the cache's sets
_TILE = max(TILE_ROWS, COLUMN_LANES)
_AWAY = _TILE * _PITCH  # the place of the second block in the scratch space, after a tile's rows
_TILE_VALUES = _TILE * _STRIP


class WideRows(NamedTuple):
    values: Array  # float32 or float64
    order: Array  # in which they are counted
    n_columns: int

    @inline
    def space_size(self) -> int:
        return _AWAY + (min(len(self.order), BLOCK_ROWS) + PANEL) * _PITCH

    @inline
    def place(self, row: int) -> int:
        return item(self.order, row) * self.n_columns

    @inner
    def fill_block(self, home: Any, away: Any, space: Array, table: Array) -> None:
        """As `pairs.fill_block`."""
        (first, n_home), (start, n_away) = home, away
        lengths, others = stack(LINE, np.float64), stack(LINE, np.float64)
        for row in range(LINE):
            lengths[row] = others[row] = 0
        for row in range(n_away):
            for lane in range(0, n_home, TILE_ROWS):
                store(table, row * LINE + lane, splat(0.0, TILE_ROWS))
        for column in range(0, self.n_columns, _STRIP):
            _add_strip(self, home, away, column, space, table, lengths, others)
        for row in range(n_away):
            for lane in range(row + 1, n_home if first == start else 0):
                table[row * LINE + lane] = table[lane * LINE + row]
            for lane in range(0, n_home, TILE_ROWS):
                at, both = row * LINE + lane, load(lengths, lane, TILE_ROWS) + others[row]
                squared, cancels = from_products(load(table, at, TILE_ROWS), both)
                store(table, at, squared)
                unsure = bits(cancels) & ((1 << min(n_home - lane, TILE_ROWS)) - 1)
                while unsure:
                    one, unsure = lowest_bit(unsure), unsure & (unsure - 1)
                    x, y = self.place(first + lane + one), self.place(start + row)
                    table[at + one] = _subtract(self.values, x, y, self.n_columns, space, -1)


@inline
def _add_strip(
    rows: WideRows,
    home: Any,
    away: Any,
    column: int,
    space: Array,
    table: Array,
    lengths: Array,
    others: Array,
) -> None:
    """Add to the products, and to both sides' squared lengths. A block with itself gets half."""
    (first, n_home), (start, n_away) = home, away
    X, tile, n_fetched = rows.values, stack(_TILE_VALUES, np.float64), 0
    origin, depth = rows.place(first + n_home // 2) + column, min(_STRIP, rows.n_columns - column)
    for row in range(n_away):
        at = rows.place(start + row) + column
        others[row] += _subtract(X, at, origin, depth, space, _AWAY + row * _PITCH)
    for lane in range(0, n_home, _TILE):
        for row in range(min(_TILE, n_home - lane)):
            at = rows.place(first + lane + row) + column
            lengths[lane + row] += _subtract(X, at, origin, depth, space, row * _PITCH)
        _transpose(space, depth, tile)
        for row in range(lane if first == start else 0, n_away, PANEL):
            # The next strip of a row from each side arrives during the arithmetic.
            x = rows.place(first + min(n_fetched, n_home - 1)) + column + _STRIP
            y = rows.place(start + min(n_fetched, n_away - 1)) + column + _STRIP
            n_fetched += 1
            for part in range(0, _TILE, TILE_ROWS):
                sums = _multiply(tile, part, depth, space, _AWAY + row * _PITCH, X, x, y)
                for line in range(PANEL):
                    to = (row + line) * LINE + lane + part
                    store(table, to, load(table, to, TILE_ROWS) + sums[line])


@inline
def _subtract(X: Array, row: int, other: int, count: int, space: Array, to: int) -> float:
    """Between two runs of values. Their differences go to the space, unless `to` is -1."""
    squares = splat(0.0, 8)
    for j in range(0, count, 8):
        x, y = load_runs(X, (row,), j, count, 8), load_runs(X, (other,), j, count, 8)
        step = widen(x) - widen(y)
        squares = fma(step, step, squares)
        if to >= 0:
            store(space, to + j, step)
    return quick_total(squares)


@inline
def _transpose(space: Array, depth: int, tile: Array) -> None:
    for lane in range(0, _TILE, COLUMN_LANES):
        for j in range(0, depth, 4):
            columns = load_columns(space, j, _PITCH, IN_ORDER, lane)
            for more in range(4):
                store(tile, (j + more) * _TILE + lane, columns[more])


@inline
def _multiply(
    tile: Array, part: int, depth: int, space: Array, panel: int, X: Array, x: int, y: int
) -> Any:
    """A tile's lanes from `part` times each row of a panel. It prefetches `X` from `x` and `y`."""
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0, TILE_ROWS)
    for j in range(depth):
        prefetch(X, x + j)
        prefetch(X, y + j)
        z, at = load(tile, j * _TILE + part, TILE_ROWS), panel + j
        s0, s1 = fma(z, item(space, at), s0), fma(z, item(space, at + _PITCH), s1)
        s2, s3 = fma(z, item(space, at + 2 * _PITCH), s2), fma(z, item(space, at + 3 * _PITCH), s3)
        s4, s5 = fma(z, item(space, at + 4 * _PITCH), s4), fma(z, item(space, at + 5 * _PITCH), s5)
    return s0, s1, s2, s3, s4, s5
