"""K-means from start to end: check the input, seed, run Lloyd's algorithm, keep the best."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from kentron.algorithms import seeding
from kentron.algorithms.descent import Descent, Solution
from kentron.algorithms.lloyd import GOING, Stop
from kentron.algorithms.progress import SILENT, Progress, StepObserver
from kentron.algorithms.rule import Rule
from kentron.algorithms.sample import at_hand, seedbed_for, stand_in
from kentron.algorithms.search import AUTO, EFFORTS, LEAST_GAIN, Effort, choose_effort, improve
from kentron.backends.checks import (
    as_centers,
    as_matrix,
    as_random_state,
    check_centers_shape,
    check_choice,
    check_count,
    invalid,
)
from kentron.backends.local import LocalRows, as_points
from kentron.backends.opening import open_queries, open_rows
from kentron.backends.points import Array, Nearest
from kentron.backends.rows import Queries, Rows

Init = str | Array | Callable[..., Any]

_STARTS = ("k-means++", "random", "box")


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
    k = check_count("n_clusters", n_clusters)
    stop = _check_stop(max_iter, tol)
    check_choice("precompute_distances", precompute_distances, ("auto", True, False))
    check_choice("search", search, tuple(EFFORTS))
    n_starts = count_starts(init, n_init)
    reach = 0.0
    if is_array(init):
        init = as_centers(init, k, None, "initial centers")
        reach = np.abs(init).max()
    random = as_random_state(random_state)
    if rule and not rule.runs_anywhere:
        X = as_matrix(X)
    rows = open_rows(
        X,
        sample_weight,
        device,
        n_clusters=k,
        reach=reach,
        n_jobs=n_jobs,
        precompute=precompute_distances,
        narrow=rule is None,
    )
    check_n_clusters(k, rows.shape[0])
    progress = Progress(bool(verbose), on_step)

    given = not isinstance(init, str)
    effort = None if given or k == 1 else choose_effort(search, rows.shape, k)
    # The starts are tried on `field`. They are chosen, and searched from, on `nearby`.
    may_sample, least = effort and (rule is None or rule.can_sample), (effort or AUTO).sample
    field = stand_in(rows, k, least, random) if may_sample else rows
    if isinstance(init, np.ndarray):
        check_centers_shape(init, k, rows.shape[1], "initial centers")
        starts = iter([rows.inward(init)])
    else:
        seedbed = nearby = at_hand(field, k, least, random)
        if init == "k-means++" and (may_sample or nearby is not field):
            seedbed = seedbed_for(nearby, k, random)
        starts = (starting_centers(seedbed, k, init, random, rule) for _ in range(n_starts))
    shown = progress if field is rows else SILENT
    runs = (Descent(field, start, stop, shown, rule) for start in starts)
    best = next(runs) if n_starts == 1 else min(runs, key=Descent.inertia)
    n_iter, centers, outdated = best.run.n_iter, best.run.totals.means, field is not rows
    if effort and best.run.ending != GOING and rule:
        best = _try_proposals(best, field, nearby, stop, rule, effort, random, rows.shape[0])
        centers = best.run.totals.means
    elif effort and best.run.ending != GOING:
        found = improve(nearby, centers, k, random, effort, rows.shape[0])
        if found.cost < best.run.totals.scatter.sum() * (1 - LEAST_GAIN):
            progress.say(f"Search lowered the inertia to {field.outward_cost(found.cost)}.")
            centers, outdated = found.centers, True
    if outdated:
        del best
        best = Descent(rows, centers, stop, progress, rule)
    return best.solution(n_iter if field is rows else best.run.n_iter, renumber=not given)


def _try_proposals(
    best: Descent,
    field: Rows,
    nearby: LocalRows,
    stop: Stop,
    rule: Rule,
    effort: Effort,
    random: np.random.RandomState,
    n_all_rows: int,
) -> Descent:
    """The search knows only squared distances. So it proposes, and the rule's own cost decides."""

    def search(rows: LocalRows, centers: Array) -> Array:
        sample = stand_in(rows, len(centers), effort.sample, random)
        return improve(sample, centers, len(centers), random, effort, n_all_rows).centers

    least = best.inertia()
    for _ in range(rule.most_proposals if least > 0 else 0):
        start = rule.propose(nearby, best.run.totals.means, search, random)
        rival = Descent(field, start, stop, SILENT, rule)
        gain = least - rival.inertia()
        if gain > 0:
            best, least = rival, least - gain
        if gain <= least * rule.gain_to_go_on:
            break
    return best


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
    centers = as_centers(centers, None, None, "centers")
    rows = open_(X, sample_weight, n_clusters=len(centers), reach=np.abs(centers).max(), **options)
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


def _check_stop(max_iter: int, tol: float) -> Stop:
    if not isinstance(tol, Real) or not 0 <= tol < np.inf:
        raise invalid("tol", tol, "a finite number of at least 0")
    return Stop(check_count("max_iter", max_iter), float(tol))
