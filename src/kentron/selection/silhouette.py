"""Rousseeuw's silhouette (1987): how much nearer a row is to its own cluster than to the next."""

from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.outlines import totals_of
from kentron.backends.checks import as_matrix, as_random_state, check_choice, check_count, is_sparse
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array
from kentron.backends.tensors import to_host
from kentron.kernels.pairs import DenseRows, SparseRows
from kentron.kernels.silhouette import Grouped, cluster_distances

_MOST_SUMS = 32  # for each row; or as many as it has columns, where the clusters are not tiny
_ROWS_TO_FILL_TILES = 64


def silhouette_samples(
    X: Any, labels: Any, *, metric: str = "euclidean", n_jobs: int | None = None
) -> Array:
    """Each row's silhouette, exactly, in memory that grows only with the size of `X`.

    With `a` a row's mean Euclidean distance to the other rows of its cluster, and `b` its least
    mean distance to the rows of another cluster, the silhouette is ``(b - a) / max(a, b)``.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The rows.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as numbers or text. There must be at least two clusters.
    metric : {"euclidean", "l2"}
        The only distance, under both of scikit-learn's names for it.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.

    Returns
    -------
    ndarray of shape (n_rows,)
        Values from -1 to 1. A row that is alone in its cluster gets 0.

    Examples
    --------
    >>> from kentron import silhouette_samples
    >>> silhouette_samples([[0], [2], [10]], [0, 0, 5]).tolist()
    [0.8, 0.75, 0.0]
    """
    check_choice("metric", metric, ("euclidean", "l2"))
    X = as_matrix(X)
    names, numbers = number_labels(labels, X.shape[0])
    if len(names) < 2:
        raise ValueError(
            "A silhouette compares clusters, but all the rows have the same label. "
            "Give labels for at least 2 clusters."
        )
    return silhouettes(as_points(X, n_clusters=X.shape[0], n_jobs=n_jobs), numbers)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of `silhouette_samples`.

    Parameters
    ----------
    X, labels, metric, n_jobs
        As for `silhouette_samples`.
    sample_size : int, optional
        Score a random subset of this many rows. The time grows with the square of the rows.
    random_state : int or NumPy generator, optional
        Fixes the subset, which is the one that scikit-learn draws.

    Returns
    -------
    float
        From -1 to 1; higher is better.

    Examples
    --------
    >>> from kentron import silhouette_score
    >>> round(silhouette_score([[0], [1], [10], [11]], ["a", "a", "b", "b"]), 2)
    0.9
    """
    if sample_size is not None:
        X = as_matrix(X)
        size = check_count("sample_size", sample_size, least=2)
        kept = as_random_state(random_state).permutation(X.shape[0])[:size]
        X, labels = X[kept], number_labels(labels, X.shape[0])[1][kept]
    return float(silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs).mean())


def number_labels(labels: Any, n_rows: int) -> tuple[Array, Array]:
    """The distinct labels in order, and each row's place among them."""
    labels = np.asarray(to_host(labels))
    if labels.shape != (n_rows,):
        raise ValueError(f"labels has shape {labels.shape}, but needs one a row: ({n_rows},).")
    try:
        names, numbers = np.unique(labels, return_inverse=True)
    except TypeError:
        names = None
    if names is None or (names != names).any():
        raise ValueError(
            "labels must be all numbers or all text, with none missing. "
            "Drop the rows that have no label, or give them one."
        )
    return names, numbers


def silhouettes(rows: LocalRows, labels: Array) -> Array:
    """For rows of positive weight, with labels from 0. The means are weighted."""
    found = _distances(rows, labels, with_others=True)
    inside = np.divide(found.own, found.peers, out=found.other.copy(), where=found.peers > 0)
    larger = np.maximum(inside, found.other)
    values = np.zeros(len(labels))
    values[found.order] = (found.other - inside) / np.where(larger > 0, larger, 1)
    return values


def mean_pair_distances(rows: LocalRows, labels: Array) -> float:
    """The sum over the clusters of their pairs' distances over their size, for unweighted rows."""
    found = _distances(rows, labels, with_others=False)
    return float((found.own / (found.peers + 1)).sum() / 2)


class _Distances(NamedTuple):
    order: Array  # of the rows in the other fields
    own: Array  # the weighted sum of the distances within the row's cluster
    peers: Array  # the weight of that cluster's other rows
    other: Array  # the least mean distance to another cluster


def _distances(rows: LocalRows, labels: Array, with_others: bool) -> _Distances:
    sizes = np.bincount(labels)
    # NumPy sorts 16-bit keys in linear time.
    order = np.argsort(labels.astype(np.uint16) if len(sizes) <= 2**16 else labels, kind="stable")
    grouped = _group(rows, order, sizes[sizes > 0])
    own, other = np.empty(len(order)), np.full(len(order) * with_others, np.inf)
    rows.run(cluster_distances, rows.data.crew, grouped, own, other)
    return _Distances(order, own, grouped.totals[grouped.labels] - grouped.weights, other)


def _group(rows: LocalRows, order: Array, sizes: Array) -> Grouped:
    starts = np.concatenate(([0], sizes.cumsum()))
    labels = np.arange(len(sizes)).repeat(sizes)
    weights = rows.weights[order]
    totals = np.add.reduceat(weights, starts[:-1])
    if is_sparse(rows.matrix):
        X = rows.matrix[order]
        used, columns = np.unique(X.indices, return_inverse=True)
        sparse = SparseRows(rows.inward(X.data), columns, X.indptr.astype(np.intp), len(used))
        return Grouped(sparse, labels, weights, starts, sparse, np.zeros(0), totals, _MOST_SUMS)
    X = rows.inward(rows.matrix.take(order, axis=0))
    by_row = np.empty_like(labels)
    by_row[order] = labels
    sums = totals_of(rows, by_row, len(sizes))
    dense, means = DenseRows(X, X.shape[1]), DenseRows(sums.means, X.shape[1])
    most_sums = max(_MOST_SUMS, min(X.shape[1], len(X) // _ROWS_TO_FILL_TILES))
    return Grouped(dense, labels, weights, starts, means, sums.scatter / totals, totals, most_sums)
