"""A small weighted stand-in for many rows, in which a few far rows still count."""

from typing import TypeVar

import numpy as np

from kentron.algorithms.seeding import plus_plus
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Census
from kentron.backends.rows import Rows

_ROWS_PER_CLUSTER, _FEWEST_ROWS_PER_CLUSTER = 128, 32
_PILOT_ROWS_PER_CLUSTER, _SEEDBED_ROWS_PER_CLUSTER = 8, 12
_MOST_SEEDING_WORK = 4e9  # values read
SomeRows = TypeVar("SomeRows", bound=Rows)


def stand_in(
    rows: SomeRows, k: int, least_size: int, random: np.random.RandomState
) -> SomeRows | LocalRows:
    """A sample to place `k` centers on, if a quarter of the rows would do. Or else all the rows."""
    size = min(max(least_size, _ROWS_PER_CLUSTER * k), rows.shape[0] // 4)
    if size < max(least_size, _FEWEST_ROWS_PER_CLUSTER * k):
        return rows
    sample = sensitivity_sample(rows, size, random, k)
    return sample if sample.shape[0] > k else rows


def at_hand(rows: Rows, k: int, least_size: int, random: np.random.RandomState) -> LocalRows:
    """Rows in memory to seed and search on: these, or their stand-in if they are elsewhere."""
    if isinstance(rows, LocalRows):
        return rows
    size = 4 * max(least_size, _FEWEST_ROWS_PER_CLUSTER * k)
    sample = sensitivity_sample(rows, size, random, k)
    if sample.shape[0] >= k:
        return sample
    # So few rows weigh anything that some seeds must repeat.
    places = np.sort(np.resize(np.arange(sample.shape[0]), k))
    return sample.subset(places, 1 / np.bincount(places)[places])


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
    rows: Rows, size: int, random: np.random.RandomState, k: int | None = None
) -> LocalRows:
    """At most `size` rows, weighted so that any centers cost about what they do on all rows.

    `k` rough centers come from a pilot sample. Half of the draws then go by a row's cost under
    them, and the rest evenly to their clusters: a bound on how much a row can matter.
    """
    n = rows.shape[0]
    if n <= size:
        return rows if isinstance(rows, LocalRows) else rows.subset(np.arange(n), None)
    k = k or max(2, size // _ROWS_PER_CLUSTER)
    n_pilot = _PILOT_ROWS_PER_CLUSTER * k
    if rows.is_weighted:
        by_weight = rows.census(np.zeros((1, rows.shape[1]))), np.inf, np.ones(1)
        pilot = _draw(rows, *by_weight, n_pilot, random)
    else:
        pilot = rows.subset(np.unique(random.randint(n, size=n_pilot)), None)
    rough = rows.inward(pilot.take(plus_plus(pilot, min(k, pilot.shape[0]), random, 1)))

    census = rows.census(rough)
    weights, cost = census.count
    bonuses = np.divide(weights.mean(), weights, out=np.zeros(len(weights)), where=weights > 0)
    return _draw(rows, census, cost / weights.sum() or 1.0, bonuses, size, random)


def _draw(
    rows: Rows,
    census: Census,
    cost_unit: float,
    bonuses: Array,
    size: int,
    random: np.random.RandomState,
) -> LocalRows:
    """One draw from each of `size` equal stretches of the running chance, so no run is missed."""
    stretch = census.count.chance(cost_unit, bonuses) / size
    marks = (np.arange(size) + random.random_sample(size)) * stretch
    drawn, chances = census.draw(marks, cost_unit, bonuses)
    drawn, first, times = np.unique(drawn, return_index=True, return_counts=True)
    return rows.subset(drawn, times * stretch / chances[first])
