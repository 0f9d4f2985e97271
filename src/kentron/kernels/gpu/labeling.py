"""Find each row's nearest center: pick the rows that are due, screen them, settle the close calls.

A row's margin is a lower bound, in the screen's units, on how much farther than its own center
every other one is. Unless it is positive, the row is due. Lists of rows come in any order, which
no result depends on, and their lengths stay on the card.
"""

from typing import Any

import triton
import triton.language as tl
from triton.language import tensor

from kentron.kernels.gpu.measure import squared_distance
from kentron.kernels.gpu.screen import NO_SCORE, ceiling, margin_between, pack, score

# Columns that are 8 apart in a tensor-core result lie in one thread's registers.
_SLOTS = tl.constexpr(8)
WORD = tl.constexpr(32)  # centers for each word of candidates


@triton.jit
def enlist(flags: tensor, count: tensor) -> Any:
    """Places for the flagged entries at the end of a list that is `count` long."""
    ones = flags.to(tl.int32)
    total = tl.sum(ones, 0)
    return tl.atomic_add(count, total, mask=total > 0, sem="relaxed") + tl.cumsum(ones, 0) - 1


@triton.jit(do_not_specialize=["n"])
def pick(
    margins: tensor, labels: tensor, drifts: tensor, fastest: tensor, due: tensor, n_due: tensor,
    n: tensor,
    SHRINK: tl.constexpr, ROWS: tl.constexpr,
) -> None:  # fmt: skip
    """List the rows with no margin, after taking off what the centers' drifts may have cost."""
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    margin = tl.load(margins + row, mask=row < n, other=1.0)
    if SHRINK:
        own = tl.load(drifts + tl.load(labels + row, mask=row < n, other=0))
        margin = (margin - (own + tl.load(fastest).to(tl.float32, bitcast=True))) * (1 - 2.0**-22)
        tl.store(margins + row, margin, mask=row < n)
    is_due = (row < n) & ~(margin > 0)
    tl.store(due + enlist(is_due, n_due), row, mask=is_due)


@triton.jit
def _halves(values: tensor) -> Any:
    ROWS: tl.constexpr = values.shape[0]
    HALF: tl.constexpr = values.shape[1] // 2
    return tl.split(tl.permute(tl.reshape(values, (ROWS, 2, HALF)), (0, 2, 1)))


@triton.jit
def _merge(best: tensor, second: tensor, other_best: tensor, other_second: tensor) -> Any:
    runner_up = tl.minimum(tl.maximum(best, other_best), tl.minimum(second, other_second))
    return tl.minimum(best, other_best), runner_up


