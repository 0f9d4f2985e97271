"""From float32 scores to the nearest center in float64.

Write y = (x - origin) * scale for a row and z likewise for a center, r = |y|, D = |y - z| and
u = 2^-24. The back end computes the score |z|^2 - 2 y.z and r^2 in float32. Call their sum A.

Claim. |A - D^2| <= e (r^2 + D^2) + t, with e = 6 (m + 8) u, t = 2^-100, and m terms in y.z.

Proof. A adds up the terms y_j^2, -2 y_j z_j and z_j^2. Each passes through at most m + 5
roundings: two of its factors, one of the product, m additions (in any order, fused or not), the
addition that forms A, and one more that absorbs an underflow in a factor. Any other underflow is
below 2^-126 an operation, which t covers. So with g = (m + 5) u / (1 - (m + 5) u),

    |A - D^2| - t  <=  g (r + |z|)^2  <=  g (2 r + D)^2  <=  5 g (r^2 + D^2),

by the triangle inequality, |z| <= r + D, and then by Cauchy-Schwarz. We use the screen only while
e <= 1/4. Then g, and the computed r^2 standing in for the true one, cost under 5% each, and
5 * 1.05^2 (m + 5) u is at least 20 u below e. That slack covers the few roundings in `rank` and
those of the float64 distance itself. Solving the claim for D^2:

    (A - e r^2 - t) / (1 + e)  <=  D^2  <=  (A + e r^2 + t) / (1 - e).

Both bounds rise with A, and no other center's length enters. If the lower bound for the second
score exceeds the upper bound for the best, the best center is the nearest. If not, the nearest is
among those whose lower bound does not, and `settle` measures them in float64.

Overflow. A center with |z|^2 > 2^122 is remote and gets the fixed score 2^120. A row is in range
if r^2 plus its upper bound is below 2^116. For such a row no product overflows, a remote center
lies beyond 2^61 - 2^58, so its lower bound holds, and it cannot be the best. Every other row, and
every NaN, is settled against all the centers.
"""

from typing import Any

import numpy as np

from kentron.kernels.jit import inline, inner
from kentron.kernels.memory import Array
from kentron.kernels.simd import LANES, item, load, maximum, minimum, splat, sqrt, where

REMOTE_SCORE = 2.0**120
_IN_RANGE = 2.0**116
_UNDERFLOW = 2.0**-100


@inline
def is_remote(squared_length: float) -> bool:
    return not squared_length <= 2.0**122


@inline
def relative_error(depth: int) -> float:
    """The e of the proof. NaN, which puts every row out of range, where the proof does not hold."""
    error = 6 * (depth + 8) * 2.0**-24
    return error if error <= 0.25 else np.nan


@inline
def rank(scores: Array, k: int, lengths: Any, error: float) -> tuple[Any, Any, Any]:
    """For each lane: the best center, its margin, and the limit on the score for `settle`.

    A positive margin is a lower bound on how much farther every other center is.
    """
    best = second = splat(np.float32(REMOTE_SCORE), LANES)
    label, nothing = splat(np.uint32(0), LANES), splat(np.float32(0), LANES)
    for center in range(k):
        score = load(scores, center * LANES, LANES)
        label = where(score < best, center, label)
        second = minimum(maximum(score, best), second)
        best = minimum(score, best)
    slack = lengths * error + _UNDERFLOW
    upper = (best + lengths + slack) * (1 / (1 - error))
    lower = (second + lengths - slack) * (1 / (1 + error))
    in_range = upper + lengths < _IN_RANGE
    margin = where(in_range, sqrt(lower) - sqrt(upper), nothing)
    return label, margin, where(in_range, upper * (1 + error) + slack - lengths, nothing + np.inf)


@inner
def settle(
    rows: Any, row: int, targets: Any, scores: Array, k: int, lane: int, limit: float
) -> int:
    """The nearest in float64 of the centers that score within `limit`; the lowest on a tie."""
    nearest, least = 0, np.inf
    for center in range(k):
        if not item(scores, center * LANES + lane) > limit:
            squared = rows.squared_distance(row, targets, center)
            if squared < least:
                nearest, least = center, squared
    return nearest
