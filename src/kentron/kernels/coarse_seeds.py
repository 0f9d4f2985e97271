"""`Seeds` for wide rows, whose every round would otherwise wait on memory.

Most rows are nearer to a seed than to any candidate. An 8-bit copy of the rows proves that for
nearly all of them, and only the rest are read in full. The costs come out the same to the bit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.coarse import Coarse, round_centers, round_tile
from kentron.kernels.crew import share
from kentron.kernels.data import MAX_BLOCK, Data
from kentron.kernels.dense import Dense, run_of_rows
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.measure import distance_space
from kentron.kernels.memory import Array, private, stack
from kentron.kernels.panels import PANEL, count_panels
from kentron.kernels.screen import Batch, least_squared_distance, pad_due, relative_error
from kentron.kernels.seeds import Seeds, Trial, book_tile, copy_rows, new_trial
from kentron.kernels.simd import (
    EXACT_LANES,
    LANES,
    bits,
    item,
    load,
    lowest_bit,
    minimum,
    prefetch,
    splat,
    store,
    widen,
)
from kentron.kernels.vector import HAS_BYTE_DOT

_DUE_SIZE = MAX_BLOCK + 2 * LANES


def pays_for_seeding(shape: tuple[int, int], k: int) -> bool:
    """The first rounds skip few rows, and small data is not worth the compilation."""
    n, d = shape
    return HAS_BYTE_DOT and 24 <= d <= 2**15 and k >= 8 and n * d * k >= 10**7


class CoarseSeeds(NamedTuple):
    seeds: Seeds
    rows: Dense
    words: Array  # for each tile, the rows' q
    facts: Array  # for each tile, their r^2, a and e

    @portable
    def draw(self, uniforms: Array) -> Array:
        return self.seeds.draw(uniforms)

    @portable
    def attempt(self, rows: Array) -> Trial:
        data, count = self.seeds.data, len(rows)
        candidates = copy_rows(data, rows)
        trial = new_trial(data, candidates)
        rounded = round_centers(candidates, self.rows.origin, self.rows.scale)
        scores = private(data.crew.size, (count + PANEL) * LANES, np.float32)
        tiles, tables = distance_space(data, 3 * count)
        job = (self, trial, rounded, scores, tiles, tables)
        share(data.crew, data.n_blocks, _attempt_block, job)
        trial.add_up()
        return trial

    @portable
    def accept(self, trial: Trial, candidate: int) -> None:
        self.seeds.accept(trial, candidate)


def coarse_space(shape: tuple[int, int], allocate: Callable[..., Array]) -> tuple[Array, Array]:
    """The `words` and `facts` of `CoarseSeeds`."""
    n_tiles, n_words = -(-shape[0] // LANES), -(-shape[1] // 4)
    return allocate((n_tiles, n_words * LANES), np.int32), allocate(
        (n_tiles, 3 * LANES), np.float32
    )


@portable
def new_coarse_seeds(seeds: Seeds, rows: Any, words: Array, facts: Array) -> CoarseSeeds:
    data = seeds.data
    tiles = private(data.crew.size, rows.tile_size(LANES), np.float32)
    share(data.crew, data.n_blocks, _round_block, (data, rows, words, facts, tiles))
    return CoarseSeeds(seeds, rows, words, facts)


@inner
def _round_block(
    block: int, seat: int, data: Data, rows: Dense, words: Array, facts: Array, tiles: Array
) -> None:
    start, stop = data.span(block)
    for first in range(start, stop, LANES):
        lengths = rows.pack(run_of_rows(first, 0), tiles[seat])
        units, loss = round_tile(tiles[seat], data.rows.n_columns, lengths, words[first // LANES])
        store(facts, 3 * first, lengths)
        store(facts, 3 * first + LANES, units)
        store(facts, 3 * first + 2 * LANES, loss)


@inner
def _attempt_block(
    block: int,
    seat: int,
    self: CoarseSeeds,
    trial: Trial,
    rounded: Coarse,
    scores: Array,
    tiles: Array,
    tables: Array,
) -> None:
    data, count = self.seeds.data, len(trial.totals)
    start, stop = data.span(block)
    due = stack(_DUE_SIZE, np.uint32)
    n_due = _list_due(self, start, stop, rounded, count, scores[seat], due)
    table = tables[seat]
    measured = table[2 * count * EXACT_LANES :]
    place = 0
    for first in range(start, stop, EXACT_LANES):
        for candidate in range(count):
            store(table, candidate * EXACT_LANES, splat(np.inf, EXACT_LANES))
        while place < n_due and start + item(due, place) < first + EXACT_LANES:
            if place % EXACT_LANES == 0:
                batch = Batch(start, due, place, count)
                self.rows.batch_distances(batch, trial.targets, tiles[seat], measured)
            lane = start + item(due, place) - first
            for at in range(0, count * EXACT_LANES, EXACT_LANES):
                table[np.uintp(at + lane)] = item(measured, at + place % EXACT_LANES)
            place += 1
        book_tile(self.seeds, trial, block, first, table)


@inline
def _list_due(
    self: CoarseSeeds, start: int, stop: int, rounded: Any, count: int, scores: Array, due: Array
) -> int:
    """List the offsets of the rows that some candidate may take over."""
    rows, facts = self.rows, self.facts
    error, scale = relative_error(rows.n_columns), np.float64(rows.scale)
    n_due, size = 0, self.words.shape[1]
    for first in range(start, stop, LANES):
        for at in range(0, size, 16):
            prefetch(self.words, (first // LANES + 2) * size + at)
        lengths, units = load(facts, 3 * first, LANES), load(facts, 3 * first + LANES, LANES)
        doubt = rounded.doubt(lengths, load(facts, 3 * first + 2 * LANES, LANES))
        for panel in range(count_panels(count)):
            rounded.score_panel(self.words[first // LANES], units, doubt, panel, scores)
        best = load(scores, 0, LANES)
        for candidate in range(1, count):
            best = minimum(load(scores, candidate * LANES, LANES), best)
        safe = load(self.seeds.nearest, first, LANES) * scale * scale < widen(
            least_squared_distance(best, lengths, error)
        )
        lanes = ~bits(safe) & (2 << min(LANES, stop - first) - 1) - 1
        while lanes != 0:
            due[np.uintp(n_due)] = first - start + lowest_bit(lanes)
            n_due, lanes = n_due + 1, lanes & lanes - 1
    pad_due(due, n_due)
    return n_due
