"""The rows of each cluster."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
        return np.bincount(self.bins, self.weights, self.k)[: self.k].astype(np.float64)

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.bins.astype(np.min_scalar_type(self.k)), kind="stable")

    @cached_property
    def members(self) -> list[Indices]:
        """Each cluster's rows, and last those of the label -1."""
        return np.split(self._order, np.cumsum(self.sizes))

    def sample(self, cluster: int, most: int = _SAMPLE_ROWS) -> Indices:
        rows = self.members[cluster]
        return rows[:: 1 + (len(rows) - 1) // most] if len(rows) else rows

    def means(self, lines: Floats) -> tuple[Floats, Floats]:
        """Each line's weighted mean in each cluster and in the whole, gaps aside."""
        weights, totals = self.weights, self.totals
        if (is_gap := np.isnan(lines)).any():
            lines = np.where(is_gap, 0, lines)
            totals = self._sums(~is_gap * (1.0 if weights is None else weights))
        sums = self._sums(lines if weights is None else lines * weights)
        with np.errstate(invalid="ignore"):
            return sums / totals, sums.sum(axis=-1) / totals.sum(axis=-1)

    def _sums(self, lines: Floats) -> Floats:
        sums, is_filled, ends = (
            np.zeros((*lines.shape[:-1], self.k)),
            self.sizes > 0,
            self.sizes.cumsum(),
        )
        by_cluster = lines.take(self._order[: ends[-1]], axis=-1)
        sums[..., is_filled] = np.add.reduceat(by_cluster, (ends - self.sizes)[is_filled], axis=-1)
        return sums
