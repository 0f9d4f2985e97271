"""Choose the back end for an input. Neither Dask nor PyTorch is imported until it is needed."""

from typing import Any

import numpy as np

from kentron.backends.checks import check_shape, invalid, is_dask
from kentron.backends.local import as_points
from kentron.backends.queries import LocalQueries
from kentron.backends.rows import Queries, Rows


def is_elsewhere(X: Any) -> bool:
    """Whether `X` lives outside this process's memory, and must stay there."""
    return is_dask(X)


def outline(X: Any) -> Any:
    """Something in memory with the columns of such an `X`, and none of its rows."""
    if hasattr(X, "columns"):
        return X._meta  # despite its name, the documented way to a Dask frame's columns
    check_shape(tuple(X.shape))
    return np.empty((0, X.shape[1]))


def check_device(device: Any) -> None:
    if device not in (None, "cpu"):
        raise invalid("device", device, "None or 'cpu'")


def open_rows(X: Any, sample_weight: Any, device: Any = None, **options: Any) -> Rows:
    """The rows for a fit. `options` are those of `as_points`."""
    check_device(device)
    if is_dask(X):
        from kentron.backends.cluster import open_on_cluster

        return open_on_cluster(X, sample_weight, **options)
    return as_points(X, sample_weight, **options)


def open_queries(X: Any, sample_weight: Any, device: Any = None, **options: Any) -> Queries:
    """The rows for a fitted model to label."""
    check_device(device)
    if is_dask(X):
        from kentron.backends.lazy import LazyRows

        return LazyRows(X, sample_weight)
    return LocalQueries(X, sample_weight, **options)
