"""Exact cluster sums, kept up by the rows that move.

A value is cut into digits of a few dozen bits, and each place has its own int64 total. Integer
atomics commute, so every run gives the same bits, and a row that leaves takes all of itself along.
There are places enough for the last bit of the smallest value, but a digit of zero is not sent: a
typical float16 or float32 value costs one atomic.

`sums[copy, place, cluster]` holds the d weighted columns and then the weight. `tallies[copy,
cluster]` holds the count, and three digits of the weighted squared distance from the origin.
Programs write to different copies, so that few clusters do not mean a queue at few addresses.

`scales` holds powers of two: the digits' base, and what brings each kind of value below it.
"""

from typing import Any

import triton
import triton.language as tl
from triton.language import tensor

from kentron.kernels.gpu.labeling import enlist
from kentron.kernels.gpu.measure import widen

_ROUNDER = tl.constexpr(1.5 * 2.0**52)  # adding it leaves the nearest integer in the last bits
_ROUNDER_BITS = tl.constexpr(0x4338 << 48)


@triton.jit(do_not_specialize=["n"])
def list_moves(
    labels: tensor, nearest: tensor, weights: tensor, moved: tensor, formers: tensor,
    n_moved: tensor, n: tensor,
    WEIGHTED: tl.constexpr, ROWS: tl.constexpr,
) -> None:  # fmt: skip
    """Set `labels` to `nearest`. List the rows that this moves, if they weigh anything."""
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    former = tl.load(labels + row, mask=row < n, other=0)
    label = tl.load(nearest + row, mask=row < n, other=0)
    moves = former != label
    counts = moves
    if WEIGHTED:
        counts &= tl.load(weights + row, mask=moves, other=0.0) > 0
    place = enlist(counts, n_moved)
    tl.store(moved + place, row, mask=counts)
    tl.store(formers + place, former, mask=counts)
    tl.debug_barrier()  # the compiler may load the labels once for each use
    tl.store(labels + row, label, mask=moves)


@triton.jit
def _add(a: tensor, b: tensor) -> Any:
    """The rounded sum, and exactly what it lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@triton.jit
def _halves(a: tensor) -> Any:
    scaled = a * 2.0**27 + a
    high = scaled - (scaled - a)
    return high, a - high


@triton.jit
def _multiply(a: tensor, b: tensor) -> Any:
    """The rounded product, and exactly what it lost (Dekker, 1971)."""
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


@triton.jit
def _next_digit(value: tensor, base: tensor) -> Any:
    """The nearest integer, and the rest in units of the next place."""
    rounded = value + _ROUNDER
    return rounded.to(tl.int64, bitcast=True) - _ROUNDER_BITS, (value - (rounded - _ROUNDER)) * base


@triton.jit
def _transfer(digits: tensor, table: tensor, target: tensor, source: tensor) -> None:
    """A negative `source` is none."""
    tl.atomic_add(table + target, digits, mask=digits != 0, sem="relaxed")
    tl.atomic_add(table + source, -digits, mask=(digits != 0) & (source >= 0), sem="relaxed")


@triton.jit(do_not_specialize=["k", "width", "n_places", "n_copies"])
def book(
    X: tensor, weights: tensor, labels: tensor, moved: tensor, formers: tensor, n_moved: tensor,
    frame: tensor, scales: tensor, sums: tensor, tallies: tensor, k: tensor, width: tensor,
    n_places: tensor, n_copies: tensor,
    D: tl.constexpr, WEIGHTED: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Carry the moved rows from their former clusters, unless those are -1, to their labels.

    An unspecialized `width` also gives neighboring columns to neighboring threads.
    """
    program, n, base = tl.program_id(0), tl.load(n_moved), tl.load(scales)
    copy, table = (program % n_copies).to(tl.int64), k.to(tl.int64) * width
    mine = sums + copy * n_places * table
    for start in range(program * ROWS, n, tl.num_programs(0) * ROWS):
        at = start + tl.arange(0, ROWS)[:, None]
        inside = at < n
        row = tl.load(moved + at, mask=inside, other=0).to(tl.int64)
        former = tl.load(formers + at, mask=inside, other=-1)
        label = tl.load(labels + row)
        weight = tl.load(weights + row, mask=inside, other=0.0) if WEIGHTED else inside
        target, source = label * width, former * width
        squares = tl.zeros((ROWS, COLUMNS), tl.float64)
        for first in range(0, D, COLUMNS):
            j = first + tl.arange(0, COLUMNS)[None, :]
            x = widen(tl.load(X + row * D + j, mask=inside & (j < D), other=0.0))
            offset = x - tl.load(frame + j, mask=j < D, other=0.0)
            squares += offset * offset
            value = x * tl.load(scales + 1)
            if WEIGHTED:
                value, lost = _multiply(value, weight)
            for place in range(n_places):
                digits, value = _next_digit(value, base)
                if WEIGHTED:
                    more, lost = _next_digit(lost, base)
                    digits += more
                _transfer(digits, mine + place * table, target + j, source + j)

        squared = tl.sum(squares, 1, keep_dims=True) * tl.load(scales + 2) * weight.to(tl.float64)
        if WEIGHTED:
            weight *= tl.load(scales + 3)
            for place in range(n_places):
                digit, weight = _next_digit(weight, base)
                _transfer(digit, mine + place * table, target + D, source + D)
        slot = tl.arange(0, 4)[None, :]
        tally = tl.where(slot == 0, inside.to(tl.int64), 0)
        for square_place in tl.static_range(1, 4):
            square_digit, squared = _next_digit(squared, base)
            tally = tl.where(slot == square_place, square_digit, tally)
        _transfer(tally, tallies + copy * k * 4, label * 4 + slot, former * 4 + slot)


