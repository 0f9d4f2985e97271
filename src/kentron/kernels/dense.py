"""What the kernels need of a C-ordered float array. `sparse.py` has the same methods for CSR."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.screen import REMOTE_SCORE, is_remote
from kentron.kernels.simd import (
    COLUMN_LANES,
    EXACT_LANES,
    LANES,
    fma,
    item,
    load,
    load_columns,
    splat,
    store,
    total,
    widen,
)

_PANEL = 6  # centers that are scored together


class Dense(NamedTuple):
    """Rows, and the frame `(row - origin) * scale` in which the screen sees them."""

    values: Array
    n_rows: int
    n_columns: int
    depth: int  # the most terms in one row's dot product
    origin: Array  # of the rows' type, and padded like a tile's columns
    scale: float  # a power of two

    @inline
    def copy_row(self, row: int, out: Array, to: int) -> None:
        for j in range(self.n_columns):
            out[to, j] = item(self.values, row * self.n_columns + j)

    @inline
    def add_difference(self, row: int, anchor: int, weight: float, sums: Array, at: int) -> float:
        """Add `weight * (row - anchor)` to the flat `sums` from `at`; return its squared length."""
        X, d = self.values, self.n_columns
        x, a = row * d, anchor * d
        squared = 0.0
        if d >= 8:
            squares = splat(0.0, 8)
            for j in range(0, d - 7, 8):
                step = widen(load(X, x + j, 8)) - widen(load(X, a + j, 8))
                store(sums, at + j, load(sums, at + j, 8) + step * weight)
                squares = squares + step * step
            squared = total(squares)
        for j in range(d & -8, d):
            one = np.float64(item(X, x + j)) - item(X, a + j)
            sums[np.uintp(at + j)] += one * weight
            squared += one * one
        return squared

    @portable
    def targets(self, centers: Array) -> Any:
        """The centers, in the form that the two distance methods take."""
        return centers

    @inline
    def squared_distance(self, row: int, targets: Array, center: int) -> float:
        """The distance that defines "nearest": float64 differences, summed as NumPy would."""
        X, d = self.values, self.n_columns
        x, c = row * d, center * d
        squared = 0.0
        if d >= 8:
            squares = splat(0.0, 8)
            for j in range(0, d - 7, 8):
                step = widen(load(X, x + j, 8)) - load(targets, c + j, 8)
                squares = squares + step * step
            squared = total(squares)
        for j in range(d & -8, d):
            one = item(X, x + j) - item(targets, c + j)
            squared += one * one
        return squared

    @inline
    def tile_size(self, lanes: int) -> int:
        return (self.n_columns + 3) // 4 * 4 * lanes

    @inner
    def squared_distances(self, start: int, targets: Array, tile: Array, out: Array) -> None:
        """Fill `out[center, lane]` for EXACT_LANES rows from `start`; the last row pads them."""
        d, k = self.n_columns, len(targets)
        starts = stack(EXACT_LANES, np.intp)
        for lane in range(EXACT_LANES):
            starts[lane] = min(start + lane, self.n_rows - 1) * d
        _transpose(self, starts, EXACT_LANES, tile, _as_they_are)
        for first in range(0, k, 2):
            second = min(first + 1, k - 1)
            to_first = to_second = splat(0.0, EXACT_LANES)
            for j in range(d):
                x = load(tile, j * EXACT_LANES, EXACT_LANES)
                a, b = x - item(targets, first * d + j), x - item(targets, second * d + j)
                to_first, to_second = fma(a, a, to_first), fma(b, b, to_second)
            store(out, first * EXACT_LANES, to_first)
            store(out, second * EXACT_LANES, to_second)

    @portable
    def panels(self, centers: Array) -> Array:
        """The centers as `score` reads them: for each six, -2 z by column and then |z|^2."""
        k, d = centers.shape
        panels = zeros(((k + _PANEL - 1) // _PANEL, d + 1, _PANEL), np.float32)
        for center in range(k):
            panel, slot = center // _PANEL, center % _PANEL
            squared = 0.0
            for j in range(d):
                z = (centers[center, j] - self.origin[j]) * self.scale
                panels[panel, j, slot] = -2 * z
                squared += z * z
            panels[panel, d, slot] = squared
            if is_remote(squared):
                for j in range(d + 1):
                    panels[panel, j, slot] = REMOTE_SCORE if j == d else 0
        return panels

    @portable
    def score_space(self, n_seats: int, k: int) -> tuple[Array, Array]:
        """A tile and a table of scores for each thread."""
        tiles = empty((n_seats, self.tile_size(LANES)), np.float32)
        return tiles, empty((n_seats, k + _PANEL, LANES), np.float32)

    @inline
    def score(self, rows: Array, panels: Array, k: int, tile: Array, scores: Array) -> Any:
        """Fill `scores[center, lane]` with |z|^2 - 2 y.z for LANES rows, and return their |y|^2.

        Each row has a lane to itself, so no sum or minimum ever runs across a vector.
        """
        d = self.n_columns
        starts = stack(LANES, np.intp)
        for lane in range(LANES):
            starts[lane] = item(rows, lane) * d
        _transpose(self, starts, LANES, tile, _in_frame)
        lengths = splat(np.float32(0), LANES)
        for j in range(d):
            y = load(tile, j * LANES, LANES)
            lengths = fma(y, y, lengths)
        for panel in range(len(panels)):
            _score_panel(tile, d, panels, panel * (d + 1) * _PANEL, scores, panel * _PANEL * LANES)
        return lengths


@inline
def _score_panel(tile: Array, d: int, panels: Array, start: int, scores: Array, to: int) -> None:
    at = start + d * _PANEL
    s0, s1 = splat(item(panels, at), LANES), splat(item(panels, at + 1), LANES)
    s2, s3 = splat(item(panels, at + 2), LANES), splat(item(panels, at + 3), LANES)
    s4, s5 = splat(item(panels, at + 4), LANES), splat(item(panels, at + 5), LANES)
    for j in range(d):
        y, at = load(tile, j * LANES, LANES), start + j * _PANEL
        s0, s1 = fma(y, item(panels, at), s0), fma(y, item(panels, at + 1), s1)
        s2, s3 = fma(y, item(panels, at + 2), s2), fma(y, item(panels, at + 3), s3)
        s4, s5 = fma(y, item(panels, at + 4), s4), fma(y, item(panels, at + 5), s5)
    store(scores, to, s0)
    store(scores, to + LANES, s1)
    store(scores, to + 2 * LANES, s2)
    store(scores, to + 3 * LANES, s3)
    store(scores, to + 4 * LANES, s4)
    store(scores, to + 5 * LANES, s5)


@inline
def _transpose(rows: Dense, starts: Array, lanes: int, tile: Array, view: Any) -> None:
    """Fill `tile[column, lane]` from the rows at the rising offsets `starts`, through `view`."""
    X, d = rows.values, rows.n_columns
    for lane in range(0, lanes, COLUMN_LANES):
        for j in range(0, d, 4):
            at = j * lanes + lane
            if item(starts, lane + COLUMN_LANES - 1) + j + 4 <= rows.n_rows * d:
                a, b, c, e = load_columns(X, j, starts, lane)
                store(tile, at, view(rows, j, a))
                store(tile, at + lanes, view(rows, j + 1, b))
                store(tile, at + 2 * lanes, view(rows, j + 2, c))
                store(tile, at + 3 * lanes, view(rows, j + 3, e))
            else:  # four at a time would read past the end of the array
                for column in range(j, d):
                    for r in range(lane, lane + COLUMN_LANES):
                        value = item(X, item(starts, r) + column)
                        tile[np.uintp(column * lanes + r)] = view(rows, column, value)


@inline
def _as_they_are(rows: Dense, column: int, values: Any) -> Any:
    return values


@inline
def _in_frame(rows: Dense, column: int, values: Any) -> Any:
    return (values - item(rows.origin, column)) * rows.scale
