"""What the kernels need of a C-ordered array. `sparse.py` has the same methods for CSR."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.coarse import pays_for, round_centers, round_tile
from kentron.kernels.crew import Crew, share_range
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, flatten, per_cache_line
from kentron.kernels.panels import PANEL, Terms, count_panels, multiply_panel
from kentron.kernels.screen import REMOTE_SCORE, Batch, is_remote, rank_all, rank_panel, unranked
from kentron.kernels.shuffles import load_columns, load_runs
from kentron.kernels.simd import (
    COLUMN_LANES,
    EXACT_LANES,
    LANES,
    decode,
    fma,
    item,
    load,
    prefetch,
    quick_total,
    splat,
    store,
    total,
    widen,
)
from kentron.kernels.strips import (
    STRIP,
    count_additions,
    count_strips,
    exact_strips_pay,
    measure_strips,
    put_center,
    score_strips,
    strips_pay,
)

IN_ORDER = np.arange(2 * LANES, dtype=np.uint32)
_BAND = 96  # columns: a float64 tile of them stays in the L1 cache


class Dense(NamedTuple):
    """Rows, and the frame `(row - origin) * scale` in which the screen sees them."""

    values: Array  # float64, float32, uint8, or float16 viewed as uint16
    n_rows: int
    n_columns: int
    origin: Array  # of the type that they decode to, and padded like a tile's columns
    scale: float  # a power of two

    @inline
    def copy_row(self, row: int, out: Array, to: int) -> None:
        for j in range(self.n_columns):
            out[to, j] = decode(item(self.values, row * self.n_columns + j))

    @inline
    def booking_terms(self) -> int:
        """What `add_difference` costs, in additions of one column."""
        return self.n_columns

    @inline
    def spare_size(self) -> int:
        """Of the scratch space that `add_difference` needs."""
        return 0

    @inline
    def add_difference(
        self, row: int, anchor: int, weight: float, sums: Array, at: int, spare: Array
    ) -> float:
        """Add `weight * (row - anchor)` to the flat `sums` from `at`; return its squared length.

        The sums must be padded to a multiple of eight.
        """
        X, d, squares = self.values, self.n_columns, splat(0.0, 8)
        if d <= 4:
            y, b = load_runs(X, (row * d,), 0, d, 4), load_runs(X, (anchor * d,), 0, d, 4)
            few = widen(y) - widen(b)
            store(sums, at, load(sums, at, 4) + few * weight)
            return quick_total(few * few)
        for j in range(0, d, 8):
            x, a = load_runs(X, (row * d,), j, d, 8), load_runs(X, (anchor * d,), j, d, 8)
            step = widen(x) - widen(a)
            store(sums, at + j, load(sums, at + j, 8) + step * weight)
            squares = fma(step, step, squares)
        return quick_total(squares)

    @portable
    def single_targets(self, crew: Crew, centers: Array) -> Any:
        """The centers, in a form that is enough for `squared_distance`."""
        return centers

    @portable
    def targets(self, crew: Crew, centers: Array) -> Any:
        """The centers, in the form that every distance method takes."""
        return centers

    @inline
    def squared_distance(self, row: int, targets: Array, center: int) -> float:
        return squared_gap(self.values, row, targets, center, self.n_columns)

    @inline
    def tile_size(self, lanes: int) -> int:
        return (self.n_columns + 3) // 4 * 4 * lanes

    @inline
    def squared_distances(self, start: int, targets: Array, tile: Array, out: Array) -> None:
        """Fill `out[center, lane]` for EXACT_LANES rows from `start`; the last row pads them."""
        self.batch_distances(run_of_rows(start, len(targets)), targets, tile, out)

    @inner
    def batch_distances(self, batch: Batch, targets: Array, tile: Array, out: Array) -> None:
        d, k = self.n_columns, batch.k
        if exact_strips_pay(d, k):
            measure_strips(self.values, batch, EXACT_LANES, targets, out)
            return
        for low in range(0, d, _BAND):
            high = min(low + _BAND, d)
            _transpose(self, batch, low, high, EXACT_LANES, tile, _as_they_are)
            # The next band arrives during the arithmetic.
            ahead, column = (0, high) if high < d else (EXACT_LANES, 0)
            fetched = 0
            pace = 2 * EXACT_LANES // (k + 1) + 1 if d >= 8 and self.outruns_cache() else 0
            for first in range(0, k, 2):
                for lane in range(fetched, min(fetched + pace, EXACT_LANES)):
                    self.prefetch_band(batch.row(ahead + lane), column, min(column + _BAND, d))
                fetched += pace
                second = min(first + 1, k - 1)
                to_first = to_second = splat(0.0, EXACT_LANES)
                if low > 0:
                    to_first = load(out, first * EXACT_LANES, EXACT_LANES)
                    to_second = load(out, second * EXACT_LANES, EXACT_LANES)
                for j in range(low, high):
                    x = load(tile, (j - low) * EXACT_LANES, EXACT_LANES)
                    a, b = x - item(targets, first * d + j), x - item(targets, second * d + j)
                    to_first, to_second = fma(a, a, to_first), fma(b, b, to_second)
                store(out, first * EXACT_LANES, to_first)
                store(out, second * EXACT_LANES, to_second)

    @inline
    def coarse_pays(self, k: int) -> bool:
        return pays_for(self.n_columns, k)

    @inline
    def in_strips(self, k: int) -> bool:
        return strips_pay(self.n_columns, k) and not self.coarse_pays(k)

    @inline
    def depth(self, k: int) -> int:
        """The m of `screen.py`, against `k` centers."""
        return count_additions(self.n_columns) if self.in_strips(k) else self.n_columns

    @portable
    def panels(self, crew: Crew, centers: Array, coarse: bool) -> tuple[Any, Any]:
        """The centers as `score` reads them, and their `single_targets`.

        For each six centers, that is -2 z by column or by strip, and then |z|^2.
        """
        k, d = centers.shape
        n_lines, width = (count_strips(d), STRIP) if self.in_strips(k) else (d, 1)
        panels = empty((count_panels(k), n_lines + 1, PANEL * width), np.float32)
        share_range(crew, len(panels), k * d, _fill_panels, (self, centers, panels))
        rounded = round_centers(centers[: k if coarse else 0], self.origin, self.scale)
        return (panels, rounded), centers

    @inline
    def outruns_cache(self) -> bool:
        """Whether prefetching pays: the rows fill megabytes, and at most three share a line."""
        line = per_cache_line(self.values)
        return self.values.size > 2**16 * line and 3 * self.n_columns >= line

    @inline
    def prefetch_row(self, row: int) -> None:
        self.prefetch_band(row, 0, self.n_columns)

    @inline
    def prefetch_band(self, row: int, low: int, high: int) -> None:
        for j in range(low, high, per_cache_line(self.values)):
            prefetch(self.values, row * self.n_columns + j)
        prefetch(self.values, row * self.n_columns + high - 1)

    @inline
    def outruns_prefetch(self) -> bool:
        """Whether a loop over the rows in order outruns the processor's own prefetch."""
        return self.n_columns >= 16 and self.outruns_cache()

    @inline
    def pack(self, batch: Batch, tile: Array) -> Any:
        """Fill `tile[column, lane]` with y for LANES rows, and return their |y|^2."""
        _transpose(self, batch, 0, self.n_columns, LANES, tile, _in_frame)
        lengths = splat(np.float32(0), LANES)
        for j in range(self.n_columns):
            y = load(tile, j * LANES, LANES)
            lengths = fma(y, y, lengths)
        return lengths

    @inline
    def score(self, batch: Batch, panels: Any, space: Any, coarse: bool) -> tuple[Any, Any, Any]:
        """Fill `scores[center, lane]` with |z|^2 - 2 y.z. Return the ranking, |y|^2, and the doubt.

        Except in strips, each row has a lane to itself, so no sum runs across a vector.
        """
        fine, rounded = panels
        tile, words, scores = space
        d, n_panels = self.n_columns, len(fine)
        units = doubt = splat(np.float32(0), LANES)
        if self.in_strips(batch.k):
            lengths = score_strips(self, batch, fine, tile, scores)
            return rank_all(scores, batch.k), lengths, doubt
        ranking, lengths = unranked(), self.pack(batch, tile)
        if coarse:
            units, loss = round_tile(tile, d, lengths, words)
            doubt = rounded.doubt(lengths, loss)
        # The next tile's rows arrive during the arithmetic.
        fetched, pace = 0, LANES // n_panels + 1 if self.outruns_cache() else 0
        for panel in range(n_panels):
            for lane in range(fetched, min(fetched + pace, LANES)):
                self.prefetch_row(batch.row(LANES + lane))
            fetched += pace
            if coarse:
                rounded.score_panel(words, units, doubt, panel, scores)
            else:
                multiply_panel(tile, Terms(fine), panel, fma, scores)
            # This takes other units of the processor than the next panel's products do.
            ranking = rank_panel(ranking, scores, panel * PANEL)
        return ranking, lengths, doubt


