"""Kernels, and coordinates in which a kernel is the plain dot product."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.components import principal_components
from kentron.algorithms.descent import Solution
from kentron.algorithms.sample import sensitivity_sample
from kentron.algorithms.search import AUTO, QUICK, improve
from kentron.backends.local import as_points
from kentron.backends.points import Array

_DIAGONAL_BLOCK = 64
_SCOUTING_ROWS, _SCOUTING_ROWS_PER_CLUSTER = 2048, 32
_MOST_CUTS, _MORE_AXES, _ROUNDS = 8, 8, 2
_FINISH = AUTO._replace(rounds=0)  # Lloyd's steps and Hartigan's moves
_MISMATCH = 1e-6  # past this, a kernel is not positive semidefinite


class Kernel(NamedTuple):
    kind: str | Callable[[Array, Array], Any]
    width: float = 1.0  # 1 / sqrt(gamma), which stays finite at any scale of the data
    degree: int = 3
    coef0: float = 1.0

    def between(self, X: Array, landmarks: Array, n_jobs: int | None = 1) -> Array:
        """For a precomputed kernel, the landmarks are the numbers of its columns."""
        if self.kind == "precomputed":
            return X[:, landmarks].astype(np.float64, copy=False)
        X = X.astype(np.float64, copy=False)
        if callable(self.kind):
            values = np.asarray(self.kind(X, landmarks), np.float64)
            if values.shape != (len(X), len(landmarks)):
                raise ValueError(
                    "kernel(A, B) must return a value for each row of A and each row of B, in "
                    f"shape {len(X), len(landmarks)}. It returned shape {values.shape}."
                )
            return _finite(values)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.kind == "poly":
                return self._polynomial((X / self.width) @ (landmarks / self.width).T)
            rows, centers = kmeans.prepare(X, landmarks, None, n_jobs)
            values = rows.all_distances(centers)
            values *= 1 / self.width
            np.negative(np.square(values, out=values), out=values)
        # Values that small change no sum, and subnormal ones are slow.
        return np.exp(np.maximum(values, -200, out=values), out=values)

    def own(self, X: Array) -> Array:
        """Each row's value with itself, which the rows of a precomputed kernel do not tell."""
        if self.kind in ("rbf", "precomputed"):
            return np.full(len(X), 1.0 if self.kind == "rbf" else np.nan)
        X = X.astype(np.float64, copy=False)
        if self.kind == "poly":
            return self._polynomial(((X / self.width) ** 2).sum(axis=1))
        blocks = np.array_split(X, -(-len(X) // _DIAGONAL_BLOCK))
        return np.concatenate([self.between(block, block).diagonal() for block in blocks])

    def _polynomial(self, products: Array) -> Array:
        products += self.coef0
        values = products.copy()
        for _ in range(self.degree - 1):  # many times faster than a power
            values *= products
        return _finite(values)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("The kernel gave NaN or infinity. Scale X down, or lower gamma or degree.")
    return values


class Basis(NamedTuple):
    """Nystroem's features, which are exact for every landmark."""

    kept: Array  # the landmarks that span the others
    features: Array  # of all the landmarks
    # From points in these coordinates, one in each column, to weights of the kept landmarks.
    coefficients: Callable[[Array], Array]


def basis(gram: Array, is_given: bool) -> Basis:
    """Only a kernel that `is_given` by the user may lack symmetry."""
    from scipy.linalg import eigh, lapack  # slow to import

    # A unit diagonal keeps large rows from hiding small ones.
    scales = np.sqrt(np.abs(gram.diagonal()))
    scales[scales == 0] = 1
    unit = gram if (scales == 1).all() else gram / scales / scales[:, None]
    if is_given and (unit - unit.T).max() > _MISMATCH**0.5:
        raise ValueError("The kernel must be symmetric: K[i, j] must equal K[j, i].")
    upper, pivots, rank, _ = lapack.dpstrf(unit.T, tol=len(gram) * 1e-14)
    factor = np.tril(upper[:rank].T)
    kept, rest, below = pivots[:rank] - 1, pivots[rank:] - 1, factor[rank:]
    if rank > 0 and np.abs(unit[rest][:, rest] - below @ below.T).max(initial=0) <= _MISMATCH:
        factor *= scales[pivots - 1, None]
        return Basis(
            kept, factor[pivots.argsort()], lambda points: lapack.dtrtrs(factor[:rank].T, points)[0]
        )

    # No coordinates give such a kernel. Its positive part is the nearest one that has them.
    values, vectors = eigh(gram)
    positive = values > 1e-10 * np.abs(values).max()
    if not positive.any():
        return Basis(np.zeros(1, np.intp), np.zeros((len(gram), 1)), np.zeros_like)
    roots, vectors = np.sqrt(values[positive]), vectors[:, positive]
    return Basis(np.arange(len(gram)), vectors * roots, (vectors / roots).dot)


def cluster_features(
    features: Array, weights: Array, k: int, random: np.random.RandomState, n_jobs: int | None
) -> Solution:
    """K-means, from its own search or from a cut along some principal axes, whichever is best."""
    rows = as_points(features, weights, n_clusters=k, n_jobs=n_jobs)
    size = max(_SCOUTING_ROWS, _SCOUTING_ROWS_PER_CLUSTER * k)
    sample = sensitivity_sample(rows, size, random, k)
    sample = sample if sample.shape[0] >= k else rows
    X, shares = sample.matrix, sample.data.weights / sample.data.weights.sum()
    fit = partial(
        kmeans.fit, n_clusters=k, sample_weight=shares, random_state=random, n_jobs=n_jobs
    )
    # With many clusters, one window of axes is much like the next, and the search does better.
    n_cuts = min(_MOST_CUTS, _MOST_CUTS**2 // k) if k > 1 else 0
    if n_cuts == 0:
        return kmeans.polish(rows, rows.inward(fit(X).centers))

    # Starts are found along the principal axes, where that is cheap and there is less noise.
    principal = principal_components(X, k - 2 + n_cuts + _MORE_AXES, shares, _ROUNDS)
    places = principal.project(X)
    starts = [fit(places).centers]
    # The axis that tells a ring from its core is rarely the first, and no search finds it.
    for first in range(min(n_cuts, places.shape[1])):
        some = slice(first, first + k - 1)
        starts.append(np.zeros_like(starts[0]))
        starts[-1][:, some] = fit(places[:, some], search="off").centers
    placed = as_points(places, shares, n_clusters=k, n_jobs=n_jobs)
    runs = (improve(placed, placed.inward(start), k, random, QUICK) for start in starts)
    best = principal.lift(placed.outward(min(runs, key=lambda run: run.cost).centers))
    return kmeans.polish(rows, improve(sample, sample.inward(best), k, random, _FINISH).centers)
