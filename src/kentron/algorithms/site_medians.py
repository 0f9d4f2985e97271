"""Cooper's method: Lloyd's loop, in which each site steps toward the median of its places."""

from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.lloyd import Stop, lloyd, unwatched
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals
from kentron.kernels.assignment import Assignment, new_assignment
from kentron.kernels.data import Data
from kentron.kernels.jit import kernel, portable
from kentron.kernels.memory import empty, zeros
from kentron.kernels.simd import COLUMN_LANES
from kentron.kernels.sites import toward_medians

_MOST_STEPS = 1000
_ROUNDING, _SLIGHT_GAIN, _FEW_PLACES = 1e-12, 1e-6, 1000


def to_medians(rows: LocalRows, sites: Array) -> tuple[float, Array]:
    """The weighted sum of the arcs where the steps end, and the sites' vectors there."""
    least_gain = _ROUNDING if rows.shape[0] <= _FEW_PLACES else _SLIGHT_GAIN
    return rows.run(_descend, rows.data, sites, least_gain)


class _Medians(NamedTuple):
    """`Points` whose next centers are a step nearer to the clusters' medians."""

    plain: Assignment
    least_gain: float
    cost: Array  # that of the last step alone
    chords: Array  # scratch space

    @portable
    def assign(self, centers: Array) -> Totals:
        return _step(self, self.plain.assign(centers))

    @portable
    def recount(self) -> Totals:
        return _step(self, self.plain.recount())

    @portable
    def farthest(self, count: int) -> tuple[Array, Array]:
        return self.plain.farthest(count)

    @portable
    def move(self, rows: Array, clusters: Array) -> None:
        self.plain.move(rows, clusters)


@portable
def _step(points: _Medians, totals: Totals) -> Totals:
    data, labeling, bar = points.plain.data, points.plain.labeling, points.cost[0]
    moved, points.cost[0] = toward_medians(data, labeling.labels, labeling.centers, points.chords)
    gaining = points.cost[0] < bar * (1 - points.least_gain)
    return Totals(moved, totals.weights, totals.counts, totals.scatter, int(gaining))


@kernel
def _descend(data: Data, sites: Array, least_gain: float) -> tuple[float, Array]:
    cost, chords = empty(1, np.float64), zeros(data.rows.n_rows + COLUMN_LANES, np.float64)
    cost[0] = np.inf
    points: Any = _Medians(new_assignment(data, len(sites), True), least_gain, cost, chords)
    sites = lloyd(points, sites, Stop(_MOST_STEPS, 0.0), unwatched).totals.means
    return cost[0], sites
