"""Checks and draws that several methods share."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from kentron.backends.centers import check_centers, check_centers_shape
from kentron.backends.checks import check_count, invalid, is_sparse
from kentron.backends.points import Array
from kentron.backends.rows import Rows

Init = str | Array | Callable[..., Any]
SomeRows = TypeVar("SomeRows", bound=Rows)

_STARTS = ("k-means++", "random", "box")


def open_fit(
    X: Any,
    n_clusters: int,
    sample_weight: Any,
    init: Init,
    n_jobs: int | None,
    open_: Callable[..., SomeRows],
    growth: int = 1,
) -> tuple[SomeRows, int, Init]:
    """The checked rows, k and start, for a fit that may reach `growth` times as many clusters.

    `open_` is `as_points`, or the like for other back ends.
    """
    k, reach = check_count("n_clusters", n_clusters), 0.0
    count_starts(init, 1)
    if is_array(init):
        init, reach = check_centers(init, "initial centers", n_jobs, copy=True)
        check_centers_shape(init, k, None, "initial centers")
    rows = open_(X, sample_weight, n_clusters=growth * k, reach=reach, n_jobs=n_jobs)
    check_n_clusters(k, rows.shape[0])
    if isinstance(init, np.ndarray):
        check_centers_shape(init, k, rows.shape[1], "initial centers")
    return rows, k, init


def is_array(init: Init) -> bool:
    return not isinstance(init, str) and not callable(init)


def count_starts(init: Init, n_init: int | str) -> int:
    is_usable = hasattr(init, "__len__") or callable(init)  # iter() would split up a tensor
    if not is_usable or (isinstance(init, str) and init not in _STARTS):
        raise invalid("init", init, f"one of {_STARTS}, an array of centers or a callable")
    if isinstance(n_init, str) and n_init == "auto":
        return 1 if is_array(init) or init == "k-means++" else 10
    count = check_count("n_init", n_init)
    return 1 if is_array(init) else count


def check_n_clusters(n_clusters: int, n_rows: int) -> int:
    k = check_count("n_clusters", n_clusters)
    if k > n_rows:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}. Ask for fewer clusters.")
    return k


def check_amount(name: str, value: Any) -> float:
    if not isinstance(value, (float, Real)) or not 0 <= float(value) < math.inf:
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
