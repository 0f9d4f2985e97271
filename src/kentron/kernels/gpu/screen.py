"""Scores from float16 tensor cores, with a proven bound on their error.

Write y = (x - origin) * scale for a row, z likewise for a center, p = -2 z, and D = |y - z|. The
true score of a center is s = |z|^2 + y.p = D^2 - |y|^2. The tensor cores see y' and p': the values
rounded to float16 or, for narrow rows, sums of two float16 parts. What that loses is not assumed
but measured, so overflow and subnormal numbers need no rule of their own.

    r >= f + the lengths of y, y' and its high part,   with the floor f = 2^-14 sqrt(d)
    Z >= f + the lengths of p, p' and its high part
    Z >= |p - p'| / q,   with q the typical relative rounding of p'
    R >= (1 + 2 g) (|y - y'| + (q + g) r),   with g = 1.5 (m + 16) 2^-23 for m products
    N  = (1 - 2 g) |z|^2

The `score` is N - R Z + y'.p', as the tensor cores add it up.

Claim. score <= s <= score + 2 R Z + g Z^2.

Proof. |y.p - y'.p'| <= |y - y'| |p| + |y'| |p - p'| <= (|y - y'| + q r) Z. The products are exact.
NVIDIA does not document their addition, so we assume this, and test the claim on any card at hand:
it goes in blocks of b >= 4, whose terms and running sum are aligned to the largest and cut off, not
rounded, no sooner than 23 bits below it, and the block's sum is cut off once more. A block costs
(b + 2) 2^-23 <= 1.5 b 2^-23 times the sum of all magnitudes, at most N + R Z + (1 + 2^-9) r Z. (The
floor lets a subnormal number count as the least normal one.) That leaves g with 24 units of 2^-23.
The factor 1 + 2^-9 takes one, as it only comes with two parts and so with m <= 96. The product of
the two low parts, which is left out, takes two. Rounding y, N and N - R Z to float32 takes three.
So the score differs from N - R Z + y.p by at most g N + g R Z + R Z / (1 + 2 g) <= g N + R Z. The
claim follows, as |z|^2 <= Z^2 / 4, and with at least g |z|^2 to spare on either side.

That spare, with the 2^-28 r^2 that `ceiling` adds, exceeds the error of two float64 distances for
d <= 2^20. So a center whose score lies above another's ceiling is the farther one in float64 too.
If that holds for all but the best, the best is the nearest. If not, the nearest is among those
under its ceiling, and `settle` measures them.

Overflow. A center's p' is clamped, which only makes Z large. A center with |z| > 2^40 is remote:
p' = Z = 0 and N = 2^78, still below s since a row that fits float16 has |y| < 2^26. It has no
ceiling. A row that does not fit has an infinite or NaN R, hence no ceiling either, and no score of
it compares above anything: it is settled against every center.
"""

from typing import Any

import triton
import triton.language as tl
from triton.language import tensor

REMOTE = tl.constexpr(2.0**78)
NO_SCORE = tl.constexpr(2.0**100)  # of the centers that pad the last tile


@triton.constexpr_function
def _typical_rounding(split: bool) -> float:
    return 2.0**-22 if split else 2.0**-12


@triton.constexpr_function
def _cut_off(padded: int, split: bool) -> float:
    """The g of the proof."""
    return 1.5 * (padded * (1 + 2 * split) + 16) * 2.0**-23


@triton.constexpr_function
def _floor(d: int) -> float:
    return 2.0**-14 * d**0.5


@triton.constexpr_function
def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


@triton.jit
def _narrow(values: tensor, SPLIT: tl.constexpr) -> Any:
    """The two float16 parts, and exactly what they lose."""
    high = values.to(tl.float16)
    low, lost = high, values - high.to(values.dtype)
    if SPLIT:
        low = lost.to(tl.float16)
        lost -= low.to(values.dtype)
    return high, low, lost


