"""For each row, the best cluster other than its own."""

from typing import Any

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.jit import inner, portable
from kentron.kernels.measure import distance_space
from kentron.kernels.memory import Array, empty, stack
from kentron.kernels.simd import EXACT_LANES, item, load, minimum, splat, store, where


@portable
def find_rivals(data: Data, labels: Array, centers: Array, weights: Array) -> Array:
    """Where each row would do better than in its own cluster, by Hartigan's test, or its own.

    `weights` are the clusters'. The test is rough for rows of unequal weight.
    """
    rivals = empty(data.rows.n_rows, np.uint32)
    tiles, tables = distance_space(data, len(centers))
    job = (data, labels, data.rows.targets(data.crew, centers), weights, tiles, tables, rivals)
    share(data.crew, data.n_blocks, _rivals_block, job)
    return rivals


@inner
def _rivals_block(
    block: int,
    seat: int,
    data: Data,
    labels: Array,
    targets: Any,
    weights: Array,
    tiles: Array,
    tables: Array,
    rivals: Array,
) -> None:
    start, stop = data.span(block)
    table, found = tables[seat], stack(EXACT_LANES, np.float64)
    for first in range(start, stop, EXACT_LANES):
        data.rows.squared_distances(first, targets, tiles[seat], table)
        n_lanes, typical = min(EXACT_LANES, stop - first), data.weight(first)
        for lane in range(n_lanes):
            own = item(labels, first + lane)
            rest = max(0.0, weights[own] - data.weight(first + lane))
            # Leaving saves more than joining costs. The last row of a cluster stays.
            table[own * EXACT_LANES + lane] *= (weights[own] + typical) / rest if rest > 0 else 0.0
        least = rival = splat(np.inf, EXACT_LANES)
        for cluster in range(len(weights)):
            discount = item(weights, cluster) / (item(weights, cluster) + typical)
            cost = load(table, cluster * EXACT_LANES, EXACT_LANES) * discount
            rival, least = where(cost < least, cluster, rival), minimum(cost, least)
        store(found, 0, rival)
        for lane in range(n_lanes):
            known = found[lane] < np.inf
            rivals[first + lane] = np.int32(found[lane]) if known else labels[first + lane]
