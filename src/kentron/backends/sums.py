"""Cluster sums that blocks of rows can pool in any order.

Each sum is kept to 106 bits, as a float64 and what rounding it lost (Dekker, 1971). So its float64
value does not depend on which worker held which blocks, and sums of whole numbers stay exact.
"""

from typing import NamedTuple

import numpy as np

from kentron.backends.points import Array, Totals

_SPLITTER = 2.0**27 + 1


class Sums(NamedTuple):
    high: Array  # for each cluster: its weighted d columns, and then its weight
    low: Array
    counts: Array
    scatter: Array
    n_moved: int

    @classmethod
    def of(cls, totals: Totals, anchors: Array, offsets: Array) -> "Sums":
        """From one block's totals, and its `Summed.sums`."""
        weights = totals.weights[:, None]
        product, lost = _multiply(anchors, weights)
        high, low = _add(product, offsets)
        high, low = np.hstack([high, weights]), np.hstack([low + lost, np.zeros_like(weights)])
        return cls(high, low, totals.counts, totals.scatter, totals.n_moved)

    def pool(self, other: "Sums") -> "Sums":
        high, lost = _add(self.high, other.high)
        ours, theirs = self.high[:, -1], other.high[:, -1]
        # The scatter between the two parts (Chan, Golub and LeVeque, 1979).
        gaps = ((self._rough_means() - other._rough_means()) ** 2).sum(axis=1)
        scatter = self.scatter + other.scatter + gaps * ours * _share(theirs, high[:, -1])
        low, counts = lost + (self.low + other.low), self.counts + other.counts
        return Sums(high, low, counts, scatter, self.n_moved + other.n_moved)

    def totals(self, centers: Array) -> Totals:
        high, low = _add(self.high, self.low)
        sums, weights = high[:, :-1], high[:, -1:]
        rough = _share(sums, weights)
        product, lost = _multiply(rough, weights)
        rest = (sums - product) - lost + low[:, :-1] - rough * low[:, -1:]
        means = np.where(weights > 0, rough + _share(rest, weights), centers)
        return Totals(means, weights.ravel().copy(), self.counts, self.scatter, self.n_moved)

    def _rough_means(self) -> Array:
        return _share(self.high[:, :-1], self.high[:, -1:])


def _share(part: Array, whole: Array) -> Array:
    """An empty cluster's sums are zero, and stay so."""
    return part / np.where(whole > 0, whole, 1)


def _add(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and exactly what it lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _multiply(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded product, and exactly what it lost."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _halves(a: Array) -> tuple[Array, Array]:
    """Two numbers of 26 bits each, whose products round nothing."""
    scaled = a * _SPLITTER
    high = scaled - (scaled - a)
    return high, a - high
