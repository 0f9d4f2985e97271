"""A rough look at the error curve far beyond the ks tried so far.

Fifty clusters look like one cloud at k = 10. They show only as a slope that drops later on.
"""

import numpy as np

from kentron.algorithms.search import QUICK, Found
from kentron.selection.knee import SLIGHT_SLOPE
from kentron.selection.stand_in import StandIn
from kentron.selection.sweep import Sweep

_STRIDE = 2**0.5
_BEND = 1.4  # a drop in the slope that is worth a closer look


def scout(data: StandIn, fits: dict[int, Found], most: int, random: np.random.RandomState) -> int:
    """The k up to which the range should reach, or 0. `fits` has each k from 1 on."""
    ks = [round(max(fits) / _STRIDE), max(fits)]
    costs = [fits[k].cost for k in ks]
    sweep = Sweep(data.rows, random, QUICK, fits[ks[-1]].centers)
    while (k := round(ks[-1] * _STRIDE)) <= most and (cost := sweep.fit(k).cost) > 0:
        ks.append(k)
        costs.append(cost)
    if len(ks) < 3:
        return 0
    slopes = SLIGHT_SLOPE - np.diff(np.log(costs)) / np.diff(np.log(ks))
    # The stride that holds an elbow has a slope in between, so look at the next one as well.
    bends = slopes[:-1] / np.minimum(slopes[1:], np.append(slopes[2:], np.inf))
    return ks[bends.argmax() + 2] if bends.max() >= _BEND else 0
