"""Each cluster's running sums, kept up by the rows that move.

The sums are of differences from an anchor, a row of the cluster. So an offset in the data costs no
digits, and the mean of equal rows is that row. They are added in an order that the labels alone
fix, so any number of threads gives the same bits.

An anchor triples the cost of a sparse row. So a sparse cluster has none until its sums prove to
need one.
"""

from typing import NamedTuple

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.jit import inline, inner, kernel, portable
from kentron.kernels.memory import Array, empty, flatten, private, zeros
from kentron.kernels.simd import add_freely, item
from kentron.kernels.sweep import Labeling

# A sum keeps the rounding of all that it ever held. Past ten lost bits it is made afresh.
_WORN = 2.0**10
_MAX_PARTS = 64
NO_ANCHOR = -1


class Totals(NamedTuple):
    """All that the algorithms learn from a pass over the rows."""

    means: Array  # a cluster with no rows keeps its center
    weights: Array
    counts: Array  # of the rows that weigh something
    scatter: Array  # the weighted squared distances to the mean
    n_moved: int


class Ledger(NamedTuple):
    sums: Array  # for each cluster, weighted: its d differences, their squares, and 1
    counts: Array
    anchors: Array  # each a row, or NO_ANCHOR
    needs_anchor: Array
    peaks: Array  # the most that the last two sums have held


@portable
def new_ledger(k: int, d: int) -> Ledger:
    return Ledger(
        zeros((k, d + 2), np.float64),
        zeros(k, np.intp),
        zeros(k, np.intp),
        zeros(k, np.uint8),
        zeros((k, 2), np.float64),
    )


