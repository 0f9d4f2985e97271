"""Greedy k-means++ under costs that far rows cannot dominate."""

import math
from typing import NamedTuple

import numpy as np

from kentron.algorithms.inputs import by_chance
from kentron.algorithms.seeding import greedy_plus_plus
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.kernels.quantiles import quantile

_JURY = 9  # rows, of which the most central is the first seed


def robust_seeds(
    rows: LocalRows,
    count: int,
    random: np.random.RandomState,
    power: int,
    trim: float = 0.0,
    distances: Array | None = None,
) -> Array:
    """The indices of `count` seeds, on top of any centers that the rows have these `distances` to.

    A row costs its distance to this `power`, but the farthest `trim` no more than the next row.
    """
    n_trials = 4 + int(math.log(count))
    uniforms = random.random_sample(1 + (count - 1) * n_trials)
    return greedy_plus_plus(_Seeding(rows, power, trim, distances), uniforms, count, n_trials)


def radius_of(rows: LocalRows, distances: Array, trim: float) -> float:
    """The least distance beyond which lies no more than the share `trim` of the weight."""
    return quantile(distances, rows.data.weights, 1 - trim) if trim else math.inf


class _Trial(NamedTuple):
    totals: Array
    distances: Array


class _Seeding:
    def __init__(self, rows: LocalRows, power: int, trim: float, nearest: Array | None) -> None:
        self._rows, self._power, self._trim, self._nearest = rows, power, trim, nearest
        self._weights = rows.weights
        self._cap = math.inf

    def draw(self, uniforms: Array) -> Array:
        if self._nearest is None:
            jury = by_chance(self._weights.cumsum(), (uniforms[0] + np.arange(_JURY)) / _JURY)
            return jury[[np.median(self._distances(jury)[:, jury], axis=1).argmin()]]
        self._cap = radius_of(self._rows, self._nearest, self._trim) or math.inf
        costs = self._costs(self._nearest)
        return by_chance((costs if costs.any() else self._weights).cumsum(), uniforms)

    def attempt(self, rows: Array) -> _Trial:
        distances = self._distances(rows)
        if self._nearest is not None:
            np.minimum(distances, self._nearest, out=distances)
        return _Trial(self._costs(distances).sum(axis=1), distances)

    def accept(self, trial: _Trial, candidate: int) -> None:
        self._nearest = trial.distances[candidate]

    def _costs(self, distances: Array) -> Array:
        return np.minimum(distances, self._cap) ** self._power * self._weights

    def _distances(self, seeds: Array) -> Array:
        """By seed and row."""
        rows = self._rows
        distances = rows.all_distances(rows.inward(rows.take(seeds))).T
        # A distance can pass the range of the rows' type.
        return rows.inward(np.minimum(distances, np.finfo(distances.dtype).max, order="C"))
