"""More centers by splitting the worst clusters, and fewer by merging the closest.

`noise` is the share of each ranking that is left to chance, and `dice` holds the random state.
"""

import numpy as np

from kentron.backends.points import Array, Totals
from kentron.kernels.crew import Crew, share
from kentron.kernels.data import Data
from kentron.kernels.dense import squared_gap
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import empty, private, stack, zeros
from kentron.kernels.simd import (
    COLUMN_LANES,
    bits,
    fma,
    item,
    load,
    lowest_bit,
    minimum,
    smallest,
    splat,
    store,
    where,
)

_PROBES_PER_CLUSTER = 6
_NUDGE = 0.05
_NEIGHBORS = 16
_SHORTLIST_SIZE = _NEIGHBORS * COLUMN_LANES
_TINY = 1e-300  # keeps two empty clusters from dividing by zero


@portable
def split(
    data: Data, labels: Array, totals: Totals, count: int, noise: float, dice: Array
) -> Array:
    """The means, with the `count` clusters of largest scatter each split in two.

    The cut runs across the direction of a costly row, which tends to be the cluster's long axis.
    """
    k, d = totals.means.shape
    centers, ranks = empty((k + count, d), np.float64), _infinities(k)
    for cluster in range(k):
        ranks[cluster] = -totals.scatter[cluster] * (1 - noise * _uniform(dice))
        for j in range(d):
            centers[cluster, j] = totals.means[cluster, j]
    costly = zeros(k, np.intp)
    _find_costly_rows(data, labels, centers, dice, costly, zeros(k, np.float64))
    for twin in range(k, k + count):
        worst = _argmin(ranks)
        ranks[worst] = np.inf
        data.rows.copy_row(costly[worst], centers, twin)
        for j in range(d):
            nudge = (centers[twin, j] - centers[worst, j]) * _NUDGE
            centers[twin, j] = centers[worst, j] + nudge
            centers[worst, j] -= nudge
    return centers


@inner
def _find_costly_rows(
    data: Data, labels: Array, centers: Array, dice: Array, rows: Array, costs: Array
) -> None:
    """For each cluster, the costliest of some random rows. `centers` has a spare line."""
    n, k, d = len(labels), len(rows), data.rows.n_columns
    n_probes, n_missing = _PROBES_PER_CLUSTER * k, k
    for turn in range(n_probes + n):
        # After the probes, a scan finds a row for each small cluster that they missed.
        probing = turn < n_probes
        if not probing and n_missing == 0:
            break
        row = int(_uniform(dice) * n) if probing else turn - n_probes
        cluster = labels[row]
        if probing or costs[cluster] == 0:
            data.rows.copy_row(row, centers, k)
            cost = data.weight(row) * squared_gap(centers, k, centers, cluster, d)
            if cost > costs[cluster]:
                n_missing -= costs[cluster] == 0
                rows[cluster], costs[cluster] = row, cost


