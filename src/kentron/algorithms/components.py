"""Principal components of dense or sparse rows, with NumPy alone."""

from typing import Any, NamedTuple

import numpy as np

from kentron.backends.checks import is_sparse
from kentron.backends.points import Array

_DIRECT_COLUMNS = 256  # beyond this, iterating is cheaper than the whole covariance matrix
_SPARE_AXES, _N_ROUNDS = 10, 4
_BLOCK_VALUES = 2**20


class Components(NamedTuple):
    mean: Array
    axes: Array  # one in each row, the longest first
    variances: Array
    total_variance: float

    def project(self, X: Any) -> Array:
        return np.concatenate([_times(block, self.mean, self.axes.T) for block in _blocks(X)])

    def lift(self, points: Array) -> Array:
        return self.mean + points @ self.axes


def principal_components(X: Any, count: int, weights: Array | None = None) -> Components:
    """The first `count` components, or as many as the shape of `X` allows.

    Wide rows get the subspace iteration of Halko, Martinsson and Tropp (2011), from a fixed start.
    """
    n, d = X.shape
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    mean, total_variance = _moments(X, shares)
    if d <= max(_DIRECT_COLUMNS, count + _SPARE_AXES):
        basis = np.eye(d)
    else:
        basis = np.random.default_rng(0).standard_normal((d, min(count + _SPARE_AXES, n, d)))
        for _ in range(_N_ROUNDS):
            basis = np.linalg.qr(_covariance_times(X, shares, mean, basis))[0]
    variances, turns = np.linalg.eigh(basis.T @ _covariance_times(X, shares, mean, basis))
    axes = (basis @ turns[:, ::-1][:, :count]).T
    # An axis has no sign of its own, so fix one that does not depend on LAPACK.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return Components(mean, axes, np.maximum(variances[::-1][:count], 0), total_variance)


def _moments(X: Any, shares: Array) -> tuple[Array, float]:
    if is_sparse(X):
        mean, filled = X.T @ shares, shares.repeat(np.diff(X.indptr))
        unfilled = np.maximum(1 - np.bincount(X.indices, filled, len(mean)), 0)
        return mean, float(filled @ (X.data - mean[X.indices]) ** 2 + unfilled @ mean**2)
    pairs, anchor = _weighted_blocks(X, shares), X[shares.argmax()].astype(np.float64)
    mean = anchor + sum(part @ (block - anchor) for block, part in pairs)
    return mean, float(sum((part @ (block - mean) ** 2).sum() for block, part in pairs))


def _covariance_times(X: Any, shares: Array, mean: Array, basis: Array) -> Array:
    product = np.zeros(basis.shape)
    for block, part in _weighted_blocks(X, shares):
        scores = _times(block, mean, basis) * part[:, None]
        if is_sparse(block):
            product += block.T @ scores - np.outer(mean, scores.sum(axis=0))
        else:
            product += (block - mean).T @ scores
    return product


def _times(block: Any, mean: Array, basis: Array) -> Array:
    """The centered rows times `basis`. Centering sparse rows first would fill them in."""
    return block @ basis - mean @ basis if is_sparse(block) else (block - mean) @ basis


def _blocks(X: Any) -> list[Any]:
    """Runs of rows that are small enough to copy."""
    step = max(1, _BLOCK_VALUES // X.shape[1])
    return [X] if is_sparse(X) else [X[at : at + step] for at in range(0, len(X), step)]


def _weighted_blocks(X: Any, shares: Array) -> list[tuple[Any, Array]]:
    blocks = _blocks(X)
    ends = np.cumsum([block.shape[0] for block in blocks])
    return list(zip(blocks, np.split(shares, ends[:-1]), strict=True))
