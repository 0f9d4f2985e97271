"""Each row's distances to the rows of its own cluster, and of the nearest other one.

A row's mean distance to a cluster is at least its distance to the cluster's mean, and at most the
root of its mean squared distance. Both cost one distance, and they often rule most clusters out.
Where they do not, it is quicker to measure every pair once and book it for both its rows. Either
way the sums are made in a fixed order, so the threads change no bit.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import Crew, share
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.pairs import BLOCK_ROWS, LINE, TILE_ROWS, DenseRows, SparseRows
from kentron.kernels.panels import PANEL
from kentron.kernels.shuffles import count_bits
from kentron.kernels.simd import (
    add_freely,
    bits,
    fma,
    item,
    load,
    lowest_bit,
    minimum,
    splat,
    sqrt,
    store,
    where,
)

_TILES = 8  # in a task
_TASK = _TILES * TILE_ROWS
_ALL_LANES = 2**TILE_ROWS - 1


class Groups(NamedTuple):
    """Of rows in the order of their clusters, none of which is empty."""

    labels: Array
    weights: Array
    starts: Array  # of the clusters, and then the end
    totals: Array  # the clusters' weights
    own: Array  # to be filled with each row's weighted sum of distances within its cluster
    other: Array  # unless empty, to be lowered to its least weighted mean distance to another

    @inline
    def book(self, row: int, cluster: int, found: float) -> None:
        if item(self.labels, row) == cluster:
            self.own[row] = found
        else:
            self.other[row] = min(self.other[row], found / self.totals[cluster])


class Bounds(NamedTuple):
    means: DenseRows | SparseRows
    spreads: Array  # the mean squared distance to the mean; empty where the means are unknown


@kernel
def count_left(rows: DenseRows, labels: Array, starts: Array, bounds: Bounds) -> int:
    """How many pairs the bounds leave for these few rows."""
    tile, wanted = zeros(rows.space_size(), np.float64), empty((len(starts) - 1, 1), np.int64)
    n_left = 0
    for first in range(0, len(labels), TILE_ROWS):
        _list_wanted(rows, labels, bounds, first, tile, wanted, 0, True)
        for cluster in range(len(wanted)):
            n_left += count_bits(wanted[cluster, 0]) * (starts[cluster + 1] - starts[cluster])
    return n_left


@kernel
def measure_near(crew: Crew, rows: DenseRows | SparseRows, groups: Groups, bounds: Bounds) -> None:
    """Measure each row to the clusters that the bounds leave."""
    tiles = zeros((crew.size, rows.space_size()), np.float64)
    masks = empty((crew.size, len(groups.totals), _TILES), np.int64)
    n_tasks = (len(groups.own) + _TASK - 1) // _TASK
    share(crew, n_tasks, _measure_task, (rows, groups, bounds, tiles, masks))


@inner
def _list_wanted(
    rows: Any,
    labels: Array,
    bounds: Bounds,
    first: int,
    tile: Array,
    wanted: Array,
    part: int,
    others: bool,
) -> None:
    """Set a bit in `wanted[cluster, part]` for each row of the tile that must be measured to it."""
    count = min(TILE_ROWS, len(labels) - first)
    for cluster in range(len(wanted)):
        wanted[cluster, part] = _ALL_LANES >> (TILE_ROWS - count) if others else 0
    if others and len(bounds.spreads):
        lanes = stack(TILE_ROWS, np.float64)
        for lane in range(TILE_ROWS):
            row = first + min(lane, count - 1)
            rows.put(row, tile, lane)
            lanes[lane] = labels[row]
        _rule_out(bounds, tile, load(lanes, 0, TILE_ROWS), wanted, part)
    for lane in range(count):
        wanted[labels[first + lane], part] |= 1 << lane


@inline
def _rule_out(bounds: Bounds, tile: Array, labels: Any, wanted: Array, part: int) -> None:
    """Clear a row's bit for each cluster that is surely not the nearest other one."""
    bound = splat(np.inf, TILE_ROWS)
    for cluster in range(len(wanted)):
        squared = bounds.means.squared_distances(tile, cluster, cluster)[0]
        is_own = (labels - cluster) * (labels - cluster) < 0.5
        bound = minimum(bound, where(is_own, np.inf, squared + bounds.spreads[cluster]))
    for cluster in range(len(wanted)):
        squared = bounds.means.squared_distances(tile, cluster, cluster)[0]
        wanted[cluster, part] &= ~bits(bound < squared)


