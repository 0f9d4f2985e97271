"""Each row's distances to the rows of its own cluster, and of the nearest other one.

A row's mean distance to a cluster is at least its distance to the cluster's mean, and at most the
root of its mean squared distance. Both cost one distance, and they rule most clusters out. The
rest are summed from float64 differences, one row to a lane, so the threads change no bit.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import Crew, share
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.simd import (
    EXACT_LANES,
    bits,
    fma,
    item,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from kentron.kernels.sparse import _add_square

_LANES = 32 if EXACT_LANES > 16 else 8  # four vectors of sums fill half the registers
_TILES = 8  # in a task
_TASK = _TILES * _LANES
_ALL_LANES = 2**_LANES - 1


class DenseRows(NamedTuple):
    values: Array
    n_columns: int

    @inline
    def put(self, row: int, tile: Array, lane: int) -> None:
        for j in range(self.n_columns):
            tile[np.uintp(j * _LANES + lane)] = item(self.values, row * self.n_columns + j)

    @inline
    def remove(self, row: int, tile: Array, lane: int) -> None:
        pass

    @inline
    def squared_distances(self, tile: Array, first: int, last: int) -> tuple[Any, ...]:
        """From the rows in the tile to four rows from `first`, padded with `last`."""
        X, d = self.values, self.n_columns
        p, q, r = min(first + 1, last) * d, min(first + 2, last) * d, min(first + 3, last) * d
        s0 = s1 = s2 = s3 = splat(0.0, _LANES)
        for j in range(d):
            x = load(tile, j * _LANES, _LANES)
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
    def put(self, row: int, tile: Array, lane: int) -> None:
        high = low = 0.0
        for p in range(self.starts[row], self.starts[row + 1]):
            tile[self.columns[p] * _LANES + lane] = self.values[p]
            high, low = _add_square(high, low, self.values[p])
        tile[self.n_columns * _LANES + lane] = high
        tile[(self.n_columns + 1) * _LANES + lane] = low

    @inline
    def remove(self, row: int, tile: Array, lane: int) -> None:
        for p in range(self.starts[row], self.starts[row + 1]):
            tile[self.columns[p] * _LANES + lane] = 0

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
    squared = high = low = splat(0.0, _LANES)
    for p in range(rows.starts[row], rows.starts[row + 1]):
        x = load(tile, item(rows.columns, p) * _LANES, _LANES)
        step = x - item(rows.values, p)
        squared = fma(step, step, squared)
        high, low = _add_square(high, low, x)
    at = rows.n_columns * _LANES
    high, low = load(tile, at, _LANES) - high, load(tile, at + _LANES, _LANES) - low
    return squared + maximum(high + low, 0.0)


class Grouped(NamedTuple):
    """Rows in the order of their clusters, none of which is empty."""

    rows: DenseRows | SparseRows
    labels: Array
    weights: Array
    starts: Array  # of the clusters, and then the end
    means: DenseRows | SparseRows
    spreads: Array  # the mean squared distance to the mean; empty where the means are unknown
    totals: Array  # the clusters' weights


@kernel
def cluster_distances(crew: Crew, grouped: Grouped, own: Array, other: Array) -> None:
    """Fill `own` with weighted sums and `other`, unless it is empty, with least weighted means."""
    tiles = zeros((crew.size, (grouped.rows.n_columns + 2) * _LANES), np.float64)
    masks = empty((crew.size, len(grouped.totals), _TILES), np.int64)
    n_tasks = (len(own) + _TASK - 1) // _TASK
    share(crew, n_tasks, _measure_task, (grouped, tiles, masks, own, other))


@inner
def _measure_task(
    task: int, seat: int, grouped: Grouped, tiles: Array, masks: Array, own: Array, other: Array
) -> None:
    start, stop = task * _TASK, min((task + 1) * _TASK, len(own))
    tile, wanted, queue = tiles[seat], masks[seat], stack(_LANES, np.intp)
    n_tiles = (stop - start + _LANES - 1) // _LANES
    for part in range(n_tiles):
        first = start + part * _LANES
        count = min(_LANES, stop - first)
        for cluster in range(len(wanted)):
            wanted[cluster, part] = _ALL_LANES >> (_LANES - count) if len(other) else 0
        if len(other) and len(grouped.spreads):
            _rule_out(grouped, first, count, tile, wanted, part)
        for lane in range(count):
            wanted[grouped.labels[first + lane], part] |= 1 << lane
            if len(other):
                other[first + lane] = np.inf

    for cluster in range(len(wanted)):
        count = 0
        for part in range(n_tiles):
            lanes = wanted[cluster, part]
            while lanes:
                queue[count] = start + part * _LANES + lowest_bit(lanes)
                count, lanes = count + 1, lanes & (lanes - 1)
                if count == _LANES:
                    _measure_queue(grouped, queue, count, cluster, tile, own, other)
                    count = 0
        if count:
            _measure_queue(grouped, queue, count, cluster, tile, own, other)


@inner
def _rule_out(
    grouped: Grouped, first: int, count: int, tile: Array, wanted: Array, part: int
) -> None:
    """Clear a row's bit for each cluster that is surely not the nearest other one."""
    lanes = stack(_LANES, np.float64)
    for lane in range(_LANES):
        row = first + min(lane, count - 1)
        grouped.rows.put(row, tile, lane)
        lanes[lane] = grouped.labels[row]
    labels, bound = load(lanes, 0, _LANES), splat(np.inf, _LANES)
    for cluster in range(len(wanted)):
        squared = grouped.means.squared_distances(tile, cluster, cluster)[0]
        is_own = (labels - cluster) * (labels - cluster) < 0.5
        bound = minimum(bound, where(is_own, np.inf, squared + grouped.spreads[cluster]))
    for cluster in range(len(wanted)):
        squared = grouped.means.squared_distances(tile, cluster, cluster)[0]
        wanted[cluster, part] &= ~bits(bound < squared)
    for lane in range(_LANES):
        grouped.rows.remove(first + min(lane, count - 1), tile, lane)


@inner
def _measure_queue(
    grouped: Grouped, queue: Array, count: int, cluster: int, tile: Array, own: Array, other: Array
) -> None:
    rows, weights, found = grouped.rows, grouped.weights, stack(_LANES, np.float64)
    for lane in range(count):
        rows.put(queue[lane], tile, lane)
    sums, last = splat(0.0, _LANES), grouped.starts[cluster + 1] - 1
    for member in range(grouped.starts[cluster], last + 1, 4):
        a, b, c, d = rows.squared_distances(tile, member, last)
        sums = fma(sqrt(a), item(weights, member), sums)
        sums = fma(sqrt(b), item(weights, member + 1) if member + 1 <= last else 0.0, sums)
        sums = fma(sqrt(c), item(weights, member + 2) if member + 2 <= last else 0.0, sums)
        sums = fma(sqrt(d), item(weights, member + 3) if member + 3 <= last else 0.0, sums)
    store(found, 0, sums)
    for lane in range(count):
        row = queue[lane]
        rows.remove(row, tile, lane)
        if grouped.labels[row] == cluster:
            own[row] = found[lane]
        else:
            other[row] = min(other[row], found[lane] / grouped.totals[cluster])