@triton.jit(do_not_specialize=["k"])
def prepare(
    centers: tensor, former: tensor, frame: tensor, panels: tensor, norms: tensor, spans: tensor,
    drifts: tensor, fastest: tensor, k: tensor,
    D: tl.constexpr, PADDED: tl.constexpr, COLUMNS: tl.constexpr, SPLIT: tl.constexpr,
    CENTERS: tl.constexpr,
) -> None:  # fmt: skip
    """For each center: p', N and Z, and a bound on how far it is from its `former` place.

    `frame` holds the origin and then the scale. `fastest` gets the bits of the largest drift.
    """
    center = tl.program_id(0).to(tl.int64) * CENTERS + tl.arange(0, CENTERS)[:, None]
    inside, scale = center < k, tl.load(frame + D)
    squares = tl.zeros((CENTERS, COLUMNS), tl.float64)
    moves = tl.zeros((CENTERS, COLUMNS), tl.float64)
    losses = tl.zeros((CENTERS, COLUMNS), tl.float64)
    for first in range(0, PADDED, COLUMNS):
        j = first + tl.arange(0, COLUMNS)[None, :]
        here = tl.load(centers + center * D + j, mask=inside & (j < D), other=0.0)
        move = (here - tl.load(former + center * D + j, mask=inside & (j < D), other=0.0)) * scale
        z = (here - tl.load(frame + j, mask=j < D, other=0.0)) * scale
        squares += z * z
        moves += move * move
    norm = tl.sum(squares, 1, keep_dims=True)
    is_near = norm <= 4 * REMOTE
    for first in range(0, PADDED, COLUMNS):
        j = first + tl.arange(0, COLUMNS)[None, :]
        here = tl.load(centers + center * D + j, mask=inside & (j < D), other=0.0)
        p = tl.where(is_near, (tl.load(frame + j, mask=j < D, other=0.0) - here) * scale * 2, 0.0)
        clamped = tl.minimum(tl.maximum(p, -65504.0), 65504.0).to(tl.float32)
        high, low, lost = _narrow(clamped, SPLIT)
        loss = (p - clamped.to(tl.float64)) + lost.to(tl.float64)
        losses += loss * loss
        tl.store(panels + center * (PADDED * (1 + SPLIT)) + j, high, mask=inside)
        if SPLIT:
            tl.store(panels + center * (2 * PADDED) + PADDED + j, low, mask=inside)
    span = tl.maximum(
        2 * tl.sqrt(norm) * (1 + 2.0**-9) + 2 * _floor(D),
        tl.sqrt(tl.sum(losses, 1, keep_dims=True)) * (1 / _typical_rounding(SPLIT)),
    )
    tl.store(spans + center, tl.where(is_near, span * (1 + 2.0**-20), 0.0), mask=inside)
    norm *= 1 - 2 * _cut_off(PADDED, SPLIT)
    tl.store(norms + center, tl.where(is_near, norm, REMOTE), mask=inside)
    drift = tl.sqrt(tl.sum(moves, 1, keep_dims=True)) * (1 + 2.0**-20) + 2.0**-100
    tl.store(drifts + center, drift, mask=inside)
    tl.atomic_max(fastest, tl.max(drift).to(tl.float32).to(tl.int32, bitcast=True), sem="relaxed")


