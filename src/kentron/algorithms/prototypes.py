"""K-prototypes (Huang, 1998), and k-modes where no column is a number.

A row costs its squared gaps in the numeric columns, plus `gamma` for each category that differs.
That is k-means on one-hot columns of height sqrt(gamma / 2), with centers that snap to the modes.
Here a category is any number, such as a code, and NaN is a category of its own.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.inputs import refuse_sparse
from kentron.algorithms.rule import Rule, Search
from kentron.backends.checks import as_matrix, as_weights, invalid, is_sparse, refuse_non_finite
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Nearest
from kentron.backends.scratch import pieces
from kentron.kernels.modes import trade_modes

_DENSE_WIDTH = 8  # times that of the table; wider one-hot rows are kept sparse
_MOST_TRADE_ROUNDS, _LARGEST_COST_TABLE = 20, 2**23
_FEW_COLUMNS = 2**16  # of categories alone, whose mismatches float32 then counts exactly
_LEAST_GAMMA, _MOST_GAMMA = 1e-290, 1e290


class Prototypes(NamedTuple):
    centers: Array  # means, and in the categorical columns modes
    labels: Array
    distances: Array  # each row's cost
    inertia: float  # their weighted sum
    n_iter: int
    weights: Array
    gamma: float
    n_levels: Array  # for each column its number of categories, or 0 if it is numeric
    levels: Array  # those categories, column after column, each in rising order


def fit(
    X: Any,
    n_clusters: int,
    *,
    categorical: Any = (),
    gamma: float | None = None,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    init: str | Array = "k-means++",
    **options: Any,
) -> Prototypes:
    """`categorical` holds indices of columns, or is a mask.

    `gamma` is by default the mean variance of the numeric columns, or 1 if none of them varies.
    `options` go to `kmeans.fit`.
    """
    X = _as_table(X)
    weights = None if sample_weight is None else as_weights(sample_weight, len(X))
    n_levels = np.zeros(X.shape[1], np.intp)
    n_levels[np.asarray(categorical) if len(categorical) else []] = 1
    _refuse_missing_numbers(X, n_levels)
    levels = [_distinct(X[:, column]) for column in np.flatnonzero(n_levels)]
    n_levels[n_levels > 0] = [len(found) for found in levels]
    gamma = _check_gamma(gamma, X[:, n_levels == 0], weights)
    coding = _OneHot(gamma, n_levels, np.concatenate([[], *levels]))
    if callable(init):
        raise invalid("init", init, "the name of a way to start, or an array of centers")
    found = kmeans.fit(
        coding.encode(X)[0],
        n_clusters,
        sample_weight=weights,
        random_state=random_state,
        n_jobs=n_jobs,
        init=init if isinstance(init, str) else coding.encode(_as_table(init))[0],
        rule=coding,
        **options,
    )
    nearest = _nearest(found.labels, coding.costs(found.distances, 0), weights)
    centers, counts = coding.decode(found.centers), (found.n_iter, found.weights)
    return Prototypes(centers, *nearest, *counts, gamma, n_levels, coding.levels)


def predict(
    X: Any,
    centers: Array,
    gamma: float,
    n_levels: Array,
    levels: Array,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Nearest:
    """Each row's cheapest center. A category that the fit never saw differs from every mode."""
    coding = _OneHot(gamma, n_levels, levels)
    encoded, n_unseen = coding.encode(_as_table(X))
    weights = None if sample_weight is None else as_weights(sample_weight, len(n_unseen))
    labels, distances, _ = kmeans.predict(encoded, coding.encode(centers)[0], None, n_jobs)
    return _nearest(labels, coding.costs(distances, n_unseen), weights)


def all_distances(
    X: Any, centers: Array, gamma: float, n_levels: Array, levels: Array, n_jobs: int | None = None
) -> Array:
    coding = _OneHot(gamma, n_levels, levels)
    encoded, n_unseen = coding.encode(_as_table(X))
    rows, centers = kmeans.prepare(encoded, coding.encode(centers)[0], None, n_jobs)
    return coding.costs(rows.all_distances(centers), n_unseen[:, None])


