"""The rows of one Lloyd run with their labels and sums: `Points`, for compiled code."""

from typing import NamedTuple

import numpy as np

from kentron.kernels.data import Data
from kentron.kernels.jit import inner, kernel, portable
from kentron.kernels.measure import measure
from kentron.kernels.memory import Array, borrow, empty, zeros
from kentron.kernels.sweep import Labeling, new_labeling, sweep
from kentron.kernels.tally import Ledger, Totals, new_ledger, tally


class Assignment(NamedTuple):
    data: Data
    labeling: Labeling
    ledger: Ledger

    @portable
    def assign(self, centers: Array) -> Totals:
        begun = self.ledger.is_open()
        sweep(self.data, self.labeling, centers, begun)
        return tally(self.data, self.labeling, self.ledger, not begun)

    @portable
    def recount(self) -> Totals:
        afresh = len(self.ledger.sums) > 0  # Numba would compile `tally` anew for a literal True
        return tally(self.data, self.labeling, self.ledger, afresh)

    @portable
    def farthest(self, count: int) -> tuple[Array, Array]:
        distances = borrow(self.labeling.moves, np.float64)  # they are booked by now
        measure(self.data, self.labeling.labels, self.labeling.centers, distances)
        rows, clusters = zeros(count, np.intp), empty(count, np.intp)
        n_found = _list_farthest(self.data, distances, rows)
        for place in range(n_found):
            clusters[place] = self.labeling.labels[rows[place]]
        return rows[:n_found], clusters[:n_found]

    @portable
    def move(self, rows: Array, clusters: Array) -> None:
        for place in range(len(rows)):
            self.labeling.relabel(rows[place], clusters[place])


@portable
def new_assignment(data: Data, k: int, keep_margins: bool) -> Assignment:
    return Assignment(data, new_labeling(data, k, keep_margins), new_ledger(k, data.rows.n_columns))


@inner
def _list_farthest(data: Data, distances: Array, rows: Array) -> int:
    """Fill `rows` by falling distance, the lower row first on a tie, and return their number."""
    n_found, bar = 0, 0.0
    for row in range(len(distances)):
        if distances[row] > bar and data.weight(row) > 0:
            n_found = min(n_found + 1, len(rows))
            place = n_found - 1
            while place > 0 and distances[rows[place - 1]] < distances[row]:
                rows[place] = rows[place - 1]
                place -= 1
            rows[place] = row
            if n_found == len(rows):
                bar = distances[rows[n_found - 1]]
    return n_found


@kernel
def farthest(assignment: Assignment, count: int) -> tuple[Array, Array]:
    return assignment.farthest(count)
