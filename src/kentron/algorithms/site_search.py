"""The least weighted sum of great-circle distances, on unit vectors of positive weight.

Among candidates this is the p-median problem: start from k-means, swap sites, and solve small
neighborhoods afresh. Sites that may lie anywhere start from the best such plans among the places
themselves, and then go to their medians in Lloyd's loop (Cooper's method).
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.globe import to_places, to_vectors
from kentron.algorithms.lloyd import Stop, lloyd, unwatched
from kentron.algorithms.rule import weighted_sum
from kentron.algorithms.sample import sensitivity_sample
from kentron.backends import threads
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals
from kentron.kernels.sites import toward_medians
from kentron.kernels.swaps import BATCH, swap_sites

_LEAST_SAMPLE, _SAMPLE_PER_SITE = 4096, 24
_NEIGHBORHOOD = 8  # the sites that are placed afresh together
_PATIENCE = 60  # fruitless attempts, and two more for each site
_ENOUGH_RETURNS = 8  # to the best plan, by attempts that place all the sites afresh
_SEARCH_WORK, _SHORTLIST_WORK = 200_000_000, 50_000_000  # distances
_MOST_PASSES, _MOST_SHORTLISTS = 8, 8
_PLANS_TO_FREE = 12
_WORK_PER_DISTANCE = 30  # multiply-adds
_ROUNDING, _SLIGHT_GAIN, _FEW_PLACES = 1e-12, 1e-6, 1000


class Plan(NamedTuple):
    cost: float
    sites: Array  # vectors, or the indices of candidates


def anywhere(rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
    """The vectors of `k` sites."""
    sample, start = _begin(rows, k, random)
    if sample.shape[0] < k:
        return _free(rows, start).sites
    spots = sample.matrix
    # With no tree, which takes longer to import than this search.
    nearest = kmeans.predict(start, spots, n_jobs=rows.data.crew.size).labels
    plans = _search(sample, spots, _snap(spots, start, nearest), random)
    best = _free(sample, start)
    for plan in plans[:_PLANS_TO_FREE]:
        # Between two places of equal weight all points cost the same, and the middle is fairest.
        if (freed := _free(sample, spots[plan.sites])).cost < best.cost * (1 - 1e-10):
            best = freed
    return best.sites if sample is rows else _free(rows, best.sites).sites


def among(rows: LocalRows, spots: Array, k: int, random: np.random.RandomState) -> Array:
    """The indices of `k` of the `spots`."""
    sample, start = _begin(rows, k, random)
    tree, pool = _tree(spots), np.arange(len(spots))
    chosen = _snap(spots, start, tree.query(start)[1])
    if len(spots) > _sample_size(k):
        pool = np.union1d(chosen, tree.query(sample.matrix)[1])
    chosen = pool[_search(sample, spots[pool], np.searchsorted(pool, chosen), random)[0].sites]
    if sample is rows and len(pool) == len(spots):
        return chosen

    # Not every place has met every spot. Let all places try the spots around the sites.
    medians = _free(rows, spots[chosen]).sites
    around_medians = _snap(spots, medians, tree.query(medians)[1])
    plans = (_plan(rows, spots, sites) for sites in (chosen, around_medians))
    best = min(plans, key=lambda plan: plan.cost)
    work, n_trials = 0, max(_SHORTLIST_WORK // rows.shape[0], 4 * k)
    while work < _MOST_SHORTLISTS * _SHORTLIST_WORK:
        pool = np.arange(len(spots))
        if len(spots) > n_trials:
            pool = np.union1d(best.sites, tree.query(spots[best.sites], n_trials // k)[1])
        chosen, spent = _swap(rows, spots[pool], np.searchsorted(pool, best.sites))
        plan = _plan(rows, spots, pool[chosen])
        if not plan.cost < best.cost:
            break
        best, work = plan, work + spent
    return best.sites


def _sample_size(k: int) -> int:
    return max(_LEAST_SAMPLE, _SAMPLE_PER_SITE * k)


def _begin(rows: LocalRows, k: int, random: np.random.RandomState) -> tuple[LocalRows, Array]:
    """The places to search on, and their k-means centers."""
    sample = sensitivity_sample(rows, _sample_size(k), random, k)
    found = kmeans.fit(
        sample.matrix,
        min(k, sample.shape[0]),
        sample_weight=_weights(sample),
        random_state=random,
        search="off",
        n_jobs=rows.data.crew.size,
    )
    return sample, np.resize(to_vectors(to_places(found.centers)), (k, 3))


def _weights(rows: LocalRows) -> Array:
    return rows.data.weights.copy()


def _tree(spots: Array) -> Any:
    from scipy.spatial import KDTree  # slow to import

    return KDTree(spots, balanced_tree=False, compact_nodes=False)  # quicker to build


def _snap(spots: Array, sites: Array, nearest: Array) -> Array:
    """For each site in turn its `nearest` spot or, if that is taken, the nearest free one."""
    chosen = nearest.astype(np.intp)
    for site in range(len(sites)):
        if chosen[site] in chosen[:site]:
            cosines = np.einsum("ij,j", spots, sites[site])
            cosines[chosen[:site]] = -np.inf
            chosen[site] = cosines.argmax()
    return chosen


def _plan(rows: LocalRows, spots: Array, chosen: Array) -> Plan:
    chords = rows.nearest(spots[chosen]).distances
    return Plan(weighted_sum(rows, 2 * np.arcsin(np.minimum(chords / 2, 1))), chosen)


def _swap(rows: LocalRows, spots: Array, chosen: Array, served: Any = ...) -> tuple[Array, int]:
    """The sites that swaps lead to for the `served` rows, and the distances that they weighed."""
    places, weights, chosen = rows.matrix[served], _weights(rows)[served], chosen.astype(np.intp)
    work = _WORK_PER_DISTANCE * BATCH * (len(places) + len(chosen))
    crew = threads.hire(rows.data.crew.size, work, BATCH)
    most = _MOST_PASSES * len(spots)
    n_trials = threads.run(crew, swap_sites, crew, places, weights, spots, chosen, most)
    return chosen, n_trials * len(places)


def _search(
    rows: LocalRows, spots: Array, start: Array, random: np.random.RandomState
) -> list[Plan]:
    """Different good plans, the best first."""
    best, k = _plan(rows, spots, _swap(rows, spots, start)[0]), len(start)
    plans, work, n_idle, n_returns = [best], 0, 0, 0
    while k > 1 and best.cost > 0 and work < _SEARCH_WORK:
        if n_idle == _PATIENCE + 2 * k or n_returns == _ENOUGH_RETURNS:
            break
        sites = spots[best.sites]
        # Every other time it is two halves, between which a site can move a long way.
        middles = sites[random.randint(k, size=(1 + len(plans) % 2, 1))]
        nearness = ((sites - middles) ** 2).sum(axis=2).min(axis=0)
        opened = np.zeros(k, bool)
        opened[np.argsort(nearness, kind="stable")[:_NEIGHBORHOOD]] = True
        served = opened[rows.labels(sites)]
        near = opened[kmeans.predict(spots, sites, n_jobs=1).labels]
        near[best.sites] = opened
        pool = np.flatnonzero(near)
        random.shuffle(pool)
        part, spent = _swap(rows, spots[pool], np.arange(opened.sum()), served)
        chosen = np.concatenate([best.sites[~opened], pool[part]])
        plans.append(_plan(rows, spots, chosen))
        work, n_idle = work + spent + k * rows.shape[0], n_idle + 1
        if plans[-1].cost < best.cost:
            best, n_idle, n_returns = plans[-1], 0, 0
        elif opened.all() and plans[-1].cost == best.cost:
            n_returns += 1
    if best is not plans[0]:
        plans.append(_plan(rows, spots, _swap(rows, spots, best.sites)[0]))
    return sorted({plan.cost: plan for plan in plans}.values(), key=lambda plan: plan.cost)


class _Medians:
    """`Points` whose next centers are a step nearer to the clusters' medians."""

    def __init__(self, rows: LocalRows, k: int) -> None:
        self._places, self._weights, self._points = rows.matrix, _weights(rows), rows.points(k)
        self.farthest, self.move = self._points.farthest, self._points.move
        self._least_gain = _ROUNDING if rows.shape[0] <= _FEW_PLACES else _SLIGHT_GAIN
        self.cost = np.inf

    def assign(self, centers: Array) -> Totals:
        self._sites, former = centers, self.cost
        totals = self._step(self._points.assign(centers))
        gaining = self.cost < former * (1 - self._least_gain)
        return totals._replace(n_moved=int(gaining))

    def recount(self) -> Totals:
        return self._step(self._points.recount())

    def _step(self, totals: Totals) -> Totals:
        labels = self._points.state.labeling.labels
        moved, self.cost = toward_medians(self._places, self._weights, labels, self._sites)
        return totals._replace(means=moved)


def _free(rows: LocalRows, sites: Array) -> Plan:
    points: Any = _Medians(rows, len(sites))
    sites = lloyd(points, sites, Stop(1000, 0.0), unwatched).totals.means
    return Plan(points.cost, sites)
