"""Each row's distances to the rows of its own cluster, and of the nearest other one.

A row's mean distance to a cluster is at least its distance to the cluster's mean, and at most the
root of its mean squared distance. Both cost one distance, and they often rule most clusters out.
Where they do not, it is quicker to measure every pair once and book it for both its rows. Either
way the sums are made in a fixed order, so the threads change no bit.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import Crew, share
from kentron.kernels.jit import inline, inner, kernel, portable
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.pairs import TILE_ROWS, DenseRows, SparseRows
from kentron.kernels.simd import (
    bits,
    fma,
    item,
    load,
    lowest_bit,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where,
)

_TILES = 8  # in a task
_TASK = _TILES * TILE_ROWS
_ALL_LANES = 2**TILE_ROWS - 1
_FOLD = 8
_FOLDED_TASK = _TASK * _FOLD
_WORTH_PRUNING = 0.6  # the share of the pairs that costs as much as booking all of them twice


class Grouped(NamedTuple):
    """Rows in the order of their clusters, none of which is empty."""

    rows: DenseRows | SparseRows
    labels: Array
    weights: Array
    starts: Array  # of the clusters, and then the end
    means: DenseRows | SparseRows
    spreads: Array  # the mean squared distance to the mean; empty where the means are unknown
    totals: Array  # the clusters' weights
    most_sums: int  # clusters for which each row may keep a sum


@kernel
def cluster_distances(crew: Crew, grouped: Grouped, own: Array, other: Array) -> None:
    """Fill `own` with weighted sums. Lower `other`, unless empty, to the least weighted mean."""
    tiles = zeros((crew.size, (grouped.rows.n_columns + 2) * TILE_ROWS), np.float64)
    masks = empty((crew.size, len(grouped.totals), _TILES), np.int64)
    if (
        len(other)
        and len(grouped.totals) <= grouped.most_sums
        and _share_left(grouped, tiles[0], masks[0]) > _WORTH_PRUNING
    ):
        _measure_all_pairs(crew, grouped, tiles, own, other)
    else:
        n_tasks = (len(own) + _TASK - 1) // _TASK
        share(crew, n_tasks, _measure_task, (grouped, tiles, masks, own, other))


@inner
def _share_left(grouped: Grouped, tile: Array, wanted: Array) -> float:
    """The share of the pairs that the bounds leave, by the first tile of each task."""
    n, n_left, n_seen = len(grouped.labels), 0, 0
    for first in range(0, n, _TASK):
        count = min(TILE_ROWS, n - first)
        _list_wanted(grouped, first, count, tile, wanted, 0, True)
        n_seen += count * n
        for cluster in range(len(wanted)):
            size = grouped.starts[cluster + 1] - grouped.starts[cluster]
            for lane in range(count):
                n_left += (wanted[cluster, 0] >> lane & 1) * size
    return n_left / n_seen


@inner
def _list_wanted(
    grouped: Grouped, first: int, count: int, tile: Array, wanted: Array, part: int, others: bool
) -> None:
    """Set a bit in `wanted[cluster, part]` for each row of the tile that must be measured to it."""
    for cluster in range(len(wanted)):
        wanted[cluster, part] = _ALL_LANES >> (TILE_ROWS - count) if others else 0
    if others and len(grouped.spreads):
        _rule_out(grouped, first, count, tile, wanted, part)
    for lane in range(count):
        wanted[grouped.labels[first + lane], part] |= 1 << lane


@inner
def _measure_task(
    task: int, seat: int, grouped: Grouped, tiles: Array, masks: Array, own: Array, other: Array
) -> None:
    start, stop = task * _TASK, min((task + 1) * _TASK, len(own))
    tile, wanted, queue = tiles[seat], masks[seat], stack(TILE_ROWS, np.intp)
    n_tiles = (stop - start + TILE_ROWS - 1) // TILE_ROWS
    for part in range(n_tiles):
        first = start + part * TILE_ROWS
        count = min(TILE_ROWS, stop - first)
        _list_wanted(grouped, first, count, tile, wanted, part, len(other) > 0)

    for cluster in range(len(wanted)):
        count = 0
        for part in range(n_tiles):
            lanes = wanted[cluster, part]
            while lanes:
                queue[count] = start + part * TILE_ROWS + lowest_bit(lanes)
                count, lanes = count + 1, lanes & (lanes - 1)
                if count == TILE_ROWS:
                    _measure_queue(grouped, queue, count, cluster, tile, own, other)
                    count = 0
        if count:
            _measure_queue(grouped, queue, count, cluster, tile, own, other)


@inner
def _rule_out(
    grouped: Grouped, first: int, count: int, tile: Array, wanted: Array, part: int
) -> None:
    """Clear a row's bit for each cluster that is surely not the nearest other one."""
    lanes = stack(TILE_ROWS, np.float64)
    for lane in range(TILE_ROWS):
        row = first + min(lane, count - 1)
        grouped.rows.put(row, tile, lane)
        lanes[lane] = grouped.labels[row]
    labels, bound = load(lanes, 0, TILE_ROWS), splat(np.inf, TILE_ROWS)
    for cluster in range(len(wanted)):
        squared = grouped.means.squared_distances(tile, cluster, cluster)[0]
        is_own = (labels - cluster) * (labels - cluster) < 0.5
        bound = minimum(bound, where(is_own, np.inf, squared + grouped.spreads[cluster]))
    for cluster in range(len(wanted)):
        squared = grouped.means.squared_distances(tile, cluster, cluster)[0]
        wanted[cluster, part] &= ~bits(bound < squared)
    for lane in range(TILE_ROWS):
        grouped.rows.remove(first + min(lane, count - 1), tile, lane)


