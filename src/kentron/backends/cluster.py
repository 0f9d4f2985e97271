"""Open a Dask array or frame for a fit: on the current client's workers, or in this process."""

import sys
from functools import partial
from typing import Any

import dask
import numpy as np

from kentron.backends.block import Block
from kentron.backends.blocks import BlockPoints, Blocks, Nearby, Store, open_blocks
from kentron.backends.checks import check_shape
from kentron.backends.lazy import LazyRows, in_row_blocks, split_weights, with_sizes
from kentron.backends.local import as_points
from kentron.backends.points import Array, Nearest

_STATE_BYTES = 8  # for each row: its label and its margin


def open_on_cluster(
    X: Any,
    sample_weight: Any,
    *,
    n_clusters: int,
    n_jobs: int | None,
    reach: float = 0.0,
    **options: Any,
) -> Blocks:
    X, client = in_row_blocks(X), _current_client()
    parts = _compute(client, X.to_delayed().ravel().tolist())
    sizes = list(X.chunks[0])
    if np.isnan(sizes).any():
        sizes = client.gather(client.map(_length, parts)) if client else [*map(_length, parts)]
    check_shape((sum(sizes), X.shape[1]))
    weights = _compute(client, split_weights(sample_weight, sizes))

    open_ = partial(as_points, n_clusters=n_clusters, **options)
    row_bytes, starts = X.shape[1] * X.dtype.itemsize, np.cumsum([0, *sizes]).tolist()
    # Rows that the user has persisted are on the workers' books already.
    booked = _STATE_BYTES + (0 if client and client.futures_of(X) else row_bytes)
    recipes = [
        (number, starts[number], open_, parts[number], weights[number], size * booked)
        for number, size in enumerate(sizes)
        if size
    ]
    store: Store
    if client:
        from kentron.backends.workers import OnWorkers

        loads = [size * (_STATE_BYTES + row_bytes) for size in sizes if size]
        store = OnWorkers(client, recipes, loads, n_jobs)
    else:
        store = Nearby([Block(*recipe) for recipe in recipes], n_jobs)
    del parts, weights, recipes  # so that the workers hold each block once
    lazy = LazyRows(with_sizes(X, sizes), None)
    return open_blocks(store, n_clusters, reach, n_jobs, partial(_lazy_result, lazy))


def _lazy_result(lazy: LazyRows, points: BlockPoints, centers: Array) -> Nearest:
    """From the user's own graph, so that a model keeps no memory on the workers."""
    inertia = sum(points.each(Block.inertia))
    return Nearest(lazy.labels(centers), lazy.distances(centers), inertia)


def _current_client() -> Any:
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


def _compute(client: Any, parts: list[Any]) -> list[Any]:
    """Futures for those that are lazy, if there is a client. Or else their values."""
    return client.compute(parts) if client else list(dask.compute(*parts))


def _length(block: Any) -> int:
    return block.shape[0]
