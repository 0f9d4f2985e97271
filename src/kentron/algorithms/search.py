"""A search for better optima: keep the good centers, and move the few that are badly placed.

It breathes, as in Fritzke's breathing k-means: split the worst clusters, let Lloyd's algorithm
place the extra centers, merge the closest clusters, and run it again. The first breath of a round
doubles the centers, and one that gains nothing is followed by one half as deep. Hartigan's moves
come last. All of it is one compiled call, on rows in memory.
"""

from typing import NamedTuple

import numpy as np

from kentron.algorithms.hartigan import hartigan
from kentron.algorithms.lloyd import Stop, lloyd, mean_variance, unwatched
from kentron.algorithms.resize import merge, split
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals
from kentron.kernels.assignment import new_assignment
from kentron.kernels.data import Data
from kentron.kernels.jit import inner, kernel, portable

LEAST_GAIN = 1e-4

_STEPS_IN, _STEPS_OUT = 5, 30
_CALM = 1e-2  # a run ends once a step's shifts are worth less than this share of the cost
_NOISE = 0.4  # from the second round on, the share of each ranking that is left to chance
_HARTIGAN_STEPS = 3  # what one pass of Hartigan's moves costs


class Effort(NamedTuple):
    rounds: int
    rounds_per_cluster: int
    passes: int  # of Hartigan's moves after each breath
    last_passes: int
    sample: int  # the fewest rows that may stand in for all
    budget: float  # a multiple of `_affordable_steps`


QUICK = Effort(rounds=0, rounds_per_cluster=0, passes=0, last_passes=0, sample=0, budget=1)
AUTO = Effort(rounds=2, rounds_per_cluster=0, passes=0, last_passes=6, sample=8192, budget=1)
THOROUGH = Effort(
    rounds=20, rounds_per_cluster=5, passes=20, last_passes=50, sample=65536, budget=40
)
EFFORTS = {"auto": AUTO, "thorough": THOROUGH, "off": None}


class Found(NamedTuple):
    centers: Array
    totals: Totals
    cost: float


def improve(
    rows: LocalRows,
    centers: Array,
    k: int,
    random: np.random.RandomState,
    effort: Effort,
    n_all_rows: int | None = None,
) -> Found:
    """Bring `centers` to `k` in number, and search from there. All is in the kernels' units.

    `n_all_rows` is the size of the data that `rows` are a sample of.
    """
    dice = np.array([random.random_sample() * 2**53], np.int64)
    steps = effort.budget * _affordable_steps(rows, k, n_all_rows or rows.shape[0])
    return rows.run(_search, rows.data, centers, k, effort, steps, dice)


def _affordable_steps(rows: LocalRows, k: int, n_all_rows: int) -> float:
    """The distances of a short fit on all rows, and more while they cost next to nothing.

    Counting distances, not seconds, makes the result the same on every machine.
    """
    n = rows.shape[0]
    return 20 * n_all_rows / n + 1e10 / (k * (rows.data.rows.values.size + 8 * n))


@kernel
def _search(data: Data, centers: Array, k: int, effort: Effort, steps: float, dice: Array) -> Found:
    best, least, tol = centers, np.inf, _CALM / k
    depth = rounds = 0
    while True:
        surplus = len(centers) - k
        stop, passes = Stop(_STEPS_OUT, tol), effort.passes
        if surplus != 0:
            stop, passes = Stop(_STEPS_IN, tol), 0
        labels, totals, spent = _descend(data, centers, stop, passes)
        steps -= spent * len(centers) / k
        cost = _sum(totals.scatter)
        tol = _CALM * k * cost / (_sum(totals.weights) * mean_variance(totals))
        if surplus == 0:
            if not cost < least * (1 - LEAST_GAIN):
                depth //= 2
            if cost < least:
                best, least = totals.means, cost
            if depth == 0:
                depth, rounds = k, rounds + 1
            if rounds > effort.rounds + effort.rounds_per_cluster * k or steps <= 0 or least == 0:
                break
        noise = _NOISE if rounds > 1 else 0.0
        if surplus > 0:
            centers = merge(totals, surplus, noise, dice)
        else:
            count = depth if surplus == 0 else min(-surplus, len(centers))
            centers = split(data, labels, totals, count, noise, dice)
    passes = int(min(effort.last_passes, steps / _HARTIGAN_STEPS))
    totals = _descend(data, best, Stop(_STEPS_OUT, tol / 10), passes)[1]
    return Found(totals.means, totals, _sum(totals.scatter))


@portable
def _descend(data: Data, centers: Array, stop: Stop, max_passes: int) -> tuple[Array, Totals, int]:
    """Lloyd's steps and then Hartigan's passes. Return the labels, totals and steps spent."""
    points = new_assignment(data, len(centers), True)
    run = lloyd(points, centers, stop, unwatched)
    labels, totals, spent = points.labeling.labels, run.totals, run.n_iter
    if max_passes > 0:
        spent += _HARTIGAN_STEPS * hartigan(data, labels, totals.means, totals.weights, max_passes)
        totals = points.recount()
    return labels, totals, spent


@inner
def _sum(values: Array) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at]
    return total
