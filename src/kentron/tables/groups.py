"""The rows of each cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kentron.tables.columns import Floats, Indices

_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Groups:
    """Rows by cluster. A row with the label -1 is in no cluster, nor in the whole."""

    labels: Indices
    k: int
    weights: Floats | None = None

    @cached_property
    def bins(self) -> Indices:
        """The labels, with `k` for -1."""
        return np.where(self.labels < 0, self.k, self.labels)

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.bins, minlength=self.k)[: self.k]

    @cached_property
    def totals(self) -> Floats:
        """Each cluster's weight."""
        return self._sums(self.weights)

    @cached_property
    def members(self) -> list[Indices]:
        """Each cluster's rows, and last those of the label -1."""
        order = np.argsort(self.bins.astype(np.min_scalar_type(self.k)), kind="stable")
        return np.split(order, np.cumsum(self.sizes))

    def sample(self, cluster: int, most: int = _SAMPLE_ROWS) -> Indices:
        rows = self.members[cluster]
        return rows[:: 1 + (len(rows) - 1) // most] if len(rows) else rows

    def means(self, values: Floats) -> tuple[Floats, float]:
        """The weighted mean in each cluster and in the whole, gaps aside."""
        weights, totals = self.weights, self.totals
        if (is_gap := np.isnan(values)).any():
            values = np.where(is_gap, 0, values)
            totals = self._sums(~is_gap if weights is None else ~is_gap * weights)
        sums = self._sums(values if weights is None else values * weights)
        with np.errstate(invalid="ignore"):
            return sums / totals, float(sums.sum() / totals.sum())

    def _sums(self, values: NDArray[Any] | None) -> Floats:
        return np.bincount(self.bins, values, self.k)[: self.k].astype(np.float64)
