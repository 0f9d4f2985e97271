"""K-means with size limits (Bradley, Bennett and Demiriz, 2000): each assignment is optimal."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kentron.algorithms import inputs, kmeans
from kentron.algorithms.descent import Solution
from kentron.algorithms.rule import Rule, RulePoints
from kentron.backends.checks import as_matrix, as_weights, check_count
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals
from kentron.kernels.transport import WIDTH, Market, balance, open_market

_SHORTLISTS_PER_ROW, _LEAST_SHORTLIST = 8, 16
_BORDER_PER_SURPLUS = 8
_STRIDE, _WORTH_SAMPLING = 8, 16  # the second in rows to move, for each cluster
_WORN = 2.0**10  # prices that fell further than this have rounded the costs away

predict = kmeans.predict  # the limits bind only the rows of the fit


def fit(
    X: Any,
    n_clusters: int,
    *,
    size_min: int | None = None,
    size_max: int | None = None,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Solution:
    """The limits count rows, whatever they weigh, but none of weight zero.

    `distances` are to each row's own center, which may not be its nearest. `options` go to
    `kmeans.fit`.
    """
    X = as_matrix(X)
    k, n = inputs.check_n_clusters(n_clusters, X.shape[0]), X.shape[0]
    if sample_weight is not None:
        n = int(np.count_nonzero(as_weights(sample_weight, n)))
    return kmeans.fit(
        X,
        k,
        sample_weight=sample_weight,
        random_state=random_state,
        n_jobs=n_jobs,
        rule=_check_limits(size_min, size_max, k, n),
        **options,
    )


@dataclass
class _Limits(Rule):
    size_min: int
    size_max: int
    can_sample = False

    def points(self, rows: LocalRows, k: int) -> RulePoints:
        return LimitedPoints(rows, k, self.size_min, self.size_max)


def _check_limits(size_min: int | None, size_max: int | None, k: int, n: int) -> _Limits | None:
    least = 0 if size_min is None else check_count("size_min", size_min, least=0)
    most = n if size_max is None else min(check_count("size_max", size_max), n)
    if k * most < n:
        raise ValueError(
            f"{k} clusters of size_max={most} cannot hold all the rows: {k} x {most} < {n}. "
            f"Raise size_max to at least {-(-n // k)}, or ask for more clusters."
        )
    if k * least > n:
        raise ValueError(
            f"There are too few rows for {k} clusters of size_min={least}: {k} x {least} > {n}. "
            f"Lower size_min to at most {n // k}, or ask for fewer clusters."
        )
    return _Limits(least, most) if least > 0 or most < n else None


class LimitedPoints(RulePoints):
    """Each step starts from the prices of the last, which leave few rows to move."""

    def __init__(self, rows: LocalRows, k: int, size_min: int, size_max: int) -> None:
        super().__init__(rows, k)
        self._counted = rows.data.weights > 0 if len(rows.data.weights) else slice(None)
        self._begun = False
        room = max(_LEAST_SHORTLIST, min(size_max, _SHORTLISTS_PER_ROW * rows.shape[0] // k**2))
        self._market = Market(
            self.labels,
            prices=np.zeros(k + 1 + WIDTH)[:-WIDTH],
            quotas=np.zeros(k, np.intp),
            surplus=np.zeros(k + 1, np.intp),
            size_min=size_min,
            size_max=size_max,
            tolls=np.zeros(k * k + WIDTH)[:-WIDTH],
            lengths=np.empty(k * k, np.intp),
            bars=np.empty(k * k),
            costs=np.empty((k * k, room)),
            movers=np.empty((k * k, room), np.uint32),
            leads=np.empty(rows.shape[0]),
            border=np.empty(rows.shape[0] + 1, np.intp),
            floors=np.empty(k * k),
        )

    def assign(self, centers: Array) -> Totals:
        former, prices = self.labels[self._counted].copy(), self._market.prices
        # Solving again for the same centers could only swap rows that tie.
        solved = self._begun and np.array_equal(centers, self.centers)
        self.centers[:] = centers
        while not solved:
            largest = np.abs(prices).max()
            self._solve(centers)
            solved = largest <= _WORN * np.abs(prices).max()
        n_moved = np.count_nonzero(self.labels[self._counted] != former)
        totals = self.recount()._replace(n_moved=int(n_moved) if self._begun else len(former))
        self._begun = True
        return totals

    def _solve(self, centers: Array) -> None:
        rows, market = self.rows, self._market
        prices, least, most = market.prices, market.size_min, market.size_max
        if self._open(centers) > max(_WORTH_SAMPLING * len(centers), rows.shape[0] // 64):
            self._price_on_sample(centers)
            self._open(centers)
        self._mark_border()
        while not balance(rows.data, centers, market):
            pass  # back in Python, Ctrl-C is seen
        prices -= prices[-1]
        # Rounding must not put a price on a cluster that is at neither limit.
        lowest = np.where(market.quotas == least, -np.inf, 0)
        prices[:-1] = prices[:-1].clip(lowest, np.where(market.quotas == most, np.inf, 0))

    def _open(self, centers: Array) -> int:
        """Label the rows at the current prices, and return how many must still move."""
        market, prices = self._market, self._market.prices[:-1]
        least, most = market.size_min, market.size_max
        self.rows.run(open_market, self.rows.data, centers, market)
        sizes = np.bincount(self.labels[self._counted], minlength=len(centers))
        free = sizes.clip(least, most)
        market.quotas[:] = np.where(prices > 0, most, np.where(prices < 0, least, free))
        market.surplus[:-1] = sizes - market.quotas
        market.surplus[-1] = market.quotas.sum() - sizes.sum()
        return int(market.surplus.clip(0).sum())

    def _price_on_sample(self, centers: Array) -> None:
        """Rows move one at a time, and a share of each cluster finds nearly the same prices."""
        market, counted = self._market, np.arange(len(self.labels))[self._counted]
        labels = self.labels[counted].astype(np.min_scalar_type(len(centers)))
        drawn = np.sort(counted[np.argsort(labels, kind="stable")[::_STRIDE]])
        least = market.size_min * len(drawn) // len(counted)
        most = -(-market.size_max * len(drawn) // len(counted))
        sample = LimitedPoints(self.rows.subset(drawn, None), len(centers), least, most)
        sample._market.prices[:] = market.prices
        sample._solve(centers)
        market.prices[:] = sample._market.prices

    def _mark_border(self) -> None:
        market, n = self._market, len(self.labels)
        size = _BORDER_PER_SURPLUS * int(np.abs(market.surplus).sum()) + n // 64
        lead = np.partition(market.leads, size)[size] if size < n // 4 else -np.inf
        near = np.flatnonzero(market.leads < lead)
        market.border[0], market.border[1 : len(near) + 1] = len(near), near
        market.leads[near] = -1
        market.floors[:] = lead + np.subtract.outer(market.prices[:-1], market.prices[:-1]).ravel()

    def move(self, rows: Array, clusters: Array) -> None:
        super().move(rows, clusters)
        self._begun = False

    def renumber(self, order: Array) -> None:
        super().renumber(order)
        self._market.prices[:-1] = self._market.prices[order]
