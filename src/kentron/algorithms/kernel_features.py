"""Kernels, and coordinates in which a kernel is the plain dot product."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.components import leading_axes, principal_components
from kentron.algorithms.descent import Solution
from kentron.algorithms.sample import sensitivity_sample
from kentron.algorithms.search import AUTO, QUICK, choose_effort, improve
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array
from kentron.kernels.gram import move_rows

_DIAGONAL_BLOCK = 64
_SCOUTING_ROWS, _SCOUTING_ROWS_PER_CLUSTER = 2048, 32
_MOST_CUTS, _MORE_AXES, _ROUNDS = 8, 8, 2
_FINISH = AUTO._replace(rounds=0)  # Lloyd's steps and Hartigan's moves
_LEAST_SHARE = 1e-100  # of a row in the weight: its square must not vanish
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
    if not count_cuts(k):
        found = kmeans.fit(X, k, sample_weight=shares, random_state=random, n_jobs=n_jobs)
        return kmeans.polish(rows, rows.inward(found.centers))
    principal = principal_components(X, _count_axes(k), shares, _ROUNDS)
    placed = as_points(principal.project(X), shares, n_clusters=k, n_jobs=n_jobs)
    best = principal.lift(placed.outward(_best_start(placed, k, random)))
    return kmeans.polish(rows, improve(sample, sample.inward(best), k, random, _FINISH).centers)


def cluster_gram(
    gram: Array, weights: Array, k: int, random: np.random.RandomState, n_jobs: int | None
) -> tuple[int, Array]:
    """The same without features, for a semidefinite kernel of values up to 1 and a `k` with cuts.

    Return the number of passes, and each row's share in each center.
    """
    shares = np.maximum(weights / weights.sum(), _LEAST_SHARE)
    roots = np.sqrt(shares)[:, None]
    # The axes only find a start. Centering ignores a constant, which would take float32's digits.
    rough = np.subtract(gram, gram[0].mean(), out=np.empty(gram.shape, np.float32))

    def times(basis: Array) -> Array:
        centered = roots * (basis - roots * (roots.T @ basis))
        products = roots * (rough @ centered.astype(np.float32))
        return products - roots * (roots.T @ products)

    variances, axes = leading_axes(times, len(gram), len(gram), _count_axes(k), _ROUNDS)
    placed = as_points(axes.T * np.sqrt(variances) / roots, shares, n_clusters=k, n_jobs=n_jobs)
    labels = placed.labels(_best_start(placed, k, random))
    n_passes = move_rows(gram, shares, labels, k)
    sizes = np.bincount(labels, shares, k)
    order = np.resize(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)], k)
    return n_passes, (labels[:, None] == order) * shares[:, None] / sizes[order]


def count_cuts(k: int) -> int:
    """With many clusters, one window of axes is much like the next, and the search does better."""
    return min(_MOST_CUTS, _MOST_CUTS**2 // k) if k > 1 else 0


def _count_axes(k: int) -> int:
    return k - 2 + count_cuts(k) + _MORE_AXES


def _best_start(placed: LocalRows, k: int, random: np.random.RandomState) -> Array:
    """Centers for rows along their principal axes, where that is cheap and there is less noise."""
    effort = choose_effort("auto", placed.shape, k) or QUICK
    runs = [improve(placed, _seeds(placed, k, random), k, random, effort)]
    # The axis that tells a ring from its core is rarely the first, and no search finds it.
    for first in range(min(count_cuts(k), placed.shape[1])):
        some, start = slice(first, first + k - 1), np.zeros((k, placed.shape[1]))
        window = placed.inward(placed.matrix[:, some])
        cut = as_points(window, placed.data.weights, n_clusters=k, n_jobs=placed.data.crew.size)
        start[:, some] = cut.outward(improve(cut, _seeds(cut, k, random), k, random, QUICK).centers)
        runs.append(improve(placed, start, k, random, QUICK))
    return min(runs, key=lambda run: run.cost).centers


def _seeds(rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
    return kmeans.starting_centers(rows, k, "k-means++", random)
