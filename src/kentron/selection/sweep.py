"""Fits of one set of rows for one k after another, each started from the centers before it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from kentron.algorithms.search import AUTO, Effort, Found, improve
from kentron.backends.checks import invalid
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array
from kentron.backends.rows import Rows

USUAL_KS = 10  # 1 to this are tried where no range is given
_WARM = AUTO._replace(rounds=1)  # each fit inherits the search of the one before


@dataclass
class Sweep:
    """Centers and costs are in the kernels' units."""

    rows: LocalRows
    random: np.random.RandomState
    effort: Effort = _WARM
    centers: Array | None = None

    def fit(self, k: int) -> Found:
        if self.centers is None:
            self.centers = self.rows.inward(self.rows.take(np.zeros(1, np.intp)))
        found = improve(self.rows, self.centers, k, self.random, self.effort)
        self.centers = found.centers
        return found


def prepare(X: Any, sample_weight: Any, n_jobs: int | None) -> LocalRows:
    return as_points(X, sample_weight, n_clusters=USUAL_KS, n_jobs=n_jobs)


def outward_log(rows: Rows, total: float, power: int = 2) -> float:
    """The log of a weighted sum of distances in the user's units, where the sum may overflow."""
    exponent = power * rows.exponent + rows.weight_exponent
    return math.log(total) - exponent * math.log(2) if total else -math.inf


def check_ks(ks: Any, n_rows: int) -> list[int]:
    """The distinct values, rising."""
    values = list(ks) if isinstance(ks, Iterable) else []
    if not values or not all(isinstance(k, Integral) and int(k) >= 1 for k in values):
        raise invalid("ks", ks, "a sequence of integers of at least 1, such as range(1, 11)")
    if max(values) > n_rows:
        raise ValueError(
            f"ks goes up to {max(values)}, but there are only {n_rows} rows to cluster. "
            "Try fewer clusters, or leave ks out."
        )
    return sorted(set(map(int, values)))
