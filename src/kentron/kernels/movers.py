"""Late in a run with many clusters, most centers stand still, and a row need not meet them again.

Before the step, a row was at distance D from its own center, and every other center was at least
its margin m farther. That still holds for those that have not moved. So it is enough to find the
nearest of those that have, at distance N, and to compare:

    own center    if           the label is    and no other center is nearer than
    moved         N < D + m    that mover      D + m, or the next mover
    still         N < D        that mover      D, or the next mover
    still         N > D        the same        D + m, or N

Any other row is scanned in full.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.data import Data
from kentron.kernels.jit import inner, portable
from kentron.kernels.memory import Array, empty
from kentron.kernels.scan import Scan, new_scan

_FEWEST_STILL = 256  # that are worth two more float64 distances a row
_SAFELY = 2.0**-20  # more than all the rounding in a margin


class Movers(NamedTuple):
    scan: Scan  # of no centers, where the shortcut does not pay
    numbers: Array  # of the centers in the scan
    moved: Array  # for each center
    before: Any  # all the centers, before the step

    @inner
    def decide(
        self, rows: Any, row: int, own: int, margin: float, mover: int, lead: float
    ) -> tuple[int, float]:
        """The row's label, or -1, and its new margin.

        `margin` is from before the step, and `lead` is the margin of `mover` among the movers.
        """
        to_own = np.sqrt(rows.squared_distance(row, self.before, own))
        to_mover = np.sqrt(rows.squared_distance(row, self.scan.targets, mover))
        gap = (abs(to_own - to_mover) - (to_own + to_mover) * _SAFELY * _SAFELY) * rows.scale
        spare = margin * (1 - _SAFELY) if margin > 0 else 0.0
        label, gap = self.numbers[mover], gap * (1 - _SAFELY)
        if margin != margin or not to_own < np.inf:
            return -1, 0.0
        if to_mover < to_own:
            gap += spare * self.moved[own]
        elif not self.moved[own]:
            return own if to_mover > to_own else -1, min(spare, gap)
        else:
            gap = spare * (1 - _SAFELY) - (to_mover * (1 + _SAFELY) - to_own) * rows.scale
            label = label if gap > 0 else -1
        return label, gap if lead > gap else lead


@portable
def find_movers(data: Data, known: Array, centers: Array, allowed: bool) -> Movers:
    """`known` are the centers of the last step, whose labels and margins must be at hand."""
    k, d = centers.shape
    k = k if allowed and k > _FEWEST_STILL else 0
    numbers, moved, count = empty(k, np.intp), empty(k, np.uint8), 0
    for center in range(k):
        differs = False
        for j in range(d):
            differs |= known[center, j] != centers[center, j]
        numbers[count], moved[center] = center, differs
        count += differs
    if k - count < max(count, _FEWEST_STILL):
        count = 0
    chosen, before = empty((count, d), np.float64), empty((k if count > 0 else 0, d), np.float64)
    for place in range(len(before)):
        for j in range(d):
            before[place, j] = known[place, j]
        for j in range(d if place < count else 0):
            chosen[place, j] = centers[numbers[place], j]
    return Movers(
        new_scan(data, chosen), numbers, moved, data.rows.single_targets(data.crew, before)
    )
