"""Merge the clusters that cost least to merge, in whatever form they are held.

`noise` is the share of each ranking that is left to chance, and `dice` holds the random state.
"""

from typing import Protocol

import numpy as np

from kentron.backends.points import Array
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import empty, zeros
from kentron.kernels.shuffles import place_of
from kentron.kernels.simd import COLUMN_LANES, load, minimum, smallest, splat


class Clusters(Protocol):
    @property
    def weights(self) -> Array:
        """-1 marks a cluster that is gone."""

    @property
    def heirs(self) -> Array:
        """What each went into, or itself."""

    def find_partner(self, cluster: int, question: int, /) -> tuple[int, float]:
        """The cheapest to merge with, and the price. `question` rises with each call."""

    def absorb(self, a: int, b: int, /) -> None:
        """Put `b` into `a`, but for the weights and the heirs."""


@portable
def agglomerate(clusters: Clusters, count: int, noise: float, dice: Array) -> None:
    weights, heirs, k = clusters.weights, clusters.heirs, len(clusters.weights)
    offers, partners, pair_weights = infinities(k), zeros(k, np.intp), zeros(k, np.float64)
    for cluster in range(k):
        heirs[cluster] = cluster

    # No merge lowers the price of another, so a stale offer is renewed only when it comes up.
    n_asked = n_merged = 0
    while n_merged < count:
        a = n_asked if n_asked < k else argmin(offers)
        b = partners[a]
        both = weights[a] + weights[b]
        if n_asked >= k and weights[b] >= 0 and both == pair_weights[a]:
            clusters.absorb(a, b)
            weights[a], weights[b], heirs[b], offers[b] = both, -1, a, np.inf
            n_merged += 1
        else:
            n_asked += 1
            b, price = clusters.find_partner(a, n_asked)
            partners[a], pair_weights[a] = b, weights[a] + weights[b]
            offers[a] = price * (1 - noise * uniform(dice))


@portable
def infinities(count: int) -> Array:
    """Long enough for `argmin`."""
    values = empty(padded(count), np.float64)
    for at in range(len(values)):
        values[at] = np.inf
    return values


@inline
def padded(count: int) -> int:
    return count + COLUMN_LANES - 1 & -COLUMN_LANES


@inner
def argmin(values: Array) -> int:
    """The first of the least."""
    lowest = splat(np.inf, COLUMN_LANES)
    for at in range(0, len(values), COLUMN_LANES):
        lowest = minimum(load(values, at, COLUMN_LANES), lowest)
    return place_of(smallest(lowest), values)


@inline
def uniform(dice: Array) -> float:
    """A number in [0, 1), from the high bits of Knuth's 64-bit linear congruential generator."""
    dice[0] = dice[0] * 6364136223846793005 + 1442695040888963407
    return (dice[0] >> 11 & 0x1FFFFFFFFFFFFF) / 0x20000000000000
