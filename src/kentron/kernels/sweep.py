"""Label each row with its nearest center, skipping the rows that cannot have changed.

A row's margin is a lower bound on how much farther than its own center all the others are. When
the centers move, it shrinks by the drift of its own plus the largest drift of another (Hamerly's
bounds, folded into one number). Only a row whose margin has run out is looked at again.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share, share_range
from kentron.kernels.data import MAX_BLOCK, Data
from kentron.kernels.dense import IN_ORDER, squared_gap
from kentron.kernels.jit import inline, inner, kernel, portable
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.movers import Movers, find_movers
from kentron.kernels.scan import Scan, find_nearest, new_scan, scan_space
from kentron.kernels.screen import Batch, pad_due
from kentron.kernels.shuffles import TABLE_PIECE, count_bits, look_up, store_picked
from kentron.kernels.simd import COLUMN_LANES, LANES, bits, item, load, lowest_bit, splat, store

_ALL_LANES = -1 if LANES == 64 else 2**LANES - 1
_DUE_SIZE = MAX_BLOCK + 2 * LANES
# Each update rounds a margin, so it is pushed down by more than rounding could push it up.
_DOWN = np.float32(1 - 2.0**-22)
_UP, _UNDO = 1 + 2.0**-20, 1 - 2.0**-20


class Labeling(NamedTuple):
    labels: Array
    margins: Array  # in the screen's units; empty where none are kept
    centers: Array  # those that the labels and margins refer to
    moves: Array  # from the start of each block: a row's offset, over its former label
    n_moves: Array  # for each block, in the last sweep

    @inline
    def is_one_off(self) -> bool:
        """Whether it is for a single sweep. Then it holds that sweep's centers from the start."""
        return len(self.moves) == 0

    @inline
    def move(self, start: int, number: int) -> tuple[int, int]:
        """A row that moved in the block at `start`, and its former label."""
        packed = item(self.moves, start + number)
        return start + (packed >> 32), packed & 0xFFFFFFFF

    @inline
    def relabel(self, row: int, label: int) -> None:
        """Whatever its nearest center is. The next sweep then scans it in full."""
        self.labels[row] = label
        if len(self.margins) > 0:
            self.margins[row] = np.nan


@portable
def new_labeling(data: Data, k: int, keep_margins: bool) -> Labeling:
    n = data.rows.n_rows
    return Labeling(
        zeros(n, np.uint32),
        zeros(n if keep_margins else 0, np.float32),
        zeros((k, data.rows.n_columns), np.float64),
        empty(n, np.int64),
        zeros(data.n_blocks, np.intp),
    )


@kernel
def sweep(data: Data, labeling: Labeling, centers: Array, record_moves: bool) -> bool:
    """Return whether a row was out of the screen's range, as one that is not finite is.

    With `record_moves`, the labels must be those of the last sweep, or have a NaN margin.
    """
    movers = find_movers(
        data, labeling.centers, centers, record_moves and len(labeling.margins) > 0
    )
    k = 0 if labeling.is_one_off() else len(centers)
    shrink = empty(k + TABLE_PIECE, np.float32)[:k]
    following = (labeling.centers, centers, data.rows.scale, shrink)
    share_range(data.crew, len(shrink), centers.size, _follow, following)
    _add_largest_other(shrink)
    scan, strayed = new_scan(data, centers), stack(1, np.uint8)
    strayed[0] = False
    job = (data, labeling, shrink, scan, movers, scan_space(data, scan), record_moves, strayed)
    share(data.crew, data.n_blocks, _sweep_block, job)
    return strayed[0] != 0


@inner
def _follow(
    start: int, stop: int, known: Array, centers: Array, scale: float, drifts: Array
) -> None:
    """Move `known` to `centers`, and find how far that is."""
    d = centers.shape[1]
    for center in range(start, stop):
        drifts[center] = np.sqrt(squared_gap(known, center, centers, center, d)) * scale * _UP
        for j in range(d):
            known[center, j] = centers[center, j]


@inner
def _add_largest_other(drifts: Array) -> None:
    """That makes each drift into what the margins of its cluster lose."""
    largest = runner_up = 0.0
    for center in range(len(drifts)):
        drift = np.float64(drifts[center])
        runner_up, largest = max(runner_up, min(drift, largest)), max(drift, largest)
    for center in range(len(drifts)):
        drifts[center] += runner_up if drifts[center] == largest else largest


