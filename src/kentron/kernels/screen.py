"""From float32 scores to the nearest center in float64.

Write y = (x - origin) * scale for a row and z likewise for a center, r = |y|, D = |y - z| and
u = 2^-24. The back end computes the score |z|^2 - 2 y.z and r^2 in float32. Call their sum A.

Claim. |A - D^2| <= e (r^2 + D^2) + t, with e = 6 (m + 8) u, t = 2^-100, and m terms in y.z.
Where those are summed in parts, m may be the most additions that any one passes through.

Proof. A adds up the terms y_j^2, -2 y_j z_j and z_j^2. Each passes through at most m + 5
roundings: two of its factors, one of the product, m additions (in any order, fused or not), the
addition that forms A, and one more that absorbs an underflow in a factor. Any other underflow is
below 2^-126 an operation, which t covers. So with g = (m + 5) u / (1 - (m + 5) u),

    |A - D^2| - t  <=  g (r + |z|)^2  <=  g (2 r + D)^2  <=  5 g (r^2 + D^2),

by the triangle inequality, |z| <= r + D, and then by Cauchy-Schwarz. We use the screen only while
e <= 1/4. Then g, and the computed r^2 standing in for the true one, cost under 5% each, and
5 * 1.05^2 (m + 5) u is at least 20 u below e. That slack covers the few roundings in `judge` and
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

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.jit import inline
from kentron.kernels.memory import Array, stack
from kentron.kernels.simd import (
    LANES,
    bits,
    item,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)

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


class Batch(NamedTuple):
    """The rows in a tile's lanes, to be scored against `k` centers."""

    start: int
    due: Array  # offsets from `start`, which go on for another tile
    first: int
    k: int

    @inline
    def row(self, lane: int) -> int:
        return self.start + item(self.due, self.first + lane)

    @inline
    def count_rows(self) -> int:
        """In the first LANES lanes. The rest of those repeat the last row."""
        last = item(self.due, self.first + LANES - 1)
        return lowest_bit(bits(load(self.due, self.first, LANES) == last)) + 1

    @inline
    def pad(self, lengths: Array, scores: Array) -> Any:
        """Give the repeats of the last row its scores, and return the `lengths` padded likewise."""
        last = self.count_rows() - 1
        repeats = load(self.due, self.first, LANES) == item(self.due, self.first + last)
        for at in range(0, self.k * LANES if last < LANES - 1 else 0, LANES):
            store(scores, at, where(repeats, item(scores, at + last), load(scores, at, LANES)))
        return where(repeats, item(lengths, last), load(lengths, 0, LANES))


@inline
def pad_due(due: Array, count: int) -> None:
    """Repeat the last offset for two tiles, as a `Batch` needs."""
    last = item(due, count - 1) if count > 0 else np.uint32(0)
    for lane in range(2 * LANES):
        due[np.uintp(count + lane)] = last


@inline
def unranked() -> tuple[Any, Any, Any]:
    """For each lane: the best center, its score, and the second-best score."""
    none = splat(np.float32(REMOTE_SCORE), LANES)
    return splat(np.uint32(0), LANES), none, none


@inline
def rank(ranking: Any, scores: Array, center: int) -> tuple[Any, Any, Any]:
    """With one more center."""
    (label, best, second), score = ranking, load(scores, center * LANES, LANES)
    label = where(score < best, center, label)
    return label, minimum(score, best), minimum(maximum(score, best), second)


@inline
def rank_panel(ranking: Any, scores: Array, first: int) -> tuple[Any, Any, Any]:
    """With six more. Those past the last center must score REMOTE_SCORE."""
    ranking = rank(rank(rank(ranking, scores, first), scores, first + 1), scores, first + 2)
    return rank(rank(rank(ranking, scores, first + 3), scores, first + 4), scores, first + 5)


@inline
def rank_all(scores: Array, k: int) -> tuple[Any, Any, Any]:
    ranking = unranked()
    for center in range(k):
        ranking = rank(ranking, scores, center)
    return ranking


@inline
def least_squared_distance(score: Any, lengths: Any, error: float) -> Any:
    """The lower bound on D^2; zero for a row whose own length puts it out of range."""
    lower = (score + lengths - (lengths * error + _UNDERFLOW)) * (1 / (1 + error))
    return where(lengths < _IN_RANGE, lower, splat(np.float32(0), LANES))


@inline
def judge(best: Any, second: Any, lengths: Any, error: float) -> tuple[Any, Any]:
    """For each lane: its margin, and the limit on the score for `settle`.

    A positive margin is a lower bound on how much farther than the best every other center is.
    That of a row out of range is minus infinity.
    """
    slack, nothing = lengths * error + _UNDERFLOW, splat(np.float32(0), LANES)
    upper = (best + lengths + slack) * (1 / (1 - error))
    lower = least_squared_distance(second, lengths, error)
    in_range = upper + lengths < _IN_RANGE
    margin = where(in_range, sqrt(lower) - sqrt(upper), nothing - np.inf)
    return margin, where(in_range, upper * (1 + error) + slack - lengths, nothing + np.inf)


@inline
def settle(
    rows: Any,
    batch: Batch,
    unsure: int,
    limit: Any,
    scores: Array,
    targets: Any,
    patience: int,
    labels: Array,
) -> bool:
    """Label the `unsure` lanes with the nearest of the centers within `limit`; the lowest on a tie.

    Give up and return False after `patience` distances.
    """
    least = stack(LANES, np.float64)
    store(least, 0, splat(np.inf, LANES))
    for center in range(batch.k):
        lanes = unsure & ~bits(limit < load(scores, center * LANES, LANES))
        while lanes != 0:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            squared, bar = (
                rows.squared_distance(batch.row(lane), targets, center),
                item(least, lane),
            )
            labels[lane] = center if squared < bar else item(labels, lane)
            least[lane] = squared if squared < bar else bar
            patience -= 1
        if patience < 0:
            return False
    return True
