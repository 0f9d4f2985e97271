"""Swaps among a few sites and a shortlist of spots, on a float32 table of weighted distances.

Each spot has a lane, so one pass over the table prices every swap. The precision only steers: the
caller judges the outcome in float64.
"""

from typing import NamedTuple

import numpy as np

from kentron.kernels.arcs import ROUGH, arcs_of
from kentron.kernels.jit import inline, inner
from kentron.kernels.memory import Array, stack
from kentron.kernels.simd import (
    COLUMN_LANES,
    LANES,
    bits,
    fma,
    item,
    load,
    lowest_bit,
    maximum,
    minimum,
    quick_total,
    smallest,
    splat,
    store,
    where,
    widen,
)

MOST_SITES, SHORTLIST = 8, 128
_NEAR, _FAR, _OWNER, N_LINES = range(MOST_SITES, MOST_SITES + 4)  # after a line for each site
_BEYOND = 4.0  # any arc times a weight of at most 1
_COORDINATES, _LOSSES = 3 * SHORTLIST, MOST_SITES * LANES


class Table(NamedTuple):
    costs: Array  # SHORTLIST for each place
    lines: Array  # of a value for each place, with room for a last vector
    n_places: int
    n_spots: int

    @inner
    def fill(self, places: Array, weights: Array, served: Array, spots: Array, some: Array) -> None:
        """For the places that are `served` and `some` of the spots. The heaviest weighs 1."""
        at, origin = stack(_COORDINATES, np.float32), some[0]
        for lane in range(SHORTLIST):
            for j in range(3):
                spot = some[lane if lane < self.n_spots else 0]
                at[j * SHORTLIST + lane] = spots[spot, j] - spots[origin, j]
        for place in range(self.n_places):
            row = served[place]
            x, y = places[row, 0] - spots[origin, 0], places[row, 1] - spots[origin, 1]
            z, weight = places[row, 2] - spots[origin, 2], weights[row]
            for lane in range(0, self.n_spots, LANES):
                a, b = load(at, lane, LANES) - x, load(at, SHORTLIST + lane, LANES) - y
                c = load(at, 2 * SHORTLIST + lane, LANES) - z
                arcs = arcs_of(fma(a, a, fma(b, b, c * c)), ROUGH)
                store(self.costs, place * SHORTLIST + lane, arcs * weight)

    @inner
    def swap(self, held: Array, k: int) -> int:
        """Make the best swap of one of the `k` spots `held` while that pays. Count the swaps."""
        for site in range(k):
            _hold(self, site, held[site])
        n_swaps, former, cost = 0, np.inf, _rank(self, k)
        while cost < former:
            site, spot = _best_swap(self, k)
            if site < 0:
                break
            _hold(self, site, spot)
            held[site], n_swaps, former, cost = spot, n_swaps + 1, cost, _rank(self, k)
        return n_swaps


@inline
def _hold(table: Table, site: int, spot: int) -> None:
    line = table.lines[site]
    store(line, table.n_places, splat(np.float32(0), COLUMN_LANES))
    for place in range(table.n_places):
        line[np.uintp(place)] = item(table.costs, place * SHORTLIST + spot)


@inline
def _rank(table: Table, k: int) -> float:
    """Note each place's two least costs and its nearest site. Return the total cost."""
    lines, cost = table.lines, splat(0.0, COLUMN_LANES)
    for at in range(0, table.n_places, COLUMN_LANES):
        near = far = splat(np.float32(_BEYOND), COLUMN_LANES)
        owner = splat(np.float32(0), COLUMN_LANES)
        for site in range(k):
            found = load(lines[site], at, COLUMN_LANES)
            owner = where(found < near, site, owner)
            near, far = minimum(near, found), minimum(far, maximum(near, found))
        store(lines[_NEAR], at, near)
        store(lines[_FAR], at, far)
        store(lines[_OWNER], at, owner)
        cost = cost + widen(near)
    return quick_total(cost)


@inline
def _best_swap(table: Table, k: int) -> tuple[int, int]:
    """A site and the spot to replace it; or -1 for both."""
    nears, fars, owners = table.lines[_NEAR], table.lines[_FAR], table.lines[_OWNER]
    losses, least, closed, opened = stack(_LOSSES, np.float32), np.float32(0), -1, -1
    for first in range(0, table.n_spots, LANES):
        change = splat(np.float32(0), LANES)  # by opening each spot
        for site in range(k):
            store(losses, site * LANES, change)  # by then closing this site
        for place in range(table.n_places):
            costs, near = load(table.costs, place * SHORTLIST + first, LANES), item(nears, place)
            kept, at = minimum(costs, near), int(item(owners, place)) * LANES
            change, loss = change + (kept - near), minimum(costs, item(fars, place)) - kept
            store(losses, at, load(losses, at, LANES) + loss)
        for site in range(k):
            both = change + load(losses, site * LANES, LANES)
            lowest = smallest(both)
            if lowest < least:
                least, closed, opened = lowest, site, first + lowest_bit(bits(both == lowest))
    return closed, opened
