"""Each cluster's running sums, kept up by the rows that move.

The sums are of differences from an anchor, a row of the cluster. So an offset in the data costs no
digits, and the mean of equal rows is that row. They are added in an order that the labels alone
fix, so any number of threads gives the same bits.

An anchor triples the cost of a sparse row. So a sparse cluster has none until its sums prove to
need one.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share, share_range
from kentron.kernels.data import ROWS_AHEAD, Data
from kentron.kernels.jit import inline, inner, kernel, portable
from kentron.kernels.memory import Array, empty, flatten, private, stack, zeros
from kentron.kernels.simd import add_freely, item, load, store
from kentron.kernels.sweep import Labeling

# A sum keeps the rounding of all that it ever held. Past ten lost bits it is made afresh.
_WORN = 2.0**10
_MAX_PARTS = 64
_CACHED_SUMS = 2**15  # about as many as stay near one core
NO_ANCHOR = -1
# The tail of a line of sums: the weighted squared differences, the weights, and the rows.
_SQUARES, _WEIGHT, _COUNT = -8, -7, -6


class Totals(NamedTuple):
    """All that the algorithms learn from a pass over the rows."""

    means: Array  # a cluster with no rows keeps its center
    weights: Array
    counts: Array  # of the rows that weigh something
    scatter: Array  # the weighted squared distances to the mean
    n_moved: int


@portable
def new_totals(k: int, d: int, n_moved: int) -> Totals:
    means, weights = empty((k, d), np.float64), empty(k, np.float64)
    return Totals(means, weights, empty(k, np.intp), empty(k, np.float64), n_moved)


class Ledger(NamedTuple):
    sums: Array  # a line for each cluster: its weighted differences, and then a tail
    anchors: Array  # each a row, or NO_ANCHOR
    needs_anchor: Array
    peaks: Array  # the most that the tail's squares and weight have held

    @inline
    def is_open(self) -> bool:
        """Whether any row is booked."""
        for cluster in range(len(self.sums)):  # noqa: SIM110 (Numba has no `any`)
            if self.sums[cluster, _COUNT] != 0:
                return True
        return False


@portable
def new_ledger(k: int, d: int) -> Ledger:
    return Ledger(
        zeros((k, (d + 7 & -8) + 8), np.float64),
        zeros(k, np.intp),
        zeros(k, np.uint8),
        zeros((k, 2), np.float64),
    )


@kernel
def tally(data: Data, labeling: Labeling, ledger: Ledger, afresh: bool) -> Totals:
    """Book the moves of the last sweep, or `afresh` every row, as if all had moved."""
    rows, k, size = data.rows, len(ledger.sums), ledger.sums.size
    n_moved = rows.n_rows if afresh else _count_moves(data, labeling)
    totals, is_worn = new_totals(k, rows.n_columns, n_moved), stack(1, np.uint8)
    afresh, row_size = 3 * n_moved > rows.n_rows, rows.booking_terms() + 2
    while True:
        if afresh:
            _choose_anchors(data, labeling.labels, ledger)
        # A part of the rows must book enough to pay for a table of its own.
        n_terms = (rows.n_rows if afresh else 2 * n_moved) * row_size
        n_parts = max(1, min(n_terms // (4096 + 16 * size), data.n_blocks, _MAX_PARTS))
        # A group of clusters needs no table, but must read all the labels.
        wanted = max(2 * data.crew.size // n_parts, size // _CACHED_SUMS)
        n_groups = max(1, min(wanted, k, row_size // 24, n_terms // 8192))
        parts = private(n_parts - 1, size, np.float64)
        spares = private(data.crew.size, rows.spare_size(), np.float64)
        job = (data, labeling, ledger, parts, n_groups, spares, afresh)
        share(data.crew, n_parts * n_groups, _book_part, job)
        is_worn[0] = False
        reading = (data, ledger, parts, labeling.centers, totals, afresh, is_worn)
        share_range(data.crew, k, n_parts * size, _read_ledger, reading)
        if not is_worn[0]:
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
def _choose_anchors(data: Data, labels: Array, ledger: Ledger) -> None:
    """Anchor each cluster at its heaviest row, which cannot be far from its mean."""
    k = n_open = len(ledger.sums)
    for cluster in range(k):
        ledger.anchors[cluster] = 0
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
    task: int,
    seat: int,
    data: Data,
    labeling: Labeling,
    ledger: Ledger,
    parts: Array,
    n_groups: int,
    spares: Array,
    afresh: bool,
) -> None:
    """Book one part's rows in one group of clusters. The first part goes straight to the ledger."""
    (part, group), n_parts, (k, width) = divmod(task, n_groups), len(parts) + 1, ledger.sums.shape
    low, high = k * group // n_groups, k * (group + 1) // n_groups
    sums, labels = parts[part - 1] if part > 0 else flatten(ledger.sums), labeling.labels
    if afresh or part > 0:
        _clear(sums, low * width, high * width)
    books = (ledger.anchors, sums, width, spares[seat])
    prefetched = len(labels) - ROWS_AHEAD if data.rows.outruns_prefetch() else 0
    for block in range(data.n_blocks * part // n_parts, data.n_blocks * (part + 1) // n_parts):
        start, stop = data.span(block)
        if afresh:
            for row in range(start, stop):
                if row < prefetched and low <= item(labels, row + ROWS_AHEAD) < high:
                    data.rows.prefetch_row(row + ROWS_AHEAD)
                if low <= item(labels, row) < high:
                    _book(data, row, int(item(labels, row)), 1, books)
        else:
            for number in range(labeling.n_moves[block] if n_groups == 1 else 0):
                data.rows.prefetch_row(labeling.move(start, number)[0])
            for number in range(labeling.n_moves[block]):
                row, former = labeling.move(start, number)
                if low <= former < high:
                    _book(data, row, former, -1, books)
                if low <= item(labels, row) < high:
                    _book(data, row, int(item(labels, row)), 1, books)


@inline
def _book(data: Data, row: int, cluster: int, sign: int, books: tuple[Any, ...]) -> None:
    anchors, sums, width, spare = books
    weight, at = sign * data.weight(row), cluster * width
    if weight != 0:
        squared = data.rows.add_difference(row, item(anchors, cluster), weight, sums, at, spare)
        sums[np.uintp(at + width + _SQUARES)] += weight * squared
        sums[np.uintp(at + width + _WEIGHT)] += weight
        sums[np.uintp(at + width + _COUNT)] += sign


@inner
def _read_ledger(
    start: int,
    stop: int,
    data: Data,
    ledger: Ledger,
    parts: Array,
    centers: Array,
    totals: Totals,
    afresh: bool,
    is_worn: Array,
) -> None:
    """Add the parts and fill `totals`. Sums are worn if less accurate than they need or can be."""
    sums, peaks, means, width = ledger.sums, ledger.peaks, totals.means, ledger.sums.shape[1]
    for part in range(len(parts)):
        for at in range(start * width, stop * width, 8):
            store(sums, at, load(sums, at, 8) + load(parts[part], at, 8))
    for cluster in range(start, stop):
        squares = weight = scatter = 0.0
        is_anchored = ledger.anchors[cluster] != NO_ANCHOR
        if sums[cluster, _COUNT] == 0:
            _clear(sums[cluster], 0, width)
            peaks[cluster, 0] = peaks[cluster, 1] = 0
            for j in range(centers.shape[1]):
                means[cluster, j] = centers[cluster, j]
        else:
            squares, weight = sums[cluster, _SQUARES], sums[cluster, _WEIGHT]
            if is_anchored:
                data.rows.copy_row(ledger.anchors[cluster], means, cluster)
            scatter = squares - _add_mean_offset(sums[cluster], weight, means[cluster], is_anchored)
        peaks[cluster, 0] = max(peaks[cluster, 0], squares)
        peaks[cluster, 1] = max(peaks[cluster, 1], weight)
        if not (peaks[cluster, 0] <= _WORN**2 * scatter and peaks[cluster, 1] <= _WORN * weight):
            if not (afresh and is_anchored):
                is_worn[0] = True
            ledger.needs_anchor[cluster] = True
        totals.weights[cluster] = weight
        totals.counts[cluster] = sums[cluster, _COUNT]
        totals.scatter[cluster] = max(scatter, 0.0)


@inline
def _add_mean_offset(sums: Array, weight: float, mean: Array, is_anchored: bool) -> float:
    """Move `mean` off the anchor, and return the scatter that this saves."""
    saved = 0.0
    for j in range(len(mean)):
        anchor, offset = item(mean, j) if is_anchored else 0.0, item(sums, j)
        # Undoing the anchor before the division keeps sums of integers exact.
        moved = (anchor * weight + offset) / weight
        mean[np.uintp(j)] = moved if offset != 0 else anchor
        saved = add_freely(saved, offset * (offset / weight))
    return saved
