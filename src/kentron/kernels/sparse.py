"""The methods of `dense.Dense`, for a CSR matrix with sorted indices and no duplicates."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.coarse import Coarse
from kentron.kernels.crew import Crew
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, per_cache_line, stack, zeros
from kentron.kernels.screen import REMOTE_SCORE, Batch, is_remote
from kentron.kernels.simd import (
    EXACT_LANES,
    LANES,
    bits,
    fma,
    item,
    load,
    maximum,
    prefetch,
    splat,
    store,
)
from kentron.kernels.sparse_centers import PANEL, Targets, add_square, bare_targets, transpose

_HALF_PANEL, _TWO_PANELS = PANEL // 2, 2 * PANEL
_LEAD = 24  # entries, whose lines of the panels are on their way
_TOO_DEEP = 2**30  # for the screen, which then settles every row in float64
_LEAST_LEFT = 2.0**-4  # of two squared lengths, if subtracting the product is to be accurate


class Csr(NamedTuple):
    """The screen's origin is zero here, since any other would fill the rows in."""

    values: Array
    columns: Array
    starts: Array
    n_rows: int
    n_columns: int
    longest: int  # the most entries in a row
    scale: float

    @inline
    def entries(self, row: int) -> tuple[int, int]:
        return int(np.intp(item(self.starts, row))), int(np.intp(item(self.starts, row + 1)))

    @inline
    def copy_row(self, row: int, out: Array, to: int) -> None:
        for j in range(self.n_columns):
            out[to, j] = 0
        for p in range(*self.entries(row)):
            out[to, self.columns[p]] = self.values[p]

    @inline
    def booking_terms(self) -> int:
        return 6 * self.values.size // self.n_rows  # a scattered addition takes that much longer

    @inline
    def spare_size(self) -> int:
        return self.n_columns

    @inline
    def add_difference(
        self, row: int, anchor: int, weight: float, sums: Array, at: int, spare: Array
    ) -> float:
        """An anchor of -1 is the origin."""
        squared, columns = 0.0, self.columns
        if anchor < 0:
            for p in range(*self.entries(row)):
                value = np.float64(item(self.values, p))
                sums[np.uintp(at + item(columns, p))] += value * weight
                squared += value * value
            return squared
        # Through a dense copy of the anchor: a merge of the two would wait on each comparison.
        for p in range(*self.entries(row)):
            spare[np.uintp(item(columns, p))] = 0
        for q in range(*self.entries(anchor)):
            spare[np.uintp(item(columns, q))] = item(self.values, q)
        for p in range(*self.entries(row)):
            column = np.intp(item(columns, p))
            step, spare[np.uintp(column)] = item(self.values, p) - item(spare, column), 0
            sums[np.uintp(at + column)] += step * weight
            squared += step * step
        for q in range(*self.entries(anchor)):
            column = np.intp(item(columns, q))
            sums[np.uintp(at + column)] -= item(spare, column) * weight
            squared += item(spare, column) * item(spare, column)
        return squared

    @portable
    def single_targets(self, crew: Crew, centers: Array) -> Targets:
        return bare_targets(centers, transpose(crew, centers, 1.0, empty((0, 0), np.float64)))

    @portable
    def targets(self, crew: Crew, centers: Array) -> Targets:
        k, d = centers.shape
        by_column, is_used = empty((d + 1, k + 7 & -8), np.float64), zeros(d, np.uint8)
        for center in range(by_column.shape[1]):
            by_column[0, center] = 0
            for j in range(d if center < k else 0):
                is_used[np.uintp(j)] |= item(centers, center * d + j) != 0
        return Targets(centers, transpose(crew, centers, 1.0, by_column[1:]), by_column, is_used)

    @inline
    def squared_distance(self, row: int, targets: Targets, center: int) -> float:
        """Differences where the row has entries, plus the center's length everywhere else.

        The second part is a subtraction, which the doubled precision keeps from cancelling.
        """
        centers, lengths = targets.centers, targets.lengths
        squared = high = low = 0.0
        for p in range(*self.entries(row)):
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
        """`squared_distance`, for eight centers at a time, and to within a few more bits."""
        centers, lengths, by_column, _ = targets
        width, found = by_column.shape[1], stack(8, np.float64)
        for lane in range(EXACT_LANES):
            begin, end = self.entries(min(start + lane, self.n_rows - 1))
            self.prefetch_row(min(start + lane + 4, self.n_rows - 1))
            for first in range(0, width, 8):
                products, length = splat(0.0, 8), 0.0
                for p in range(begin, end):
                    value = np.float64(item(self.values, p))
                    coordinates = load(by_column, targets.line(item(self.columns, p)) + first, 8)
                    products, length = products + coordinates * value, length + value * value
                both = load(lengths, first, 8) + length
                squared = both - products * 2
                if bits(squared < both * _LEAST_LEFT) != 0:
                    squared = _by_differences(self, begin, end, targets, first)
                store(found, 0, squared)
                for slot in range(min(8, len(centers) - first)):
                    out[np.uintp((first + slot) * EXACT_LANES + lane)] = found[slot]

    @inline
    def coarse_pays(self, k: int) -> bool:
        return False

    @inline
    def depth(self, k: int) -> int:
        return self.longest if self.screen_pays(k) else _TOO_DEEP

    @inline
    def screen_pays(self, k: int) -> bool:
        """A few texts take less time in float64 than the centers take to transpose."""
        return 2 * k * len(self.values) >= self.n_columns * max(k, 8)

    @portable
    def panels(self, crew: Crew, centers: Array, coarse: bool) -> tuple[Any, Targets]:
        """For each column -2 z of all the centers, and in a last line their |z|^2."""
        (k, d), scale = centers.shape, np.float64(self.scale)
        width = k + PANEL - 1 & -PANEL if k > _HALF_PANEL else k + _HALF_PANEL - 1 & -_HALF_PANEL
        panels = empty((d + 1, width) if self.screen_pays(k) else (0, 0), np.float32)
        lengths = transpose(crew, centers, -2 * scale, panels)
        for center in range(panels.shape[1]):
            squared = lengths[0, min(center, k - 1)] * scale * scale
            for j in range(d if is_remote(squared) else 0):
                panels[j, center] = 0
            panels[d, center] = REMOTE_SCORE if is_remote(squared) else squared
        no_coarse = Coarse(empty((0, 0, 0), np.int32), empty((0, 0), np.float32), 0.0)
        return (panels, no_coarse), bare_targets(centers, lengths)

    @inline
    def prefetch_row(self, row: int) -> None:
        begin, end = self.entries(row)
        for p in range(begin, end, per_cache_line(self.values)):
            prefetch(self.values, p)
            prefetch(self.columns, p)

    @inline
    def outruns_prefetch(self) -> bool:
        return True

    @inline
    def score(self, batch: Batch, both_panels: Any, space: Any, coarse: bool) -> tuple[Any, Any]:
        (panels, _), (_, _, scores) = both_panels, space
        lengths, found = stack(LANES, np.float32), stack(_TWO_PANELS, np.float32)
        nothing = splat(np.float32(0), LANES)
        if len(panels) == 0:
            for center in range(batch.k):
                store(scores, center * LANES, nothing)
            return nothing, nothing
        for lane in range(batch.count_rows()):
            row = batch.row(lane)
            self.prefetch_row(batch.row(lane + 4))
            for first in range(0, batch.k, _TWO_PANELS):
                if batch.k - first > PANEL:
                    lengths[lane] = _score_two_panels(self, row, panels, first, found)
                elif batch.k > _HALF_PANEL:
                    lengths[lane] = _score_one_panel(self, row, panels, first, found)
                else:
                    lengths[lane] = _score_half_panel(self, row, panels, first, found)
                for slot in range(min(_TWO_PANELS, batch.k - first)):
                    scores[np.uintp((first + slot) * LANES + lane)] = found[slot]
        return batch.pad(lengths, scores), nothing


