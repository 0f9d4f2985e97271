"""Checks of the centers that a user gives, or that a fitted model holds."""

import math
from typing import Any

import numpy as np

from kentron.backends import threads
from kentron.backends.checks import as_matrix, is_dask, is_sparse, refuse_non_finite
from kentron.backends.local import read_only
from kentron.backends.points import Array
from kentron.backends.tensors import to_host
from kentron.kernels.survey import survey

_MANY_VALUES = 2**16  # for which a kernel's one pass beats NumPy's two


def as_centers(centers: Any, n_clusters: int | None, n_columns: int | None, name: str) -> Array:
    """A checked float64 copy."""
    centers = check_centers(centers, name, 1, copy=True)[0]
    check_centers_shape(centers, n_clusters, n_columns, name)
    return centers


def check_centers(centers: Any, name: str, n_jobs: int | None, copy: bool) -> tuple[Array, float]:
    """The centers as the kernels take them, and their largest magnitude."""
    if type(centers) is not np.ndarray:
        centers = centers.compute() if is_dask(centers) else to_host(centers)
        centers = centers.toarray() if is_sparse(centers) else centers
    centers = as_matrix(centers, name)
    if centers.size < _MANY_VALUES:
        reach = max(float(centers.max()), -float(centers.min()))
    else:
        crew = threads.hire(n_jobs, centers.size, centers.size // _MANY_VALUES)
        column, origin = read_only(centers.reshape(-1, 1)), np.empty(1, centers.dtype)
        reach = threads.run(crew, survey, crew, column, origin, math.inf)[0]
    if not reach < math.inf:
        refuse_non_finite(centers, name)
    return centers.astype(np.float64, copy=copy or not centers.flags.writeable), reach


def check_centers_shape(
    centers: Array, n_clusters: int | None, n_columns: int | None, name: str
) -> None:
    if n_clusters not in (None, len(centers)):
        wanted = f"clusters {n_clusters}"
    elif n_columns not in (None, centers.shape[1]):
        wanted = f"features of the data {n_columns}"
    else:
        return
    raise ValueError(
        f"The shape of the {name} {centers.shape} does not match the number of {wanted}."
    )