@inner
def _fill_panels(start: int, stop: int, rows: Dense, centers: Array, panels: Array) -> None:
    (k, d), (_, n_lines, line_size) = centers.shape, panels.shape
    width, flat = line_size // PANEL, flatten(panels)
    for at in range(start * n_lines * line_size, stop * n_lines * line_size):
        flat[np.uintp(at)] = 0
    for center in range(k, stop * PANEL):
        panels[stop - 1, n_lines - 1, center % PANEL * width] = REMOTE_SCORE
    for center in range(start * PANEL, min(stop * PANEL, k)):
        panel, slot, squared = center // PANEL, center % PANEL * width, 0.0
        if width > 1:
            squared = put_center(rows, centers, center, panels)
        else:
            for j in range(d):
                z = (centers[center, j] - rows.origin[j]) * rows.scale
                panels[panel, j, slot] = -2 * z
                squared += z * z
        for at in range((n_lines - 1) * width if is_remote(squared) else 0):
            panels[panel, at // width, slot + at % width] = 0
        panels[panel, n_lines - 1, slot] = REMOTE_SCORE if is_remote(squared) else squared


@inline
def run_of_rows(start: int, k: int) -> Batch:
    return Batch(start, flatten(IN_ORDER), 0, k)


@inline
def squared_gap(A: Array, row: int, B: Array, other: int, d: int) -> float:
    """The distance that defines "nearest": float64 differences, up to 128 in NumPy's order."""
    a, b = row * d, other * d
    squared = 0.0
    if d >= 8:
        squares = splat(0.0, 8)
        for j in range(0, d - 7, 8):
            step = widen(load(A, a + j, 8)) - load(B, b + j, 8)
            squares = squares + step * step
        squared = total(squares)
    for j in range(d & -8, d):
        one = decode(item(A, a + j)) - item(B, b + j)
        squared += one * one
    return squared


@inline
def _transpose(
    rows: Dense, batch: Batch, low: int, high: int, lanes: int, tile: Array, view: Any
) -> None:
    """Fill `tile[column - low, lane]` with a `view` of the batch's rows, which rise."""
    X, d, start, offsets, first = rows.values, rows.n_columns, batch.start, batch.due, batch.first
    for lane in range(0, lanes, COLUMN_LANES):
        last = start + item(offsets, first + lane + COLUMN_LANES - 1)
        if last * d + (d + 3 & -4) <= rows.n_rows * d:
            for j in range(low, high, 4):
                a, b, c, e = load_columns(X, start * d + j, d, offsets, first + lane)
                at = (j - low) * lanes + lane
                store(tile, at, view(rows, j, a))
                store(tile, at + lanes, view(rows, j + 1, b))
                store(tile, at + 2 * lanes, view(rows, j + 2, c))
                store(tile, at + 3 * lanes, view(rows, j + 3, e))
        else:  # four columns at a time would read past the end of the array
            for r in range(lane, lane + COLUMN_LANES):
                row = min(start + item(offsets, first + r), rows.n_rows - 1)
                for j in range(low, high):
                    value = decode(item(X, row * d + j))
                    tile[np.uintp((j - low) * lanes + r)] = view(rows, j, value)


@inline
def _as_they_are(rows: Dense, column: int, values: Any) -> Any:
    return values


@inline
def _in_frame(rows: Dense, column: int, values: Any) -> Any:
    return (values - item(rows.origin, column)) * rows.scale