class _OneHot(Rule):
    """The numeric columns come first, and then a block of columns for each categorical one."""

    def __init__(self, gamma: float, n_levels: Array, levels: Array) -> None:
        self.gamma, self.n_levels, self.levels = float(gamma), n_levels, levels
        self._numeric, self._coded = np.flatnonzero(n_levels == 0), np.flatnonzero(n_levels)
        self._sizes = n_levels[self._coded]
        self._starts = np.cumsum(self._sizes) - self._sizes
        # With categories alone, whole numbers keep the many ties exact.
        self._height = math.sqrt(gamma / 2) if len(self._numeric) else 1.0
        self._dtype = (
            np.float64 if len(self._numeric) or len(n_levels) > _FEW_COLUMNS else np.float32
        )

    def encode(self, X: Array) -> tuple[Any, Array]:
        """The rows for k-means, and the number of unknown categories in each."""
        (n, d), n_numeric = X.shape, len(self._numeric)
        if d != len(self.n_levels):
            raise ValueError(f"Expected {len(self.n_levels)} columns, but got {d}.")
        _refuse_missing_numbers(X, self.n_levels)
        places, known = (
            np.empty((len(self._coded), n), np.intp),
            np.empty((len(self._coded), n), bool),
        )
        for at, (column, start) in enumerate(zip(self._coded, self._starts, strict=True)):
            places[at], known[at] = _find(X[:, column], self.levels[start:][: self._sizes[at]])
            places[at] += n_numeric + start
        width, n_unseen = n_numeric + len(self.levels), len(known) - known.sum(axis=0)
        if width <= _DENSE_WIDTH * d:
            encoded = np.zeros((n, width), self._dtype)
            for piece in pieces(n, width):  # they stay in the cache, and let Ctrl-C through
                block = encoded[piece]
                block[:, :n_numeric] = X[piece, self._numeric]
                cells = places[:, piece] + np.arange(0, block.size, width)
                block.reshape(-1)[cells] = known[:, piece] * self._dtype(self._height)
            return encoded, n_unseen
        from scipy.sparse import csr_matrix

        values = np.hstack([X[:, self._numeric], known.T * self._height])
        columns = np.hstack([np.broadcast_to(np.arange(n_numeric), (n, n_numeric)), places.T])
        starts = np.arange(0, n * d + 1, d)
        return csr_matrix((values.ravel(), columns.ravel(), starts), (n, width)), n_unseen

    def decode(self, centers: Array) -> Array:
        table = np.empty((len(centers), len(self.n_levels)))
        table[:, self._numeric] = centers[:, : len(self._numeric)]
        table[:, self._coded] = self.levels[self._modes(centers, self._height)]
        return table

    def costs(self, distances: Array, n_unseen: Any) -> Array:
        """An unknown category is all zeros, which is only half as far as another category."""
        if len(self._numeric):
            return distances**2 + n_unseen * (self.gamma / 2)
        return (np.rint(distances**2) + n_unseen) * (self.gamma / 2)

    def admit(self, rows: LocalRows, centers: Array) -> Array:
        height, n_numeric = math.ldexp(self._height, rows.exponent), len(self._numeric)
        snapped = np.zeros_like(centers)
        snapped[:, :n_numeric] = centers[:, :n_numeric]
        snapped[np.arange(len(centers))[:, None], n_numeric + self._modes(centers, height)] = height
        return snapped

    def propose(
        self, rows: LocalRows, centers: Array, search: Search, random: np.random.RandomState
    ) -> Array:
        centers = self.admit(rows, search(rows, centers))
        if len(self._coded) and rows.shape[0] * len(centers) <= _LARGEST_COST_TABLE:
            self._trade_modes(rows, centers)
        return centers

    def _trade_modes(self, rows: LocalRows, centers: Array) -> None:
        """Change one category of one center at a time, while that pays."""
        height, n_numeric = math.ldexp(self._height, rows.exponent), len(self._numeric)
        hot = rows.matrix[:, n_numeric:] != 0
        places = hot.nonzero()[1] if is_sparse(hot) else np.flatnonzero(hot) % hot.shape[1]
        places = places.reshape(rows.shape[0], -1).astype(np.intp)
        costs = rows.inward(rows.all_distances(centers).T) ** 2
        costs = costs if n_numeric else np.rint(costs)
        modes, weights = self._modes(centers, height), rows.weights.copy()
        for _ in range(_MOST_TRADE_ROUNDS):
            if not trade_modes(places, weights, self._sizes, 2 * height**2, modes, costs):
                break
        centers[:, n_numeric:] = 0
        centers[np.arange(len(centers))[:, None], n_numeric + modes] = height

    def _modes(self, centers: Array, height: float) -> Array:
        """For each center and block, the place in `levels` of the first of its largest shares."""
        shares = centers[:, len(self._numeric) :]
        largest = np.maximum.reduceat(shares, self._starts, axis=1)
        # Rounding in the sums must not tell equal shares apart.
        top = shares >= np.repeat(largest - height * 2.0**-36, self._sizes, axis=1)
        places = np.where(top, np.arange(len(self.levels)), len(self.levels))
        return np.minimum.reduceat(places, self._starts, axis=1)


