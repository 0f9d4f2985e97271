"""`Seeds` for sparse rows. A round touches only entries, and never a table as wide as the data.

Each candidate has a lane. The columns that any of them uses get a line of their values, and all
other columns share a line of zeros, so the lines stay in the nearest cache.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, zeros
from kentron.kernels.seeds import Seeds, Trial, new_seeds
from kentron.kernels.simd import (
    add_freely,
    bits,
    fma,
    item,
    load,
    lowest_bit,
    minimum,
    splat,
    store,
)
from kentron.kernels.sparse import Csr

GROUP = 8  # candidates that one pass measures
_LEAST_LEFT = 2.0**-8  # of two squared lengths, if subtracting the product is to be accurate


class _Candidates(NamedTuple):
    rows: Array
    lines: Array
    lengths: Array


class SparseSeeds(NamedTuple):
    seeds: Seeds
    rows: Csr
    lengths: Array  # squared
    places: Array  # where each column's line starts
    distances: Array  # squared, from each row to each candidate of the last trial

    @portable
    def draw(self, uniforms: Array) -> Array:
        return self.seeds.draw(uniforms)

    @portable
    def attempt(self, rows: Array) -> Trial:
        data, width, n_lines = self.seeds.data, self.distances.shape[1], 1
        for row in rows:
            n_lines += self.rows.starts[row + 1] - self.rows.starts[row]
        lines = zeros(min(n_lines, data.rows.n_columns + 1) * width, np.float64)
        candidates = _Candidates(rows, lines, empty(width, np.float64))
        costs = empty((data.n_blocks, width), np.float64)
        trial = Trial(zeros(len(rows), np.float64), candidates, costs)
        _lay_out(self, candidates)
        share(data.crew, data.n_blocks, _attempt_block, (self, trial))
        trial.add_up()
        for row in rows:
            for p in range(*self.rows.entries(row)):
                self.places[self.rows.columns[p]] = 0
        return trial

    @portable
    def accept(self, trial: Trial, candidate: int) -> None:
        self.accept_run(candidate, candidate + 1)

    @portable
    def accept_run(self, first: int, end: int) -> None:
        """Make all these candidates of the last trial seeds."""
        share(self.seeds.data.crew, self.seeds.data.n_blocks, _accept_block, (self, first, end))


@portable
def new_sparse_seeds(data: Data, n_candidates: int) -> SparseSeeds:
    rows: Any = data.rows
    seeds = new_seeds(data, empty(rows.n_rows, np.float64), empty((0, 0), np.uint32))
    lengths, places = empty(rows.n_rows, np.float64), zeros(rows.n_columns, np.uintp)
    distances = empty((rows.n_rows, n_candidates + GROUP - 1 & -GROUP), np.float64)
    share(data.crew, data.n_blocks, _measure_block, (data, rows, lengths))
    return SparseSeeds(seeds, rows, lengths, places, distances)


@inner
def _measure_block(block: int, seat: int, data: Data, rows: Csr, lengths: Array) -> None:
    for row in range(*data.span(block)):
        length = 0.0
        for p in range(*rows.entries(row)):
            value = np.float64(item(rows.values, p))
            length = add_freely(length, value * value)
        lengths[np.uintp(row)] = length


@inner
def _lay_out(self: SparseSeeds, candidates: _Candidates) -> None:
    rows, width, end = self.rows, len(candidates.lengths), 0
    store(candidates.lengths, width - GROUP, splat(0.0, GROUP))
    for lane in range(len(candidates.rows)):
        candidates.lengths[lane] = self.lengths[candidates.rows[lane]]
        for p in range(*rows.entries(candidates.rows[lane])):
            if self.places[rows.columns[p]] == 0:
                self.places[rows.columns[p]] = end = end + width
            candidates.lines[np.intp(self.places[rows.columns[p]]) + lane] = rows.values[p]


@inner
def _attempt_block(block: int, seat: int, self: SparseSeeds, trial: Trial) -> None:
    data, (numbers, lines, lengths) = self.seeds.data, trial.targets
    for first in range(0, len(numbers), GROUP):
        costs, in_use = splat(0.0, GROUP), (1 << min(GROUP, len(numbers) - first)) - 1
        for row in range(*data.span(block)):
            at, both = (
                row * len(lengths) + first,
                load(lengths, first, GROUP) + item(self.lengths, row),
            )
            squared = fma(_products(self, row, lines[first:]), -2, both)
            store(self.distances, at, squared)
            close = bits(squared < both * _LEAST_LEFT) & in_use
            while close != 0:
                lane, close = first + lowest_bit(close), close & close - 1
                self.distances[row, lane] = _squared_gap(self.rows, row, numbers[lane])
                squared = load(self.distances, at, GROUP)
            costs = fma(minimum(squared, item(self.seeds.nearest, row)), data.weight(row), costs)
        store(trial.block_costs, block * len(lengths) + first, costs)


@inline
def _products(self: SparseSeeds, row: int, lines: Array) -> Any:
    """Four entries go at a time, and the last three without a branch to mispredict."""
    p, end = self.rows.entries(row)
    a = b = c = d = splat(0.0, GROUP)
    if p == end:
        return a
    while p + 4 <= end:
        a, b = _add_entry(self, p, p + 1, lines, a), _add_entry(self, p + 1, p + 2, lines, b)
        c, d = _add_entry(self, p + 2, p + 3, lines, c), _add_entry(self, p + 3, p + 4, lines, d)
        p += 4
    a, b = _add_entry(self, p, end, lines, a), _add_entry(self, p + 1, end, lines, b)
    return (a + b) + (_add_entry(self, p + 2, end, lines, c) + d)


@inline
def _add_entry(self: SparseSeeds, p: int, end: int, lines: Array, sums: Any) -> Any:
    """Nothing, if `p` is past the `end`."""
    at = min(p, end - 1)
    place = np.intp(item(self.places, item(self.rows.columns, at))) & p - end >> 63
    return fma(load(lines, place, GROUP), np.float64(item(self.rows.values, at)), sums)


@inner
def _squared_gap(rows: Csr, row: int, other: int) -> float:
    (p, p_end), (q, q_end), squared = rows.entries(row), rows.entries(other), 0.0
    while p < p_end or q < q_end:
        left = item(rows.columns, p) if p < p_end else rows.n_columns
        right = item(rows.columns, q) if q < q_end else rows.n_columns
        step = np.float64(item(rows.values, p)) if left <= right else 0.0
        step -= item(rows.values, q) if right <= left else 0.0
        p, q, squared = p + (left <= right), q + (right <= left), squared + step * step
    return squared


@inner
def _accept_block(block: int, seat: int, self: SparseSeeds, first: int, end: int) -> None:
    data, nearest, width = self.seeds.data, self.seeds.nearest, self.distances.shape[1]
    cost = 0.0
    for row in range(*data.span(block)):
        least = min(item(nearest, row), item(self.distances, row * width + first))
        for at in range(row * width + first + 1, row * width + end):
            least = min(least, item(self.distances, at))
        nearest[np.uintp(row)] = least
        cost += data.weight(row) * least
    self.seeds.block_costs[block] = cost
