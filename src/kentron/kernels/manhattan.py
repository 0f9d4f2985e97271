"""Manhattan distances on dense rows: a screen in float32, settled in float64.

Since |y - z| = 2 max(y, z) - y - z, a center's score is the sum of max(y, z) - z / 2.
`data` is a `Data` of `Dense` rows.
"""

from typing import Any

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.dense import Dense, run_of_rows
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.manhattan_grid import new_grid
from kentron.kernels.memory import Array, empty, private, stack, zeros
from kentron.kernels.panels import PANEL, Terms, count_panels, multiply_panel
from kentron.kernels.shuffles import count_bits
from kentron.kernels.simd import (
    LANES,
    bits,
    item,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
    total,
    where,
    widen,
)

_LONGEST, _UNDERFLOW = 2.0**100, np.float32(2.0**-100)
_MOST_COLUMNS = 2**17  # that the error bound holds for


@kernel
def label(data: Any, centers: Array, labels: Array, changed: Array) -> int:
    """Relabel the rows, flag the clusters that `changed`, and return how many rows moved."""
    rows, (k, d) = data.rows, centers.shape
    panels = zeros((count_panels(k), d + 1, PANEL), np.float32)
    # A score is off by at most 1.5 (d + 3) 2^-24 (|y| + |z|), and |z| <= |y| + |y - z|.
    error, longest = (d + 4) * 2.0**-21, 0.0
    for center in range(k):
        signed = length = 0.0
        for j in range(d):
            z = (centers[center, j] - rows.origin[j]) * rows.scale
            panels[center // PANEL, j, center % PANEL] = z
            signed, length = signed + z, length + abs(z)
        panels[center // PANEL, d, center % PANEL] = -signed / 2
        longest = max(longest, length)
    if longest > _LONGEST or d > _MOST_COLUMNS:
        error = np.inf
    grid = new_grid(panels, k if error < np.inf and rows.coarse_pays(k) else 0, longest)
    words = private(data.crew.size, rows.tile_size(LANES) // 4, np.int32)
    tiles = private(data.crew.size, rows.tile_size(LANES), np.float32)
    scores = private(data.crew.size, (k + PANEL) * LANES, np.float32)
    moves = empty(data.n_blocks, np.intp)
    screen = (centers, panels, np.float32(error), grid, tiles, words, scores)
    share(data.crew, data.n_blocks, _label_block, (data, screen, labels, changed, moves))
    n_moved = 0
    for block in range(data.n_blocks):
        n_moved += moves[block]
    return n_moved


@inner
def _label_block(
    block: int, seat: int, data: Any, screen: Any, labels: Array, changed: Array, moves: Array
) -> None:
    centers, panels, error, grid, tiles, words, all_scores = screen
    rows, k, tile, scores = data.rows, len(centers), tiles[seat], all_scores[seat]
    new, limits = stack(LANES, np.uint32), stack(LANES, np.float32)
    start, stop = data.span(block)
    n_moved, coarse = 0, len(grid.panels) > 0
    for first in range(start, stop, LANES):
        rows.pack(run_of_rows(first, k), tile)
        reach, moved = _reach(tile, rows.n_columns), (2 << min(LANES, stop - first) - 1) - 1
        while True:
            doubt = grid.round_tile(tile, words[seat], reach) if coarse else reach
            fetched, pace = 0, 0 if rows.n_columns < 8 else LANES // len(panels) + 1
            for panel in range(len(panels)):
                for lane in range(fetched, min(fetched + pace, LANES)):
                    rows.prefetch_row(first + LANES + lane)
                fetched += pace
                if coarse:
                    grid.score_panel(words[seat], panel, scores)
                else:
                    multiply_panel(tile, Terms(panels), panel, _add_larger, scores)
            least, second = _rank(scores, k, new)
            limit = least + (doubt if coarse else (reach + least) * error + _UNDERFLOW)
            unsure = moved & ~bits(limit < second)
            if not coarse or count_bits(unsure) <= LANES // 2:
                break
            coarse = False  # the grid does not tell these centers apart

        store(limits, 0, limit)
        while unsure != 0:
            lane, unsure = lowest_bit(unsure), unsure & unsure - 1
            new[lane] = _settle(rows, first + lane, centers, scores, lane, limits[lane])
        if first + LANES <= stop:
            moved &= ~bits(load(labels, first, LANES) == load(new, 0, LANES))
        while moved != 0:
            lane, moved = lowest_bit(moved), moved & moved - 1
            old = item(labels, first + lane)
            labels[np.uintp(first + lane)] = item(new, lane)
            if old != item(new, lane) and data.weight(first + lane) > 0:
                n_moved += 1
                for cluster in old, item(new, lane):
                    if not changed[cluster]:  # threads share this cache line
                        changed[cluster] = True
    moves[block] = n_moved


@inline
def _reach(tile: Array, d: int) -> Any:
    """What turns a score into |y| + |y - z| / 2."""
    reach = splat(np.float32(0), LANES)
    for j in range(d):
        y = load(tile, j * LANES, LANES)
        reach = reach + maximum(y * 0.5, y * -1.5)
    return reach


@inline
def _rank(scores: Array, k: int, centers: Array) -> Any:
    """Each lane's two least scores. `centers` get that of the first."""
    least = second = splat(np.float32(np.inf), LANES)
    best = splat(np.uint32(0), LANES)
    for center in range(k):
        score = load(scores, center * LANES, LANES)
        best = where(score < least, center, best)
        least, second = minimum(score, least), minimum(maximum(score, least), second)
    store(centers, 0, best)
    return least, second


@inline
def _add_larger(y: Any, z: float, sums: Any) -> Any:
    return sums + maximum(y, z)


@inner
def _settle(rows: Dense, row: int, centers: Array, scores: Array, lane: int, limit: float) -> int:
    best, least = 0, np.inf
    for center in range(len(centers)):
        if not item(scores, center * LANES + lane) > limit:
            distance = _distance(rows, row, centers, center)
            if distance < least:
                best, least = center, distance
    return best


@inline
def _distance(rows: Dense, row: int, centers: Array, center: int) -> float:
    """The distance that defines "nearest": float64 differences, summed as NumPy would."""
    d, distance = rows.n_columns, 0.0
    if d >= 8:
        sums = splat(0.0, 8)
        for j in range(0, d - 7, 8):
            step = widen(load(rows.values, row * d + j, 8)) - load(centers, center * d + j, 8)
            sums = sums + maximum(step, step * -1)
        distance = total(sums)
    for j in range(d & -8, d):
        distance += abs(item(rows.values, row * d + j) - item(centers, center * d + j))
    return distance


@kernel
def distances(data: Any, centers: Array, labels: Array, out: Array) -> None:
    """Fill `out[row, 0]` for each row's own center, or with no `labels`, `out[row, center]`."""
    share(data.crew, data.n_blocks, _distances_block, (data, centers, labels, out))


@inner
def _distances_block(
    block: int, seat: int, data: Any, centers: Array, labels: Array, out: Array
) -> None:
    start, stop = data.span(block)
    for row in range(start, stop):
        for place in range(out.shape[1]):
            center = int(item(labels, row)) if len(labels) else place
            out[row, place] = _distance(data.rows, row, centers, center)
