"""The search for one column, where clusters are intervals and dynamic programming finds the best.

With a price on each interval instead of a limit on their number, the best cuts take one pass over
the sorted values. The price is then adjusted until there are k intervals. To save time, close
values may first be pooled into bins. Lloyd's algorithm afterward moves the cuts within those.
"""

from typing import NamedTuple

import numpy as np

from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.kernels.jit import inline, kernel
from kentron.kernels.memory import zeros
from kentron.kernels.simd import item

_FEWEST_BINS, _BINS_PER_CLUSTER = 512, 16
_LEAST_SHARE = 2.0**-32  # of a running sum, for its differences to keep enough digits
_N_GUESSES, _MOST_CAPS = 4, 16


class _Split(NamedTuple):
    k: int
    cuts: Array  # the first bin of each interval, and then the number of bins
    gain: float  # the squares about zero, less those about the intervals' means


def best_intervals(rows: LocalRows, k: int, pool: bool) -> Array | None:
    """Centers in the kernels' units, unless the values are too few or span too many scales."""
    values, weights = _distinct(rows)
    if len(values) <= k:
        return None
    middle, reach = values[len(values) // 2], values[-1] - values[0]
    values, weights = (values - middle) / reach, weights / weights.sum()
    sums, n_bins = weights * values, max(_FEWEST_BINS, _BINS_PER_CLUSTER * k)
    squares = np.einsum("i,i", sums, values)
    if pool and len(values) > 2 * n_bins:
        firsts = _bin(values, weights, n_bins)
        weights, sums = np.add.reduceat(weights, firsts), np.add.reduceat(sums, firsts)
    if len(weights) <= k or not weights.min() > _LEAST_SHARE:
        return None
    firsts = _cut(weights, sums, k)[:-1]
    weights, sums = np.add.reduceat(weights, firsts), np.add.reduceat(sums, firsts)
    is_sound = squares - (sums * sums / weights).sum() > _LEAST_SHARE * squares
    return (sums / weights * reach + middle)[:, None] if is_sound else None


def _distinct(rows: LocalRows) -> tuple[Array, Array]:
    """The values that weigh something, rising, and their weights."""
    values = rows.take(np.arange(rows.shape[0]))[:, 0]
    if rows.is_weighted:
        kept = np.flatnonzero(rows.weights)
        values, places = np.unique(values[kept], return_inverse=True)
        return rows.inward(values), np.bincount(places, rows.weights[kept])
    values, counts = np.unique(values, return_counts=True)
    return rows.inward(values), counts


def _bin(values: Array, weights: Array, n_bins: int) -> Array:
    """Each bin's first value. Like the best clusters, they go by the cube root of the density."""
    gaps = values[1:] - values[:-1]
    steps = np.cbrt(gaps * gaps * (weights[1:] + weights[:-1]))
    # However wide, a gap needs only one cut.
    width = np.inf
    for _ in range(_MOST_CAPS):
        np.minimum(steps, width, out=steps)
        wider, width = width, steps.sum() / n_bins
        if not 0 < width < 0.8 * wider:
            break
    bins = np.floor(steps.cumsum() / (width or 1.0))
    return np.flatnonzero(np.diff(bins, prepend=(-1, 0)))


def _cut(weights: Array, sums: Array, k: int) -> Array:
    """The `cuts` of the best split into `k` intervals."""
    n, gains = len(weights), sums * sums / weights
    running = _Running(*(np.concatenate([[0.0], part.cumsum()]) for part in (weights, sums)))
    few = _Split(1, np.array([0, n]), running.sums[-1] ** 2 / running.weights[-1])
    many = _Split(n, np.arange(n + 1), gains.sum())
    # For a smooth density the cost falls as 1 / k^2, so the price is twice a cluster's cost.
    even = np.add.reduceat([weights, sums, gains], np.arange(k) * n // k, axis=1)
    price = 2 * np.sort(even[2] - even[1] ** 2 / even[0])[k // 2]
    for turn in range(n + _N_GUESSES):
        if turn >= _N_GUESSES:
            price = (many.gain - few.gain) / (many.k - few.k)
        split = _split_at(running, price)
        if split.k == k:
            return split.cuts
        if few.k < split.k < many.k:
            few, many = (split, many) if split.k < k else (few, split)
        elif turn >= _N_GUESSES:
            break
        price *= (split.k / k) ** 3
    # Both are best at this price. So is the start of one joined to the end of the other, at an
    # interval that lies within one of the other's.
    extra = k - few.k
    joint = np.argmax(many.cuts[extra + 1 : k + 1] <= few.cuts[1:])
    return np.concatenate([many.cuts[: joint + extra + 1], few.cuts[joint + 1 :]])


class _Running(NamedTuple):
    """Totals of the bins before each place."""

    weights: Array
    sums: Array

    @inline
    def gain(self, start: int, stop: int) -> float:
        total = item(self.sums, stop) - item(self.sums, start)
        return total * total / (item(self.weights, stop) - item(self.weights, start))

    @inline
    def beats(self, best: Array, late: int, early: int, stop: int) -> bool:
        """Whether the last interval before `stop` had better start late."""
        lead = item(best, late) - item(best, early)
        return lead + self.gain(late, stop) > self.gain(early, stop)


@kernel
def _split_at(running: _Running, price: float) -> _Split:
    """The split of most gain, less a price for each interval.

    Once a later start beats an earlier one, it does so for every later stop. So a queue holds the
    starts that may yet be best, each with the stop at which it takes over.
    """
    n = len(running.weights) - 1
    best, starts, counts = zeros(n + 1, np.float64), zeros(n + 1, np.intp), zeros(n + 1, np.intp)
    queue, onsets, head, tail = zeros(n + 1, np.intp), zeros(n + 1, np.intp), 0, 0
    for stop in range(1, n + 1):
        while head < tail and onsets[head + 1] <= stop:
            head += 1
        start = starts[stop] = queue[head]
        best[stop], counts[stop] = (
            best[start] + running.gain(start, stop) - price,
            counts[start] + 1,
        )
        low = max(onsets[tail], stop + 1)
        while tail > head and running.beats(best, stop, queue[tail], low):
            tail -= 1
            low = max(onsets[tail], stop + 1)
        onset = _first_win(running, best, stop, queue[tail], low)
        if onset <= n:
            tail += 1
            queue[tail], onsets[tail] = stop, onset
    cuts, gain, stop = zeros(counts[n] + 1, np.intp), 0.0, n
    while stop > 0:
        cuts[counts[stop]], gain = stop, gain + running.gain(starts[stop], stop)
        stop = starts[stop]
    return _Split(counts[n], cuts, gain)


@inline
def _first_win(running: _Running, best: Array, late: int, early: int, low: int) -> int:
    """The first stop from `low` at which `late` beats `early`, or one past them all."""
    high, reach = len(best), 1
    while low < high:
        probe = min(low + reach - 1, (low + high) // 2)
        if running.beats(best, late, early, probe):
            high = probe
        else:
            low, reach = probe + 1, 2 * reach
    return low
