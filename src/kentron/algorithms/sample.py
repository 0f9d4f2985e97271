"""A small weighted stand-in for many rows, in which a few far rows still count."""

import numpy as np

from kentron.algorithms.seeding import plus_plus
from kentron.backends.local import LocalRows
from kentron.backends.points import Array

_ROWS_PER_CLUSTER, _FEWEST_ROWS_PER_CLUSTER = 128, 32
_PILOT_ROWS_PER_CLUSTER, _SEEDBED_ROWS_PER_CLUSTER = 8, 12
_MOST_SEEDING_WORK = 4e9  # values read


def stand_in(rows: LocalRows, k: int, least_size: int, random: np.random.RandomState) -> LocalRows:
    """A sample to place `k` centers on, if a quarter of the rows would do. Or else all the rows."""
    size = min(max(least_size, _ROWS_PER_CLUSTER * k), rows.shape[0] // 4)
    if size < max(least_size, _FEWEST_ROWS_PER_CLUSTER * k):
        return rows
    sample = sensitivity_sample(rows, size, random, k)
    return sample if sample.shape[0] > k else rows


def seedbed_for(rows: LocalRows, k: int, random: np.random.RandomState) -> LocalRows:
    """The rows to run k-means++ on, where a search will follow.

    It reads them all once for each center, which for many wide rows outlasts the rest of the fit.
    """
    size = _SEEDBED_ROWS_PER_CLUSTER * k
    if rows.shape[0] < 3 * size or rows.data.rows.values.size * k < _MOST_SEEDING_WORK:
        return rows
    sample = sensitivity_sample(rows, size, random, max(2, k // 4))
    return sample if sample.shape[0] > k else rows


def sensitivity_sample(
    rows: LocalRows, size: int, random: np.random.RandomState, k: int | None = None
) -> LocalRows:
    """At most `size` rows, weighted so that any centers cost about what they do on all rows.

    `k` rough centers come from a pilot sample. Half of the draws then go by a row's cost under
    them, and the rest evenly to their clusters: a bound on how much a row can matter.
    """
    n = rows.shape[0]
    if n <= size:
        return rows
    k = k or max(2, size // _ROWS_PER_CLUSTER)
    weights = rows.data.weights if len(rows.data.weights) else None
    n_pilot = _PILOT_ROWS_PER_CLUSTER * k
    if weights is None:
        pilot = rows.subset(np.unique(random.randint(n, size=n_pilot)), None)
    else:
        pilot = _draw(rows, weights, n_pilot, random)
    rough = rows.inward(pilot.take(plus_plus(pilot, min(k, pilot.shape[0]), random, 1)))

    labels, distances, _ = rows.nearest(rough)
    chances = rows.inward(distances)
    chances **= 2
    chances /= np.average(chances, weights=weights) or 1
    sizes = np.bincount(labels, weights)
    chances += np.divide(sizes.mean(), sizes, out=np.zeros(len(sizes)), where=sizes > 0)[labels]
    if weights is not None:
        chances *= weights
    return _draw(rows, chances, size, random)


def _draw(rows: LocalRows, chances: Array, size: int, random: np.random.RandomState) -> LocalRows:
    """One draw from each of `size` equal stretches of the running chance, so no run is missed."""
    running = np.cumsum(chances)
    stretch = running[-1] / size
    marks = np.minimum(
        (np.arange(size) + random.random_sample(size)) * stretch, np.nextafter(running[-1], 0)
    )
    drawn, times = np.unique(np.searchsorted(running, marks, side="right"), return_counts=True)
    return rows.subset(drawn, times * stretch / chances[drawn])
