"""Hartigan's single-row moves, which leave optima where Lloyd's algorithm is stuck.

A row that leaves a cluster draws its center away, and the one that it joins comes closer. Counting
that, a move can pay although the row's own center is the nearest. It matters in small clusters.
"""

import numpy as np

from kentron.backends.points import Array, Totals
from kentron.kernels.assignment import Assignment
from kentron.kernels.data import Data
from kentron.kernels.dense import squared_gap
from kentron.kernels.jit import inner, portable
from kentron.kernels.memory import empty
from kentron.kernels.rivals import find_rivals
from kentron.kernels.sweep import Labeling


@portable
def hartigan(points: Assignment, totals: Totals, max_passes: int, least_gain: float) -> int:
    """Move rows while a pass gains more than the least, in place. Return the number of passes."""
    data, labels, means, weights = points.data, points.labeling.labels, totals.means, totals.weights
    row = empty((1, data.rows.n_columns), np.float64)
    for done in range(max_passes):
        rivals = find_rivals(data, labels, means, weights)
        if _move_rows(data, points.labeling, rivals, means, weights, row) <= least_gain:
            return done + 1
    return max_passes


@inner
def _move_rows(
    data: Data, labeling: Labeling, rivals: Array, means: Array, weights: Array, x: Array
) -> float:
    """Return the cost saved."""
    d, labels, gain = data.rows.n_columns, labeling.labels, 0.0
    for row in range(len(labels)):
        old, new = labels[row], rivals[row]
        if old == new:
            continue
        weight = data.weight(row)
        left, joined = weights[old] - weight, weights[new] + weight
        if weight > 0 and left > 1e-6 * weight:
            data.rows.copy_row(row, x, 0)
            saving = squared_gap(x, 0, means, old, d) * (weights[old] / left)
            price = squared_gap(x, 0, means, new, d) * (weights[new] / joined)
            if price < saving * (1 - 1e-9):
                for j in range(d):
                    means[old, j] -= (x[0, j] - means[old, j]) * (weight / left)
                    means[new, j] += (x[0, j] - means[new, j]) * (weight / joined)
                weights[old], weights[new] = left, joined
                labeling.relabel(row, new)
                gain += weight * (saving - price)
    return gain
