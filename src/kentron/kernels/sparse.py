"""The methods of `dense.Dense`, for a CSR matrix with sorted indices and no duplicates."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.coarse import Coarse
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.screen import REMOTE_SCORE, Batch, is_remote
from kentron.kernels.simd import EXACT_LANES, LANES, fma, item, load, prefetch, splat, store

_PANEL = 32  # centers that are scored together, one in each lane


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
        for p in range(self.starts[row], self.starts[row + 1]):
            out[to, self.columns[p]] = self.values[p]

    @inner
    def add_difference(self, row: int, anchor: int, weight: float, sums: Array, at: int) -> float:
        p, p_end = np.intp(self.starts[row]), self.starts[row + 1]
        q, q_end = np.intp(self.starts[anchor]), self.starts[anchor + 1]
        squared = 0.0
        while p < p_end or q < q_end:
            in_row = item(self.columns, p) if p < p_end else self.n_columns
            in_anchor = item(self.columns, q) if q < q_end else self.n_columns
            step = 0.0
            if in_row <= in_anchor:
                step += item(self.values, p)
                p += 1
            if in_anchor <= in_row:
                step -= item(self.values, q)
                q += 1
            sums[np.uintp(at + min(in_row, in_anchor))] += step * weight
            squared += step * step
        return squared

    @portable
    def targets(self, centers: Array) -> tuple[Array, Array]:
        """The centers, and their squared lengths to twice float64's precision."""
        lengths = empty((len(centers), 2), np.float64)
        for center in range(len(centers)):
            high = low = 0.0
            for j in range(self.n_columns):
                high, low = add_square(high, low, item(centers, center * self.n_columns + j))
            lengths[center, 0] = high
            lengths[center, 1] = low
        return centers, lengths

    @inner
    def squared_distance(self, row: int, targets: tuple[Array, Array], center: int) -> float:
        """Differences where the row has entries, plus the center's length everywhere else.

        The second part is a subtraction, which the doubled precision keeps from cancelling.
        """
        centers, lengths = targets
        squared = high = low = 0.0
        for p in range(self.starts[row], self.starts[row + 1]):
            coordinate = item(centers, center * self.n_columns + item(self.columns, p))
            step = item(self.values, p) - coordinate
            squared += step * step
            high, low = add_square(high, low, coordinate)
        return squared + max(0.0, (lengths[center, 0] - high) + (lengths[center, 1] - low))

    @inline
    def tile_size(self, lanes: int) -> int:
        return 0

    @inner
    def squared_distances(
        self, start: int, targets: tuple[Array, Array], tile: Array, out: Array
    ) -> None:
        for center in range(len(targets[0])):
            for lane in range(EXACT_LANES):
                row = min(start + lane, self.n_rows - 1)
                out[center * EXACT_LANES + lane] = self.squared_distance(row, targets, center)

    @inline
    def coarse_pays(self, k: int) -> bool:
        return False

    @portable
    def panels(self, centers: Array, coarse: bool) -> tuple[Array, Coarse]:
        """For each column -2 z of all the centers, and in a last line their |z|^2."""
        k, d = centers.shape
        panels = zeros((d + 1, (k + _PANEL - 1) // _PANEL * _PANEL), np.float32)
        squares = zeros(k, np.float64)
        for j in range(d):
            for center in range(k):
                z = centers[center, j] * self.scale
                panels[j, center] = -2 * z
                squares[center] += z * z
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
def add_square(high: float, low: float, value: float) -> tuple[float, float]:
    """Knuth's two-sum: `low` collects what `high` rounds away."""
    square = value * value
    both = high + square
    taken = both - high
    return both, low + ((high - (both - taken)) + (square - taken))
