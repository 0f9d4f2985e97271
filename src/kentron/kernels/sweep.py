"""Label each row with its nearest center, skipping the rows that cannot have changed.

A row's margin is a lower bound on how much farther than its own center all the others are. When
the centers move, it shrinks by the drift of its own plus the largest drift of another (Hamerly's
bounds, folded into one number). Only a row whose margin has run out is looked at again.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import MAX_BLOCK, Data
from kentron.kernels.dense import squared_gap
from kentron.kernels.jit import inline, inner, kernel, portable
from kentron.kernels.memory import Array, empty, private, stack, zeros
from kentron.kernels.panels import PANEL
from kentron.kernels.screen import Batch, judge, rank, relative_error, settle
from kentron.kernels.simd import LANES, bits, fma, item, load, lowest_bit, splat, store

_DUE_SIZE = MAX_BLOCK + 2 * LANES
# Each update rounds a margin, so it is pushed down by more than rounding could push it up.
_DOWN = np.float32(1 - 2.0**-22)
_UP = 1 + 2.0**-20


class Labeling(NamedTuple):
    labels: Array
    margins: Array  # in the screen's units; empty where none are kept
    centers: Array  # those that the labels and margins refer to
    moves: Array  # from the start of each block: a former label, over the row's offset
    n_moves: Array  # for each block, in the last sweep

    @inline
    def move(self, start: int, number: int) -> tuple[int, int]:
        """A row that moved in the block at `start`, and its former label."""
        packed = item(self.moves, start + number)
        return start + (packed & 0xFFFFFFFF), packed >> 32


class Scan(NamedTuple):
    """The centers in each form, and the threads' scratch space."""

    panels: Any
    targets: Any
    tiles: Array
    words: Array
    scores: Array
    coarse: bool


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
def sweep(data: Data, labeling: Labeling, centers: Array, record_moves: bool) -> None:
    rows = data.rows
    shrink = empty(len(centers), np.float32)
    _follow(labeling.centers, centers, rows.scale, shrink)
    k, n_seats = len(centers), data.crew.size
    coarse = rows.coarse_pays(k)
    tiles = private(n_seats, rows.tile_size(LANES), np.float32)
    words = private(n_seats, rows.tile_size(LANES) // 4 if coarse else 0, np.int32)
    scores = private(n_seats, (k + PANEL) * LANES, np.float32)
    scan = Scan(
        rows.panels(centers, coarse), rows.single_targets(centers), tiles, words, scores, coarse
    )
    share(data.crew, data.n_blocks, _sweep_block, (data, labeling, shrink, scan, record_moves))


@inner
def _follow(known: Array, centers: Array, scale: float, shrink: Array) -> None:
    """Move `known` to `centers`, and find what that costs the margins of each cluster."""
    k, d = centers.shape
    largest = runner_up = 0.0
    for center in range(k):
        shrink[center] = np.sqrt(squared_gap(known, center, centers, center, d)) * scale * _UP
        for j in range(d):
            known[center, j] = centers[center, j]
        drift = np.float64(shrink[center])
        runner_up, largest = max(runner_up, min(drift, largest)), max(drift, largest)
    for center in range(k):
        shrink[center] += runner_up if shrink[center] == largest else largest


@inner
def _sweep_block(
    block: int, seat: int, data: Data, labeling: Labeling, shrink: Array, scan: Scan, record: bool
) -> None:
    rows, k = data.rows, len(shrink)
    labels, margins, moves = labeling.labels, labeling.margins, labeling.moves
    space, coarse = (scan.tiles[seat], scan.words[seat], scan.scores[seat]), scan.coarse
    start, stop = data.span(block)
    due, old, new = stack(_DUE_SIZE, np.uint32), stack(LANES, np.uint32), stack(LANES, np.uint32)
    lanes = stack(LANES, np.float32)

    n_due = _list_due(labels, margins, shrink, start, stop, due)
    n_moves = first = 0
    while first < n_due:
        batch, in_use = Batch(start, due, first, k), (2 << min(LANES, n_due - first) - 1) - 1
        if not _find_nearest(rows, batch, in_use, scan, space, coarse, new, lanes):
            coarse = False  # eight bits cannot tell these centers apart
            continue
        for lane in range(LANES):
            row = batch.row(lane)
            old[lane] = item(labels, row)
            if len(margins) > 0:
                margins[np.uintp(row)] = lanes[lane]

        moved = in_use & ~bits(load(old, 0, LANES) == load(new, 0, LANES))
        while moved != 0:
            lane, moved = lowest_bit(moved), moved & moved - 1
            offset = item(due, first + lane)
            labels[np.uintp(start + offset)] = item(new, lane)
            if record:
                moves[np.uintp(start + n_moves)] = np.int64(item(old, lane)) << 32 | offset
                n_moves += 1
        first += LANES
    labeling.n_moves[block] = n_moves


@inline
def _find_nearest(
    rows: Any,
    batch: Batch,
    in_use: int,
    scan: Scan,
    space: Any,
    coarse: bool,
    labels: Array,
    margins: Array,
) -> bool:
    """Fill in each lane's label and margin. Coarse scores may fail to."""
    (_, rounded), (_, _, scores) = scan.panels, space
    lengths, doubt = rows.score(batch, scan.panels, space, coarse)
    label, best, second = rank(scores, batch.k)
    store(labels, 0, label)
    patience = LANES * batch.k
    if coarse:
        for lane in range(LANES):
            margins[lane] = rounded.radius(item(labels, lane))
        best = fma(doubt * 2, load(margins, 0, LANES), best)
        # About as many float64 distances as would cost what float32 scores do.
        patience = patience * rows.n_columns // (12 * rows.n_columns + 1200)
    margin, limit = judge(best, second, lengths, relative_error(rows.depth))
    store(margins, 0, margin)
    unsure = in_use & ~bits(splat(np.float32(0), LANES) < margin)
    return unsure == 0 or settle(rows, batch, unsure, limit, scores, scan.targets, patience, labels)


@inline
def _list_due(
    labels: Array, margins: Array, shrink: Array, start: int, stop: int, due: Array
) -> int:
    """Shrink the margins, and list the offsets of those that ran out, and two tiles of padding."""
    n_due = 0
    if len(margins):
        for offset in range(stop - start):
            row = start + offset
            margin = item(margins, row) * _DOWN - item(shrink, item(labels, row))
            margins[np.uintp(row)] = margin
            due[np.uintp(n_due)] = offset
            n_due += not margin > 0
    else:
        n_due = stop - start
        for offset in range(n_due):
            due[offset] = offset
    last = item(due, max(n_due - 1, 0))
    for lane in range(2 * LANES):
        due[np.uintp(n_due + lane)] = last
    return n_due
