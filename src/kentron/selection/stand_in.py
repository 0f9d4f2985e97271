"""The rows as the verdict on k sees them: dense, narrow, and with their rounding undone."""

from typing import NamedTuple

import numpy as np

from kentron.algorithms.components import Components, principal_components
from kentron.algorithms.rounding import find_lattice
from kentron.backends.checks import is_sparse
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.selection.sweep import prepare

_MOST_COLUMNS = 64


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

    lattice, blurred = find_lattice(X), X
    if lattice.steps.any():
        noise = lattice.noise(len(X), random)
        X, blurred = X + noise * lattice.is_scale, X + noise
    # Where every column is discrete, rows coincide by chance. Otherwise they were copied.
    discrete = lattice.steps[lattice.n_levels > 1].all()
    repeats = np.gcd.reduce(counts) if discrete else np.sort(counts)[len(counts) * 4 // 5]

    if (is_rounded := bool(lattice.is_scale.any())) or sparse or components is not None:
        rows = prepare(X, weights if len(rows.data.weights) else None, n_jobs)
        X, blurred, weights = rows.inward(X), rows.inward(blurred), rows.weights
    return StandIn(rows, X, blurred, weights, components, is_rounded, len(counts), float(repeats))


def _count_repeats(X: Array) -> Array:
    """How often each distinct row occurs, by a random linear fingerprint."""
    mix = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    prints = X @ mix if is_sparse(X) else ((X - X[0]) * mix).sum(axis=1)
    return np.unique(prints, return_counts=True)[1]
