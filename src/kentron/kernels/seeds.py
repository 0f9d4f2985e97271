"""The rows with their costs under a growing set of seeds: `Seeding`, for compiled code.

A row's cost is its weight times its squared distance to the nearest seed. These are float64
differences, so the draws do not depend on the data's offset or range.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.measure import distance_space
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.simd import (
    EXACT_LANES,
    LANES,
    bits,
    fma,
    item,
    load,
    lowest_bit,
    minimum,
    splat,
    store,
    total,
)


class Trial(NamedTuple):
    """What each of some candidate rows would do as the next seed."""

    totals: Array  # the cost of all rows
    targets: Any
    block_costs: Array

    @inner
    def add_up(self) -> None:
        for block in range(len(self.block_costs)):
            for candidate in range(len(self.totals)):
                self.totals[candidate] += self.block_costs[block, candidate]


@portable
def copy_rows(data: Data, rows: Array) -> Array:
    copies = empty((len(rows), data.rows.n_columns), np.float64)
    for place in range(len(rows)):
        data.rows.copy_row(rows[place], copies, place)
    return copies


@portable
def new_trial(data: Data, candidates: Array) -> Trial:
    block_costs = empty((data.n_blocks, len(candidates)), np.float64)
    return Trial(
        zeros(len(candidates), np.float64), data.rows.targets(data.crew, candidates), block_costs
    )


class Seeds(NamedTuple):
    data: Data
    nearest: Array  # squared distances, padded with zeros to whole tiles
    block_costs: Array
    gainers: Array  # for each candidate and tile, a bit for each row that it would take over

    @portable
    def draw(self, uniforms: Array) -> Array:
        rows = empty(len(uniforms), np.intp)
        for at in range(len(uniforms)):
            rows[at] = _draw(self, uniforms[at])
        return rows

    @portable
    def attempt(self, rows: Array) -> Trial:
        trial = new_trial(self.data, copy_rows(self.data, rows))
        tiles, tables = distance_space(self.data, 2 * len(rows))
        share(self.data.crew, self.data.n_blocks, _attempt_block, (self, trial, tiles, tables))
        trial.add_up()
        return trial

    @portable
    def accept(self, trial: Trial, candidate: int) -> None:
        share(self.data.crew, self.data.n_blocks, _accept_block, (self, trial, candidate))


def seed_space(
    n_rows: int, n_candidates: int, allocate: Callable[..., Array]
) -> tuple[Array, Array]:
    """The `nearest` and `gainers` of `Seeds`."""
    n_tiles = -(-n_rows // LANES) * (LANES // EXACT_LANES)
    nearest = allocate(n_tiles * EXACT_LANES, np.float64)
    nearest[n_rows:] = 0
    return nearest, allocate((n_candidates, n_tiles), np.uint32)


@portable
def new_seeds(data: Data, nearest: Array, gainers: Array) -> Seeds:
    """With no seeds yet, every row is infinitely far, and its cost in a draw is its weight."""
    block_costs = zeros(data.n_blocks, np.float64)
    for block in range(data.n_blocks):
        start, stop = data.span(block)
        weight = 0.0
        for row in range(start, stop):
            nearest[np.uintp(row)] = np.inf
            weight += data.weight(row)
        block_costs[block] = weight
    return Seeds(data, nearest, block_costs, gainers)


@inner
def _draw(seeds: Seeds, uniform: float) -> int:
    """The row at this fraction of the running cost. Once no cost is left, the heaviest row."""
    data, costs = seeds.data, seeds.block_costs
    left = 0.0
    for block in range(len(costs)):
        left += costs[block]
    chosen = 0
    if left == 0:
        for row in range(len(data.weights)):
            if data.weights[row] > data.weights[chosen]:
                chosen = row
        return chosen
    left *= uniform
    # Each loop ends on the last item with a cost, should rounding leave some over.
    for block in range(len(costs)):
        if costs[block] > 0:
            chosen = block
            if left < costs[block]:
                break
            left -= costs[block]
    start, stop = data.span(chosen)
    for row in range(start, stop):
        squared = item(seeds.nearest, row)
        cost = data.weight(row) * (squared if squared < np.inf else 1.0)
        if cost > 0:
            chosen = row
            left -= cost
            if left < 0:
                break
    return chosen


@inner
def _attempt_block(
    block: int, seat: int, seeds: Seeds, trial: Trial, tiles: Array, tables: Array
) -> None:
    table = tables[seat]
    start, stop = seeds.data.span(block)
    for first in range(start, stop, EXACT_LANES):
        seeds.data.rows.squared_distances(first, trial.targets, tiles[seat], table)
        book_tile(seeds, trial, block, first, table)


@inline
def book_tile(seeds: Seeds, trial: Trial, block: int, first: int, table: Array) -> None:
    """Add the rows from `first` to the block's costs.

    `table` holds their squared distances to the candidates, and after those the running costs.
    """
    count, (start, stop) = len(trial.totals), seeds.data.span(block)
    nearest, weights = load(seeds.nearest, first, EXACT_LANES), _tile_weights(seeds.data, first)
    for candidate in range(count):
        squared = load(table, candidate * EXACT_LANES, EXACT_LANES)
        seeds.gainers[candidate, np.uintp(first // EXACT_LANES)] = bits(squared < nearest)
        at = (count + candidate) * EXACT_LANES
        costs = splat(0.0, EXACT_LANES) if first == start else load(table, at, EXACT_LANES)
        costs = fma(minimum(squared, nearest), weights, costs)
        store(table, at, costs)
        if first + EXACT_LANES >= stop:
            trial.block_costs[block, candidate] = total(costs)


@inline
def _tile_weights(data: Data, first: int) -> Any:
    if len(data.weights) == 0:
        return splat(1.0, EXACT_LANES)
    if first + EXACT_LANES <= len(data.weights):
        return load(data.weights, first, EXACT_LANES)
    last = stack(EXACT_LANES, np.float64)
    for lane in range(EXACT_LANES):
        last[lane] = data.weights[min(first + lane, len(data.weights) - 1)]
    return load(last, 0, EXACT_LANES)


@inner
def _accept_block(block: int, seat: int, seeds: Seeds, trial: Trial, candidate: int) -> None:
    rows = seeds.data.rows
    start, stop = seeds.data.span(block)
    for first in range(start, stop, EXACT_LANES):
        gainers = np.int64(seeds.gainers[candidate, first // EXACT_LANES])
        while gainers:
            row = first + lowest_bit(gainers)
            seeds.nearest[np.uintp(row)] = rows.squared_distance(row, trial.targets, candidate)
            gainers &= gainers - 1
    seeds.block_costs[block] = trial.block_costs[block, candidate]
