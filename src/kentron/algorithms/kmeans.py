"""K-means from start to end: check the input, seed, run Lloyd's algorithm, keep the best."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kentron.algorithms import seeding
from kentron.algorithms.descent import Descent, Solution
from kentron.algorithms.inputs import Init, check_amount, count_starts, open_fit
from kentron.algorithms.lloyd import Stop
from kentron.algorithms.plan import Plan
from kentron.algorithms.progress import SILENT, Progress, StepObserver
from kentron.algorithms.rule import Rule
from kentron.algorithms.search import EFFORTS, choose_effort
from kentron.backends.centers import as_centers, check_centers, check_centers_shape
from kentron.backends.checks import as_matrix, as_random_state, check_choice, check_count
from kentron.backends.columns import with_empty_columns, without_empty_columns
from kentron.backends.local import LocalRows, as_points
from kentron.backends.opening import open_queries, open_rows
from kentron.backends.points import Array, Nearest
from kentron.backends.rows import Queries, Rows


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
    device: Any = None,
    verbose: int = 0,
    on_step: StepObserver | None = None,
    rule: Rule | None = None,
) -> Solution:
    """Cluster the rows of `X`. The parameters are those of `kentron.KMeans`.

    `on_step(step, centers, inertia)` sees each assignment of all the rows. A `rule` makes this a
    variant of k-means.
    """
    stop = Stop(check_count("max_iter", max_iter), check_amount("tol", tol))
    check_choice("precompute_distances", precompute_distances, ("auto", True, False))
    check_choice("search", search, tuple(EFFORTS))
    n_starts, random = count_starts(init, n_init), as_random_state(random_state)
    X = as_matrix(X) if rule and not rule.runs_anywhere else X
    open_ = partial(open_rows, device=device, precompute=precompute_distances, narrow=rule is None)
    rows, k, init = open_fit(X, n_clusters, sample_weight, init, n_jobs, open_=open_)

    is_named = isinstance(init, str)  # centers that the user chose get no search and no new numbers
    effort = choose_effort(search, rows.shape, k) if is_named and k > 1 else None
    plan = Plan(rows, k, stop, effort, rule, random, Progress(bool(verbose), on_step))
    sees_columns = on_step or callable(init) or (is_named and init == "box")
    if sees_columns or (rule and rule.knows_columns):
        return _follow(plan, init, n_starts)
    return _follow_in_used_columns(plan, init, n_starts)


def _follow_in_used_columns(plan: Plan, init: Init, n_starts: int) -> Solution:
    given, d = init if isinstance(init, np.ndarray) else None, plan.rows.shape[1]
    if not (narrower := without_empty_columns(plan.rows, plan.k, given)):
        return _follow(plan, init, n_starts)
    plan.rows, kept = narrower
    plan.stop = plan.stop._replace(tol=plan.stop.tol * len(kept) / d)  # of the columns' mean
    solution = _follow(plan, init if given is None else given.take(kept, axis=1), n_starts)
    return solution._replace(centers=with_empty_columns(solution.centers, kept, d))


def _follow(plan: Plan, init: Init, n_starts: int) -> Solution:
    if isinstance(init, np.ndarray):
        return plan.run_from(plan.rows.inward(init))
    if init == "k-means++" and (solution := plan.search_first(n_starts)):
        return solution
    seed = partial(starting_centers, k=plan.k, init=init, random=plan.random, rule=plan.rule)
    return plan.run(seed, n_starts, is_costly=init == "k-means++", renumber=isinstance(init, str))


def polish(rows: Rows, centers: Array) -> Solution:
    """Run Lloyd's algorithm on all rows from `centers`, which are in the kernels' units."""
    descent = Descent(rows, centers, Stop(300, 1e-4), SILENT)
    return descent.solution(descent.run.n_iter, renumber=True)


def predict(
    X: Any, centers: Any, sample_weight: Any = None, n_jobs: int | None = None, device: Any = None
) -> Nearest:
    """Each row's nearest center, its distance, and the weighted sum of their squares."""
    rows, centers = prepare_anywhere(X, centers, sample_weight, n_jobs, device)
    return rows.nearest(centers)


def prepare(
    X: Any, centers: Any, sample_weight: Any, n_jobs: int | None
) -> tuple[LocalRows, Array]:
    """Checked rows in memory and given centers, in common units."""
    return _prepare(as_points, X, centers, sample_weight, n_jobs=n_jobs)


def prepare_anywhere(
    X: Any, centers: Any, sample_weight: Any, n_jobs: int | None, device: Any = None
) -> tuple[Queries, Array]:
    options = {"n_jobs": n_jobs, "device": device, "narrow": True}
    return _prepare(open_queries, X, centers, sample_weight, **options)


def _prepare(
    open_: Callable[..., Any], X: Any, centers: Any, sample_weight: Any, **options: Any
) -> tuple[Any, Array]:
    centers, reach = check_centers(centers, "centers", options["n_jobs"], copy=False)
    rows = open_(X, sample_weight, n_clusters=len(centers), reach=reach, **options)
    check_centers_shape(centers, None, rows.shape[1], "centers")
    return rows, rows.inward(centers)


def starting_centers(
    rows: LocalRows, k: int, init: Init, random: np.random.RandomState, rule: Rule | None = None
) -> Array:
    if isinstance(init, np.ndarray):
        centers = init
    elif callable(init):
        given = init(rows.matrix.astype(rows.dtype), k, random_state=random)
        centers = as_centers(given, k, rows.shape[1], "initial centers")
    elif init == "box":
        centers = seeding.random_in_box(rows, k, random)
    else:
        plus_plus = rule.seeds if rule else seeding.plus_plus
        choose = seeding.random_rows if init == "random" else plus_plus
        centers = rows.take(choose(rows, k, random))
    return rows.inward(centers)
