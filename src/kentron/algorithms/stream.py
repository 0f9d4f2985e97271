"""Centers that are the running means of a stream of batches."""

from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.lloyd import mean_variance
from kentron.algorithms.outlines import separations
from kentron.backends.local import LocalPoints
from kentron.backends.points import Array, Nearest, Totals
from kentron.kernels.assignment import Assignment
from kentron.kernels.jit import kernel

_DRIFT = 8  # in a fair batch, a center's lag behind its rows' mean costs about as much as one row


class Stream(NamedTuple):
    """All that is kept between batches."""

    centers: Array  # float64, in which late batches are not rounded away
    weights: Array  # of the rows that each center has absorbed


def learn(
    stream: Stream,
    X: Any,
    sample_weight: Any,
    reassignment_ratio: float,
    n_jobs: int | None,
    label_by: Any = None,
) -> tuple[Stream, Nearest | None]:
    """Absorb one batch. Its weights count as they are, beside those of the earlier ones.

    `label_by` is a float type. The batch is then labeled too, by the new centers in that type.
    """
    rows, centers = kmeans.prepare(X, stream.centers, sample_weight, n_jobs)
    points = rows.points(len(centers))
    before = Stream(centers, np.ldexp(stream.weights, rows.weight_exponent))
    stream = Stream(centers.copy(), before.weights.copy())
    if rows.run(absorb, points.state, *stream)[-1] and reassignment_ratio > 0:
        _make_room(stream, before, points.recount())
    reassign(stream, points, reassignment_ratio)
    stream = Stream(rows.outward(stream.centers), np.ldexp(stream.weights, -rows.weight_exponent))
    if label_by is None:
        return stream, None
    points.assign(rows.inward(stream.centers.astype(label_by)))
    return stream, points.nearest()


@kernel
def absorb(points: Assignment, centers: Array, weights: Array) -> tuple[float, float, float, bool]:
    """Update the stream.

    Return the batch's mean cost, the squared shift, the mean variance, and whether it has drifted.
    """
    totals = points.assign(centers)
    scatter = lags = worst = shift = weight = 0.0
    for cluster in range(len(centers)):
        more = totals.weights[cluster]
        if more > 0:
            weights[cluster] += more
            share, squared = more / weights[cluster], 0.0
            for j in range(centers.shape[1]):
                # From the batch's side, so that a center with no past lands exactly on its mean.
                lag = centers[cluster, j] - totals.means[cluster, j]
                centers[cluster, j] = totals.means[cluster, j] + lag * (1 - share)
                squared += lag * lag
            scatter, lags = scatter + totals.scatter[cluster], lags + more * squared
            worst = max(worst, (1 - share) * more * squared)
            shift, weight = shift + share * share * squared, weight + more
    has_drifted = worst * points.data.rows.n_rows > _DRIFT * scatter
    return (scatter + lags) / weight, shift, mean_variance(totals), has_drifted


def _make_room(stream: Stream, before: Stream, batch: Totals) -> None:
    """Give rows from a new region their own center, where merging two others costs less (Ward).

    Otherwise a sorted stream would keep all its centers where it began.
    """
    past = before.weights
    lags = ((batch.means - before.centers) ** 2).sum(axis=1)
    gains = past * (batch.weights / np.where(past > 0, stream.weights, 1)) * lags
    prices = past * (past[:, None] / np.where(past > 0, past + past[:, None], 1))
    prices *= separations(before.centers) ** 2
    np.fill_diagonal(prices, np.inf)
    for cluster in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > prices.min())]:
        heir, freed = sorted(divmod(int(prices.argmin()), len(past)), key=lambda one: -past[one])
        if gains[cluster] > prices[heir, freed]:
            stream.centers[cluster], stream.weights[cluster] = (
                before.centers[cluster],
                past[cluster],
            )
            _move(stream, freed, heir, batch.means[cluster], batch.weights[cluster])
            prices[[heir, freed]] = prices[:, [heir, freed]] = np.inf
            gains[[heir, freed]] = 0


def _move(stream: Stream, center: int, heir: int, place: Array, weight: float) -> None:
    """Start a center anew, and leave its rows to the `heir`."""
    centers, weights = stream
    if weights[center] > 0:
        weights[heir] += weights[center]
        centers[heir] += (centers[center] - centers[heir]) * weights[center] / weights[heir]
    centers[center], weights[center] = place, weight


def reassign(stream: Stream, points: LocalPoints, ratio: float) -> None:
    """Move starved centers to the batch's farthest rows, where that gains more than it loses.

    The rows of such a center go to its nearest neighbor. So a small, far group keeps its center.
    """
    centers, weights = stream
    starved = np.flatnonzero(weights < ratio * weights.max())
    if len(starved) == 0:
        return
    rows, labels = points.farthest(len(starved))
    row_weights = points.rows.data.weights
    starved = starved[np.argsort(weights[starved], kind="stable")]
    for center, row, label in zip(starved, rows, labels, strict=False):
        place = points.rows.inward(points.rows.take(np.array([row])))[0]
        weight = row_weights[row] if len(row_weights) else 1.0
        gain = weight * ((centers - place) ** 2).sum(axis=1).min()
        gaps = ((centers - centers[center]) ** 2).sum(axis=1)
        gaps[center] = np.inf
        heir = gaps.argmin()
        if label != center and gain > weights[center] * gaps[heir]:
            _move(stream, int(center), int(heir), place, weight)
