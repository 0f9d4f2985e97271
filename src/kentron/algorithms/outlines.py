"""How far each cluster spreads, and whether the rows thin out toward its neighbors."""

from typing import NamedTuple

import numpy as np

from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array, Totals
from kentron.kernels.outlines import Layout, Sums, add_outlines
from kentron.kernels.simd import COLUMN_LANES


class Outline(NamedTuple):
    """The square tables are NaN for a pair that is not linked."""

    deviations: Array  # of each cluster in each column
    evidence: Array  # the number of equal rows that each cluster's weights amount to (Kish)
    toward: Array  # [a, b] is the deviation of a's rows along the line to b
    slopes: Array  # a z-score for a density that falls from both centers to their border


def separations(centers: Array) -> Array:
    """The distance between each two centers."""
    rows = as_points(centers, n_jobs=1)
    return rows.all_distances(rows.inward(centers))


def spanning_tree(lengths: Array) -> list[tuple[float, int, int]]:
    """Prim's algorithm. Each link is its length and its two ends."""
    k = len(lengths)
    reach, source, outside, links = lengths[0], np.zeros(k, np.intp), np.arange(k) > 0, []
    for _ in range(k - 1):
        joined = int(np.where(outside, reach, np.inf).argmin())
        links.append((float(reach[joined]), int(source[joined]), joined))
        outside[joined] = False
        source[lengths[joined] < reach] = joined
        reach = np.minimum(reach, lengths[joined])
    return links


def totals_of(rows: LocalRows, labels: Array | int, k: int) -> Totals:
    """For given labels. A cluster with no rows has the first row for its mean."""
    points = rows.points(k)
    points.state.labeling.labels[:] = labels
    points.state.labeling.centers[:] = rows.inward(rows.take(np.zeros(1, np.intp)))
    return points.recount()


def outline(
    rows: LocalRows, labels: Array, centers: Array, apart: Array, links: Array, repeats: float = 1
) -> Outline:
    """For dense rows, in the kernels' units. `links` is a symmetric mask of pairs that lie `apart`.

    Within one cloud, the density does not dip between two points. That holds too in a prism, such
    as the one through the face that two clusters share. So from a center to that face, a cosine's
    mean is at most zero on one side or the other. `repeats` rows count as one.
    """
    k, d = centers.shape
    a, b = np.nonzero(links & (apart**2 > 0))
    squared = np.full((k, k + -k % COLUMN_LANES), np.nan)
    squared[:, :k] = apart**2
    members = np.argsort(labels.astype(np.min_scalar_type(k)), kind="stable")
    weights = np.bincount(labels, rows.data.weights if len(rows.data.weights) else None, k)
    layout = Layout(
        members, _starts(labels, k), b.copy(), _starts(a, k), centers, weights * 1.0, squared
    )
    sums = Sums(np.zeros((k, d)), np.zeros(k), np.zeros(len(a)), np.zeros((len(a), 3)))
    rows.run(add_outlines, rows.data, layout, sums)

    shares, squares, cosines = sums.slopes.T
    per_share = shares / np.where(squares > 0, squares * repeats, 1)
    toward, slopes = np.full((2, k, k), np.nan)
    toward[a, b] = np.sqrt(sums.along) * apart[a, b]
    # The center was placed on its rows, so the first of them proves nothing.
    slopes[a, b] = (cosines * per_share - 1) / np.sqrt(np.maximum(shares * per_share, 1) / 2)
    evidence = 1 / np.where(weights > 0, sums.squared_shares, 1)
    return Outline(np.sqrt(sums.variances), evidence, toward, np.minimum(slopes, slopes.T))


def _starts(groups: Array, k: int) -> Array:
    return np.append(0, np.bincount(groups, minlength=k).cumsum())
