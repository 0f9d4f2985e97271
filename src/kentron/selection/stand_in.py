"""The rows as the verdict on k sees them: dense, narrow, and with their rounding undone."""

from typing import NamedTuple

import numpy as np

from kentron.backends.checks import is_sparse
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.selection.components import Components, principal_components
from kentron.selection.sweep import prepare

_MOST_COLUMNS = 64
_MOST_LEVELS = 512  # beyond this, rounding is too fine to be taken for clusters
_SCALE_LEVELS = 5  # a column with so many is a rounded measure, and one with fewer a category


class StandIn(NamedTuple):
    rows: LocalRows  # the given rows themselves, unless something had to change
    points: Array  # the same, in the kernels' units
    blurred: Array  # the points with their categories spread out too
    weights: Array
    components: Components | None  # on which the given rows were projected
    is_rounded: bool
    n_distinct: int
    repeats: float  # how many equal rows make one row's worth of evidence

    @property
    def has_few_values(self) -> bool:
        """Few rows seen many times are groups. Many seen twice are a table that was copied."""
        n, count = len(self.points), self.n_distinct
        return count == 1 or (not self.is_rounded and count * max(4, count) <= 2 * n)

    def lift(self, centers: Array) -> Array:
        """Centers of the stand-in, for the given rows."""
        centers = self.rows.outward(centers)
        return centers if self.components is None else self.components.lift(centers)


def stand_in(rows: LocalRows, random: np.random.RandomState, n_jobs: int | None) -> StandIn:
    weights, components = rows.weights, None
    if sparse := is_sparse(rows.matrix):
        X = rows.matrix.astype(np.float64)
        X.data = rows.inward(X.data)
    else:
        X = rows.inward(rows.matrix)
    counts = _count_repeats(X)
    if X.shape[1] > _MOST_COLUMNS:
        components = principal_components(X, _MOST_COLUMNS, weights)
        X = components.project(X)
    elif sparse:
        X = X.toarray()

    steps, n_levels = _lattice(X)
    is_scale, blurred = (steps > 0) & (n_levels >= _SCALE_LEVELS), X
    if steps.any():
        # Otherwise each whole number of years or stars is a cluster, with nothing between.
        noise = (random.random_sample(X.shape) - 0.5) * steps
        X, blurred = X + noise * is_scale, X + noise
    # Where every column is discrete, rows coincide by chance. Otherwise they were copied.
    discrete = steps[n_levels > 1].all()
    repeats = np.gcd.reduce(counts) if discrete else np.sort(counts)[len(counts) * 4 // 5]

    if (is_rounded := bool(is_scale.any())) or sparse or components is not None:
        rows = prepare(X, weights if len(rows.data.weights) else None, n_jobs)
        X, blurred, weights = rows.inward(X), rows.inward(blurred), rows.weights
    return StandIn(rows, X, blurred, weights, components, is_rounded, len(counts), float(repeats))


def _count_repeats(X: Array) -> Array:
    """How often each distinct row occurs, by a random linear fingerprint."""
    mix = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    prints = X @ mix if is_sparse(X) else ((X - X[0]) * mix).sum(axis=1)
    return np.unique(prints, return_counts=True)[1]


def _lattice(X: Array) -> tuple[Array, Array]:
    """Each column's step (0 unless most of its values are one step apart) and number of values."""
    gaps = np.diff(np.sort(X.T), axis=1)
    steps, n_levels = np.zeros(len(gaps)), np.count_nonzero(gaps, axis=1) + 1
    for column in np.flatnonzero((n_levels > 1) & (n_levels <= min(_MOST_LEVELS, len(X) / 2))):
        distinct = gaps[column][gaps[column] > 0]
        if np.mean(distinct < 1.01 * distinct.min()) > 0.5:
            steps[column] = distinct.min()
    return steps, n_levels
