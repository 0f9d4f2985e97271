"""Fit sparse rows without their empty columns, of which hashed text has a million."""

from dataclasses import replace

import numpy as np

from kentron.backends.checks import is_sparse
from kentron.backends.local import LocalRows, fetched
from kentron.backends.points import Array
from kentron.backends.rows import Rows


def without_empty_columns(
    rows: Rows, k: int, centers: Array | None
) -> tuple[LocalRows, Array] | None:
    """Narrower rows and which columns they keep, if that pays. The `centers` lose nothing."""
    if not isinstance(rows, LocalRows) or not is_sparse(X := rows.matrix):
        return None
    if k * X.shape[1] < X.nnz:  # the centers are the lesser part of a step
        return None
    is_used = np.zeros(X.shape[1], bool)
    is_used[X.indices[: X.nnz]] = is_used[0] = True
    if centers is not None and not _are_most(is_used):
        is_used |= (centers != 0).any(axis=0)
    if _are_most(is_used):
        return None
    numbers = np.cumsum(is_used, dtype=X.indices.dtype) - 1
    parts = X.data[: X.nnz], numbers.take(X.indices[: X.nnz]), X.indptr
    matrix = type(X)(parts, (X.shape[0], int(numbers[-1]) + 1))
    narrower = fetched(rows, matrix, rows.data.weights, None, rows.data.crew)
    return replace(narrower, keep_margins=rows.keep_margins), np.flatnonzero(is_used)


def _are_most(is_used: Array) -> bool:
    return 4 * int(np.count_nonzero(is_used)) > 3 * len(is_used)


def with_empty_columns(centers: Array, kept: Array, n_columns: int) -> Array:
    whole = np.zeros((len(centers), n_columns), centers.dtype)
    whole[:, kept] = centers
    return whole
