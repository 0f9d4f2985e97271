"""How far each cluster spreads: along the columns, and toward each other cluster."""

from typing import NamedTuple

import numpy as np

from kentron.backends.local import LocalRows
from kentron.backends.points import Array

_BLOCK_VALUES = 2**18
# K-means cuts an even cloud into hexagons, whose centers lie this many deviations apart. The
# pieces of a cloud with one peak lie closer.
_NO_GAP = (72 / 5) ** 0.5
_LUCK = 1.5  # few rows show gaps by chance: this share more, over the root of their number


class Outline(NamedTuple):
    deviations: Array  # of each cluster in each column
    toward: Array  # [a, b] is the deviation of a's rows along the line to b
    separations: Array  # between the centers
    evidence: Array  # the number of equal rows that each cluster's weights amount to (Kish)


def outline(rows: LocalRows, labels: Array, centers: Array) -> Outline:
    """All in the kernels' units."""
    k, d = centers.shape
    weights = rows.data.weights
    variances, toward, separations = np.zeros((k, d)), np.zeros((k, k)), np.zeros((k, k))
    order = np.argsort(labels.astype(np.min_scalar_type(k)), kind="stable")
    evidence, size = np.ones(k), max(_BLOCK_VALUES // max(k, d), 16)
    for cluster, members in enumerate(np.split(order, np.bincount(labels, None, k).cumsum()[:-1])):
        lines = centers - centers[cluster]
        separations[cluster] = lengths = np.sqrt(np.einsum("ij,ij->i", lines, lines))
        lines /= np.where(lengths > 0, lengths, 1)[:, None]
        shares = weights[members] if len(weights) else np.ones(len(members))
        if not shares.any():
            continue
        shares = shares / shares.sum()
        evidence[cluster] = 1 / (shares @ shares)
        moments = np.zeros((d, d) if d <= k else 0)
        for start in range(0, len(members), size):
            block = slice(start, start + size)
            offsets = rows.inward(rows.matrix.take(members[block], axis=0)) - centers[cluster]
            offsets *= np.sqrt(shares[block])[:, None]
            if d <= k:  # the cheaper way to the same sums
                moments += offsets.T @ offsets
            else:
                variances[cluster] += np.einsum("ij,ij->j", offsets, offsets)
                toward[cluster] += ((offsets @ lines.T) ** 2).sum(axis=0)
        if d <= k:
            variances[cluster] = moments.diagonal()
            toward[cluster] = np.maximum((lines @ moments * lines).sum(axis=1), 0)
    return Outline(np.sqrt(variances), np.sqrt(toward), separations, evidence)


def gap_ratios(shape: Outline) -> Array:
    """For each pair, its distance over the least that would show a gap between the two."""
    # A center errs toward its own rows. In many dimensions that alone would open a gap.
    errors = (shape.deviations**2).sum(axis=1) / np.maximum(shape.evidence - 1, 1)
    squared = np.maximum(shape.separations**2 - errors - errors[:, None], 0)
    apart = squared / np.where(squared > 0, shape.separations, 1)
    # The geometric mean keeps a cluster that has swallowed two groups from swallowing the rest.
    spread = np.sqrt(shape.toward * shape.toward.T)
    least = spread * _NO_GAP * (1 + _LUCK / np.sqrt(shape.evidence + shape.evidence[:, None]))
    return np.divide(apart, least, out=np.where(shape.separations > 0, np.inf, 0), where=least > 0)