@triton.jit
def _framed(
    X: tensor, frame: tensor, row: tensor, first: tensor, D: tl.constexpr, WIDTH: tl.constexpr
) -> Any:  # fmt: skip
    """Some columns of y in float32, as rows of strips. The frame is exact in the type used.

    Strips spread a row over fewer threads, which shortens the sums along it.
    """
    STRIP: tl.constexpr = min(WIDTH, 32)
    j = first + tl.arange(0, WIDTH // STRIP)[:, None] * STRIP + tl.arange(0, STRIP)[None, :]
    x = tl.load(X + row[:, None, None] * D + j[None, :, :], mask=(j < D)[None, :, :], other=0.0)
    if x.dtype != tl.float64:
        x = x.to(tl.float32)
    origin = tl.load(frame + j, mask=j < D, other=0.0).to(x.dtype)
    return ((x - origin[None, :, :]) * tl.load(frame + D).to(x.dtype)).to(tl.float32)


@triton.jit
def _padded(values: tensor, COLUMNS: tl.constexpr) -> Any:
    ROWS: tl.constexpr = values.shape[0]
    WIDTH: tl.constexpr = values.shape[1]
    if WIDTH < COLUMNS:
        pair = tl.permute(tl.join(values, tl.zeros_like(values)), (0, 2, 1))
        result = _padded(tl.reshape(pair, (ROWS, 2 * WIDTH)), COLUMNS)
    else:
        result = values
    return result


@triton.jit
def pack(
    X: tensor, frame: tensor, row: tensor, shelf: tensor,
    D: tl.constexpr, PADDED: tl.constexpr, COLUMNS: tl.constexpr, SPLIT: tl.constexpr,
) -> Any:  # fmt: skip
    """The parts of y', and then r^2 and R. Rows wider than COLUMNS go to this program's `shelf`."""
    ROWS: tl.constexpr = row.shape[0]
    if PADDED == COLUMNS:
        WIDTH: tl.constexpr = _power_of_two(D)
        y = _framed(X, frame, row, 0, D, WIDTH)
        high, low, lost = _narrow(y, SPLIT)
        high = _padded(tl.reshape(high, (ROWS, WIDTH)), COLUMNS)
        low = _padded(tl.reshape(low, (ROWS, WIDTH)), COLUMNS)
        squares, losses = tl.sum(y * y, 1), tl.sum(lost * lost, 1)
    else:
        squares = tl.zeros((ROWS, COLUMNS), tl.float32)
        losses = tl.zeros((ROWS, COLUMNS), tl.float32)
        tl.debug_barrier()  # all have read the rows that were on the shelf
        for first in tl.range(0, PADDED, COLUMNS, num_stages=2):
            y = tl.reshape(_framed(X, frame, row, first, D, COLUMNS), (ROWS, COLUMNS))
            part, _, lost = _narrow(y, False)
            j = first + tl.arange(0, COLUMNS)[None, :]
            tl.store(shelf + tl.arange(0, ROWS)[:, None] * PADDED + j, part)
            squares += y * y
            losses += lost * lost
        tl.debug_barrier()
        high, low = shelf, shelf
    rounded_up: tl.constexpr = 1 + (D + 64) * 2.0**-23
    cut_off: tl.constexpr = _cut_off(PADDED, SPLIT)
    length = tl.sqrt(tl.sum(squares, 1)) * (rounded_up * (1 + 2.0**-9)) + 2 * _floor(D)
    reach = tl.sqrt(tl.sum(losses, 1)) + (_typical_rounding(SPLIT) + cut_off) * length
    return high, low, length * length, reach * (rounded_up * (1 + 2 * cut_off))


@triton.jit
def score(
    high: tensor, low: tensor, reach: tensor, panels: tensor, norms: tensor, spans: tensor,
    first: tensor,
    PADDED: tl.constexpr, COLUMNS: tl.constexpr, CENTERS: tl.constexpr, SPLIT: tl.constexpr,
) -> Any:  # fmt: skip
    """Of the packed rows, against the centers from `first` on."""
    ROWS: tl.constexpr = reach.shape[0]
    j, c = tl.arange(0, COLUMNS), tl.arange(0, CENTERS)
    tile = panels + tl.cast(first, tl.int64) * (PADDED * (1 + SPLIT))
    tile += c[None, :] * (PADDED * (1 + SPLIT)) + j[:, None]
    norm, span = tl.load(norms + first + c), tl.load(spans + first + c)
    scores = tl.fma(-reach[:, None], span[None, :], norm[None, :])
    if PADDED == COLUMNS:
        panel = tl.load(tile)
        scores = tl.dot(high, panel, scores)
        if SPLIT:
            scores = tl.dot(high, tl.load(tile + PADDED), tl.dot(low, panel, scores))
    else:
        shelved = high + tl.arange(0, ROWS)[:, None] * PADDED + j[None, :]
        for column in range(0, PADDED, COLUMNS):
            scores = tl.dot(tl.load(shelved + column), tl.load(tile + column), scores)
    return scores


@triton.jit
def ceiling(
    best: tensor, span: tensor, squared_length: tensor, reach: tensor,
    PADDED: tl.constexpr, SPLIT: tl.constexpr,
) -> Any:  # fmt: skip
    """An upper bound on the true score of a center with this score and this Z."""
    slack = span * (2 * reach + _cut_off(PADDED, SPLIT) * span) + 2.0**-28 * squared_length
    return tl.where(best < REMOTE / 4, best + slack * (1 + 2.0**-18), float("inf"))


@triton.jit
def margin_between(upper: tensor, lower: tensor, squared_length: tensor) -> Any:
    """If positive, the least by which a score above `lower` is farther than one below `upper`.

    The gap in D is the gap in D^2 over the sum of the two distances, which r can only overstate.
    The factor covers the card's approximate root and division.
    """
    both = tl.sqrt(tl.abs(upper + squared_length)) + tl.sqrt(tl.abs(lower + squared_length))
    return (lower - upper) / both * (1 - 2.0**-18)
