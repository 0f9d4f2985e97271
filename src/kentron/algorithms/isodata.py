"""ISODATA (Ball and Hall, 1965): k-means that drops, splits and merges its clusters.

A round splits until no cluster is spread out, and then merges until no two are close. Lloyd's
algorithm follows each step. The fit ends once a round leaves a number of clusters that an earlier
one left, which it must, since that number is bounded.

No one deviation or distance suits groups of different spreads. So where those thresholds are
unset, a round splits on trial, and the merges undo each split that found no gap.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.algorithms.inputs import Init, open_fit, refuse_sparse
from kentron.algorithms.isodata_moves import TRIAL_PIECES, Clusters, Limits
from kentron.algorithms.kmeans import predict
from kentron.algorithms.rounding import find_lattice, with_values
from kentron.algorithms.sample import stand_in
from kentron.backends.checks import (
    as_random_state,
    check_count,
    invalid,
)
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array

__all__ = ["IsodataSolution", "fit", "predict"]

_MOVE = np.dtype([("round", int), ("move", "U5"), ("count", int), ("n_clusters", int)])
_LEAST_SAMPLE = 32_768
_USUAL_MOST = 1000  # clusters; the merges take memory for each pair


class IsodataSolution(NamedTuple):
    centers: Array
    labels: Array
    distances: Array
    inertia: float
    n_iter: int  # rounds
    weights: Array  # each cluster's share of the total weight
    history: Array  # a record for each move: round, move, count, n_clusters
    min_size: float


def fit(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    min_size: float | None = None,
    max_std: float | None = None,
    min_distance: float | None = None,
    max_merges: int | None = None,
    min_clusters: int = 1,
    max_clusters: int | None = None,
    init: Init = "k-means++",
    max_iter: int = 20,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> IsodataSolution:
    """Cluster the rows of `X`. The parameters are those of `kentron.ISODATA`."""
    refuse_sparse(X, "ISODATA", "Pass X.toarray(), or reduce X first")
    rows, k, init = open_fit(X, n_clusters, sample_weight, init, n_jobs, as_points, TRIAL_PIECES)
    max_iter = check_count("max_iter", max_iter)
    least, most = _check_range(min_clusters, k, max_clusters, rows.shape[0])
    merges = most if max_merges is None else check_count("max_merges", max_merges, least=0)
    for name, value in ("min_size", min_size), ("max_std", max_std), ("min_distance", min_distance):
        if value is not None and not (isinstance(value, Real) and float(value) >= 0):
            raise invalid(name, value, "None or a number of at least 0")

    random = as_random_state(random_state)
    field = _stand_in(rows, k, random) if max_std is None and min_distance is None else rows
    size = _usual_size(rows, k) if min_size is None else np.ldexp(min_size, rows.weight_exponent)
    lengths = (None if x is None else np.ldexp(x, rows.exponent) for x in (max_std, min_distance))
    state = Clusters(field, Limits(size, next(lengths), next(lengths), merges, least, most))

    state.settle(kmeans.starting_centers(field, k, init, random))
    seen = set()
    while state.round < max_iter:
        state.round += 1
        state.split()
        state.merge()
        if state.k in seen:
            break
        seen.add(state.k)
    if field is not rows:
        state.adopt(rows)
    found = state.finish(rows, renumber=isinstance(init, str))
    return IsodataSolution(
        *(found.centers, found.labels, found.distances, found.inertia, state.round, found.weights),
        history=np.array(state.history, _MOVE),
        min_size=float(np.ldexp(size, -rows.weight_exponent)),
    )


def _stand_in(rows: LocalRows, k: int, random: np.random.RandomState) -> LocalRows:
    """The rows to look for gaps in: not too many, and with no gaps that rounding left."""
    rows = stand_in(rows, k, _LEAST_SAMPLE, random)
    X = rows.inward(rows.matrix)
    lattice = find_lattice(X[rows.weights > 0])
    if not lattice.is_scale.any():
        return rows
    return with_values(rows, X + lattice.noise(len(X), random) * lattice.is_scale)


def _check_range(least: int, k: int, most: int | None, n_rows: int) -> tuple[int, int]:
    least = check_count("min_clusters", least)
    most = max(2 * k, _USUAL_MOST) if most is None else check_count("max_clusters", most)
    if not least <= k <= most:
        raise ValueError(
            f"n_clusters={k} is the number to start from, so it must lie from "
            f"min_clusters={least} to max_clusters={most}."
        )
    return least, min(most, n_rows)


def _usual_size(rows: LocalRows, k: int) -> float:
    """The weight of a quarter of the root of the rows, or of an even cluster if that is less."""
    weights = rows.data.weights[rows.data.weights > 0]
    n = len(weights) or rows.shape[0]
    return min(math.sqrt(n), n / k) / 4 * (np.median(weights) if len(weights) else 1.0)