@inner
def _measure_task(
    task: int, seat: int, rows: Any, groups: Groups, bounds: Bounds, tiles: Array, masks: Array
) -> None:
    start, stop = task * _TASK, min((task + 1) * _TASK, len(groups.own))
    tile, wanted, queue = tiles[seat], masks[seat], stack(TILE_ROWS, np.intp)
    n_tiles = (stop - start + TILE_ROWS - 1) // TILE_ROWS
    for part in range(n_tiles):
        first = start + part * TILE_ROWS
        _list_wanted(rows, groups.labels, bounds, first, tile, wanted, part, len(groups.other) > 0)

    for cluster in range(len(wanted)):
        count = 0
        for part in range(n_tiles):
            lanes = wanted[cluster, part]
            while lanes:
                queue[count] = start + part * TILE_ROWS + lowest_bit(lanes)
                count, lanes = count + 1, lanes & (lanes - 1)
                if count == TILE_ROWS:
                    _measure_queue(rows, groups, queue, count, cluster, tile)
                    count = 0
        if count:
            _measure_queue(rows, groups, queue, count, cluster, tile)


@inner
def _measure_queue(
    rows: Any, groups: Groups, queue: Array, count: int, cluster: int, tile: Array
) -> None:
    weights, found = groups.weights, stack(TILE_ROWS, np.float64)
    for lane in range(count):
        rows.put(queue[lane], tile, lane)
    sums, last = splat(0.0, TILE_ROWS), groups.starts[cluster + 1] - 1
    for member in range(groups.starts[cluster], last + 1, 4):
        a, b, c, d = rows.squared_distances(tile, member, last)
        sums = fma(sqrt(a), item(weights, member), sums)
        sums = fma(sqrt(b), item(weights, member + 1) if member + 1 <= last else 0.0, sums)
        sums = fma(sqrt(c), item(weights, member + 2) if member + 2 <= last else 0.0, sums)
        sums = fma(sqrt(d), item(weights, member + 3) if member + 3 <= last else 0.0, sums)
    store(found, 0, sums)
    for lane in range(count):
        rows.remove(queue[lane], tile, lane)
        groups.book(queue[lane], cluster, found[lane])


class Blocks(NamedTuple):
    """Runs of rows. A cluster that lies in several needs a sum for each row."""

    edges: Array
    size: int  # of the longest, at most BLOCK_ROWS
    slots: Array  # each cluster's line in the sums, or -1
    sums: Array  # zeros


@kernel
def measure_all(crew: Crew, rows: Any, groups: Groups, blocks: Blocks) -> None:
    """Blocks meet as in a round-robin tournament, so no two threads ever add to the same row."""
    spaces = zeros((crew.size, rows.space_size()), np.float64)
    tables = empty((crew.size, (blocks.size + PANEL) * LINE), np.float64)
    n_blocks = len(blocks.edges) - 1
    for turn in range(n_blocks):
        share(crew, n_blocks // 2 + 1, _meet, (rows, groups, blocks, turn, spaces, tables))
    for cluster in range(len(blocks.slots)):
        for row in range(len(groups.own) if blocks.slots[cluster] >= 0 else 0):
            groups.book(row, cluster, blocks.sums[blocks.slots[cluster], row])


@inner
def _meet(
    task: int,
    seat: int,
    rows: Any,
    groups: Groups,
    blocks: Blocks,
    turn: int,
    spaces: Array,
    tables: Array,
) -> None:
    """Measure one of the pairs of blocks whose numbers add up to `turn`, modulo their count."""
    edges, n_blocks = blocks.edges, len(blocks.edges) - 1
    if 2 * task + turn % 2 > n_blocks:
        return
    home, away = ((turn + 1) // 2 + task) % n_blocks, (turn // 2 - task) % n_blocks
    first, stop, start, end = edges[home], edges[home + 1], edges[away], edges[away + 1]
    labels, weights, table = groups.labels, groups.weights, tables[seat]
    rows.fill_block((first, stop - first), (start, end - start), spaces[seat], table)
    found = stack(BLOCK_ROWS, np.float64)
    for lane in range(0, stop - first, TILE_ROWS):
        store(found, lane, splat(0.0, TILE_ROWS))
    for row in range(start, end):
        at = (row - start) * LINE
        for lane in range(0, stop - first, TILE_ROWS):
            distances = sqrt(load(table, at + lane, TILE_ROWS))
            store(table, at + lane, distances)
            store(found, lane, fma(distances, item(weights, row), load(found, lane, TILE_ROWS)))
        if row + 1 == end or labels[row + 1] != labels[row]:
            for lane in range(stop - first):
                _add(groups, blocks, first + lane, labels[row], found[lane])
                found[lane] = 0
        if home == away:  # a block that meets itself sees each pair from both ends
            continue
        for cluster in range(labels[first], labels[stop - 1] + 1):
            theirs, low, high = 0.0, groups.starts[cluster], groups.starts[cluster + 1]
            for member in range(max(low, first), min(high, stop)):
                term = item(table, at + member - first) * item(weights, member)
                theirs = add_freely(theirs, term)
            _add(groups, blocks, row, cluster, theirs)


@inline
def _add(groups: Groups, blocks: Blocks, row: int, cluster: int, found: float) -> None:
    if blocks.slots[cluster] < 0:
        groups.book(row, cluster, found)
    else:
        blocks.sums[blocks.slots[cluster], row] += found
