"""More centers by splitting the worst clusters, and fewer by merging the closest.

`noise` is the share of each ranking that is left to chance, and `dice` holds the random state.
"""

from typing import NamedTuple

import numpy as np

from kentron.algorithms.ward import agglomerate, argmin, infinities, padded, uniform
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
    centers, ranks = empty((k + count, d), np.float64), infinities(k)
    for cluster in range(k):
        ranks[cluster] = -totals.scatter[cluster] * (1 - noise * uniform(dice))
        for j in range(d):
            centers[cluster, j] = totals.means[cluster, j]
    costly = zeros(k, np.intp)
    _find_costly_rows(data, labels, centers, dice, costly, zeros(k, np.float64))
    for twin in range(k, k + count):
        worst = argmin(ranks)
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
        row = int(uniform(dice) * n) if probing else turn - n_probes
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

    @inner
    def find_partner(self, cluster: int, question: int) -> tuple[int, float]:
        """Among the neighbors' heirs, or among all if it has absorbed those."""
        heirs, has_grown, last_asked = self.heirs, self.has_grown, self.last_asked
        partner, least, last_asked[cluster] = cluster, np.inf, question
        for place in range(_NEIGHBORS + len(heirs)):
            other, first_price = place - _NEIGHBORS, np.nan
            if place < _NEIGHBORS:
                other = self.neighbors[cluster, place]
                first_price = np.nan if has_grown[cluster] else self.prices[cluster, place]
            if partner != cluster and (place == _NEIGHBORS or first_price >= least):
                break
            while heirs[other] != other:
                other = heirs[other]
            if last_asked[other] != question:
                is_stale = has_grown[other] or not first_price >= 0
                price = self.price(cluster, other) if is_stale else first_price
                if price < least or partner == cluster:
                    partner, least = other, price
                last_asked[other] = question
        return partner, least

    @inline
    def absorb(self, a: int, b: int) -> None:
        means, both = self.means, self.weights[a] + self.weights[b]
        for j in range(means.shape[1] if both > 0 else 0):
            means[a, j] += (means[b, j] - means[a, j]) * (self.weights[b] / both)
        self.has_grown[a] = True


@portable
def merge(crew: Crew, totals: Totals, count: int, noise: float, dice: Array) -> Array:
    """The means, after the `count` merges that cost least (Ward's rule). It uses up `totals`.

    Each cluster keeps to the heirs of its first neighbors, since in many dimensions a new look
    at all the others after each merge would cost more than the rest of the search.
    """
    means, weights, (k, d) = totals.means, totals.weights, totals.means.shape
    heirs, has_grown = empty(k, np.intp), zeros(k, np.uint8)
    neighbors, prices = empty((k, _NEIGHBORS), np.intp), empty((k, _NEIGHBORS), np.float64)
    clusters = _Clusters(means, weights, heirs, has_grown, neighbors, prices, zeros(k, np.intp))
    tiles = private(crew.size, (k if strips_pay(d, k) else d) * EXACT_LANES, np.float64)
    share(crew, padded(k) // COLUMN_LANES, _find_neighbors, (clusters, tiles))
    agglomerate(clusters, count, noise, dice)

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
