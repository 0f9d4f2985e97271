"""Spherical k-means (Dhillon and Modha, 2001): k-means on unit rows, with unit centers.

Between unit vectors, the squared distance is twice the cosine distance.
"""

from typing import Any

import numpy as np

from kentron.algorithms import inputs, kmeans
from kentron.algorithms.descent import Solution
from kentron.algorithms.rule import Rule
from kentron.backends import scratch, threads
from kentron.backends.centers import as_centers
from kentron.backends.checks import (
    as_matrix,
    as_weights,
    is_sparse,
    refuse_no_weight,
    refuse_non_finite,
)
from kentron.backends.opening import placed
from kentron.backends.points import Array, Nearest
from kentron.backends.rows import Rows
from kentron.backends.tensors import is_on_device, to_host
from kentron.kernels.directions import ROWS_PER_TASK, normalize


def fit(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    device: Any = None,
    init: inputs.Init = "k-means++",
    **options: Any,
) -> Solution:
    """Cluster by cosine distance. `options` go to `kmeans.fit`.

    `distances` are one minus the cosines, and `inertia` is their weighted sum.
    """
    unit, blank = directions(placed(X, device), n_jobs)
    counted = weights = _weights(sample_weight, unit)
    if blank.any():
        counted = ~blank * (1.0 if weights is None else weights)
    if counted is not None and not counted.any():
        raise ValueError("No row has a direction: each is all zeros or has a weight of zero.")
    if inputs.is_array(init) and np.iterable(init):
        init = _unit_centers(init, unit.shape[1], "initial centers")
    found = kmeans.fit(
        unit,
        n_clusters,
        sample_weight=counted,
        random_state=random_state,
        n_jobs=n_jobs,
        device=device,
        init=init,
        rule=_UnitCenters(),
        **options,
    )
    nearest = _by_cosine(found.labels, found.distances, blank, weights)
    return found._replace(**nearest._asdict())


def predict(
    X: Any, centers: Any, sample_weight: Any = None, n_jobs: int | None = None, device: Any = None
) -> Nearest:
    """Each row's center of least cosine distance. A row of zeros gets center 0, at distance 1."""
    unit, blank = directions(placed(X, device), n_jobs)
    weights = _weights(sample_weight, unit)
    centers = _unit_centers(centers, unit.shape[1], "centers")
    labels, chords, _ = kmeans.predict(unit, centers, None, n_jobs, device)
    return _by_cosine(labels, chords, blank, weights)


def all_distances(X: Any, centers: Any, n_jobs: int | None = None, device: Any = None) -> Array:
    unit, blank = directions(placed(X, device), n_jobs)
    centers = _unit_centers(centers, unit.shape[1], "centers")
    rows, centers = kmeans.prepare_anywhere(unit, centers, None, n_jobs, device)
    return _cosine_distances(rows.all_distances(centers), blank)


def directions(X: Any, n_jobs: int | None = None) -> tuple[Any, Array]:
    """A copy of `X` with rows of unit length, and which of its rows are all zeros."""
    if is_on_device(X):
        from kentron.backends.gpu import directions as on_card

        return on_card.directions(X)
    X = as_matrix(X)
    allocate = scratch.allocator(X)
    if is_sparse(X):
        unit = X.copy()
        values, starts, out = X.data, X.indptr.astype(np.intp), unit.data
    else:
        unit = allocate(X.shape, X.dtype)
        values, starts, out = X.reshape(-1), np.zeros(0, np.intp), unit.reshape(-1)
    values, lengths = np.ascontiguousarray(values).view(), allocate(X.shape[0], np.float64)
    values.flags.writeable = False  # one compilation serves both kinds of input
    crew = threads.hire(n_jobs, 4 * (len(values) + len(lengths)), len(lengths) // ROWS_PER_TASK + 1)
    threads.run(crew, normalize, crew, values, starts, out, lengths)
    if np.isnan(lengths).any():
        refuse_non_finite(X)
    return unit, lengths == 0


def _weights(sample_weight: Any, unit: Any) -> Any:
    """Checked, and beside the rows."""
    if sample_weight is None:
        return None
    if not is_on_device(unit):
        return as_weights(sample_weight, unit.shape[0])
    from kentron.backends.gpu.directions import weights_beside

    weights, heaviest = weights_beside(sample_weight, unit)
    refuse_no_weight(heaviest)
    return weights


class _UnitCenters(Rule):
    runs_anywhere, knows_columns, follows_means = True, False, True

    def admit(self, rows: Rows, centers: Array) -> Array:
        unit, blank = _rescale(rows.outward(centers), rows.dtype)
        unit[blank, 0] = 1  # the rows cancel out, so every direction suits them equally
        return rows.inward(unit)


def _unit_centers(centers: Any, n_columns: int, name: str) -> Array:
    centers = to_host(centers)
    dtype = as_matrix(centers, name).dtype
    unit, blank = _rescale(as_centers(centers, None, n_columns, name), dtype)
    if blank.any():
        raise ValueError(f"Row {blank.argmax()} of the {name} is all zeros, and has no direction.")
    return unit


def _rescale(centers: Array, dtype: Any) -> tuple[Array, Array]:
    """A center that is as near to unit length as `dtype` gets stays put, so rows can lie on it."""
    unit, blank = directions(centers, 1)
    close = np.abs(np.einsum("ij,ij->i", centers, unit) - 1) <= 16 * np.finfo(dtype).eps
    unit[close] = centers[close]
    return unit, blank


def _by_cosine(labels: Array, chords: Array, blank: Array, weights: Array | None) -> Nearest:
    labels[blank] = 0
    distances = _cosine_distances(chords, blank)
    inertia = (distances if weights is None else distances * weights).sum()
    return Nearest(labels, distances, float(inertia))


def _cosine_distances(chords: Array, blank: Array) -> Array:
    chords *= chords
    chords /= 2
    chords[blank] = 1
    return chords
