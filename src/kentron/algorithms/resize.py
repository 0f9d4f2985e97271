"""More centers by splitting the worst clusters, and fewer by merging the closest.

`noise` is the share of each ranking that is left to chance, and `dice` holds the random state.
"""

import numpy as np

from kentron.backends.points import Array, Totals
from kentron.kernels.data import Data
from kentron.kernels.dense import squared_gap
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import empty, zeros
from kentron.kernels.simd import (
    COLUMN_LANES,
    bits,
    fma,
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
def merge(totals: Totals, count: int, noise: float, dice: Array) -> Array:
    """The means, after the `count` merges that raise the cost least (Ward's rule)."""
    k, d = totals.means.shape
    # By column, with the weights last. A negative weight marks a cluster that is gone.
    table = zeros((d + 1, _padded(k)), np.float64)
    weights = table[d]
    for cluster in range(len(weights)):
        weights[cluster] = totals.weights[cluster] if cluster < k else -1
        for j in range(d if cluster < k else 0):
            table[j, cluster] = totals.means[cluster, j]

    # No merge lowers the price of another, so a stale offer is renewed only when it comes up.
    offers, prices = _infinities(k), _infinities(k)
    partners, pair_weights = zeros(k, np.intp), zeros(k, np.float64)
    n_asked = n_merged = 0
    while n_merged < count:
        a = n_asked if n_asked < k else _argmin(offers)
        b = partners[a]
        both = weights[a] + weights[b]
        if n_asked >= k and weights[b] >= 0 and both == pair_weights[a]:
            for j in range(d if both > 0 else 0):
                table[j, a] += (table[j, b] - table[j, a]) * (weights[b] / both)
            weights[a], weights[b], offers[b] = both, -1, np.inf
            n_merged += 1
        else:
            _price_merges(table, a, prices)
            b = partners[a] = _argmin(prices)
            offers[a] = prices[b] * (1 - noise * _uniform(dice))
            pair_weights[a] = weights[a] + weights[b]
            n_asked += 1

    centers, n_kept = empty((k - count, d), np.float64), 0
    for cluster in range(k):
        if weights[cluster] >= 0:
            for j in range(d):
                centers[n_kept, j] = table[j, cluster]
            n_kept += 1
    return centers


@inner
def _price_merges(table: Array, cluster: int, prices: Array) -> None:
    """What merging `cluster` with each other one would add to the cost."""
    d, width = len(table) - 1, table.shape[1]
    weight, nothing = table[d, cluster], splat(0.0, COLUMN_LANES)
    for first in range(0, width, COLUMN_LANES):
        squared = nothing
        for j in range(d):
            step = load(table, j * width + first, COLUMN_LANES) - table[j, cluster]
            squared = fma(step, step, squared)
        others = load(table, d * width + first, COLUMN_LANES)
        product = others * weight
        price = where(nothing < product, squared * (product / (others + weight)), nothing)
        store(prices, first, where(others < 0, np.inf, price))
    prices[cluster] = np.inf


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
