"""K-medians (Bradley, Mangasarian and Street, 1997): Manhattan distance, and medians by column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.descent import Solution
from kentron.algorithms.inputs import check_amount, refuse_sparse
from kentron.algorithms.robust_seeding import robust_seeds
from kentron.algorithms.rule import Rule, RulePoints, Search, weighted_sum
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Nearest, Totals
from kentron.kernels import manhattan
from kentron.kernels.medians import update_medians
from kentron.kernels.quantiles import quantile

_FEW = 4  # times `tol`: while a larger share of the rows moves, the run goes on


def fit(
    X: Any,
    n_clusters: int,
    *,
    tol: float = 1e-3,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Solution:
    """`tol` is that of `kentron.KMedians`, and `options` go to `kmeans.fit`.

    `distances` are Manhattan distances, and `inertia` is their weighted sum.
    """
    return kmeans.fit(
        _dense(X),
        n_clusters,
        sample_weight=sample_weight,
        random_state=random_state,
        n_jobs=n_jobs,
        tol=0,  # outliers inflate the variance that this one is a share of
        rule=_Medians(check_amount("tol", tol)),
        **options,
    )


def predict(X: Any, centers: Any, sample_weight: Any = None, n_jobs: int | None = None) -> Nearest:
    rows, centers = kmeans.prepare(_dense(X), centers, sample_weight, n_jobs)
    points = MedianPoints(rows, len(centers))
    points.label(centers)
    return points.nearest()


def all_distances(X: Any, centers: Any, n_jobs: int | None = None) -> Array:
    rows, centers = kmeans.prepare(_dense(X), centers, None, n_jobs)
    out = np.empty((rows.shape[0], len(centers)))
    rows.run(manhattan.distances, rows.data, centers, np.zeros(0, np.uint32), out)
    return rows.outward(out).astype(rows.matrix.dtype, copy=False)


def _dense(X: Any) -> Any:
    """Most medians of sparse rows would be zero."""
    return refuse_sparse(X, "K-medians", "Pass X.toarray(), or use SphericalKMeans")


@dataclass
class _Medians(Rule):
    tol: float
    most_proposals = 3

    def points(self, rows: LocalRows, k: int) -> RulePoints:
        return MedianPoints(rows, k, self.tol)

    def seeds(self, rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
        return robust_seeds(rows, k, random, power=1)

    def propose(
        self, rows: LocalRows, centers: Array, search: Search, random: np.random.RandomState
    ) -> Array:
        """Weighted by one over its distance, a far row costs the search just that distance."""
        distances = rows.inward(rows.nearest(centers).distances)
        typical = quantile(distances, rows.data.weights, 0.5) or distances.max() or 1.0
        factors = typical / np.maximum(distances, typical)
        return search(rows.subset(np.arange(len(factors)), factors), centers)


class MedianPoints(RulePoints):
    """The `means` of its totals are medians. It borrows only the plain points' arrays."""

    def __init__(self, rows: LocalRows, k: int, tol: float = 0.0) -> None:
        super().__init__(rows, k)
        self._tol = tol
        self._changed = np.ones(k, bool)
        self._totals = Totals(
            self.centers.copy(), np.zeros(k), np.zeros(k, np.intp), np.zeros(k), 0
        )

    def label(self, centers: Array) -> int:
        self.centers[:] = centers
        return self.rows.run(manhattan.label, self.rows.data, centers, self.labels, self._changed)

    def assign(self, centers: Array) -> Totals:
        begun = np.count_nonzero(self._totals.counts)
        n_moved = self.label(centers)
        totals = self.recount()
        if not begun:
            return totals._replace(n_moved=len(self.labels))
        # Many rows that overlap never quite stop trading places.
        is_calm = 0 < n_moved < _FEW * self._tol * len(self.labels) and (
            np.abs(totals.means - centers).sum(axis=1).mean() <= self._calm_shift
        )
        return totals._replace(n_moved=0 if is_calm else n_moved)

    @cached_property
    def _calm_shift(self) -> float:
        return self._tol * quantile(self.distances(), self.rows.data.weights, 0.5)

    def recount(self) -> Totals:
        if np.count_nonzero(self._changed):
            # The loop still holds the last means, as its centers.
            self._totals = totals = self._totals._replace(means=self._totals.means.copy())
            self.rows.run(update_medians, self.rows.data, self.labels, self._changed, totals)
            self._changed[:] = False
        totals = self._totals
        if np.count_nonzero(totals.counts) < len(totals.counts):
            empty = totals.counts == 0
            totals.means[empty], totals.weights[empty] = self.centers[empty], 0
        return totals

    def distances(self) -> Array:
        out = np.empty((len(self.labels), 1))
        self.rows.run(manhattan.distances, self.rows.data, self.centers, self.labels, out)
        return out[:, 0]

    def cost(self) -> float:
        return weighted_sum(self.rows, self.distances())

    def farthest(self, count: int) -> tuple[Array, Array]:
        distances = np.where(self.rows.weights > 0, self.distances(), 0)
        bar = np.partition(distances, -min(count, len(distances)))[-min(count, len(distances))]
        far = np.flatnonzero((distances >= bar) & (distances > 0))
        far = far[np.argsort(-distances[far], kind="stable")[:count]]
        return far, self.labels[far].astype(np.intp)

    def move(self, rows: Array, clusters: Array) -> None:
        self._changed[self.labels[rows]] = self._changed[clusters] = True
        self.labels[rows] = clusters

    def renumber(self, order: Array) -> None:
        super().renumber(order)
        means, weights, counts, scatter, _ = self._totals
        self._totals = Totals(means[order], weights[order], counts[order], scatter, 0)

    def nearest(self) -> Nearest:
        rows, distances = self.rows, self.distances()
        with np.errstate(over="ignore"):  # past float64's range, infinity is the right answer
            cost = np.ldexp(weighted_sum(rows, distances), -rows.exponent - rows.weight_exponent)
        return Nearest(self.labels.view(np.int32), rows.outward(distances), float(cost))
