"""Checks and draws that several methods share."""

import math
from numbers import Real
from typing import Any

import numpy as np

from kentron.algorithms.kmeans import Init, check_n_clusters, count_starts, is_array
from kentron.backends.checks import as_centers, as_matrix, invalid, is_sparse
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array


def open_fit(
    X: Any, n_clusters: int, sample_weight: Any, init: Init, n_jobs: int | None, growth: int = 1
) -> tuple[LocalRows, int, Init]:
    """The checked rows, k and start, for a fit that may reach `growth` times as many clusters."""
    X, reach = as_matrix(X), 0.0
    k = check_n_clusters(n_clusters, X.shape[0])
    count_starts(init, 1)
    if is_array(init):
        init = as_centers(init, k, X.shape[1], "initial centers")
        reach = np.abs(init).max()
    return as_points(X, sample_weight, n_clusters=growth * k, reach=reach, n_jobs=n_jobs), k, init


def check_amount(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise invalid(name, value, "a finite number of at least 0")
    return float(value)


def refuse_sparse(X: Any, method: str, advice: str = "Pass X.toarray()") -> Any:
    if is_sparse(X):
        raise TypeError(f"{method} takes no sparse input. {advice}.")
    return X


def by_chance(running: Array, uniforms: Array) -> Array:
    """The rows at these shares of the `running` total of their chances."""
    marks = np.minimum(uniforms * running[-1], np.nextafter(running[-1], 0))
    return running.searchsorted(marks, "right")