@kernel
def tally(data: Data, labeling: Labeling, ledger: Ledger, afresh: bool) -> Totals:
    """Book the moves of the last sweep, or `afresh` every row, as if all had moved."""
    rows, k = data.rows, len(ledger.counts)
    n_moved = rows.n_rows if afresh else _count_moves(data, labeling)
    means = empty((k, rows.n_columns), np.float64)
    weights, scatter, counts = empty(k, np.float64), empty(k, np.float64), empty(k, np.intp)
    totals = Totals(means, weights, counts, scatter, n_moved)
    afresh = 3 * n_moved > rows.n_rows
    while True:
        if afresh:
            _open_ledger(data, labeling.labels, ledger)
        # A part must book enough to pay for its own k-by-d table.
        n_terms = (rows.n_rows if afresh else 2 * n_moved) * (rows.values.size // rows.n_rows + 2)
        n_parts = n_terms // (4096 + 16 * ledger.sums.size)
        n_parts = max(1, min(n_parts, data.n_blocks, _MAX_PARTS))
        parts = private(n_parts - 1, ledger.sums.size, np.float64)
        part_counts = private(n_parts - 1, k, np.intp)
        spares = private(data.crew.size, rows.spare_size(), np.float64)
        job = (data, labeling, ledger, parts, part_counts, spares, afresh)
        share(data.crew, n_parts, _book_part, job)
        _add_parts(ledger, parts, part_counts)
        if _read_ledger(data, ledger, labeling.centers, totals, afresh):
            return totals
        afresh = True


@inner
def _count_moves(data: Data, labeling: Labeling) -> int:
    n_moved = 0
    for block in range(data.n_blocks):
        n_moved += labeling.n_moves[block]
        if len(data.weights):  # a row of weight zero is as good as absent
            start = block * data.block
            for number in range(labeling.n_moves[block]):
                n_moved -= data.weight(labeling.move(start, number)[0]) == 0
    return n_moved


@inner
def _open_ledger(data: Data, labels: Array, ledger: Ledger) -> None:
    """Clear it, and anchor each cluster at its heaviest row, which cannot be far from its mean."""
    k = n_open = len(ledger.counts)
    _clear(flatten(ledger.sums), 0, ledger.sums.size)
    for cluster in range(k):
        ledger.anchors[cluster] = ledger.counts[cluster] = 0
        ledger.peaks[cluster, 0] = ledger.peaks[cluster, 1] = 0
    for row in range(len(labels)):
        cluster = item(labels, row)
        if data.weight(row) > ledger.peaks[cluster, 1]:
            ledger.anchors[cluster] = row
            ledger.peaks[cluster, 1] = data.weight(row)
            n_open -= 1
            if n_open == 0 and len(data.weights) == 0:
                break
    for cluster in range(k if data.rows.spare_size() > 0 else 0):
        if not ledger.needs_anchor[cluster]:
            ledger.anchors[cluster] = NO_ANCHOR


@inner
def _clear(values: Array, start: int, stop: int) -> None:
    for at in range(start, stop):
        values[np.uintp(at)] = 0


@inner
def _book_part(
    part: int,
    seat: int,
    data: Data,
    labeling: Labeling,
    ledger: Ledger,
    parts: Array,
    part_counts: Array,
    spares: Array,
    afresh: bool,
) -> None:
    """The first part books straight into the ledger."""
    sums, counts = flatten(ledger.sums), ledger.counts
    if part > 0:
        sums, counts = parts[part - 1], part_counts[part - 1]
        _clear(sums, 0, ledger.sums.size)
        _clear(counts, 0, len(ledger.counts))
    books, labels = (ledger.anchors, sums, counts, spares[seat]), labeling.labels
    n_parts = len(parts) + 1
    for block in range(data.n_blocks * part // n_parts, data.n_blocks * (part + 1) // n_parts):
        start, stop = data.span(block)
        if afresh:
            for row in range(start, stop):
                data.rows.prefetch_ahead(row)
                _book(data, row, int(item(labels, row)), 1, books)
        else:
            for number in range(labeling.n_moves[block]):
                data.rows.prefetch_row(labeling.move(start, number)[0])
            for number in range(labeling.n_moves[block]):
                row, former = labeling.move(start, number)
                _book(data, row, former, -1, books)
                _book(data, row, int(item(labels, row)), 1, books)


@inline
def _book(data: Data, row: int, cluster: int, sign: int, books: tuple[Array, ...]) -> None:
    anchors, sums, counts, spare = books
    weight, d = sign * data.weight(row), data.rows.n_columns
    if weight != 0:
        at = cluster * (d + 2)
        squared = data.rows.add_difference(row, item(anchors, cluster), weight, sums, at, spare)
        sums[np.uintp(at + d)] += weight * squared
        sums[np.uintp(at + d + 1)] += weight
        counts[cluster] += sign


@inner
def _add_parts(ledger: Ledger, parts: Array, part_counts: Array) -> None:
    sums = flatten(ledger.sums)
    for part in range(len(parts)):
        more = parts[part]
        for at in range(len(sums)):
            sums[at] += more[at]
        for cluster in range(len(ledger.counts)):
            ledger.counts[cluster] += part_counts[part, cluster]


@inner
def _read_ledger(data: Data, ledger: Ledger, centers: Array, totals: Totals, afresh: bool) -> bool:
    """Fill `totals`, and say whether the sums are as accurate as they need or can be."""
    sums, peaks, means = ledger.sums, ledger.peaks, totals.means
    k, d = centers.shape
    accurate = True
    for cluster in range(k):
        count = ledger.counts[cluster]
        squares = weight = scatter = 0.0
        if count == 0:
            _clear(flatten(sums), cluster * (d + 2), (cluster + 1) * (d + 2))
            peaks[cluster, 0] = peaks[cluster, 1] = 0
            for j in range(d):
                means[cluster, j] = centers[cluster, j]
        else:
            squares = scatter = sums[cluster, d]
            weight = sums[cluster, d + 1]
            data.rows.copy_row(ledger.anchors[cluster], means, cluster)
            scatter -= _add_mean_offset(sums[cluster], weight, means[cluster])
        peaks[cluster, 0] = max(peaks[cluster, 0], squares)
        peaks[cluster, 1] = max(peaks[cluster, 1], weight)
        if not (peaks[cluster, 0] <= _WORN**2 * scatter and peaks[cluster, 1] <= _WORN * weight):
            accurate &= afresh and ledger.anchors[cluster] != NO_ANCHOR
            ledger.needs_anchor[cluster] = True
        totals.weights[cluster] = weight
        totals.counts[cluster] = count
        totals.scatter[cluster] = max(scatter, 0.0)
    return accurate


@inline
def _add_mean_offset(sums: Array, weight: float, mean: Array) -> float:
    """Move `mean` off the anchor, and return the scatter that this saves."""
    saved = 0.0
    for j in range(len(mean)):
        anchor, offset = item(mean, j), item(sums, j)
        # Undoing the anchor before the division keeps sums of integers exact.
        moved = (anchor * weight + offset) / weight
        mean[np.uintp(j)] = moved if offset != 0 else anchor
        saved = add_freely(saved, offset * (offset / weight))
    return saved