@triton.jit
def _two_least(scores: tensor) -> Any:
    """For each row and slot, with no traffic between threads.

    A score's place in its slot replaces its last bits, five at most, so a minimum carries it along.
    """
    CENTERS: tl.constexpr = scores.shape[1]
    place = tl.arange(0, CENTERS)[None, :] // _SLOTS
    kept_bits = tl.full((1, 1), -(CENTERS // _SLOTS), tl.int32)
    # (score & kept_bits) | place. The assembler would spend two instructions on it.
    keys = tl.inline_asm_elementwise(
        "lop3.b32 $0, $1, $2, $3, 0xEA;",
        "=r,r,r,r",
        [scores.to(tl.int32, bitcast=True), kept_bits, place],
        tl.int32,
        is_pure=True,
        pack=1,
    )
    left, right = _halves(keys.to(tl.float32, bitcast=True))
    best, second = tl.minimum(left, right), tl.maximum(left, right)
    for _ in tl.static_range(4):
        if best.shape[1] > _SLOTS:
            best, other_best = _halves(best)
            second, other_second = _halves(second)
            best, second = _merge(best, second, other_best, other_second)
    return best, second


@triton.jit(do_not_specialize=["k"])
def sweep(
    X: tensor, frame: tensor, panels: tensor, norms: tensor, spans: tensor, shelves: tensor,
    due: tensor, n_due: tensor, labels: tensor, margins: tensor, ceilings: tensor, k: tensor,
    D: tl.constexpr, PADDED: tl.constexpr, COLUMNS: tl.constexpr, SPLIT: tl.constexpr,
    ROWS: tl.constexpr, CENTERS: tl.constexpr,
) -> None:  # fmt: skip
    """Give each due row its best center and its margin, or else a ceiling for `settle`."""
    n, shelf = tl.load(n_due), shelves + tl.program_id(0).to(tl.int64) * (ROWS * PADDED)
    for start in range(tl.program_id(0) * ROWS, n, tl.num_programs(0) * ROWS):
        at = start + tl.arange(0, ROWS)
        row = tl.load(due + tl.minimum(at, n - 1)).to(tl.int64)
        high, low, squared_length, reach = pack(X, frame, row, shelf, D, PADDED, COLUMNS, SPLIT)
        best = tl.full((ROWS, _SLOTS), NO_SCORE, tl.float32)
        second = tl.full((ROWS, _SLOTS), NO_SCORE, tl.float32)
        tile_of_best = tl.zeros((ROWS, _SLOTS), tl.int32)
        for first in range(0, k, CENTERS):
            scores = score(
                high, low, reach, panels, norms, spans, first, PADDED, COLUMNS, CENTERS, SPLIT
            )
            tile_best, tile_second = _two_least(scores)
            tile_of_best = tl.where(tile_best < best, first, tile_of_best)
            best, second = _merge(best, second, tile_best, tile_second)

        place = best.to(tl.int32, bitcast=True) & (CENTERS // _SLOTS - 1)
        centers = tile_of_best + place * _SLOTS + tl.arange(0, _SLOTS)[None, :]
        least = tl.min(best, 1)
        label = tl.min(tl.where(best == least[:, None], centers, k - 1), 1)
        label = tl.minimum(label, k - 1)  # a row that overflows may have picked the padding
        runner_up = tl.min(tl.where(centers == label[:, None], second, best), 1)
        # Five bits of each were lost to its place.
        least += tl.abs(least) * 2.0**-17
        runner_up -= tl.abs(runner_up) * 2.0**-17
        upper = ceiling(least, tl.load(spans + label), squared_length, reach, PADDED, SPLIT)
        margin = margin_between(upper, runner_up, squared_length)
        tl.store(labels + row, label, mask=at < n)
        tl.store(margins + row, margin, mask=at < n)
        tl.store(ceilings + row, upper, mask=(at < n) & ~(margin > 0))


@triton.jit(do_not_specialize=["k"])
def settle(
    X: tensor, frame: tensor, panels: tensor, norms: tensor, spans: tensor, shelves: tensor,
    due: tensor, n_due: tensor, labels: tensor, margins: tensor, ceilings: tensor, k: tensor,
    centers: tensor, queues: tensor,
    D: tl.constexpr, PADDED: tl.constexpr, COLUMNS: tl.constexpr, SPLIT: tl.constexpr,
    ROWS: tl.constexpr, CENTERS: tl.constexpr, EXACT_COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Label each due row with the nearest of the centers under its ceiling; the lowest on a tie.

    Each row queues its candidates as words of bits, so that all rows measure one in each round.
    """
    program, n, n_words = tl.program_id(0).to(tl.int64), tl.load(n_due), tl.cdiv(k, WORD)
    shelf = shelves + program * (ROWS * PADDED)
    queue = queues + program * ROWS * n_words + tl.arange(0, ROWS)
    for start in range(tl.program_id(0) * ROWS, n, tl.num_programs(0) * ROWS):
        at = start + tl.arange(0, ROWS)
        row = tl.load(due + tl.minimum(at, n - 1)).to(tl.int64)
        upper = tl.load(ceilings + row)
        high, low, squared_length, reach = pack(X, frame, row, shelf, D, PADDED, COLUMNS, SPLIT)
        n_queued = tl.zeros((ROWS,), tl.int32)
        beyond = tl.full((ROWS,), NO_SCORE, tl.float32)
        tl.debug_barrier()  # all have read the last rows' queues
        for first in range(0, k, CENTERS):
            scores = score(
                high, low, reach, panels, norms, spans, first, PADDED, COLUMNS, CENTERS, SPLIT
            )
            is_out = scores > upper[:, None]
            beyond = tl.minimum(beyond, tl.min(tl.where(is_out, scores, NO_SCORE), 1))
            n_queued = _enqueue(is_out, first, k, queue, n_queued)
        tl.debug_barrier()

        label, least, second = _nearest_queued(X, row, centers, queue, n_queued, D, EXACT_COLUMNS)
        gap = (tl.sqrt(second) - tl.sqrt(least) * (1 + 2.0**-23)) * tl.load(frame + D)
        gap = tl.minimum(gap, NO_SCORE).to(tl.float32) * (1 - 2.0**-22)
        margin = margin_between(upper, beyond, squared_length)
        tl.store(labels + row, label, mask=at < n)
        tl.store(margins + row, tl.where(margin > 0, tl.minimum(margin, gap), 0.0), mask=at < n)


@triton.jit
def _enqueue(is_out: tensor, first: tensor, k: tensor, queue: tensor, n_queued: tensor) -> Any:
    """An entry is a word's first center, above 32 bits that mark the candidates from there on."""
    ROWS: tl.constexpr = is_out.shape[0]
    CENTERS: tl.constexpr = is_out.shape[1]
    if CENTERS > WORD:
        left, right = _halves(is_out)
        n_queued = _enqueue(left, first, k, queue, n_queued)
        n_queued = _enqueue(right, first + CENTERS // 2, k, queue, n_queued)
    else:
        column = tl.arange(0, WORD)
        bits = tl.where(first + column < k, tl.full((WORD,), 1, tl.int32) << column, 0)
        word = tl.sum(tl.where(is_out, 0, bits[None, :]), 1)
        entry = (tl.cast(first, tl.int64) << 32) | word.to(tl.uint32, bitcast=True).to(tl.int64)
        tl.store(queue + n_queued * ROWS, entry, mask=word != 0)
        n_queued += (word != 0).to(tl.int32)
    return n_queued


@triton.jit
def _nearest_queued(
    X: tensor, row: tensor, centers: tensor, queue: tensor, n_queued: tensor,
    D: tl.constexpr, COLUMNS: tl.constexpr,
) -> Any:  # fmt: skip
    """The nearest candidate, and the two least squared distances.

    They come in rising order, and all through the same instructions, so equal centers tie.
    """
    ROWS: tl.constexpr = row.shape[0]
    label, n_read = tl.zeros((ROWS,), tl.int32), tl.zeros((ROWS,), tl.int32)
    first, word = tl.zeros((ROWS,), tl.int32), tl.zeros((ROWS,), tl.int32)
    least = tl.full((ROWS,), float("inf"), tl.float64)
    second = tl.full((ROWS,), float("inf"), tl.float64)
    while tl.max(((word != 0) | (n_read < n_queued)).to(tl.int32), 0) > 0:
        reads = (word == 0) & (n_read < n_queued)
        entry = tl.load(queue + n_read * ROWS, mask=reads, other=0)
        first = tl.where(reads, (entry >> 32).to(tl.int32), first)
        word = tl.where(reads, entry.to(tl.int32), word)
        n_read += reads.to(tl.int32)
        is_live, bit = word != 0, word & -word
        word ^= bit
        # A power of two's exponent is its bit's place.
        place = ((bit.to(tl.float32).to(tl.int32, bitcast=True) >> 23) & 255) - 127
        center = tl.where(is_live, first + place, 0)
        squared = squared_distance(X, row, centers, center, is_live, D, COLUMNS)
        squared = tl.where(is_live, squared, float("inf"))
        label = tl.where(squared < least, center, label)
        second = tl.minimum(second, tl.maximum(least, squared))
        least = tl.minimum(least, squared)
    return label, least, second
