"""What is kept for each row: in memory for a small table, and else in temporary files."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kentron.backends.scratch import allocate, pieces, spill
from kentron.tables.columns import Floats, Indices
from kentron.tables.encoders import Columns
from kentron.tables.findings import Findings, added
from kentron.tables.preparation import Preparation
from kentron.tables.roles import read_weights

_MOST_HELD_OUT = 0.05


class Rows(NamedTuple):
    X: Floats
    is_wild: NDArray[np.bool_]
    weights: Floats | None
    fitting_weights: Floats | None  # How much each counts in placing the centers.
    findings: Findings


def totals_of(labels: Indices, k: int, weights: Floats | None = None) -> NDArray[Any]:
    """The count or weight of each cluster, and last that of the label -1."""
    counts = (
        np.bincount(labels[rows] + 1, None if weights is None else weights[rows], k + 1)
        for rows in pieces(len(labels))
    )
    return np.roll(sum(counts), -1)


def encode_rows(
    blocks: Iterable[Columns], n_rows: int, preparation: Preparation, weight: str | None
) -> Rows:
    is_wild = allocate(n_rows, np.bool_)
    weights = None if weight is None else allocate(n_rows, np.float64)
    findings: Findings = {}

    def features() -> Iterator[Floats]:
        start = 0
        for columns in blocks:
            X, wild, found = preparation.transform(columns)
            rows = slice(start, start := start + len(X))
            is_wild[rows] = wild
            if weights is not None:
                weights[rows] = read_weights(columns[str(weight)])
            findings.update(added(findings, found))
            yield X

    if n_rows > preparation.rows_in_memory:
        X: Floats = spill(features())
    else:
        X = _stacked(features(), n_rows)
    return Rows(X, is_wild, weights, _without_wild(weights, is_wild, preparation), findings)


def _stacked(blocks: Iterator[Floats], n_rows: int) -> Floats:
    """Unlike `concatenate`, this holds only one block beside the result."""
    first = next(blocks)
    X = first if len(first) == n_rows else np.empty((n_rows, first.shape[1]), first.dtype)
    X[: (start := len(first))] = first
    for block in blocks:
        X[start : (start := start + len(block))] = block
    return X


def _without_wild(
    weights: Floats | None, is_wild: NDArray[np.bool_], preparation: Preparation
) -> Floats | None:
    """Wild rows only get a label, as long as they are few."""
    if weights is None:
        wild_share = np.count_nonzero(is_wild) / len(is_wild)
    else:
        wild_share = weights.sum(where=is_wild) / weights.sum()
    is_held_out = not preparation.keeps_outliers and wild_share <= _MOST_HELD_OUT
    if not wild_share or not (is_held_out or preparation.is_of_places):
        return weights
    tame = allocate(len(is_wild), np.float64)
    for rows in pieces(len(tame)):
        tame[rows] = np.where(is_wild[rows], 0, 1 if weights is None else weights[rows])
    return tame
