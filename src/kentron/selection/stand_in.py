"""The rows as the verdict on k sees them: dense, narrow, and with their rounding undone."""

from typing import NamedTuple

import numpy as np

from kentron.backends.checks import is_sparse
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.selection.components import Components, principal_components
from kentron.selection.sweep import prepare, weights_of

_MOST_COLUMNS = 64
_FEWEST_LEVELS, _MOST_LEVELS = 5, 512  # of a column that counts as rounded


class StandIn(NamedTuple):
    rows: LocalRows  # the given rows themselves, unless something had to change
    points: Array  # the same, in the kernels' units
    weights: Array
    components: Components | None  # on which the given rows were projected
    n_distinct: int
    repeats: float  # how often a typical row occurs

    def lift(self, centers: Array) -> Array:
        """Centers of the stand-in, for the given rows."""
        centers = self.rows.outward(centers)
        return centers if self.components is None else self.components.lift(centers)


def stand_in(rows: LocalRows, random: np.random.RandomState, n_jobs: int | None) -> StandIn:
    weights, components = weights_of(rows), None
    if sparse := is_sparse(rows.matrix):
        X = rows.matrix.astype(np.float64)
        X.data = rows.inward(X.data)
    else:
        X = rows.inward(rows.matrix)
    counts, changed = _count_repeats(X), sparse
    if X.shape[1] > _MOST_COLUMNS:
        components = principal_components(X, _MOST_COLUMNS, weights)
        X, changed = components.project(X), True
    else:
        X = X.toarray() if sparse else X
        if (steps := _rounding_steps(X)).any():
            # Otherwise each whole number of years or stars is a cluster, with nothing between.
            X, changed = X + (random.random_sample(X.shape) - 0.5) * steps, True
    if changed:
        rows = prepare(X, weights if len(rows.data.weights) else None, n_jobs)
        X, weights = rows.inward(X), weights_of(rows)
    return StandIn(rows, X, weights, components, len(counts), float(np.median(counts)))


def _count_repeats(X: Array) -> Array:
    """How often each distinct row occurs, by a random linear fingerprint."""
    mix = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    prints = X @ mix if is_sparse(X) else ((X - X[0]) * mix).sum(axis=1)
    return np.unique(prints, return_counts=True)[1]


def _rounding_steps(X: Array) -> Array:
    """For each column the step between its values, where most are one step apart, or else 0."""
    steps = np.zeros(X.shape[1])
    for column, gaps in enumerate(np.diff(np.sort(X.T), axis=1)):
        gaps = gaps[gaps > 0]
        if _FEWEST_LEVELS <= len(gaps) + 1 <= min(_MOST_LEVELS, len(X) / 2):
            least = gaps.min()
            steps[column] = least if np.mean(gaps < 1.01 * least) > 0.5 else 0
    return steps
