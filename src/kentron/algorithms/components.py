"""Principal components of dense or sparse rows, with NumPy alone."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from kentron.backends.checks import is_sparse
from kentron.backends.points import Array

# Past this many columns, or columns for each axis, iterating beats the whole covariance matrix.
_DIRECT_COLUMNS, _DIRECT_WIDTHS = 256, 6
_SPARE_AXES = 10
_BLOCK_VALUES, _KEPT_BLOCKS = 2**20, 4  # so few are centered only once

# The mean, the total variance, and the product with the covariance matrix.
_Spread = tuple[Array, float, Callable[[Array], Array]]


class Components(NamedTuple):
    mean: Array
    axes: Array  # one in each row, the longest first
    variances: Array
    total_variance: float

    def project(self, X: Any) -> Array:
        return np.concatenate([_times(block, self.mean, self.axes.T) for block in _blocks(X)])

    def lift(self, points: Array) -> Array:
        return self.mean + points @ self.axes


def principal_components(
    X: Any, count: int, weights: Array | None = None, n_rounds: int = 4
) -> Components:
    """The first `count` components, or as many as the shape of `X` allows.

    Wide rows get the subspace iteration of Halko, Martinsson and Tropp (2011), from a fixed start.
    """
    n, d = X.shape
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    mean, total_variance, times = (_sparse_spread if is_sparse(X) else _dense_spread)(X, shares)
    variances, axes = leading_axes(times, d, min(n, d), count, n_rounds)
    return Components(mean, axes, variances, total_variance)


def leading_axes(
    times: Callable[[Array], Array], d: int, rank: int, count: int, n_rounds: int
) -> tuple[Array, Array]:
    """Eigenvalues and rows of eigenvectors, of a `d` by `d` covariance that `times` applies."""
    width = count + _SPARE_AXES
    if d <= max(width, min(_DIRECT_COLUMNS, _DIRECT_WIDTHS * width)):
        basis = np.eye(d)
    else:
        basis = np.random.default_rng(0).standard_normal((d, min(width, rank)))
        for _ in range(n_rounds):
            basis = np.linalg.qr(times(basis))[0]
    variances, turns = np.linalg.eigh(basis.T @ times(basis))
    axes = (basis @ turns[:, ::-1][:, :count]).T
    # An axis has no sign of its own, so fix one that does not depend on LAPACK.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return np.maximum(variances[::-1][:count], 0), axes


def _dense_spread(X: Array, shares: Array) -> _Spread:
    blocks, anchor = _blocks(X), X[shares.argmax()].astype(np.float64)
    parts = np.split(shares, np.cumsum([len(block) for block in blocks[:-1]], dtype=np.intp))
    pairs = list(zip(blocks, parts, strict=True))
    mean = anchor + sum(part @ (block - anchor) for block, part in pairs)

    @lru_cache(_KEPT_BLOCKS if len(blocks) <= _KEPT_BLOCKS else 0)
    def centered(at: int) -> Array:
        rows = blocks[at] - mean
        rows *= np.sqrt(parts[at])[:, None]
        return rows

    def times(basis: Array) -> Any:
        return sum(rows.T @ (rows @ basis) for rows in map(centered, range(len(blocks))))

    return (
        mean,
        float(sum(np.vdot(rows, rows) for rows in map(centered, range(len(blocks))))),
        times,
    )


def _sparse_spread(X: Any, shares: Array) -> _Spread:
    mean, filled = X.T @ shares, shares.repeat(np.diff(X.indptr))
    unfilled = np.maximum(1 - np.bincount(X.indices, filled, len(mean)), 0)

    def times(basis: Array) -> Any:
        scores = _times(X, mean, basis) * shares[:, None]
        return X.T @ scores - np.outer(mean, scores.sum(axis=0))

    return mean, float(filled @ (X.data - mean[X.indices]) ** 2 + unfilled @ mean**2), times


def _times(block: Any, mean: Array, basis: Array) -> Array:
    """The centered rows times `basis`. Centering sparse rows first would fill them in."""
    return block @ basis - mean @ basis if is_sparse(block) else (block - mean) @ basis


def _blocks(X: Any) -> list[Any]:
    """Runs of rows that are small enough to copy."""
    step = max(1, _BLOCK_VALUES // X.shape[1])
    return [X] if is_sparse(X) else [X[at : at + step] for at in range(0, len(X), step)]
