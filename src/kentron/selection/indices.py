"""Calinski-Harabasz and Davies-Bouldin, from a fit's own sums. Both are NaN for one cluster."""

import math

import numpy as np

from kentron.backends.points import Array, Totals


def calinski_harabasz(totals: Totals, n_rows: int) -> float:
    """The variance between the clusters over that within them. Higher is better."""
    k = np.count_nonzero(totals.weights)
    if not 1 < k < n_rows:
        return math.nan
    offsets = totals.means - totals.means[totals.weights.argmax()]
    offsets -= totals.weights @ offsets / totals.weights.sum()
    between = float(totals.weights @ np.einsum("ij,ij->i", offsets, offsets))
    within = float(totals.scatter.sum())
    return between / within * (n_rows - k) / (k - 1) if within else math.inf


def davies_bouldin(radii: Array, separations: Array) -> float:
    """How much each cluster overlaps its worst neighbor, on average. Lower is better.

    `radii` are the mean distances to the centers, and `separations` the distances among them.
    """
    if len(radii) < 2:
        return math.nan
    overlaps = (radii + radii[:, None]) / np.where(separations > 0, separations, np.inf)
    return float(overlaps.max(axis=1).mean())
