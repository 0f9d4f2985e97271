"""Dask arrays and frames as blocks of whole rows, and lazy results for them."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from kentron.backends.checks import check_shape
from kentron.backends.points import Array, Nearest
from kentron.backends.queries import LocalQueries
from kentron.backends.rows import Queries


def in_row_blocks(X: Any) -> Any:
    """A Dask array with all the columns in each block."""
    if hasattr(X, "to_dask_array"):
        if X.ndim == 2:
            if others := [name for name, kind in X.dtypes.items() if kind.kind not in "biuf"]:
                raise ValueError(f"X must hold real numbers. Drop or encode the columns {others}.")
            X = X.astype(np.float32 if (X.dtypes == np.float32).all() else np.float64)
        X = X.to_dask_array()
    check_shape(X.shape)
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def with_sizes(X: Any, sizes: list[int]) -> Any:
    """The same blocks, now that their numbers of rows are known."""
    return da.Array(X.dask, X.name, (tuple(sizes), *X.chunks[1:]), meta=X)


def split_weights(sample_weight: Any, sizes: list[int]) -> list[Any]:
    """For each block, its weights or a promise of them."""
    if sample_weight is None or np.isscalar(sample_weight):
        return [sample_weight] * len(sizes)
    weights = sample_weight
    if hasattr(weights, "to_dask_array"):
        weights = weights.astype(np.float64).to_dask_array(lengths=True)
    elif not isinstance(weights, da.Array):
        weights = np.asarray(weights, np.float64)
    elif np.isnan(weights.shape).any():
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (sum(sizes),):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but needs one number a row: ({sum(sizes)},)."
        )
    if isinstance(weights, np.ndarray):
        return [dask.delayed(part) for part in np.split(weights, np.cumsum(sizes)[:-1])]
    parts = iter(weights.rechunk((tuple(filter(None, sizes)),)).to_delayed())
    return [next(parts) if size else None for size in sizes]


class LazyRows(Queries):
    """Nothing is read until a result is computed, apart from the inertia."""

    def __init__(self, X: Any, sample_weight: Any) -> None:
        self._X, self._weights = in_row_blocks(X), sample_weight
        self.shape = self._X.shape

    def inward(self, centers: Array) -> Array:
        return centers.copy()  # they are read later, and each block has units of its own

    def labels(self, centers: Array) -> Array:
        return self._map(_labels, centers, np.int32)

    def distances(self, centers: Array) -> Array:
        return self._map(_distances, centers, np.float64)

    def all_distances(self, centers: Array) -> Array:
        dtype = np.float32 if self._X.dtype == np.float32 else np.float64
        return self._map(_all_distances, centers, dtype, len(centers))

    def nearest(self, centers: Array) -> Nearest:
        blocks, sizes = self._X.to_delayed().ravel(), self._X.chunks[0]
        weights = [self._weights] * len(blocks)
        if self._weights is not None:
            if np.isnan(sizes).any():
                sizes = self._X.copy().compute_chunk_sizes().chunks[0]
            weights = split_weights(self._weights, list(sizes))
        shared = dask.delayed(centers)
        costs = [
            dask.delayed(_ask)(block, shared, _cost, 0.0, number, its_weights)
            for number, (block, its_weights) in enumerate(zip(blocks, weights, strict=True))
        ]
        return Nearest(self.labels(centers), self.distances(centers), sum(dask.compute(*costs)))

    def _map(self, question: Callable[..., Any], centers: Array, dtype: Any, *width: int) -> Any:
        nothing = np.empty((0, *width), dtype)
        return self._X.map_blocks(
            _ask_block,
            dask.delayed(centers),
            question=question,
            nothing=nothing,
            chunks=(self._X.chunks[0], *width),
            drop_axis=None if width else 1,
            meta=nothing,
        )


def _ask_block(X: Any, centers: Array, block_id: tuple[int, ...], **keywords: Any) -> Any:
    return _ask(X, centers, number=block_id[0], **keywords)


def _ask(
    X: Any,
    centers: Array,
    question: Callable[..., Any],
    nothing: Any,
    number: int,
    weights: Any = None,
) -> Any:
    if X.shape[0] == 0 or (weights is not None and not np.any(weights)):
        return nothing
    try:
        # One thread, since Dask runs a task on each of its own.
        reach = np.abs(centers).max()
        rows = LocalQueries(X, weights, n_clusters=len(centers), reach=reach, n_jobs=1, narrow=True)
        return question(rows, centers)
    except ValueError as error:
        raise ValueError(f"In block {number}: {error}") from None


def _labels(rows: Queries, centers: Array) -> Array:
    return rows.labels(centers)


def _distances(rows: Queries, centers: Array) -> Array:
    return rows.nearest(centers).distances


def _cost(rows: Queries, centers: Array) -> float:
    return rows.nearest(centers).inertia


def _all_distances(rows: Queries, centers: Array) -> Array:
    return rows.all_distances(centers)
