"""A search for better optima: keep the good centers, and move the few that are badly placed.

It breathes, as in Fritzke's breathing k-means: split the worst clusters, let Lloyd's algorithm
place the extra centers, merge the closest clusters, and run it again. The first breath of a round
doubles the centers. One that loses is followed by one half as deep, and one that only comes back
to the same cost ends the round. Hartigan's moves come last. All of that is one compiled call, on
rows in memory.

The thorough search breeds such solutions, as in Franti's genetic algorithm: the centers of two are
pooled and merged back down to k, which keeps the better arrangement in each region.
"""

from typing import NamedTuple

import numpy as np

from kentron.algorithms.hartigan import hartigan
from kentron.algorithms.lloyd import Stop, lloyd_in_memory, mean_variance
from kentron.algorithms.resize import merge, split
from kentron.algorithms.seeding import plus_plus
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals
from kentron.kernels.assignment import Assignment, new_assignment
from kentron.kernels.data import Data
from kentron.kernels.jit import inner, kernel, portable
from kentron.kernels.tally import new_totals

LEAST_GAIN = 1e-4

_STEPS_IN, _STEPS_OUT = 5, 30
_CALM = 1e-2  # a run ends once a step's shifts are worth less than this share of the cost
_NOISE = 0.4  # after the first round, the share of each ranking that is left to chance
_HARTIGAN_STEPS = 3  # what one pass of Hartigan's moves costs
_FEW_DISTANCES, _MANY_COLUMNS = 8192, 32
_POPULATION, _GENERATIONS_PER_CLUSTER, _CHILD_DEPTH = 12, 5, 8


class Effort(NamedTuple):
    rounds: int
    passes: int  # of Hartigan's moves, after each breath
    last_passes: int
    sample: int  # the fewest rows that may stand in for all
    # The budget is in distances, not seconds, so that the result is the same on every machine.
    full_steps: int  # as many distances as these steps on all the rows would measure
    free_work: float  # and these multiply-adds, which let small data have more
    free_terms: float = np.inf  # but only these for each row and center
    kept_steps: float = 0.0  # for the last passes, where the budget can spare them
    breed: bool = False


QUICK = Effort(0, passes=0, last_passes=0, sample=0, full_steps=20, free_work=1e10)
AUTO = QUICK._replace(rounds=2, last_passes=6, sample=8192, free_terms=1000.0, kept_steps=20.0)
THOROUGH = Effort(1, 3, last_passes=30, sample=65536, full_steps=1000, free_work=2e10, breed=True)
EFFORTS = {"auto": AUTO, "thorough": THOROUGH, "off": None}
# On wide rows, the first breaths find any group that was missed.
_WIDE = AUTO._replace(rounds=1, free_work=0.0, kept_steps=0.0)
_TINY = AUTO._replace(rounds=1, full_steps=30, free_terms=0.0)


def choose_effort(search: str, shape: tuple[int, int], k: int) -> Effort | None:
    """The default spends less where more was measured to gain little."""
    if search == "auto" and shape[1] > _MANY_COLUMNS:
        return _WIDE
    if search == "auto" and shape[0] * k < _FEW_DISTANCES:
        return _TINY
    return EFFORTS[search]


class Found(NamedTuple):
    centers: Array
    totals: Totals
    cost: float
    steps_left: float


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
    n = rows.shape[0]
    terms = rows.data.rows.values.size / n + 8  # that one distance is worth
    free = min(effort.free_work / (n * k * terms), effort.kept_steps + effort.free_terms / terms)
    steps = effort.full_steps * (n_all_rows or n) / n + free
    found = rows.run(_search, rows.data, centers, k, k, effort, steps, dice)
    return _breed(rows, found, random, effort, dice) if effort.breed else found


def _breed(
    rows: LocalRows, first: Found, random: np.random.RandomState, effort: Effort, dice: Array
) -> Found:
    population, child, k = [first], first, len(first.centers)
    for generation in range(2 * _POPULATION + _GENERATIONS_PER_CLUSTER * k):
        if child.steps_left <= 0 or child.cost == 0:
            break
        if generation < _POPULATION or len(population) < 2:
            centers, depth = rows.inward(rows.take(plus_plus(rows, k, random, 1))), k
        else:
            parents = random.permutation(len(population))[:2]
            centers = np.vstack([population[parent].centers for parent in parents])
            depth = min(k, _CHILD_DEPTH)
        child = rows.run(_search, rows.data, centers, k, depth, effort, child.steps_left, dice)
        if all(abs(child.cost - other.cost) > 1e-7 * other.cost for other in population):
            population = sorted([*population, child], key=lambda one: one.cost)[:_POPULATION]
    return population[0]


@kernel
def _search(
    data: Data, centers: Array, k: int, deepest: int, effort: Effort, steps: float, dice: Array
) -> Found:
    points = best_points = new_assignment(data, len(centers), True)
    best, least, tol, variance = new_totals(0, 0, 0), np.inf, _CALM / k, 0.0
    # A merge measures each pair of centers in every column, which for short texts is many steps.
    pair_steps = data.rows.n_columns / (k * (data.rows.values.size + 8 * data.rows.n_columns))
    depth, rounds, kept_steps = 0, 0, min(effort.kept_steps, 0.4 * steps)
    while True:
        surplus = len(centers) - k
        stop, passes = Stop(_STEPS_OUT, tol), effort.passes
        if surplus != 0:
            stop, passes = Stop(_STEPS_IN, tol), 0
        totals, spent = _descend(points, centers, stop, passes)
        steps -= spent * len(centers) / k
        cost = _sum(totals.scatter)
        variance = variance or mean_variance(totals)
        tol = _CALM * k * cost / (_sum(totals.weights) * variance)
        if surplus == 0:
            if not cost < least * (1 - LEAST_GAIN):
                depth = 0 if cost < least * (1 + LEAST_GAIN) else depth // 2
            if cost < least:
                best_points, best, least = points, totals, cost
            if depth == 0:
                depth, rounds = deepest, rounds + 1
            if rounds > effort.rounds or steps <= kept_steps or least == 0:
                break
        noise = _NOISE if rounds > 1 or effort.breed else 0.0
        if surplus > 0:
            steps -= len(centers) ** 2 * pair_steps
            centers = merge(data.crew, totals, surplus, noise, dice)
        else:
            count = depth if surplus == 0 else min(-surplus, len(centers))
            centers = split(data, points.labeling.labels, totals, count, noise, dice)
        points = new_assignment(data, len(centers), True)
    if steps > 0:
        passes = int(min(effort.last_passes, steps / _HARTIGAN_STEPS))
        stop = Stop(_STEPS_OUT, tol / 10)
        best, spent = _descend(best_points, best.means, stop, passes)
        steps -= spent
    return Found(best.means, best, _sum(best.scatter), steps)


@portable
def _descend(points: Assignment, centers: Array, stop: Stop, max_passes: int) -> tuple[Totals, int]:
    """Lloyd's steps and then Hartigan's passes. Return the totals and the steps spent."""
    run = lloyd_in_memory(points, centers, stop)
    totals, spent = run.totals, run.n_iter
    if max_passes > 0:
        least_gain = _sum(totals.scatter) * LEAST_GAIN / 4
        spent += _HARTIGAN_STEPS * hartigan(points, totals, max_passes, least_gain)
        totals = points.recount()
    return totals, spent


@inner
def _sum(values: Array) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at]
    return total
