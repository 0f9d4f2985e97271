"""Wide rows against few centers, where transposing a tile would take longer than using it.

A vector holds a strip of columns from each of four rows, and its lanes are added up at the end.
That also makes each sum shorter, and so its rounding bound tighter.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.jit import inline, inner
from kentron.kernels.memory import Array, stack
from kentron.kernels.panels import PANEL, multiply_panel
from kentron.kernels.screen import Batch
from kentron.kernels.shuffles import load_runs
from kentron.kernels.simd import (
    EXACT_LANES,
    LANES,
    decode,
    fma,
    four_totals,
    load,
    prefetch,
    splat,
    store,
    total,
    widen,
)

STRIP, _EXACT_STRIP = LANES // 4, EXACT_LANES // 4


@inline
def strips_pay(n_columns: int, k: int) -> bool:
    """Whether the transposition saved outweighs adding up the lanes for each center."""
    return n_columns >= 32 + 6 * k


@inline
def exact_strips_pay(n_columns: int, k: int) -> bool:
    """In float64 each row is read again for each two centers."""
    return n_columns >= max(48, 64 * (k - 5))


@inline
def count_strips(n_columns: int) -> int:
    return (n_columns + STRIP - 1) // STRIP


@inline
def count_additions(n_columns: int) -> int:
    """The most that any term of a score passes through."""
    return count_strips(n_columns) + 4


@inline
def put_center(rows: Any, centers: Array, center: int, panels: Array) -> float:
    """Write -2 z into its panel, and return |z|^2."""
    d, squares = rows.n_columns, splat(0.0, STRIP)
    at = (center // PANEL * panels.shape[1] * PANEL + center % PANEL) * STRIP
    for j in range(0, d, STRIP):
        origin = widen(load_runs(rows.origin, (0,), j, d, STRIP))
        z = (load_runs(centers, (center * d,), j, d, STRIP) - origin) * rows.scale
        store(panels, at + j * PANEL, z * -2)
        squares = fma(z, z, squares)
    return total(squares)


class _Strips(NamedTuple):
    """`Terms` with a strip for each center. The next rows arrive `pace` columns to a line."""

    panels: Array
    X: Array
    ahead: tuple[int, ...]
    column: int
    pace: int

    @inline
    def read(self, at: int) -> Any:
        return load(self.panels, at * STRIP, STRIP)

    @inline
    def look_ahead(self, line: int) -> None:
        _prefetch(self.X, self.ahead, self.column + line * self.pace)


@inner
def score_strips(rows: Any, batch: Batch, panels: Array, tile: Array, scores: Array) -> Any:
    """As `Dense.score`, but only for the lanes that the batch fills."""
    X, d, lengths = rows.values, rows.n_columns, stack(LANES, np.float32)
    sums, pace = tile[count_strips(d) * LANES :], (STRIP + len(panels) - 1) // len(panels)
    for lane in range(0, batch.count_rows(), 4):
        starts, ahead = _starts(X, batch, lane), _starts(X, batch, lane + 4)
        squares = splat(np.float32(0), LANES)
        for j in range(0, d, STRIP):
            x = decode(load_runs(X, starts, j, d, STRIP))
            store(tile, 4 * j, (x - load_runs(rows.origin, (0,), j, d, STRIP)) * rows.scale)
            y = load(tile, 4 * j, LANES)
            squares = fma(y, y, squares)
        store(lengths, lane, four_totals(squares))
        for panel in range(len(panels)):
            terms = _Strips(panels, X, ahead, panel * count_strips(d) * pace, pace)
            multiply_panel(tile, terms, panel, fma, sums)
        for center in range(batch.k):
            store(scores, center * LANES + lane, four_totals(load(sums, center * LANES, LANES)))
    return batch.pad(lengths, scores)


@inner
def measure_strips(X: Array, batch: Batch, n_lanes: int, targets: Array, out: Array) -> None:
    """As `Dense.batch_distances`, for the first `n_lanes`."""
    d = X.shape[1]
    for lane in range(0, n_lanes, 4):
        starts, ahead = _starts(X, batch, lane), _starts(X, batch, lane + 4)
        for first in range(0, batch.k, 2):
            second = min(first + 1, batch.k - 1)
            to_first = to_second = splat(0.0, EXACT_LANES)
            for j in range(0, d, _EXACT_STRIP):
                if first == 0:
                    _prefetch(X, ahead, j)
                x = widen(load_runs(X, starts, j, d, _EXACT_STRIP))
                a = x - load_runs(targets, (first * d,), j, d, _EXACT_STRIP)
                b = x - load_runs(targets, (second * d,), j, d, _EXACT_STRIP)
                to_first, to_second = fma(a, a, to_first), fma(b, b, to_second)
            store(out, first * EXACT_LANES + lane, four_totals(to_first))
            store(out, second * EXACT_LANES + lane, four_totals(to_second))


@inline
def _starts(X: Array, batch: Batch, lane: int) -> tuple[int, ...]:
    d, last = X.shape[1], len(X) - 1
    a, b, c, e = batch.row(lane), batch.row(lane + 1), batch.row(lane + 2), batch.row(lane + 3)
    return min(a, last) * d, min(b, last) * d, min(c, last) * d, min(e, last) * d


@inline
def _prefetch(X: Array, starts: tuple[int, ...], column: int) -> None:
    prefetch(X, starts[0] + column)
    prefetch(X, starts[1] + column)
    prefetch(X, starts[2] + column)
    prefetch(X, starts[3] + column)
