"""Changes of one category in one center, priced with the rows that would then change sides.

A mode counts only its cluster's own rows. But with categories many rows tie, or nearly, so a
category that draws rows in can pay although it is not the most frequent one.
"""

import numpy as np

from kentron.kernels.jit import inner, kernel
from kentron.kernels.memory import Array, empty
from kentron.kernels.simd import item


@kernel
def trade_modes(
    places: Array, weights: Array, sizes: Array, gamma: float, modes: Array, costs: Array
) -> bool:
    """Give each center its turn, and return whether any changed its `modes` and `costs`.

    `places[row, column]` and `modes[center, column]` number the categories of all columns in one
    run, `sizes[column]` at a time. `costs[center, row]` holds `gamma` for each that differs.
    """
    k, n = costs.shape
    n_levels = 0
    for column in range(len(sizes)):
        n_levels += sizes[column]
    # For each center, the least cost at those after it, and in its turn at those before it too.
    rivals, gains = empty((k, n), np.float64), empty(n_levels, np.float64)
    earlier, near = empty(n, np.float64), empty(n, np.intp)
    for row in range(n):
        rivals[k - 1, row] = earlier[row] = np.inf
    for center in range(k - 1, 0, -1):
        for row in range(n):
            rivals[center - 1, row] = min(rivals[center, row], costs[center, row])
    changed = False
    for center in range(k):
        own, others = costs[center], rivals[center]
        for row in range(n):
            others[row] = min(others[row], earlier[row])
        for _ in range(len(sizes)):  # bounded, since large costs can round `gamma` away
            if not _trade(places, weights, sizes, gamma, modes[center], own, others, gains, near):
                break
            changed = True
        for row in range(n):
            earlier[row] = min(earlier[row], own[row])
    return changed


@inner
def _trade(
    places: Array,
    weights: Array,
    sizes: Array,
    gamma: float,
    modes: Array,
    costs: Array,
    rivals: Array,
    gains: Array,
    near: Array,
) -> bool:
    """Make the best change to one center, if any pays."""
    (n, d), n_near, weight = places.shape, 0, 0.0
    for row in range(n):
        near[np.uintp(n_near)] = row
        n_near += item(costs, row) < item(rivals, row) + gamma * (1 - 1e-9)
    # What matching each category would save; for the center's own, what it saves now.
    for place in range(len(gains)):
        gains[place] = 0
    for at in range(n_near):
        row = item(near, at)
        lead, weight = rivals[row] - costs[row], weight + weights[row]
        if_lost = weights[row] * min(max(lead, 0.0), gamma)
        if_won = weights[row] * min(lead + gamma, gamma)
        for column in range(d):
            place = item(places, row * d + column)
            gains[np.uintp(place)] += if_lost if place == item(modes, column) else if_won

    best_column, best_place, best_gain, start = -1, 0, 1e-9 * gamma * weight, 0
    for column in range(d):
        for place in range(start, start + sizes[column]):
            if gains[place] - gains[modes[column]] > best_gain:
                best_column, best_place = column, place
                best_gain = gains[place] - gains[modes[column]]
        start += sizes[column]
    if best_column < 0:
        return False
    for row in range(n):
        place = item(places, row * d + best_column)
        costs[row] += gamma * (int(place == modes[best_column]) - int(place == best_place))
    modes[best_column] = best_place
    return True