@portable
def merge(crew: Crew, totals: Totals, count: int, noise: float, dice: Array) -> Array:
    """The means, after the `count` merges that cost least (Ward's rule). It uses up `totals`.

    Each cluster keeps to the heirs of its first neighbors, since in many dimensions a new look
    at all the others after each merge would cost more than the rest of the search.
    """
    means, weights = totals.means, totals.weights  # a weight of -1 marks a cluster that is gone
    k, d = means.shape
    neighbors = empty((k, _NEIGHBORS), np.intp)
    tiles = private(crew.size, (d + 1) * COLUMN_LANES, np.float64)
    share(crew, _padded(k) // COLUMN_LANES, _find_neighbors, (means, weights, tiles, neighbors))
    heirs, partners = empty(k, np.intp), zeros(k, np.intp)
    offers, pair_weights = _infinities(k), zeros(k, np.float64)
    for cluster in range(k):
        heirs[cluster] = cluster

    # No merge lowers the price of another, so a stale offer is renewed only when it comes up.
    n_asked = n_merged = 0
    while n_merged < count:
        a = n_asked if n_asked < k else _argmin(offers)
        b = partners[a]
        both = weights[a] + weights[b]
        if n_asked >= k and weights[b] >= 0 and both == pair_weights[a]:
            for j in range(d if both > 0 else 0):
                means[a, j] += (means[b, j] - means[a, j]) * (weights[b] / both)
            weights[a], weights[b], heirs[b], offers[b] = both, -1, a, np.inf
            n_merged += 1
        else:
            b, price = _find_partner(means, weights, heirs, neighbors, a)
            partners[a], pair_weights[a] = b, weights[a] + weights[b]
            offers[a] = price * (1 - noise * _uniform(dice))
            n_asked += 1

    centers, n_kept = empty((k - count, d), np.float64), 0
    for cluster in range(k):
        if weights[cluster] >= 0:
            for j in range(d):
                centers[n_kept, j] = means[cluster, j]
            n_kept += 1
    return centers


@inner
def _find_neighbors(
    task: int, seat: int, means: Array, weights: Array, tiles: Array, neighbors: Array
) -> None:
    """The clusters that each of a tile would be cheapest to merge with, itself among them."""
    (k, d), tile, first = means.shape, tiles[seat], task * COLUMN_LANES
    prices, numbers = stack(_SHORTLIST_SIZE, np.float64), stack(_SHORTLIST_SIZE, np.intp)
    for lane in range(COLUMN_LANES):
        cluster = min(first + lane, k - 1)
        for j in range(d + 1):
            tile[j * COLUMN_LANES + lane] = means[cluster, j] if j < d else weights[cluster]
    for at in range(_SHORTLIST_SIZE):
        prices[at], numbers[at] = np.inf, 0
    own = load(tile, d * COLUMN_LANES, COLUMN_LANES)
    for other in range(k):
        squared = splat(0.0, COLUMN_LANES)
        for j in range(d):
            step = load(tile, j * COLUMN_LANES, COLUMN_LANES) - item(means, other * d + j)
            squared = fma(step, step, squared)
        price = squared * (own * weights[other] / (own + (weights[other] + _TINY)))
        if bits(price < load(prices, _SHORTLIST_SIZE - COLUMN_LANES, COLUMN_LANES)) == 0:
            continue
        number = splat(other, COLUMN_LANES)
        for at in range(0, _SHORTLIST_SIZE, COLUMN_LANES):  # an insertion sort in each lane
            held, holder = load(prices, at, COLUMN_LANES), load(numbers, at, COLUMN_LANES)
            cheaper = price < held
            store(prices, at, where(cheaper, price, held))
            store(numbers, at, where(cheaper, number, holder))
            price, number = where(cheaper, held, price), where(cheaper, holder, number)
    for lane in range(min(COLUMN_LANES, k - first)):
        for place in range(_NEIGHBORS):
            neighbors[first + lane, place] = numbers[place * COLUMN_LANES + lane]


@inner
def _find_partner(
    means: Array, weights: Array, heirs: Array, neighbors: Array, cluster: int
) -> tuple[int, float]:
    """The cheapest of the neighbors' heirs, or of all if it has absorbed those, and its price."""
    partner, least = cluster, np.inf
    for place in range(_NEIGHBORS + len(weights)):
        if place == _NEIGHBORS and partner != cluster:
            break
        other = neighbors[cluster, place] if place < _NEIGHBORS else place - _NEIGHBORS
        while heirs[other] != other:
            other = heirs[other]
        weight = weights[cluster] * weights[other] / (weights[cluster] + weights[other] + _TINY)
        price = weight * squared_gap(means, cluster, means, other, means.shape[1])
        if other != cluster and (price < least or partner == cluster):
            partner, least = other, price
    return partner, least


@portable
def _infinities(count: int) -> Array:
    """Long enough for `_argmin`."""
    values = empty(_padded(count), np.float64)
    for at in range(len(values)):
        values[at] = np.inf
    return values


@inline
def _padded(count: int) -> int:
    return count + COLUMN_LANES - 1 & -COLUMN_LANES


@inner
def _argmin(values: Array) -> int:
    """The first of the least."""
    lowest = splat(np.inf, COLUMN_LANES)
    for at in range(0, len(values), COLUMN_LANES):
        lowest = minimum(load(values, at, COLUMN_LANES), lowest)
    least = smallest(lowest)
    for at in range(0, len(values), COLUMN_LANES):
        hits = bits(load(values, at, COLUMN_LANES) == least)
        if hits != 0:
            return at + lowest_bit(hits)
    return 0


@inline
def _uniform(dice: Array) -> float:
    """A number in [0, 1), from the high bits of Knuth's 64-bit linear congruential generator."""
    dice[0] = dice[0] * 6364136223846793005 + 1442695040888963407
    return (dice[0] >> 11 & 0x1FFFFFFFFFFFFF) / 0x20000000000000
