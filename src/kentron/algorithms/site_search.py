"""The least weighted sum of great-circle distances, on unit vectors of positive weight.

Among candidates this is the p-median problem: start from k-means, swap sites, and solve small
neighborhoods afresh. Sites that may lie anywhere start from the best such plans among the places
themselves, and then go to their medians in Lloyd's loop (Cooper's method).
"""

from typing import Any

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.descent import Descent
from kentron.algorithms.globe import to_places, to_vectors
from kentron.algorithms.lloyd import Stop
from kentron.algorithms.progress import SILENT
from kentron.algorithms.rule import weighted_sum
from kentron.algorithms.sample import sensitivity_sample
from kentron.algorithms.seeding import plus_plus
from kentron.algorithms.site_medians import to_medians
from kentron.backends import threads
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array
from kentron.kernels import site_attempts
from kentron.kernels.site_table import MOST_SITES
from kentron.kernels.swaps import BATCH, swap_sites

_MOST_PLACES, _FEWEST_GROUPS, _GROUPS_PER_SITE = 4096, 1536, 24  # to search on
_SAMPLE_PER_PLACE = 12  # of those, to form the groups from
_PATIENCE = 60  # fruitless attempts, and two more for each site
_ENOUGH_RETURNS = 8  # to the best plan, by attempts that place all the sites afresh
_ROUND = 2 * site_attempts.BATCH  # attempts between two looks at those limits
_SEARCH_WORK, _SHORTLIST_WORK = 1_000_000_000, 50_000_000  # distances
_MOST_PASSES, _MOST_SHORTLISTS = 8, 8
_FINALISTS = 12
_WORK_PER_DISTANCE, _WORK_PER_PLACE = 30, 4000  # multiply-adds, in a swap and in a batch


