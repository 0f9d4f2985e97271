"""K-means from start to end: check the input, seed, run Lloyd's algorithm, keep the best."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import seeding
from kentron.algorithms.lloyd import Run, Stop, lloyd
from kentron.algorithms.progress import Progress, StepObserver
from kentron.backends.checks import (
    as_centers,
    as_matrix,
    as_random_state,
    check_choice,
    check_count,
    invalid,
)
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array, Nearest
from kentron.kernels.sweep import MAX_CLUSTERS

Init = str | Array | Callable[..., Any]

_STARTS = ("k-means++", "random", "box")
_NO_ROWS = np.zeros(0, np.intp)


class Solution(NamedTuple):
    centers: Array  # float32 for float32 rows, else float64
    labels: Array
    distances: Array
    inertia: float
    n_iter: int
    weights: Array  # each cluster's share of the total weight


def fit(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    init: Init = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    random_state: Any = None,
    search: str = "auto",
    precompute_distances: bool | str = "auto",
    n_jobs: int | None = None,
    verbose: int = 0,
    on_step: StepObserver | None = None,
) -> Solution:
    """Cluster the rows of `X`. The parameters are those of `kentron.KMeans`.

    `on_step(step, centers, inertia)` sees each assignment of all the rows.
    """
    X = as_matrix(X)
    k = check_n_clusters(n_clusters, X.shape[0])
    stop = _check_stop(max_iter, tol)
    _check_resources(n_jobs, precompute_distances)
    n_starts = count_starts(init, n_init)
    reach = 0.0
    if is_array(init):
        init = as_centers(init, k, X.shape[1], "initial centers")
        reach = np.abs(init).max()
    rows = as_points(
        X, sample_weight, n_clusters=k, reach=reach, n_jobs=n_jobs, precompute=precompute_distances
    )
    random = as_random_state(random_state)
    progress = Progress(rows, bool(verbose), on_step)

    best = None
    for _ in range(n_starts):
        solution = _solve(rows, _start(rows, k, init, random), stop, progress)
        if best is None or solution.inertia < best.inertia:
            best = solution
    assert best is not None
    return best


def predict(X: Any, centers: Any, sample_weight: Any = None, n_jobs: int | None = None) -> Nearest:
    """Each row's nearest center, its distance, and the weighted sum of their squares."""
    rows, centers = prepare(X, centers, sample_weight, n_jobs)
    return rows.nearest(centers)


def prepare(
    X: Any, centers: Any, sample_weight: Any, n_jobs: int | None
) -> tuple[LocalRows, Array]:
    """Checked rows and given centers, in common units."""
    X = as_matrix(X)
    centers = as_centers(centers, None, X.shape[1], "centers")
    reach = np.abs(centers).max()
    rows = as_points(X, sample_weight, n_clusters=len(centers), reach=reach, n_jobs=n_jobs)
    return rows, rows.inward(centers)


def _start(rows: LocalRows, k: int, init: Init, random: np.random.RandomState) -> Array:
    if isinstance(init, np.ndarray):
        centers = init
    elif callable(init):
        given = init(rows.matrix.copy(), k, random_state=random)
        centers = as_centers(given, k, rows.shape[1], "initial centers")
    elif init == "box":
        centers = seeding.random_in_box(rows, k, random)
    else:
        choose = seeding.random_rows if init == "random" else seeding.plus_plus
        centers = rows.take(choose(rows, k, random))
    return rows.inward(centers)


def _solve(rows: LocalRows, start: Array, stop: Stop, progress: Progress) -> Solution:
    points = rows.points(len(start))
    run: Run = lloyd(points, start, stop, progress.begin())
    progress.end(run)
    # The labels are for the centers as the user gets them: from fresh sums, and rounded.
    means = points.move(_NO_ROWS, _NO_ROWS).means
    centers = rows.outward(means).astype(rows.matrix.dtype)
    weights = points.assign(rows.inward(centers)).weights
    return Solution(centers, *points.nearest(), run.n_iter, weights / weights.sum())


def is_array(init: Init) -> bool:
    return not isinstance(init, str) and not callable(init)


def count_starts(init: Init, n_init: int | str) -> int:
    if init not in _STARTS if isinstance(init, str) else not (callable(init) or np.iterable(init)):
        raise invalid("init", init, f"one of {_STARTS}, an array of centers or a callable")
    if isinstance(n_init, str) and n_init == "auto":
        return 1 if is_array(init) or init == "k-means++" else 10
    count = check_count("n_init", n_init)
    return 1 if is_array(init) else count


def check_n_clusters(n_clusters: int, n_rows: int) -> int:
    k = check_count("n_clusters", n_clusters)
    if k > n_rows:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}. Ask for fewer clusters.")
    if k > MAX_CLUSTERS:
        raise invalid("n_clusters", k, f"at most {MAX_CLUSTERS}")
    return k


def _check_stop(max_iter: int, tol: float) -> Stop:
    if not isinstance(tol, Real) or not 0 <= tol < np.inf:
        raise invalid("tol", tol, "a finite number of at least 0")
    return Stop(check_count("max_iter", max_iter), float(tol))


def _check_resources(n_jobs: Any, precompute: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise invalid("n_jobs", n_jobs, "None or an integer other than 0")
    check_choice("precompute_distances", precompute, ("auto", True, False))
