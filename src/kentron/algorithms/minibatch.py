"""Mini-batch k-means (Sculley, 2010): each center is the running mean of the rows that chose it.

The start is a search on a sample, since no number of batches leaves a poor optimum. The end is
one Lloyd step, which takes the batches' noise out of the centers while the rows are labeled.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import inputs, kmeans
from kentron.algorithms.descent import Descent, sort_clusters
from kentron.algorithms.inputs import Init, by_chance, check_amount, open_fit
from kentron.algorithms.kmeans import predict
from kentron.algorithms.lloyd import Stop
from kentron.algorithms.progress import SILENT
from kentron.algorithms.search import QUICK, improve
from kentron.algorithms.stream import Stream, absorb, reassign
from kentron.backends.checks import as_random_state, check_count, is_sparse
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array

__all__ = ["MiniBatchSolution", "begin", "fit", "predict"]

_START, _FINE_TOL = Stop(10, 1e-2), 1e-4
_SEARCH = QUICK._replace(rounds=1, full_steps=2, free_work=1e8, free_terms=500.0)
_RANDOM_STARTS = 3


class MiniBatchSolution(NamedTuple):
    centers: Array
    labels: Array
    distances: Array
    inertia: float
    n_iter: int  # passes over the data that the batches add up to
    n_steps: int
    weights: Array  # each cluster's total


def fit(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    init: Init = "k-means++",
    n_init: int | str = "auto",
    init_size: int | None = None,
    batch_size: int = 1024,
    max_iter: int = 100,
    tol: float = 0.0,
    max_no_improvement: int | None = 10,
    reassignment_ratio: float = 0.01,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> MiniBatchSolution:
    """Cluster the rows of `X`. The parameters are those of `kentron.MiniBatchKMeans`."""
    check_limits(max_iter, tol, max_no_improvement, reassignment_ratio)
    rows, k, init = open_fit(X, n_clusters, sample_weight, init, n_jobs, as_points)
    n, random = rows.shape[0], as_random_state(random_state)
    size = min(check_count("batch_size", batch_size), n)
    sample = next(_batches(rows, count_init_rows(init_size, size, k, n), random))
    stream = _start(sample, k, init, n_init, max_iter, random, n)

    # A search on all the rows leaves the batches nothing to improve. Full steps end it sooner.
    is_settled = sample is rows and isinstance(init, str) and max_no_improvement is not None
    most_steps = 1 if is_settled else max_iter * n // size
    smooth = least = np.inf
    n_idle, pace, tolerance, ending = 0, min(2 * size / (n + 1), 1), 0.0, None
    for step, batch in zip(range(1, most_steps + 1), _batches(rows, size, random), strict=False):
        points = batch.points(k)
        cost, shift, variance, _ = batch.run(absorb, points.state, *stream)
        if step & (step - 1) == 0:  # ever more rarely, as the centers settle
            reassign(stream, points, reassignment_ratio)
        # The first batch is judged by the start, which says nothing of the progress. A plain mean
        # of the early ones keeps one unlucky batch from passing for a long decline.
        smooth = cost if step <= 2 else smooth + max(pace, 1 / (step - 1)) * (cost - smooth)
        least, n_idle = (smooth, 0) if step <= 2 or smooth < least else (least, n_idle + 1)
        if tol and step == 1:
            tolerance = tol * variance
        elif tol and shift <= tolerance:
            ending = "small centers change"
        elif max_no_improvement is not None and step > 1 and n_idle >= max_no_improvement:
            ending = "lack of improvement in inertia"
        if verbose:
            now, lately = rows.outward(rows.outward(np.array([cost, smooth])))
            at = f"step {step}/{most_steps}"
            print(f"Minibatch {at}: mean batch inertia: {now}, ewa inertia: {lately}")
            if ending:
                print(f"Converged ({ending}) at {at}")
        if ending:
            break

    n_iter, renumber = -(-step * size // n), isinstance(init, str)
    stop = Stop(min(max_iter, _START.max_iter), _FINE_TOL) if is_settled else Stop(1, 0.0)
    last = Descent(rows, stream.centers, stop, SILENT).solution(n_iter, renumber)
    if not last.weights.all():  # an unused center is never optimal
        last = Descent(rows, rows.inward(last.centers), _START, SILENT).solution(n_iter, renumber)
    weights = rows.data.weights
    total = np.ldexp(weights.sum(), -rows.weight_exponent) if len(weights) else n
    return MiniBatchSolution(
        last.centers, last.labels, last.distances, last.inertia, n_iter, step, last.weights * total
    )


def begin(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any,
    init: Init,
    n_init: int | str,
    init_size: int,
    random_state: Any,
    n_jobs: int | None,
) -> Stream:
    """Starting centers from a stream's first batch, which they have not yet absorbed."""
    rows, k, init = open_fit(X, n_clusters, sample_weight, init, n_jobs, as_points)
    random = as_random_state(random_state)
    sample = next(_batches(rows, init_size, random))
    centers, weights = _start(sample, k, init, n_init, _START.max_iter, random, rows.shape[0])
    if isinstance(init, str):
        centers = centers[sort_clusters(-weights, centers)]
    return Stream(rows.outward(centers), np.zeros(k))


