"""Rousseeuw's silhouette (1987): how much nearer a row is to its own cluster than to the next."""

from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.outlines import totals_of
from kentron.backends.checks import as_matrix, as_random_state, check_choice, check_count, is_sparse
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array
from kentron.backends.tensors import to_host
from kentron.kernels.pairs import BLOCK_ROWS, TILE_ROWS, DenseRows, SparseRows
from kentron.kernels.products import WideRows
from kentron.kernels.silhouette import Blocks, Bounds, Groups, count_left, measure_all, measure_near

_MOST_SUMS = 32  # for each row; or as many as it has values
_WIDE = 64  # columns, from which products are quicker than differences
_WORTH_PRUNING = 0.6  # the share of the pairs that costs as much as all of them by differences
_PROBES = 32  # rows that try the bounds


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
    sizes, n = np.bincount(labels), len(labels)
    # NumPy sorts 16-bit keys in linear time.
    order = np.argsort(labels.astype(np.uint16) if len(sizes) <= 2**16 else labels, kind="stable")
    sizes, weights = sizes[sizes > 0], rows.weights[order]
    starts, labels = np.concatenate(([0], sizes.cumsum())), np.arange(len(sizes)).repeat(sizes)
    totals = np.add.reduceat(weights, starts[:-1])
    groups = Groups(labels, weights, starts, totals, np.empty(n), np.full(n * with_others, np.inf))
    _measure(rows, order, groups)
    return _Distances(order, groups.own, totals[labels] - weights, groups.other)


def _measure(rows: LocalRows, order: Array, groups: Groups) -> None:
    """By all pairs, or by those that bounds leave, whichever is less work."""
    (n, d), k, crew = rows.shape, len(groups.totals), rows.data.crew
    is_dense = not is_sparse(rows.matrix)
    is_wide = is_dense and d >= _WIDE
    # Products halve the work of all pairs, beside which the bounds' own then counts.
    budget = _WORTH_PRUNING / 2 - 2 * k / n if is_wide else _WORTH_PRUNING
    blocks = bounds = None
    if len(groups.other):
        size = BLOCK_ROWS if is_wide else BLOCK_ROWS // 2  # whose table stays in the L2 cache
        blocks = _blocks(groups, size, max(_MOST_SUMS, rows.data.rows.values.size // n))
        if is_dense and (budget > 0 or blocks is None):
            bounds = _bounds(rows, order, groups)
    if blocks is None or (bounds and _share_left(rows, order, groups, bounds) < budget):
        ordered = _in_order(rows, order)
        rows.run(measure_near, crew, ordered, groups, bounds or Bounds(ordered, np.zeros(0)))
    elif is_wide:
        rows.run(measure_all, crew, WideRows(rows.data.rows.values, order, d), groups, blocks)
    else:
        rows.run(measure_all, crew, _in_order(rows, order), groups, blocks)


def _bounds(rows: LocalRows, order: Array, groups: Groups) -> Bounds:
    by_row = np.empty_like(order)
    by_row[order] = groups.labels
    sums = totals_of(rows, by_row, len(groups.totals))
    return Bounds(DenseRows(sums.means, rows.shape[1]), sums.scatter / groups.totals)


def _share_left(rows: LocalRows, order: Array, groups: Groups, bounds: Bounds) -> float:
    """Of the pairs, by a few rows."""
    some = np.arange(_PROBES) * len(order) // _PROBES
    n_left = count_left(_in_order(rows, order[some]), groups.labels[some], groups.starts, bounds)
    return n_left / (_PROBES * len(order))


def _blocks(groups: Groups, size: int, most_sums: int) -> Blocks | None:
    """Even blocks, in a number that shares out evenly; or None if they need too many sums."""
    n, n_tiles = len(groups.labels), -(-len(groups.labels) // TILE_ROWS)
    count = min(4 * -(-n // (4 * size)), n_tiles)
    edges = np.minimum(np.arange(count + 1) * n_tiles // count * TILE_ROWS, n)
    before, after = groups.labels[edges[1:-1] - 1], groups.labels[edges[1:-1]]
    is_split = np.zeros(len(groups.totals), bool)
    is_split[before[before == after]] = True
    if (n_split := np.count_nonzero(is_split)) > most_sums:
        return None
    slots = np.where(is_split, is_split.cumsum() - 1, -1)
    return Blocks(edges, min(size, n), slots, np.zeros((n_split, n)))


def _in_order(rows: LocalRows, order: Array) -> Any:
    if not is_sparse(rows.matrix):
        return DenseRows(rows.inward(rows.matrix.take(order, axis=0)), rows.shape[1])
    X = rows.matrix[order]
    used, columns = np.unique(X.indices, return_inverse=True)
    return SparseRows(rows.inward(X.data), columns, X.indptr.astype(np.intp), len(used))