@inner
def _sweep_block(
    block: int,
    seat: int,
    data: Data,
    labeling: Labeling,
    shrink: Array,
    everyone: Scan,
    movers: Movers,
    spaces: Any,
    record: bool,
    strayed: Array,
) -> None:
    rows, labels, margins = data.rows, labeling.labels, labeling.margins
    tiles, words, scores = spaces
    space, (start, stop) = (tiles[seat], words[seat], scores[seat]), data.span(block)
    due, again = stack(_DUE_SIZE, np.uint32), stack(_DUE_SIZE, np.uint32)
    new, lanes = stack(LANES, np.uint32), stack(LANES, np.float32)

    n_due, n_moves = _list_due(labels, margins, shrink, start, stop, due), 0
    for stage in range(0 if movers.scan.k > 0 else 1, 2):
        scan = movers.scan if stage == 0 else everyone
        coarse, first, n_again = scan.coarse, 0, 0
        pad_due(due, n_due)
        while first < n_due:
            batch = Batch(start, due, first, scan.k)
            in_use = (2 << min(LANES, n_due - first) - 1) - 1
            if not find_nearest(rows, batch, in_use, scan, space, coarse, new, lanes):
                coarse = False  # eight bits cannot tell these centers apart
                continue
            if bits(load(lanes, 0, LANES) == np.float32(-np.inf)) != 0:
                strayed[0] = True
            for lane in range(LANES if stage == 0 else 0):
                row = batch.row(lane)
                own = item(labels, row)
                before = item(margins, row) + item(shrink, own) * _UNDO
                label, margin = movers.decide(rows, row, own, before, new[lane], lanes[lane])
                new[lane], lanes[lane] = label if label >= 0 else own, margin
                again[n_again] = row - start
                n_again += label < 0 and first + lane < n_due
            n_moves = _write_back(labeling, batch, in_use, new, lanes, record, n_moves)
            first += LANES
        due, again, n_due = again, due, n_again
    if movers.scan.k > 0:
        _sort_moves(labeling.moves, start, start + n_moves)
    labeling.n_moves[block] = n_moves


@inline
def _write_back(
    labeling: Labeling,
    batch: Batch,
    in_use: int,
    new: Array,
    new_margins: Array,
    record: bool,
    n_moves: int,
) -> int:
    """Return the block's new number of moves."""
    labels, margins, old = labeling.labels, labeling.margins, stack(LANES, np.uint32)
    first = batch.row(0)
    if batch.row(LANES - 1) == first + LANES - 1 and in_use == _ALL_LANES:  # one run of rows
        store(old, 0, load(labels, first, LANES))
        store(labels, first, load(new, 0, LANES))
        if len(margins) > 0:
            store(margins, first, load(new_margins, 0, LANES))
        if not record:
            return n_moves
    elif len(margins) == 0:
        for lane in range(LANES):
            old[lane] = item(labels, batch.row(lane))
    else:
        for lane in range(LANES):
            row = batch.row(lane)
            old[lane], margins[np.uintp(row)] = item(labels, row), item(new_margins, lane)
    moved = in_use & ~bits(load(old, 0, LANES) == load(new, 0, LANES))
    while moved != 0:
        lane, moved = lowest_bit(moved), moved & moved - 1
        row = batch.row(lane)
        labels[np.uintp(row)] = item(new, lane)
        if record:
            packed = row - batch.start << 32 | item(old, lane)
            labeling.moves[np.uintp(batch.start + n_moves)] = packed
            n_moves += 1
    return n_moves


@inner
def _sort_moves(moves: Array, start: int, stop: int) -> None:
    """Into row order, so that the sums round the same with the shortcut as without."""
    for end in range(start + 1, stop):
        move, place = moves[end], end
        while place > start and moves[place - 1] > move:
            moves[place] = moves[place - 1]
            place -= 1
        moves[place] = move


@inline
def _list_due(
    labels: Array, margins: Array, shrink: Array, start: int, stop: int, due: Array
) -> int:
    """Shrink the margins, and list the offsets of those that ran out."""
    if len(margins) == 0:
        for offset in range(stop - start):
            due[offset] = offset
        return stop - start
    n_due, whole = 0, (stop - start) & -COLUMN_LANES
    for offset in range(0, whole, COLUMN_LANES):
        losses = look_up(shrink, load(labels, start + offset, COLUMN_LANES))
        left = load(margins, start + offset, COLUMN_LANES) * _DOWN - losses
        store(margins, start + offset, left)
        spent = ~(splat(np.float32(0), COLUMN_LANES) < left)
        store_picked(due, n_due, load(IN_ORDER, 0, COLUMN_LANES) + offset, spent)
        n_due += count_bits(bits(spent))
    for offset in range(whole, stop - start):
        margins[start + offset] = margins[start + offset] * _DOWN - shrink[labels[start + offset]]
        due[n_due] = offset
        n_due += not margins[start + offset] > 0
    return n_due