@inner
def _measure_queue(
    grouped: Grouped, queue: Array, count: int, cluster: int, tile: Array, own: Array, other: Array
) -> None:
    rows, weights, found = grouped.rows, grouped.weights, stack(TILE_ROWS, np.float64)
    for lane in range(count):
        rows.put(queue[lane], tile, lane)
    sums, last = splat(0.0, TILE_ROWS), grouped.starts[cluster + 1] - 1
    for member in range(grouped.starts[cluster], last + 1, 4):
        sums = _add_weighted(sums, _distances(rows, tile, member, last), weights, member, last)
    store(found, 0, sums)
    for lane in range(count):
        rows.remove(queue[lane], tile, lane)
        _book(grouped, queue[lane], cluster, found[lane], own, other)


@portable
def _measure_all_pairs(
    crew: Crew, grouped: Grouped, tiles: Array, own: Array, other: Array
) -> None:
    """Blocks meet as in a round-robin tournament, so no two threads ever add to the same row."""
    k, n = len(grouped.totals), len(own)
    edges, n_blocks = empty(n // _TASK + k + 1, np.intp), 0
    for cluster in range(k):
        for start in range(grouped.starts[cluster], grouped.starts[cluster + 1], _TASK):
            edges[n_blocks] = start
            n_blocks += 1
    edges[n_blocks] = n
    sums = zeros((k, n), np.float64)
    for turn in range(n_blocks):
        share(crew, n_blocks // 2 + 1, _meet, (grouped, edges, n_blocks, turn, tiles, sums))
    for row in range(n):
        for cluster in range(k):
            _book(grouped, row, cluster, sums[cluster, row], own, other)


@inner
def _meet(
    task: int,
    seat: int,
    grouped: Grouped,
    edges: Array,
    n_blocks: int,
    turn: int,
    tiles: Array,
    sums: Array,
) -> None:
    """Measure one of the pairs of blocks whose numbers add up to `turn`, modulo their count."""
    if 2 * task + turn % 2 > n_blocks:
        return
    home, away = ((turn + 1) // 2 + task) % n_blocks, (turn // 2 - task) % n_blocks
    rows, weights, tile = grouped.rows, grouped.weights, tiles[seat]
    to_home, to_away = sums[grouped.labels[edges[home]]], sums[grouped.labels[edges[away]]]
    start, last = edges[away], edges[away + 1] - 1
    # The away rows collect a short vector each, since a sum across lanes is slow.
    lanes, theirs = stack(TILE_ROWS, np.float64), stack(_FOLDED_TASK, np.float64)
    for at in range(0, _FOLDED_TASK, _FOLD):
        store(theirs, at, splat(0.0, _FOLD))
    for first in range(edges[home], edges[home + 1], TILE_ROWS):
        count = min(TILE_ROWS, edges[home + 1] - first)
        for lane in range(TILE_ROWS):
            lanes[lane] = weights[first + lane] if lane < count else 0
        for lane in range(count):
            rows.put(first + lane, tile, lane)
        found, ours = splat(0.0, TILE_ROWS), load(lanes, 0, TILE_ROWS)
        for row in range(start, last + 1, 4):
            a, b, c, d = _distances(rows, tile, row, last)
            found = _add_weighted(found, (a, b, c, d), weights, row, last)
            _fold(a * ours, theirs, row - start)
            _fold(b * ours, theirs, row - start + 1)
            _fold(c * ours, theirs, row - start + 2)
            _fold(d * ours, theirs, row - start + 3)
        store(lanes, 0, found)
        for lane in range(count):
            rows.remove(first + lane, tile, lane)
            to_away[first + lane] += lanes[lane]
    if home != away:  # a block that meets itself has seen each pair from both ends
        for row in range(start, last + 1):
            to_home[row] += total(load(theirs, (row - start) * _FOLD, _FOLD))


@inline
def _fold(vector: Any, sums: Array, place: int) -> None:
    lanes, folded = stack(TILE_ROWS, np.float64), load(sums, place * _FOLD, _FOLD)
    store(lanes, 0, vector)
    for at in range(0, TILE_ROWS, _FOLD):
        folded = folded + load(lanes, at, _FOLD)
    store(sums, place * _FOLD, folded)


@inline
def _distances(rows: DenseRows | SparseRows, tile: Array, first: int, last: int) -> Any:
    a, b, c, d = rows.squared_distances(tile, first, last)
    return sqrt(a), sqrt(b), sqrt(c), sqrt(d)


@inline
def _add_weighted(sums: Any, four: Any, weights: Array, first: int, last: int) -> Any:
    sums = fma(four[0], item(weights, first), sums)
    sums = fma(four[1], item(weights, first + 1) if first + 1 <= last else 0.0, sums)
    sums = fma(four[2], item(weights, first + 2) if first + 2 <= last else 0.0, sums)
    return fma(four[3], item(weights, first + 3) if first + 3 <= last else 0.0, sums)


@inline
def _book(grouped: Grouped, row: int, cluster: int, found: float, own: Array, other: Array) -> None:
    if grouped.labels[row] == cluster:
        own[row] = found
    else:
        other[row] = min(other[row], found / grouped.totals[cluster])