def count_starts(init: Init, n_init: int | str) -> int:
    count = inputs.count_starts(init, n_init)
    return min(count, _RANDOM_STARTS) if n_init == "auto" else count


def count_init_rows(init_size: int | None, batch_size: int, k: int, n_rows: int) -> int:
    size = 3 * min(batch_size, n_rows) if init_size is None else check_count("init_size", init_size)
    return min(size if size >= k else 3 * k, n_rows)


def check_limits(max_iter: int, tol: float, max_no_improvement: int | None, ratio: float) -> None:
    check_count("max_iter", max_iter)
    if max_no_improvement is not None:
        check_count("max_no_improvement", max_no_improvement, least=0)
    check_amount("tol", tol)
    check_amount("reassignment_ratio", ratio)


def _batches(rows: LocalRows, size: int, random: np.random.RandomState) -> Iterator[LocalRows]:
    """Rows drawn by weight, each with the mean weight, or else all. Each overwrites the last."""
    n, weights = rows.shape[0], rows.data.weights
    while size >= n:
        yield rows
    running, stretches, batch = np.cumsum(weights), np.arange(size), None
    while True:
        # One row from each of `size` equal stretches: in order, and with less noise.
        marks = np.minimum((stretches + random.random_sample(size)) / size, 1 - 2.0**-52)
        drawn = by_chance(running, marks) if len(weights) else (marks * n).astype(np.intp)
        if batch is None or rows.exponent or is_sparse(rows.matrix):
            batch = rows.subset(drawn, running[-1] / n / weights[drawn] if len(weights) else None)
        else:  # making the rows ready anew would take longer than the step
            rows.matrix.take(drawn, 0, batch.matrix, "clip")
        yield batch


def _start(
    sample: LocalRows,
    k: int,
    init: Init,
    n_init: int | str,
    max_iter: int,
    random: np.random.RandomState,
    n_all_rows: int,
) -> Stream:
    n_starts = count_starts(init, n_init)
    if isinstance(init, np.ndarray):
        return Stream(sample.inward(init).copy(), np.zeros(k))
    stop = Stop(min(max_iter, _START.max_iter), _START.tol)
    starts = (kmeans.starting_centers(sample, k, init, random) for _ in range(n_starts))
    runs = (Descent(sample, start, stop, SILENT).run.totals for start in starts)
    totals = min(runs, key=lambda totals: totals.scatter.sum())
    if isinstance(init, str) and k > 1 and stop == _START:
        totals = improve(sample, totals.means, k, random, _SEARCH, n_all_rows).totals
    return Stream(totals.means, totals.weights)