def anywhere(rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
    """The vectors of `k` sites."""
    sample, groups, start = _begin(rows, k, random)
    if groups.shape[0] < k:
        return to_medians(rows, start)[1]
    spots = groups.matrix
    least, best = to_medians(groups, start)
    for plan in _search(groups, spots, _snap(spots, start), random):
        cost, sites = to_medians(groups, spots[plan])
        # Between two places of equal weight all points cost the same, and the middle is fairest.
        if cost < least * (1 - 1e-10):
            least, best = cost, sites
    return best if groups is rows else _settle(rows, sample, best)


def among(rows: LocalRows, spots: Array, k: int, random: np.random.RandomState) -> Array:
    """The indices of `k` of the `spots`."""
    sample, groups, start = _begin(rows, k, random)
    are_few = len(spots) <= _most_places(k)
    if groups is rows and are_few:
        return _search(rows, spots, _snap(spots, start), random)[0]
    chosen = _snap(spots, start, tree := _tree(spots))
    pool = np.arange(len(spots)) if are_few else np.union1d(chosen, tree.query(groups.matrix)[1])
    chosen = pool[_search(groups, spots[pool], np.searchsorted(pool, chosen), random)[0]]

    # Not every place has met every spot. Let all places try the spots around the sites.
    around_medians = _snap(spots, _settle(rows, sample, spots[chosen]), tree)
    best = min(chosen, around_medians, key=lambda plan: _cost(rows, spots[plan]))
    work, n_trials = 0, max(_SHORTLIST_WORK // rows.shape[0], 4 * k)
    while work < _MOST_SHORTLISTS * _SHORTLIST_WORK:
        pool = np.arange(len(spots))
        if len(spots) > n_trials:
            pool = np.union1d(best, tree.query(spots[best], n_trials // k)[1])
        chosen, spent = _swap(rows, spots[pool], np.searchsorted(pool, best))
        if (pool[chosen] == best).all():
            break
        best, work = pool[chosen], work + spent
    return best


def _most_places(k: int) -> int:
    return max(_MOST_PLACES, _GROUPS_PER_SITE * k)


def _begin(
    rows: LocalRows, k: int, random: np.random.RandomState
) -> tuple[LocalRows, LocalRows, Array]:
    """A sample of the places, groups of those to search on, and their k-means centers.

    Where the places are few, they serve as both.
    """
    sample = groups = sensitivity_sample(rows, _SAMPLE_PER_PLACE * _most_places(k), random, k)
    if rows.shape[0] > _most_places(k):
        groups = _group(sample, max(_FEWEST_GROUPS, _GROUPS_PER_SITE * k), k, random)
    seeds = groups.take(plus_plus(groups, min(k, groups.shape[0]), random))
    means = Descent(groups, seeds, Stop(300, 1e-4), SILENT).run.totals.means
    return sample, groups, np.resize(_onto_sphere(means), (k, 3))


def _group(rows: LocalRows, count: int, k: int, random: np.random.RandomState) -> LocalRows:
    """The means of the places around up to `count` of them. Those alone would be far noisier."""
    seeds = sensitivity_sample(rows, count, random, k).matrix
    totals = rows.points(len(seeds)).assign(seeds)
    means, weights = totals.means[totals.counts > 0], totals.weights[totals.counts > 0]
    shares = weights / weights.max()
    return as_points(_onto_sphere(means), shares, n_clusters=k, n_jobs=rows.data.crew.size)


def _onto_sphere(means: Array) -> Array:
    return to_vectors(to_places(means))


def _weights(rows: LocalRows) -> Array:
    return rows.data.weights.copy()


def _tree(spots: Array) -> Any:
    from scipy.spatial import KDTree  # slow to import

    return KDTree(spots, balanced_tree=False, compact_nodes=False)  # quicker to build


def _snap(spots: Array, sites: Array, tree: Any = None) -> Array:
    """For each site in turn its nearest spot or, if that is taken, the nearest free one."""
    nearest = tree.query(sites)[1] if tree else kmeans.predict(sites, spots, n_jobs=1).labels
    chosen = nearest.astype(np.intp)
    for site in range(len(sites) if len(set(chosen.tolist())) < len(sites) else 0):
        if chosen[site] in chosen[:site]:
            cosines = np.einsum("ij,j", spots, sites[site])
            cosines[chosen[:site]] = -np.inf
            chosen[site] = cosines.argmax()
    return chosen


def _cost(rows: LocalRows, sites: Array) -> float:
    return weighted_sum(rows, 2 * np.arcsin(np.minimum(rows.nearest(sites).distances / 2, 1)))


def _settle(rows: LocalRows, sample: LocalRows, sites: Array) -> Array:
    return to_medians(rows, sites if sample is rows else to_medians(sample, sites)[1])[1]


def _swap(rows: LocalRows, spots: Array, chosen: Array) -> tuple[Array, int]:
    """The sites that swaps lead to, and the distances that they weighed."""
    places, weights, chosen = rows.matrix, _weights(rows), chosen.astype(np.intp)
    work = _WORK_PER_DISTANCE * BATCH * (len(places) + len(chosen))
    crew = threads.hire(rows.data.crew.size, work, BATCH)
    most = _MOST_PASSES * len(spots)
    n_trials = threads.run(crew, swap_sites, crew, places, weights, spots, chosen, most)
    return chosen, n_trials * len(places)


def _search(
    rows: LocalRows, spots: Array, start: Array, random: np.random.RandomState
) -> list[Array]:
    """Different good choices among the spots, the best first."""
    start, k, weights = _swap(rows, spots, start)[0], len(start), rows.weights
    crew = threads.hire(rows.data.crew.size, _WORK_PER_PLACE * len(weights), site_attempts.BATCH)
    search = site_attempts.new_search(crew, rows.matrix, weights, spots, start)
    plans = {(least := float(search.least[0])): start}
    work = n_idle = n_returns = 0
    while k > 1 and least > 0 and work < _SEARCH_WORK:
        if n_idle >= _PATIENCE + 2 * k or n_returns >= _ENOUGH_RETURNS:
            break
        draws = random.random_sample((_ROUND, site_attempts.N_DRAWS))
        found, costs, spent = threads.run(crew, site_attempts.attempt, crew, search, draws)
        work += int(spent.sum())
        for cost, chosen in zip(costs.tolist(), found, strict=True):
            plans.setdefault(cost, chosen)
            n_idle, n_returns = n_idle + 1, n_returns + (k <= MOST_SITES and cost == least)
            if cost < least:
                least, n_idle, n_returns = cost, 0, 0
    ranked = [plans[cost] for cost in sorted(plans)[:_FINALISTS]]
    if ranked[0] is not start:
        ranked[0] = _swap(rows, spots, ranked[0])[0]
    return ranked