@triton.jit
def _read(
    cells: tensor, wanted: tensor, copy_stride: tensor, place_stride: tensor, n_places: tensor,
    base: tensor,
    COPIES: tl.constexpr,
) -> Any:  # fmt: skip
    """The numbers whose first digits are at `cells`, to 106 bits: a float64 and what it lost."""
    high, low = tl.zeros(cells.shape, tl.float64), tl.zeros(cells.shape, tl.float64)
    copies = cells[None, :, :] + tl.arange(0, COPIES)[:, None, None].to(tl.int64) * copy_stride
    for done in range(n_places):
        at = copies + (n_places - 1 - done) * place_stride
        digits = tl.sum(tl.load(at, mask=wanted[None, :, :], other=0), 0)
        upper = (digits >> 16) << 16  # both parts are exact in float64
        high, lost = _add(high * (1 / base), (digits - upper).to(tl.float64))
        high, more = _add(high, upper.to(tl.float64))
        low = low * (1 / base) + (lost + more)
    return _add(high, low)


@triton.jit(do_not_specialize=["k", "width", "n_places"])
def read(
    sums: tensor, tallies: tensor, centers: tensor, frame: tensor, scales: tensor, n_moved: tensor,
    out: tensor, k: tensor, width: tensor, n_places: tensor,
    D: tl.constexpr, WEIGHTED: tl.constexpr, COPIES: tl.constexpr, CENTERS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Fill `out` with the clusters' totals. One with no rows keeps its center.

    That is k means; k each of weights, counts, scatters and bounds on their errors; and `n_moved`.
    """
    cluster = tl.program_id(0).to(tl.int64) * CENTERS + tl.arange(0, CENTERS)[:, None]
    base, k = tl.load(scales), k.to(tl.int64)
    inside, table, mine = cluster < k, k * width, sums + cluster * width
    count, _ = _read(tallies + cluster * 4, inside, k * 4, 1, 1, base, COPIES)
    squares, _ = _read(tallies + cluster * 4 + 1, inside, k * 4, 1, 3, base, COPIES)
    weight, weight_low = count, tl.zeros(count.shape, tl.float64)
    if WEIGHTED:
        weight, weight_low = _read(
            mine + D, inside, n_places * table, table, n_places, base, COPIES
        )
        weight, weight_low = weight / tl.load(scales + 3), weight_low / tl.load(scales + 3)
    divisor, unit = tl.where(weight > 0, weight, 1.0), 1 / tl.load(scales + 1)
    offsets = tl.zeros((CENTERS, COLUMNS), tl.float64)
    for first in range(0, D, COLUMNS):
        j = first + tl.arange(0, COLUMNS)[None, :]
        wanted = inside & (j < D)
        high, low = _read(mine + j, wanted, n_places * table, table, n_places, base, COPIES)
        # A second step of the division makes the mean of equal rows that very row.
        rough = high / divisor
        product, lost = _multiply(rough, divisor)
        rest = ((high - product) - lost + low - rough * weight_low) / divisor
        kept = tl.load(centers + cluster * D + j, mask=wanted, other=0.0)
        mean = tl.where(weight > 0, (rough + rest) * unit, kept)
        tl.store(out + cluster * D + j, mean, mask=wanted)
        offset = (rough * unit - tl.load(frame + j, mask=j < D, other=0.0)) + rest * unit
        offsets += offset * offset

    square_unit = 1 / tl.load(scales + 2)
    squares *= square_unit
    scatter = tl.maximum(squares - weight * tl.sum(offsets, 1, keep_dims=True), 0.0)
    error = squares * ((D + 8) * 2.0**-51) + count * (square_unit / base / base)
    tl.store(out + k * D + cluster, weight, mask=inside)
    tl.store(out + k * (D + 1) + cluster, count, mask=inside)
    tl.store(out + k * (D + 2) + cluster, scatter, mask=inside)
    tl.store(out + k * (D + 3) + cluster, error, mask=inside)
    tl.store(out + k * (D + 4), tl.load(n_moved).to(tl.float64), mask=tl.program_id(0) == 0)
