"""Fits of one set of rows for many k, each started from its neighbor's centers."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.backends.checks import invalid
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals

QUICK, AUTO = 1, 10


class Found(NamedTuple):
    centers: Array
    totals: Totals
    cost: float


class Sweep:
    """Centers and costs are in the kernels' units."""

    def __init__(self, rows: LocalRows, random: np.random.RandomState, effort: int) -> None:
        self.rows, self._random, self._effort = rows, random, effort
        self._found: dict[int, Found] = {}

    def __getitem__(self, k: int) -> Found:
        if k not in self._found:
            rows = self.rows
            weights = rows.data.weights if len(rows.data.weights) else None
            fitted = kmeans.fit(
                rows.matrix,
                k,
                sample_weight=weights,
                n_init=self._effort,
                random_state=self._random,
            )
            totals = rows.points(k).assign(rows.inward(fitted.centers))
            self._found[k] = Found(totals.means, totals, float(totals.scatter.sum()))
        return self._found[k]


def check_ks(ks: Any, n_rows: int) -> list[int]:
    """The distinct values, rising."""
    values = list(ks) if isinstance(ks, Iterable) else []
    if not values or not all(isinstance(k, Integral) and int(k) >= 1 for k in values):
        raise invalid("ks", ks, "a sequence of integers of at least 1, such as range(1, 11)")
    kmeans.check_n_clusters(int(max(values)), n_rows)
    return sorted(set(map(int, values)))