def _as_table(X: Any) -> Array:
    """In float64, with each column in one piece."""
    X = np.asarray(refuse_sparse(X, "K-prototypes", "Pass the categories as they are"))
    by_column = X.ndim == 2 and X.size > 0
    return as_matrix(X.T if by_column else X).astype(np.float64, copy=False).T


def _refuse_missing_numbers(X: Array, n_levels: Array) -> None:
    if not np.isfinite(X[:, n_levels == 0]).all():
        refuse_non_finite(np.where(n_levels == 0, X, 0))


def _as_small_codes(column: Array) -> Array | None:
    with np.errstate(invalid="ignore"):
        codes = column.astype(np.uint16)
    return codes if (codes == column).all() else None


def _distinct(column: Array) -> Array:
    codes = _as_small_codes(column)
    return np.unique(column) if codes is None else np.flatnonzero(np.bincount(codes)).astype(float)


def _find(column: Array, levels: Array) -> tuple[Array, Array]:
    """Each cell's place among the levels, and whether it is there at all."""
    codes = _as_small_codes(column)
    values = column if codes is None else np.arange(int(codes.max()) + 1)
    places = np.searchsorted(levels, values).clip(max=len(levels) - 1)
    known = (levels[places] == values) | (np.isnan(levels[places]) & np.isnan(values))
    return (places, known) if codes is None else (places.take(codes), known.take(codes))


def _check_gamma(gamma: Any, numbers: Array, weights: Array | None) -> float:
    if gamma is not None:
        if not isinstance(gamma, Real) or not _LEAST_GAMMA < float(gamma) < _MOST_GAMMA:
            raise invalid("gamma", gamma, f"None or a number from {_LEAST_GAMMA} to {_MOST_GAMMA}")
        return float(gamma)
    if weights is not None:
        numbers, weights = numbers[weights > 0], weights[weights > 0] / weights.max()
    if (numbers == numbers[0]).all():
        return 1.0
    with np.errstate(all="ignore"):
        gaps = numbers - np.average(numbers, axis=0, weights=weights)
        variance = float(np.average(gaps**2, axis=0, weights=weights).mean())
    if not _LEAST_GAMMA < variance < _MOST_GAMMA:
        raise ValueError(
            "The variance of the numeric columns is too large or too small to weigh the categories "
            "against. Standardize those columns."
        )
    return variance


def _nearest(labels: Array, costs: Array, weights: Array | None) -> Nearest:
    return Nearest(labels, costs, float((costs if weights is None else costs * weights).sum()))
