"""More centers by splitting the worst clusters, and fewer by merging the closest.

`noise` is the share of each ranking that is left to chance, and `dice` holds the random state.
"""

from typing import NamedTuple

import numpy as np

from kentron.backends.points import Array, Totals
from kentron.kernels.crew import Crew, share
from kentron.kernels.data import Data
from kentron.kernels.dense import run_of_rows, squared_gap
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import empty, private, stack, zeros
from kentron.kernels.simd import (
    COLUMN_LANES,
    EXACT_LANES,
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
from kentron.kernels.strips import measure_strips, strips_pay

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


class _Clusters(NamedTuple):
    means: Array
    weights: Array  # -1 marks a cluster that is gone
    heirs: Array  # what each went into, or itself
    has_grown: Array
    neighbors: Array  # those that each was cheapest to merge with at first, itself among them
    prices: Array  # of those merges, rising
    last_asked: Array  # for each, the number of the last question in which it came up

    @inline
    def price(self, a: int, b: int) -> float:
        weight = self.weights[a] * self.weights[b] / (self.weights[a] + self.weights[b] + _TINY)
        return weight * squared_gap(self.means, a, self.means, b, self.means.shape[1])


@portable
def merge(crew: Crew, totals: Totals, count: int, noise: float, dice: Array) -> Array:
    """The means, after the `count` merges that cost least (Ward's rule). It uses up `totals`.

    Each cluster keeps to the heirs of its first neighbors, since in many dimensions a new look
    at all the others after each merge would cost more than the rest of the search.
    """
    means, weights, (k, d) = totals.means, totals.weights, totals.means.shape
    heirs, partners, has_grown = empty(k, np.intp), zeros(k, np.intp), zeros(k, np.uint8)
    neighbors, prices = empty((k, _NEIGHBORS), np.intp), empty((k, _NEIGHBORS), np.float64)
    clusters = _Clusters(means, weights, heirs, has_grown, neighbors, prices, zeros(k, np.intp))
    tiles = private(crew.size, (k if strips_pay(d, k) else d) * EXACT_LANES, np.float64)
    share(crew, _padded(k) // COLUMN_LANES, _find_neighbors, (clusters, tiles))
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
            has_grown[a], n_merged = True, n_merged + 1
        else:
            n_asked += 1
            b, price = _find_partner(clusters, a, n_asked)
            partners[a], pair_weights[a] = b, weights[a] + weights[b]
            offers[a] = price * (1 - noise * _uniform(dice))

    centers, n_kept = empty((k - count, d), np.float64), 0
    for cluster in range(k):
        if weights[cluster] >= 0:
            for j in range(d):
                centers[n_kept, j] = means[cluster, j]
            n_kept += 1
    return centers


@inner
def _find_neighbors(task: int, seat: int, clusters: _Clusters, tiles: Array) -> None:
    """For a run of clusters, each in a lane."""
    means, weights, tile, first = clusters.means, clusters.weights, tiles[seat], task * COLUMN_LANES
    prices, numbers = stack(_SHORTLIST_SIZE, np.float64), stack(_SHORTLIST_SIZE, np.intp)
    (k, d), n_lanes = means.shape, min(COLUMN_LANES, len(means) - first)
    in_strips = strips_pay(d, k)
    for other in range(0, k if in_strips else 0, 2):  # two at a time stay in the cache
        batch = run_of_rows(first, min(2, k - other))
        measure_strips(means, batch, n_lanes, means[other:], tile[other * EXACT_LANES :])
    for lane in range(COLUMN_LANES):
        cluster = min(first + lane, k - 1)
        prices[lane] = weights[cluster]
        for j in range(0 if in_strips else d):
            tile[j * COLUMN_LANES + lane] = means[cluster, j]
    own = load(prices, 0, COLUMN_LANES)
    for at in range(_SHORTLIST_SIZE):
        prices[at], numbers[at] = np.inf, 0
    for other in range(k):
        squared = splat(0.0, COLUMN_LANES)
        if in_strips:
            squared = load(tile, other * EXACT_LANES, COLUMN_LANES)
        for j in range(0 if in_strips else d):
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
    for lane in range(n_lanes):
        for place in range(_NEIGHBORS):
            clusters.neighbors[first + lane, place] = numbers[place * COLUMN_LANES + lane]
            clusters.prices[first + lane, place] = prices[place * COLUMN_LANES + lane]


@inner
def _find_partner(clusters: _Clusters, cluster: int, question: int) -> tuple[int, float]:
    """The cheapest of the neighbors' heirs, or of all if it has absorbed those, and its price."""
    heirs, has_grown, last_asked = clusters.heirs, clusters.has_grown, clusters.last_asked
    partner, least, last_asked[cluster] = cluster, np.inf, question
    for place in range(_NEIGHBORS + len(heirs)):
        other, first_price = place - _NEIGHBORS, np.nan
        if place < _NEIGHBORS:
            other = clusters.neighbors[cluster, place]
            first_price = np.nan if has_grown[cluster] else clusters.prices[cluster, place]
        if partner != cluster and (place == _NEIGHBORS or first_price >= least):
            break
        while heirs[other] != other:
            other = heirs[other]
        if last_asked[other] != question:
            is_stale = has_grown[other] or not first_price >= 0
            price = clusters.price(cluster, other) if is_stale else first_price
            if price < least or partner == cluster:
                partner, least = other, price
            last_asked[other] = question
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
