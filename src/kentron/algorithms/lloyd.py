"""Lloyd's algorithm, over any `Points`. The same source runs in Python and in compiled code."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kentron.backends.points import Array, Points, Totals
from kentron.kernels.assignment import Assignment
from kentron.kernels.dense import squared_gap
from kentron.kernels.jit import kernel, portable
from kentron.kernels.memory import empty, zeros
from kentron.kernels.simd import add_freely, item

# Why a run ended.
GOING, NO_ROW_MOVED, SMALL_SHIFT = range(3)
_STRETCH = 4096  # values


Watch = Callable[[int, Array, Totals], None]


class Stop(NamedTuple):
    max_iter: int
    tol: float  # of the centers' squared shift, as a share of the mean variance of the columns


class Run(NamedTuple):
    totals: Totals  # of the last assignment; their means are the new centers
    n_iter: int
    ending: int  # GOING if `max_iter` cut it short
    shift: float
    tolerance: float


@portable
def lloyd(points: Points, centers: Array, stop: Stop, watch: Watch) -> Run:
    """`watch` sees each assignment: the step's number, the centers that it used, and its totals."""
    step, ending, tolerance = 0, GOING, 0.0
    while True:
        step += 1
        totals = points.assign(centers)
        watch(step, centers, totals)
        if step == 1:
            tolerance = stop.tol * mean_variance(totals)
        shift, n_empty = survey_step(centers, totals.means, totals.counts, tolerance)
        if n_empty > 0 and _refill(points, totals.counts, n_empty):
            totals = points.recount()
        elif totals.n_moved == 0 or shift <= tolerance:
            ending = NO_ROW_MOVED if totals.n_moved == 0 else SMALL_SHIFT
        if ending != GOING or step == stop.max_iter:
            return Run(totals, step, ending, shift, tolerance)
        centers = totals.means


@kernel
def lloyd_in_memory(points: Assignment, centers: Array, stop: Stop) -> Run:
    """The same loop in one compiled call. On small data, Python's part of a step is the larger."""
    return lloyd(points, centers, stop, unwatched)


@portable
def unwatched(step: int, centers: Array, totals: Totals) -> None:
    pass


@portable
def _refill(points: Points, counts: Array, n_empty: int) -> bool:
    """Give each empty cluster the farthest row that leaves no other cluster empty.

    Return whether any row moved. None does where there are fewer distinct rows than clusters.
    """
    k = len(counts)
    n_scarce = 0  # each of these may have its last row passed over
    for cluster in range(k):
        n_scarce += int(0 < counts[cluster] <= n_empty)
    far, donors = points.farthest(n_empty + n_scarce)
    rows, takers, given = empty(n_empty, np.intp), empty(n_empty, np.intp), zeros(k, np.intp)
    n_taken = taker = 0
    for place in range(len(far)):
        donor = donors[place]
        if n_taken < n_empty and given[donor] + 1 < counts[donor]:
            while counts[taker] > 0:
                taker += 1
            rows[n_taken], takers[n_taken] = far[place], taker
            given[donor] += 1
            n_taken, taker = n_taken + 1, taker + 1
    points.move(rows[:n_taken], takers[:n_taken])
    return n_taken > 0


def cost_of(centers: Array, totals: Totals) -> float:
    """The inertia of the assignment to `centers` that gave these totals."""
    shifts = ((totals.means - centers) ** 2).sum(axis=1)
    return float(totals.scatter.sum() + (totals.weights * shifts).sum())


@kernel
def survey_step(centers: Array, means: Array, counts: Array, enough: float) -> tuple[float, int]:
    """The squared shift, or some part of it over `enough`, and the number of empty clusters."""
    shift, n_empty = 0.0, 0
    for cluster in range(len(centers)):
        n_empty += counts[cluster] == 0
    for start in range(0, centers.size, _STRETCH):
        for at in range(start, min(start + _STRETCH, centers.size) if shift <= enough else 0):
            step = item(means, at) - item(centers, at)
            shift = add_freely(shift, step * step)
    return shift, n_empty


@kernel
def mean_variance(totals: Totals) -> float:
    """The columns' mean weighted variance: the scatter within the clusters plus that between."""
    means, (k, d) = totals.means, totals.means.shape
    mean = zeros(d, np.float64)
    weight = scatter = 0.0
    for cluster in range(k):
        more = totals.weights[cluster]
        if more > 0:
            share = more / (weight + more)
            scatter += weight * share * squared_gap(means, cluster, mean, 0, d)
            for j in range(d):
                mean[np.uintp(j)] += (item(means, cluster * d + j) - item(mean, j)) * share
            scatter += totals.scatter[cluster]
            weight += more
    return scatter / (weight * d)
