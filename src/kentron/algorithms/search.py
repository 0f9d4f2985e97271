"""A search for better optima: keep the good centers, and move the few that are badly placed.

It breathes, as in Fritzke's breathing k-means: split the worst clusters, let Lloyd's algorithm
place the extra centers, merge the closest clusters, and run it again. A breath that gains nothing
is followed by a shallower one. All of it is one compiled call, on rows in memory.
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
from kentron.kernels.memory import empty

LEAST_GAIN = 1e-4


class Effort(NamedTuple):
    rounds: int  # of breaths, from deep to shallow
    passes: int  # of Hartigan's moves after each breath
    sample: int  # the least number of rows in a sample
    depth: float = 0.3
    fade: float = 0.5
    inhale: int = 5
    exhale: int = 30
    calm: float = 1e-3
    last_passes: int = 8
    noise: float = 0.5
    walk: float = 1.0


QUICK = Effort(0, 0, 0, last_passes=0)
AUTO = Effort(2, 1, 8192)
THOROUGH = Effort(50, 8, 65536)
EFFORTS = {"auto": AUTO, "thorough": THOROUGH, "off": None}


class Found(NamedTuple):
    centers: Array
    totals: Totals
    cost: float
    labels: Array
    spent: int


def improve(
    rows: LocalRows, centers: Array, k: int, random: np.random.RandomState, effort: Effort
) -> Found:
    """Bring `centers` to `k` in number, and search from there. All is in the kernels' units."""
    dice = np.array([random.random_sample() * 2**53], np.int64)
    return rows.run(_search, rows.data, centers, k, effort, dice)


@kernel
def _search(data: Data, centers: Array, k: int, effort: Effort, dice: Array) -> Found:
    best = _descend(data, centers, 1, 0.0, 0)
    calm = (
        effort.calm
        * best.cost
        / (mean_variance(best.totals) * _sum(best.totals.weights))
        * len(centers)
    )
    while len(best.centers) != k:
        if len(best.centers) < k:
            count = min(k - len(best.centers), len(best.centers))
            centers = split(data, best.labels, best.totals, count, 0.0, dice)
        else:
            centers = merge(best.totals, len(best.centers) - k, 0.0, dice)
        best = _descend(data, centers, effort.exhale, calm, 0)
    best = _descend(data, best.centers, effort.exhale, calm, effort.passes)
    spent = 0
    for attempt in range(effort.rounds):
        current, depth = best, min(k, 2 + int(effort.depth * k))
        noise = effort.noise if attempt > 0 else 0.0
        while depth > 0 and best.cost > 0:
            more = split(data, current.labels, current.totals, depth, noise, dice)
            full = _descend(data, more, effort.inhale, calm, 0)
            fewer = merge(full.totals, depth, noise, dice)
            current = _descend(data, fewer, effort.exhale, calm, effort.passes)
            spent += full.spent + current.spent
            if not current.cost < best.cost * (1 - LEAST_GAIN):
                depth = int(depth * effort.fade)
            if current.cost < best.cost:
                best = current
            elif current.cost > best.cost * (1 + effort.walk):
                current = best
    best = _descend(data, best.centers, 3 * effort.exhale, calm * 0.1, effort.last_passes)
    return Found(best.centers, best.totals, best.cost, best.labels, spent + best.spent)


@portable
def _descend(data: Data, centers: Array, max_steps: int, tol: float, max_passes: int) -> Found:
    points = new_assignment(data, len(centers), True)
    run = lloyd(points, centers, Stop(max_steps, tol), unwatched)
    totals, labels, spent = run.totals, points.labeling.labels, run.n_iter
    if max_passes > 0:
        spent += hartigan(data, labels, totals.means, totals.weights, max_passes)
        totals = points.move(empty(0, np.intp), empty(0, np.intp))
    return Found(totals.means, totals, _sum(totals.scatter), labels, spent)


@inner
def _sum(values: Array) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at]
    return total