@inline
def _by_differences(rows: Csr, begin: int, end: int, targets: Targets, first: int) -> Any:
    """`Csr.squared_distance` to eight centers, at three times the cost of their products."""
    (_, lengths, by_column, _), width = targets, targets.by_column.shape[1]
    squared = high = low = splat(0.0, 8)
    for p in range(begin, end):
        coordinates = load(by_column, targets.line(item(rows.columns, p)) + first, 8)
        step = coordinates - item(rows.values, p)
        squared = squared + step * step
        high, low = add_square(high, low, coordinates)
    rest = (load(lengths, first, 8) - high) + (load(lengths, width + first, 8) - low)
    return squared + maximum(rest, 0)


def _row_scorer(n_centers: int) -> Any:
    @inline
    def score_row(rows: Csr, row: int, panels: Array, first: int, found: Array) -> Any:
        """Fill in its scores from center `first` on, and return its |y|^2.

        Two entries go at a time, so that neither addition waits for the other.
        """
        width, (begin, end) = panels.shape[1], rows.entries(row)
        even = load(panels, rows.n_columns * width + first, n_centers)
        odd, length, lead = (
            splat(np.float32(0), n_centers),
            np.float32(0),
            min(_LEAD, len(rows.values) - end),
        )
        if (end - begin) % 2:
            a = np.float32(item(rows.values, begin) * rows.scale)
            odd = load(panels, item(rows.columns, begin) * width + first, n_centers) * a
            begin, length = begin + 1, a * a
        for p in range(begin, end, 2):
            prefetch(panels, item(rows.columns, p + lead) * width + first)
            prefetch(panels, item(rows.columns, p + lead + 1) * width + first)
            a = np.float32(item(rows.values, p) * rows.scale)
            b = np.float32(item(rows.values, p + 1) * rows.scale)
            even = fma(load(panels, item(rows.columns, p) * width + first, n_centers), a, even)
            odd = fma(load(panels, item(rows.columns, p + 1) * width + first, n_centers), b, odd)
            length += a * a + b * b
        store(found, 0, even + odd)
        return length

    return score_row


_score_half_panel, _score_one_panel, _score_two_panels = map(
    _row_scorer, (_HALF_PANEL, PANEL, _TWO_PANELS)
)
