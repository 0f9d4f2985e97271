"""More centers by splitting the worst clusters, and fewer by merging the closest."""

import numpy as np

from kentron.backends.points import Array, Totals
from kentron.kernels.data import Data
from kentron.kernels.dense import squared_gap
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import empty

_PROBES = 4
_NUDGE = 0.05


@inline
def uniform(dice: Array) -> float:
    """A number in [0, 1), from the high bits of Knuth's 64-bit linear congruential generator."""
    dice[0] = dice[0] * 6364136223846793005 + 1442695040888963407
    return (dice[0] >> 11 & 0x1FFFFFFFFFFFFF) * 1.1102230246251565e-16


@portable
def split(
    data: Data, labels: Array, totals: Totals, count: int, noise: float, dice: Array
) -> Array:
    """The means, with the `count` clusters of largest scatter each split in two.

    `noise` is the share of each scatter that is left to chance.
    """
    k, d = totals.means.shape
    centers, claims = empty((k + count, d), np.float64), empty(k, np.float64)
    for cluster in range(k):
        claims[cluster] = totals.scatter[cluster] * (1 - noise * uniform(dice))
        for j in range(d):
            centers[cluster, j] = totals.means[cluster, j]
    for twin in range(k, k + count):
        worst = 0
        for cluster in range(k):
            if claims[cluster] > claims[worst]:
                worst = cluster
        claims[worst] = -1
        _split_one(data, labels, centers, worst, twin, dice)
    return centers


@inner
def _split_one(
    data: Data, labels: Array, centers: Array, cluster: int, twin: int, dice: Array
) -> None:
    """Cut across the direction of a costly row, which tends to be the cluster's long axis."""
    n, d = len(labels), data.rows.n_columns
    chosen, highest, n_seen = 0, -1.0, 0
    for _ in range(16 * _PROBES * len(centers)):
        row = int(uniform(dice) * n)
        if labels[row] == cluster:
            data.rows.copy_row(row, centers, twin)
            cost = data.weight(row) * squared_gap(centers, twin, centers, cluster, d)
            if cost > highest:
                chosen, highest = row, cost
            n_seen += 1
            if n_seen == _PROBES:
                break
    if n_seen == 0:  # a tiny cluster
        while chosen < n - 1 and labels[chosen] != cluster:
            chosen += 1
    data.rows.copy_row(chosen, centers, twin)
    for j in range(d):
        nudge = (centers[twin, j] - centers[cluster, j]) * _NUDGE
        centers[twin, j] = centers[cluster, j] + nudge
        centers[cluster, j] -= nudge


@portable
def merge(totals: Totals, count: int, noise: float, dice: Array) -> Array:
    """The means, after the `count` merges that cost least (Ward's rule). Uses up `totals`."""
    means, weights = totals.means, totals.weights
    k, d = means.shape
    partners, prices, luck = empty(k, np.intp), empty(k, np.float64), empty(k, np.float64)
    quoted = empty(k, np.float64)  # the pair's weight when its price was found
    for cluster in range(k):
        luck[cluster] = 1 - noise * uniform(dice)
        quoted[cluster] = _find_partner(means, weights, cluster, partners, prices)
    for _ in range(count):
        while True:
            a = _cheapest(prices, luck)
            b = partners[a]
            # Merges elsewhere never lower a price, so a stale one is renewed only when it comes up.
            if weights[a] + weights[b] == quoted[a] and weights[b] >= 0:
                break
            quoted[a] = _find_partner(means, weights, a, partners, prices)
        both = weights[a] + weights[b]
        for j in range(d if both > 0 else 0):
            means[a, j] += (means[b, j] - means[a, j]) * (weights[b] / both)
        weights[a], weights[b], prices[b] = both, -1, np.inf
    centers, n_kept = empty((k - count, d), np.float64), 0
    for cluster in range(k):
        if weights[cluster] >= 0:
            for j in range(d):
                centers[n_kept, j] = means[cluster, j]
            n_kept += 1
    return centers


@inner
def _cheapest(prices: Array, luck: Array) -> int:
    cheapest, least = 0, np.inf
    for cluster in range(len(prices)):
        if prices[cluster] * luck[cluster] < least:
            cheapest, least = cluster, prices[cluster] * luck[cluster]
    return cheapest


@inner
def _find_partner(
    means: Array, weights: Array, cluster: int, partners: Array, prices: Array
) -> float:
    """Return the pair's weight. A negative weight marks a cluster that is gone."""
    weight, partner, least = weights[cluster], cluster, np.inf
    for other in range(len(weights)):
        more = weights[other]
        if other != cluster and more >= 0:
            price = 0.0  # for an empty cluster
            if weight > 0 and more > 0:
                squared = squared_gap(means, cluster, means, other, means.shape[1])
                price = squared * (weight * more / (weight + more))
            if price < least:
                partner, least = other, price
    partners[cluster], prices[cluster] = partner, least
    return weight + weights[partner]
