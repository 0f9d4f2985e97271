"""Distances in float64: from each row to its own center, and to all of them."""

from typing import Any

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import ROWS_AHEAD, Data
from kentron.kernels.jit import inner, kernel, portable
from kentron.kernels.memory import Array, empty, flatten, private
from kentron.kernels.simd import EXACT_LANES, item, load, sqrt, store


@portable
def distance_space(data: Data, k: int) -> tuple[Array, Array]:
    """The `tile` and the `out` of `squared_distances`, for each thread."""
    tiles = private(data.crew.size, data.rows.tile_size(EXACT_LANES), np.float64)
    return tiles, private(data.crew.size, k * EXACT_LANES, np.float64)


@kernel
def measure(data: Data, labels: Array, centers: Array, distances: Array) -> float:
    """Fill in each row's distance to its center, and return the weighted sum of their squares."""
    costs = empty(data.n_blocks, np.float64)
    job = (data, labels, data.rows.single_targets(data.crew, centers), distances, costs)
    share(data.crew, data.n_blocks, _measure_block, job)
    inertia = 0.0
    for block in range(data.n_blocks):
        inertia += costs[block]
    return inertia


@inner
def _measure_block(
    block: int, seat: int, data: Data, labels: Array, targets: Any, distances: Array, costs: Array
) -> None:
    start, stop = data.span(block)
    cost, prefetched = 0.0, stop - ROWS_AHEAD if data.rows.outruns_prefetch() else 0
    for row in range(start, stop):
        if row < prefetched:
            data.rows.prefetch_row(row + ROWS_AHEAD)
        squared = data.rows.squared_distance(row, targets, item(labels, row))
        distances[np.uintp(row)] = squared
        cost += data.weight(row) * squared
    for row in range(start, stop):
        distances[np.uintp(row)] = np.sqrt(item(distances, row))
    costs[block] = cost


@kernel
def all_distances(data: Data, centers: Array, out: Array) -> None:
    """Fill `out[row, center]`."""
    tiles, tables = distance_space(data, len(centers))
    job = (data, data.rows.targets(data.crew, centers), tiles, tables, out)
    share(data.crew, data.n_blocks, _all_distances_block, job)


@inner
def _all_distances_block(
    block: int, seat: int, data: Data, targets: Any, tiles: Array, tables: Array, out: Array
) -> None:
    start, stop = data.span(block)
    table, flat, k = tables[seat], flatten(out), out.shape[1]
    for first in range(start, stop, EXACT_LANES):
        data.rows.squared_distances(first, targets, tiles[seat], table)
        for at in range(0, k * EXACT_LANES, EXACT_LANES):
            store(table, at, sqrt(load(table, at, EXACT_LANES)))
        for lane in range(min(EXACT_LANES, stop - first)):
            for center in range(k):
                flat[np.uintp((first + lane) * k + center)] = item(
                    table, center * EXACT_LANES + lane
                )
