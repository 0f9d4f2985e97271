"""The methods of `dense.Dense`, for a CSR matrix with sorted indices and no duplicates."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.coarse import Coarse
from kentron.kernels.crew import Crew
from kentron.kernels.dense import IN_ORDER
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, flatten, per_cache_line, stack
from kentron.kernels.screen import REMOTE_SCORE, Batch, is_remote, rank_all, unranked
from kentron.kernels.shuffles import load_columns, load_runs
from kentron.kernels.simd import (
    COLUMN_LANES,
    EXACT_LANES,
    LANES,
    bits,
    fma,
    item,
    load,
    maximum,
    prefetch,
    quick_total,
    splat,
    store,
)
from kentron.kernels.sparse_centers import (
    HALF_PANEL,
    PANEL,
    Targets,
    add_square,
    bare_targets,
    table_width,
    transpose,
)

TWO_PANELS = 2 * PANEL
_CHUNK = 4 * TWO_PANELS  # centers, whose scores for sixteen rows wait to be transposed
_FOUND_SIZE = COLUMN_LANES * _CHUNK
_NEAR_TABLE = 2**18  # values that stay in a core's own cache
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
        by_column = empty((self.n_columns + 1, table_width(len(centers))), np.float64)
        return Targets(centers, transpose(crew, centers, 1.0, by_column), by_column)

    @inline
    def squared_distance(self, row: int, targets: Targets, center: int) -> float:
        """Differences where the row has entries, plus the center's length everywhere else.

        The second part is a subtraction. Where it could cancel, it is made in doubled precision.
        """
        line, lengths = targets.centers[center], targets.lengths
        squared = covered = high = low = 0.0
        for p in range(*self.entries(row)):
            coordinate = item(line, item(self.columns, p))
            step = item(self.values, p) - coordinate
            squared, covered = squared + step * step, covered + coordinate * coordinate
        if covered <= squared:
            return squared + max(0.0, lengths[0, center] + lengths[1, center] - covered)
        for p in range(*self.entries(row)):
            high, low = add_square(high, low, item(line, item(self.columns, p)))
        return squared + max(0.0, (lengths[0, center] - high) + (lengths[1, center] - low))

    @inline
    def tile_size(self, lanes: int) -> int:
        return 0

    @inner
    def squared_distances(self, start: int, targets: Targets, tile: Array, out: Array) -> None:
        """`squared_distance`, for eight centers at a time, and to within a few more bits."""
        centers, lengths, by_column = targets
        width, found = by_column.shape[1], stack(8, np.float64)
        for lane in range(EXACT_LANES):
            begin, end = self.entries(min(start + lane, self.n_rows - 1))
            self.prefetch_row(min(start + lane + 4, self.n_rows - 1))
            for first in range(0, len(centers), 8):
                products, length = splat(0.0, 8), 0.0
                for p in range(begin, end):
                    value = np.float64(item(self.values, p))
                    coordinates = load(by_column, item(self.columns, p) * width + first, 8)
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
        panels = empty((d + 1, table_width(k)) if self.screen_pays(k) else (0, 0), np.float32)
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
    def score(self, batch: Batch, both_panels: Any, space: Any, coarse: bool) -> tuple[Any, ...]:
        (panels, _), (_, _, scores) = both_panels, space
        lengths, found = stack(LANES, np.float32), stack(_FOUND_SIZE, np.float32)
        nothing = splat(np.float32(0), LANES)
        if len(panels) == 0:
            for center in range(batch.k):
                store(scores, center * LANES, nothing)
            return unranked(), nothing, nothing
        n_rows = batch.count_rows()
        for group in range(0, n_rows, COLUMN_LANES):
            for chunk in range(0, batch.k, _CHUNK):
                count = min(_CHUNK, batch.k - chunk)
                for lane in range(group, min(group + COLUMN_LANES, n_rows)):
                    if batch.row(lane + 4) != batch.row(lane) + 4:
                        self.prefetch_row(batch.row(lane + 4))
                    line = found[(lane - group) * _CHUNK :]
                    lengths[lane] = self.multiply(batch.row(lane), panels, chunk, count, line)
                for slot in range(0, count, 4):  # the table of scores has room for three more
                    a, b, c, e = load_columns(found, slot, _CHUNK, IN_ORDER, 0)
                    at = (chunk + slot) * LANES + group
                    store(scores, at, a)
                    store(scores, at + LANES, b)
                    store(scores, at + 2 * LANES, c)
                    store(scores, at + 3 * LANES, e)
        padded = batch.pad(lengths, scores)
        return rank_all(scores, batch.k), padded, nothing

    @inline
    def multiply(self, row: int, panels: Array, first: int, count: int, found: Array) -> Any:
        """Fill in its scores for `count` centers from `first` on, and return its |y|^2."""
        if panels.shape[1] == HALF_PANEL:
            return _score_half_panel(self, row, panels, first, found)
        length = np.float32(0)
        for at in range(0, count, TWO_PANELS):
            if count - at > PANEL:
                length = _score_two_panels(self, row, panels, first + at, found[at:])
            else:
                length = _score_one_panel(self, row, panels, first + at, found[at:])
        return length


@inline
def _by_differences(rows: Csr, begin: int, end: int, targets: Targets, first: int) -> Any:
    """`Csr.squared_distance` to eight centers, at three times the cost of their products."""
    (_, lengths, by_column), width = targets, targets.by_column.shape[1]
    squared = high = low = splat(0.0, 8)
    for p in range(begin, end):
        coordinates = load(by_column, item(rows.columns, p) * width + first, 8)
        step = coordinates - item(rows.values, p)
        squared = squared + step * step
        high, low = add_square(high, low, coordinates)
    rest = (load(lengths, first, 8) - high) + (load(lengths[1], first, 8) - low)
    return squared + maximum(rest, 0)


def _row_scorer(n_centers: int) -> Any:
    @inline
    def add_entry(rows: Csr, p: int, value: Any, lines: Array, width: int, sums: Any) -> Any:
        return fma(load(lines, item(rows.columns, p) * width, n_centers), value, sums)

    @inline
    def score_row(rows: Csr, row: int, panels: Array, first: int, found: Array) -> Any:
        """Four entries go at a time, and the last three without a branch to mispredict."""
        width, (p, end), last = panels.shape[1], rows.entries(row), len(rows.values) - 1
        lines, y = flatten(panels)[first:], stack(4, np.float32)
        even, odd = load(lines, rows.n_columns * width, n_centers), splat(np.float32(0), n_centers)
        lengths, is_far = splat(np.float32(0), 4), panels.size > _NEAR_TABLE
        while p + 4 <= end:
            if is_far and p + _LEAD + 3 <= last:
                for ahead in range(4):
                    prefetch(lines, item(rows.columns, p + _LEAD + ahead) * width)
            store(y, 0, load(rows.values, p, 4) * rows.scale)
            lengths = fma(load(y, 0, 4), load(y, 0, 4), lengths)
            even = add_entry(rows, p, y[0], lines, width, even)
            odd = add_entry(rows, p + 1, y[1], lines, width, odd)
            even = add_entry(rows, p + 2, y[2], lines, width, even)
            odd = add_entry(rows, p + 3, y[3], lines, width, odd)
            p += 4
        store(y, 0, load_runs(rows.values, (0,), p, end, 4) * rows.scale)
        even = add_entry(rows, min(p, last), y[0], lines, width, even)
        odd = add_entry(rows, min(p + 1, last), y[1], lines, width, odd)
        even = add_entry(rows, min(p + 2, last), y[2], lines, width, even)
        store(found, 0, even + odd)
        return quick_total(fma(load(y, 0, 4), load(y, 0, 4), lengths))

    return score_row


_score_half_panel, _score_one_panel, _score_two_panels = map(
    _row_scorer, (HALF_PANEL, PANEL, TWO_PANELS)
)
