"""The methods of `dense.Dense`, for a CSR matrix with sorted indices and no duplicates."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.coarse import Coarse
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, flatten, stack, zeros
from kentron.kernels.screen import REMOTE_SCORE, Batch, is_remote
from kentron.kernels.simd import (
    EXACT_LANES,
    LANES,
    add_freely,
    fma,
    item,
    load,
    maximum,
    prefetch,
    splat,
    store,
)

_PANEL = 32  # centers that are scored together, one in each lane
_STRETCH = 64


class Targets(NamedTuple):
    centers: Array
    lengths: Array  # squared, to twice float64's precision: a line of high parts and one of low
    by_column: Array  # the centers again, for `squared_distances` only


class Csr(NamedTuple):
    """The screen's origin is zero here, since any other would fill the rows in."""

    values: Array
    columns: Array
    starts: Array
    n_rows: int
    n_columns: int
    depth: int
    scale: float

    @inline
    def copy_row(self, row: int, out: Array, to: int) -> None:
        for j in range(self.n_columns):
            out[to, j] = 0
        for p in range(self.starts[max(row, 0)], self.starts[row + 1]):  # none for row -1
            out[to, self.columns[p]] = self.values[p]

    @inline
    def spare_size(self) -> int:
        return self.n_columns

    @inner
    def add_difference(
        self, row: int, anchor: int, weight: float, sums: Array, at: int, spare: Array
    ) -> float:
        """An anchor of -1 is the origin."""
        squared, columns = 0.0, self.columns
        if anchor < 0:
            for p in range(self.starts[row], self.starts[row + 1]):
                value = np.float64(item(self.values, p))
                sums[np.uintp(at + item(columns, p))] += value * weight
                squared += value * value
            return squared
        # Through a dense copy of the anchor: a merge of the two would wait on each comparison.
        for p in range(self.starts[row], self.starts[row + 1]):
            spare[np.uintp(item(columns, p))] = 0
        for q in range(self.starts[anchor], self.starts[anchor + 1]):
            spare[np.uintp(item(columns, q))] = item(self.values, q)
        for p in range(self.starts[row], self.starts[row + 1]):
            column = np.intp(item(columns, p))
            step, spare[np.uintp(column)] = item(self.values, p) - item(spare, column), 0
            sums[np.uintp(at + column)] += step * weight
            squared += step * step
        for q in range(self.starts[anchor], self.starts[anchor + 1]):
            column = np.intp(item(columns, q))
            sums[np.uintp(at + column)] -= item(spare, column) * weight
            squared += item(spare, column) * item(spare, column)
        return squared

    @portable
    def single_targets(self, centers: Array) -> Targets:
        k, d = centers.shape
        lengths = zeros((2, k + 7 & -8), np.float64)
        for center in range(k):
            high = low = 0.0
            for j in range(d):
                high, low = add_square(high, low, item(centers, center * d + j))
            lengths[0, center] = high
            lengths[1, center] = low
        return Targets(centers, lengths, empty((0, 0), np.float64))

    @portable
    def targets(self, centers: Array) -> Targets:
        k, d = centers.shape
        by_column = zeros((d, k + 7 & -8), np.float64)
        for j in range(d):
            for center in range(k):
                by_column[j, center] = centers[center, j]
        return Targets(centers, self.single_targets(centers).lengths, by_column)

    @inner
    def squared_distance(self, row: int, targets: Targets, center: int) -> float:
        """Differences where the row has entries, plus the center's length everywhere else.

        The second part is a subtraction, which the doubled precision keeps from cancelling.
        """
        centers, lengths, _ = targets
        squared = high = low = 0.0
        for p in range(self.starts[row], self.starts[row + 1]):
            coordinate = item(centers, center * self.n_columns + item(self.columns, p))
            step = item(self.values, p) - coordinate
            squared += step * step
            high, low = add_square(high, low, coordinate)
        return squared + max(0.0, (lengths[0, center] - high) + (lengths[1, center] - low))

    @inline
    def tile_size(self, lanes: int) -> int:
        return 0

    @inner
    def squared_distances(self, start: int, targets: Targets, tile: Array, out: Array) -> None:
        """`squared_distance`, for eight centers at a time."""
        centers, lengths, by_column = targets
        width, found = by_column.shape[1], stack(8, np.float64)
        for lane in range(EXACT_LANES):
            row = min(start + lane, self.n_rows - 1)
            for first in range(0, width, 8):
                squared = high = low = splat(0.0, 8)
                for p in range(self.starts[row], self.starts[row + 1]):
                    coordinates = load(by_column, item(self.columns, p) * width + first, 8)
                    step = coordinates - item(self.values, p)
                    squared = squared + step * step
                    high, low = add_square(high, low, coordinates)
                rest = (load(lengths, first, 8) - high) + (load(lengths, width + first, 8) - low)
                store(found, 0, squared + maximum(rest, 0))
                for slot in range(min(8, len(centers) - first)):
                    out[np.uintp((first + slot) * EXACT_LANES + lane)] = found[slot]

    @inline
    def coarse_pays(self, k: int) -> bool:
        return False

    @portable
    def panels(self, centers: Array, coarse: bool) -> tuple[Array, Coarse]:
        """For each column -2 z of all the centers, and in a last line their |z|^2."""
        k, d = centers.shape
        width = k + _PANEL - 1 & -_PANEL
        panels = zeros((d + 1, width), np.float32)
        squares, flat = zeros(k, np.float64), flatten(panels)
        for first in range(0, d, _STRETCH):  # whose panels stay in the cache
            for center in range(k):
                squared = 0.0
                for j in range(first, min(first + _STRETCH, d)):
                    z = item(centers, center * d + j) * self.scale
                    flat[np.uintp(j * width + center)] = -2 * z
                    squared = add_freely(squared, z * z)
                squares[center] += squared
        for center in range(k):
            panels[d, center] = squares[center]
            if is_remote(squares[center]):
                for j in range(d + 1):
                    panels[j, center] = REMOTE_SCORE if j == d else 0
        return panels, Coarse(empty((0, 0, 0), np.int32), empty((0, 0), np.float32), 0.0)

    @inline
    def prefetch_row(self, row: int) -> None:
        prefetch(self.values, self.starts[row])
        prefetch(self.columns, self.starts[row])

    @inline
    def prefetch_ahead(self, row: int) -> None:
        pass

    @inline
    def score(self, batch: Batch, both_panels: Any, space: Any, coarse: bool) -> tuple[Any, Any]:
        (panels, _), (_, _, scores) = both_panels, space
        lengths, found = stack(LANES, np.float32), stack(_PANEL, np.float32)
        width = panels.shape[1]
        for lane in range(LANES):
            row = batch.row(lane)
            begin, end = self.starts[row], self.starts[row + 1]
            for panel in range(0, batch.k, _PANEL):
                sums = load(panels, self.n_columns * width + panel, _PANEL)
                length = np.float32(0)
                for p in range(begin, end):
                    y = np.float32(item(self.values, p) * self.scale)
                    sums = fma(load(panels, item(self.columns, p) * width + panel, _PANEL), y, sums)
                    length += y * y
                lengths[lane] = length
                store(found, 0, sums)
                for slot in range(min(_PANEL, batch.k - panel)):
                    scores[np.uintp((panel + slot) * LANES + lane)] = found[slot]
        return load(lengths, 0, LANES), splat(np.float32(0), LANES)


@inline
def add_square(high: Any, low: Any, value: Any) -> tuple[Any, Any]:
    """Knuth's two-sum: `low` collects what `high` rounds away."""
    square = value * value
    both = high + square
    taken = both - high
    return both, low + ((high - (both - taken)) + (square - taken))
