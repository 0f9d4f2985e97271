"""Trimmed k-means (Cuesta-Albertos, Gordaliza and Matran, 1997): the farthest rows do not count."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.lloyd import Stop, lloyd, unwatched
from kentron.algorithms.robust_seeding import radius_of, robust_seeds
from kentron.algorithms.rule import Rule, RulePoints, Search, weighted_sum
from kentron.backends.checks import as_matrix, as_weights, invalid
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Nearest, Totals

_SETTLE = Stop(5, 1e-4)
_SAMPLE_MARGIN = 1.2  # a sample may hold more than its share of the outliers


class Trimmed(NamedTuple):
    centers: Array
    labels: Array  # -1 for a row that is left out
    distances: Array  # to the nearest center, for every row
    inertia: float  # of the rows that are kept
    n_iter: int
    weights: Array
    radius: float  # rows farther than this from every center are left out


def fit(
    X: Any,
    n_clusters: int,
    *,
    trim: float = 0.05,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Trimmed:
    """Leave out the farthest rows, up to the share `trim` of the weight.

    Rows at equal distances stay or go together. `options` go to `kmeans.fit`.
    """
    if not isinstance(trim, Real) or not 0 <= trim < 1:
        raise invalid("trim", trim, "a share of the rows, at least 0 and less than 1")
    X = as_matrix(X)
    found = kmeans.fit(
        X,
        n_clusters,
        sample_weight=sample_weight,
        random_state=random_state,
        n_jobs=n_jobs,
        rule=_Trimming(float(trim), X.shape[0]) if trim else None,
        **options,
    )
    return Trimmed(*found, float(found.distances[found.labels >= 0].max()) if trim else np.inf)


def predict(
    X: Any, centers: Any, radius: float, sample_weight: Any = None, n_jobs: int | None = None
) -> Nearest:
    """Rows beyond `radius` get the label -1, and add nothing to the inertia."""
    labels, distances, _ = kmeans.predict(X, centers, None, n_jobs)
    kept = distances <= radius
    weights = 1 if sample_weight is None else as_weights(sample_weight, len(kept))[kept]
    with np.errstate(over="ignore"):
        inertia = float((distances[kept] * weights * distances[kept]).sum())
    return Nearest(np.where(kept, labels, -1), distances, inertia)


@dataclass
class _Trimming(Rule):
    trim: float
    n_rows: int
    most_proposals = 6

    def _trim_of(self, rows: LocalRows) -> float:
        if rows.shape[0] == self.n_rows:
            return self.trim
        return min(self.trim * _SAMPLE_MARGIN, (1 + self.trim) / 2)

    def points(self, rows: LocalRows, k: int) -> "TrimmedPoints":
        return TrimmedPoints(rows, k, self._trim_of(rows))

    def seeds(self, rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
        return robust_seeds(rows, k, random, 2, self._trim_of(rows))

    def propose(
        self, rows: LocalRows, centers: Array, search: Search, random: np.random.RandomState
    ) -> Array:
        """The search sees only kept rows, so first reconsider which those are.

        A whole group may have been left out, and outliers may hold a center.
        """
        k, distances = len(centers), rows.inward(rows.nearest(centers).distances)
        seeds = robust_seeds(rows, 3 + k // 4, random, 2, self._trim_of(rows), distances)
        centers = np.vstack([centers, rows.inward(rows.take(seeds))])
        points = self.points(rows, len(centers))
        totals = lloyd(points, centers, _SETTLE, unwatched).totals
        centers = _most_useful(totals, points.radius, k)
        points = self.points(rows, k)
        centers = lloyd(points, centers, _SETTLE, unwatched).totals.means
        return search(rows.subset(np.flatnonzero(points.kept_weights), None), centers)


def _most_useful(totals: Totals, radius: float, k: int) -> Array:
    """The `k` means that are left once the cheapest clusters are merged into others or left out."""
    means, weights = totals.means.copy(), totals.weights.copy()
    worths, stays = weights * radius**2 - totals.scatter, np.ones(len(means), bool)
    prices = np.empty((len(means), len(means)))  # of each merge; on the diagonal, of leaving out

    def reprice(cluster: int) -> None:
        shares = weights / (weights + (weights[cluster] or 1))
        merges = weights[cluster] * shares * ((means - means[cluster]) ** 2).sum(axis=1)
        merges[cluster] = worths[cluster]
        prices[cluster] = prices[:, cluster] = np.where(stays & stays[cluster], merges, np.inf)

    for cluster in range(len(means)):
        reprice(cluster)
    for _ in range(len(means) - k):
        pair = divmod(int(prices.argmin()), len(means))
        gone, heir = sorted(pair, key=weights.__getitem__)
        if gone != heir and weights[gone] > 0:
            weights[heir] += weights[gone]
            means[heir] += (means[gone] - means[heir]) * (weights[gone] / weights[heir])
            worths[heir] += worths[gone] - prices[pair]
        stays[gone] = False
        reprice(gone)
        reprice(heir)
    return means[stays]


class TrimmedPoints(RulePoints):
    """Plain points, on rows whose weights drop to zero while they are left out."""

    def __init__(self, rows: LocalRows, k: int, trim: float) -> None:
        self._all, self._trim, self._weights = rows, trim, rows.weights
        self.kept_weights = self._weights.copy()
        seen = self.kept_weights.view()
        seen.flags.writeable = False
        super().__init__(rows.reweighted(seen), k)

    def assign(self, centers: Array) -> Totals:
        totals = self.plain.assign(centers)
        self._distances = self.distances()
        self.radius = radius_of(self._all, self._distances, self._trim)
        kept_weights = self._weights * (self._distances <= self.radius)
        n_changed = int(np.count_nonzero(kept_weights != self.kept_weights))
        if n_changed == 0:
            return totals
        # Taking an outlier out of a running sum would leave its rounding behind.
        self.kept_weights[:] = kept_weights
        return self.plain.recount()._replace(n_moved=totals.n_moved + n_changed)

    def cost(self) -> float:
        """Of exactly the share to keep, though that may cut through a row."""
        surplus = self.kept_weights.sum() - (1 - self._trim) * self._weights.sum()
        return weighted_sum(self.rows, self._distances**2) - surplus * self.radius**2

    def nearest(self) -> Nearest:
        labels, distances, inertia = self.plain.nearest()
        return Nearest(np.where(self._distances <= self.radius, labels, -1), distances, inertia)
