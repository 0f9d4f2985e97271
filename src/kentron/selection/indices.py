"""The classic criteria of one fit. Those that compare clusters are NaN for a single one."""

import math

import numpy as np

from kentron.algorithms.outlines import separations
from kentron.algorithms.search import Found
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals
from kentron.selection.silhouette import silhouettes


def criteria(rows: LocalRows, found: Found, n_rows: int) -> dict[str, float]:
    """`rows` may be a weighted sample that stands for `n_rows` rows."""
    labels, distances, inertia = rows.nearest(found.centers)
    weights, k = rows.weights, len(found.centers)
    sizes = np.bincount(labels, weights, k)
    used = sizes > 0
    silhouette = variance_ratio = overlap = math.nan
    if (k_used := int(used.sum())) > 1:
        silhouette = weights @ silhouettes(rows, labels) / sizes.sum()
        variance_ratio = between_scatter(found.totals) / found.cost if found.cost else math.inf
        variance_ratio *= (n_rows - k_used) / (k_used - 1)
        radii = np.bincount(labels, weights * rows.inward(distances), k)[used] / sizes[used]
        overlap = _davies_bouldin(radii, separations(found.centers[used]))
    return {
        "inertia": inertia,
        "silhouette": silhouette,
        "calinski_harabasz": variance_ratio,
        "davies_bouldin": overlap,
    }


def between_scatter(totals: Totals) -> float:
    """The clusters' weighted squared distances from the overall mean."""
    offsets = totals.means - totals.means[totals.weights.argmax()]
    offsets -= totals.weights @ offsets / totals.weights.sum()
    return float(totals.weights @ np.einsum("ij,ij->i", offsets, offsets))


def _davies_bouldin(radii: Array, separations: Array) -> float:
    overlaps = (radii + radii[:, None]) / np.where(separations > 0, separations, np.inf)
    return float(overlaps.max(axis=1).mean())
