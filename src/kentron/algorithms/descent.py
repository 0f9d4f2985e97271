"""One run of Lloyd's algorithm, and the way from its last step to the result that users get."""

from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.lloyd import GOING, Stop, cost_of, lloyd, lloyd_in_memory, unwatched
from kentron.algorithms.progress import Progress
from kentron.algorithms.rule import Rule
from kentron.backends.local import LocalPoints
from kentron.backends.points import Array, Totals
from kentron.backends.rows import Rows

_MOST_RENUMBERINGS = 4
_FEW_COLUMNS = 16


class Solution(NamedTuple):
    centers: Array  # float32 for float32 rows, else float64
    labels: Array
    distances: Array
    inertia: float
    n_iter: int
    weights: Array  # each cluster's share of the total weight


class Descent:
    def __init__(
        self,
        rows: Rows,
        start: Array,
        stop: Stop,
        progress: Progress,
        rule: Rule | None = None,
    ) -> None:
        self._rows, self._stop, self._progress, self._rule = rows, stop, progress, rule
        self._points: Any = rule.points(rows, len(start)) if rule else rows.points(len(start))
        self._descend(rule.admit(rows, start) if rule else start)

    def _descend(self, start: Array) -> None:
        points, watch = self._points, self._progress.begin(self._rows)
        if watch is unwatched and isinstance(points, LocalPoints):
            self.run = points.rows.run(lloyd_in_memory, points.state, start, self._stop)
        else:
            self.run = lloyd(points, start, self._stop, watch)
        self._progress.end(self._rows, self.run)
        self._final: tuple[Array, Totals] | None = None

    def _finish(self) -> tuple[Array, Totals]:
        """Assign the rows to the centers as users get them: from fresh sums, and rounded."""
        if self._final is None:
            centers = self._rows.rounded(self._points.recount().means)
            self._final = centers, self._points.assign(centers)
        return self._final

    def inertia(self) -> float:
        """In the kernels' units."""
        final = self._finish()
        return self._points.cost() if self._rule else cost_of(*final)

    def solution(self, n_iter: int, renumber: bool) -> Solution:
        rows = self._rows
        centers, totals = self._renumber() if renumber else self._finish()
        labels, distances, inertia = self._points.nearest()
        centers = rows.outward(centers).astype(rows.dtype)
        shares = totals.weights / totals.weights.sum()
        return Solution(centers, labels, distances, inertia, n_iter, shares)

    def _renumber(self) -> tuple[Array, Totals]:
        """Put the heaviest cluster first. A row halfway between two may then change sides."""
        for _ in range(_MOST_RENUMBERINGS):
            centers, totals = self._finish()
            order = heaviest_first(totals.weights, centers)
            if (order[1:] > order[:-1]).all():
                return centers, totals
            self._points.renumber(order)
            centers = centers[order]
            totals = self._points.assign(centers)
            if totals.n_moved == 0 or self.run.ending == GOING:
                return centers, totals
            self._descend(totals.means)
        return self._finish()


def heaviest_first(weights: Array, centers: Array) -> Array:
    # Rounding in the sums must not tell equal weights apart.
    return sort_clusters(-(weights * (2**40 / weights.sum())).round(), centers)


def sort_clusters(ranks: Array, centers: Array) -> Array:
    """By rank and then by coordinates, of which there may be too many to sort by all."""
    width = _FEW_COLUMNS
    while True:
        order = np.lexsort((*centers.T[:width][::-1], ranks))
        if width >= centers.shape[1]:
            return order
        keys = np.column_stack([ranks, centers[:, :width]])[order]
        if (keys[1:] != keys[:-1]).any(axis=1).all():
            return order
        width *= _FEW_COLUMNS
