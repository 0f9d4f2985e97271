"""Kernels, and coordinates in which a kernel is the plain dot product."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.components import principal_components
from kentron.algorithms.descent import Solution
from kentron.algorithms.sample import sensitivity_sample
from kentron.backends.local import as_points
from kentron.backends.points import Array

_DIAGONAL_BLOCK = 64
_SCOUTING_ROWS, _SCOUTING_ROWS_PER_CLUSTER, _PRINCIPAL_STARTS = 2048, 32, 8
_MISMATCH = 1e-6  # past this, a kernel is not positive semidefinite


class Kernel(NamedTuple):
    kind: str | Callable[[Array, Array], Any]
    width: float = 1.0  # 1 / sqrt(gamma), which stays finite at any scale of the data
    degree: int = 3
    coef0: float = 1.0

    def between(self, X: Array, landmarks: Array) -> Array:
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
            rows, centers = kmeans.prepare(X, landmarks, None, 1)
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


def basis(gram: Array) -> tuple[Array, Array]:
    """The landmarks that span the others, and the matrix that turns a row's kernel values with
    those into its coordinates (Nystroem's features). They are exact for every landmark.
    """
    from scipy.linalg import eigh, lapack  # slow to import

    # A unit diagonal keeps large rows from hiding small ones.
    scales = np.sqrt(np.abs(gram.diagonal()))
    scales[scales == 0] = 1
    unit = gram / scales / scales[:, None]
    if np.abs(unit - unit.T).max() > _MISMATCH**0.5:
        raise ValueError("The kernel must be symmetric: K[i, j] must equal K[j, i].")
    factor, pivots, rank, _ = lapack.dpstrf(unit.T, lower=True, tol=len(gram) * 1e-14)
    kept, rest, below = pivots[:rank] - 1, pivots[rank:] - 1, factor[rank:, :rank]
    if rank > 0 and np.abs(unit[rest][:, rest] - below @ below.T).max(initial=0) <= _MISMATCH:
        inverse = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0])
        return kept, inverse.T / scales[kept, None]

    # No coordinates give such a kernel. Its positive part is the nearest one that has them.
    values, vectors = eigh(gram)
    positive = values > 1e-10 * np.abs(values).max()
    if not positive.any():
        return np.zeros(1, np.intp), np.zeros((1, 1))
    return np.arange(len(gram)), vectors[:, positive] / np.sqrt(values[positive])


def cluster_features(
    features: Array, weights: Array, k: int, random: np.random.RandomState, n_jobs: int | None
) -> Solution:
    """K-means, from its own search or from a cut along some principal axes, whichever is best.

    The axis that tells a ring from its core is rarely the first, and no moving of centers finds it.
    """
    rows = as_points(features, weights, n_clusters=k, n_jobs=n_jobs)
    size = max(_SCOUTING_ROWS, _SCOUTING_ROWS_PER_CLUSTER * k)
    sample = sensitivity_sample(rows, size, random, k)
    sample = sample if sample.shape[0] >= k else rows
    X, shares = sample.matrix, sample.data.weights / sample.data.weights.sum()
    options: dict[str, Any] = {"sample_weight": shares, "random_state": random, "n_jobs": n_jobs}
    runs = [kmeans.fit(X, k, **options)]
    # With many clusters, one window of axes is much like the next, and the search does better.
    n_starts = min(_PRINCIPAL_STARTS, _PRINCIPAL_STARTS**2 // k) if k > 1 else 0
    if n_starts:
        principal = principal_components(X, k - 2 + n_starts, shares)
        places = principal.project(X)
    for first in range(min(n_starts, X.shape[0], X.shape[1])):
        some = slice(first, first + k - 1)
        cut = kmeans.fit(places[:, some], k, search="off", **options).centers
        runs.append(kmeans.fit(X, k, init=principal.mean + cut @ principal.axes[some], **options))
    best = min(runs, key=lambda run: run.inertia)
    return kmeans.polish(rows, rows.inward(best.centers))
