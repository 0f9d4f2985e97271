"""Attempts at a better plan, each of which places a few neighboring sites afresh."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.arcs import EXACT, arcs_of, squared_chord
from kentron.kernels.crew import Crew, share
from kentron.kernels.jit import inline, inner, kernel, portable
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.simd import COLUMN_LANES as WIDTH
from kentron.kernels.simd import (
    bits,
    fma,
    load,
    lowest_bit,
    minimum,
    quick_total,
    splat,
    store,
    where,
)
from kentron.kernels.site_table import MOST_SITES, N_LINES, SHORTLIST, Table

BATCH = 4  # attempts that start from the same plan
N_DRAWS = SHORTLIST + 2  # for each attempt
_AROUND = 64  # the length of a shortlist after the first
_MOST_SHORTLISTS = 8


class _Points(NamedTuple):
    vectors: Array
    lines: Array  # of x, y, z and the weight, padded with zeros to whole vectors
    labels: Array  # under the best plan

    @inner
    def label(self, spots: Array, chosen: Array, labels: Array) -> float:
        """Fill in the nearest of the `chosen` spots, and return the weighted sum of the arcs."""
        cost = splat(0.0, WIDTH)
        for at in range(0, len(self.vectors), WIDTH):
            least, nearest = splat(np.inf, WIDTH), splat(0.0, WIDTH)
            for site in range(len(chosen)):
                squared = _squared_chords(self.lines, at, spots, chosen[site])
                least, nearest = minimum(squared, least), where(squared < least, site, nearest)
            store(labels, at, nearest)
            cost = fma(arcs_of(least, EXACT), load(self.lines[3], at, WIDTH), cost)
        return quick_total(cost)

    @inner
    def list_open(self, plan: Array, listed: Array) -> int:
        """List the points whose site is -1 in the plan, and count them."""
        count = 0
        for row in range(len(self.vectors)):
            listed[np.uintp(count)] = row
            count += plan[np.uint32(self.labels[row])] < 0
        return count

    @inner
    def list_nearest(self, point: int, nearest: Array) -> None:
        """The point itself, and then the nearest that lie elsewhere, as far as there are any."""
        keys, found, last = stack(_AROUND, np.float64), stack(WIDTH, np.float64), len(nearest) - 1
        for at in range(len(nearest)):
            nearest[at], keys[at] = point, np.inf if at else 0.0
        for at in range(0, len(self.vectors), WIDTH):
            squared = _squared_chords(self.lines, at, self.vectors, point)
            store(found, 0, squared)
            lanes = bits(squared < keys[last])
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                if found[lane] > 0 and at + lane < len(self.vectors):
                    _insert(keys, nearest, found[lane], at + lane)


@inline
def _squared_chords(lines: Array, at: int, spots: Array, spot: int) -> Any:
    row = np.uintp(spot)
    x, y = load(lines[0], at, WIDTH) - spots[row, 0], load(lines[1], at, WIDTH) - spots[row, 1]
    z = load(lines[2], at, WIDTH) - spots[row, 2]
    return fma(x, x, fma(y, y, z * z))


class Search(NamedTuple):
    places: _Points
    spots: _Points
    chosen: Array  # the best plan
    least: Array  # its cost alone
    # For each thread.
    costs: Array
    lines: Array
    lists: Array  # the places served, the spots in reach, and spare labels
    around: Array  # each spot's `list_nearest`, or zeros until that is needed

    @inner
    def adopt(self, plan: Array) -> None:
        spots = self.spots
        self.least[0] = self.places.label(spots.vectors, plan, self.places.labels)
        spots.label(spots.vectors, plan, spots.labels)
        for site in range(len(plan)):
            self.chosen[site] = plan[site]
            spots.labels[plan[site]] = site  # of two at one place, each keeps its own


@kernel
def new_search(crew: Crew, places: Array, weights: Array, spots: Array, start: Array) -> Search:
    """No weight may be over 1."""
    n = len(places) + 2 * WIDTH - 1 & -WIDTH
    search = Search(
        _new_points(places, weights),
        _new_points(spots, zeros(len(spots), np.float64)),
        empty(len(start), np.intp),
        empty(1, np.float64),
        empty((crew.size, n * SHORTLIST), np.float32),
        empty((crew.size, N_LINES, n), np.float32),
        empty((crew.size, 3, max(n, len(spots))), np.int32),
        zeros((crew.size, len(spots), _AROUND // min(len(start), MOST_SITES)), np.int32),
    )
    search.adopt(start)
    return search


@portable
def _new_points(vectors: Array, weights: Array) -> _Points:
    lines = zeros((4, len(vectors) + WIDTH - 1 & -WIDTH), np.float64)
    for row in range(len(vectors)):
        for j in range(4):
            lines[j, row] = vectors[row, j] if j < 3 else weights[row]
    return _Points(vectors, lines, empty(lines.shape[1], np.int32))


@kernel
def attempt(crew: Crew, search: Search, draws: Array) -> tuple[Array, Array, Array]:
    """Make an attempt for each line of uniform `draws`, in whole batches.

    Return each one's plan and cost, and the number of distances that it weighed.
    """
    plans, costs = empty((len(draws), len(search.chosen)), np.intp), empty(len(draws), np.float64)
    works = zeros(len(draws), np.intp)
    for first in range(0, len(draws), BATCH):
        share(crew, BATCH, _attempt, (first, search, draws, plans, costs, works))
        for turn in range(first, first + BATCH):
            if costs[turn] < search.least[0]:
                search.adopt(plans[turn])
    return plans, costs, works


@inner
def _attempt(
    task: int,
    seat: int,
    first: int,
    search: Search,
    draws: Array,
    plans: Array,
    costs: Array,
    works: Array,
) -> None:
    turn, places, spots, chosen = first + task, search.places, search.spots.vectors, search.chosen
    served, pool, labels = search.lists[seat, 0], search.lists[seat, 1], search.lists[seat, 2]
    plan, k = plans[turn], min(len(chosen), MOST_SITES)
    opened, held = stack(MOST_SITES, np.intp), stack(MOST_SITES, np.intp)
    # Every other time it is two halves, between which a site can move a long way.
    one, other = draws[turn, SHORTLIST], draws[turn, SHORTLIST + turn % 2]
    _list_neighbors(spots, chosen, int(one * len(chosen)), int(other * len(chosen)), opened)
    for site in range(len(chosen)):
        plan[site] = chosen[site]
    for site in range(k):
        plan[opened[site]], held[site] = -1, site
    n_served, n_pool = places.list_open(plan, served), search.spots.list_open(plan, pool)

    # A random shortlist finds the sites' rough places. Those around the sites then settle them.
    some, n_some = stack(SHORTLIST, np.intp), min(n_pool, SHORTLIST)
    for at in range(n_some):
        drawn = at + int(draws[turn, at] * (n_pool - at))
        pool[at], pool[drawn] = pool[drawn], pool[at]
        some[at] = pool[at]
    for number in range(_MOST_SHORTLISTS):
        table = Table(search.costs[seat], search.lines[seat], n_served, n_some)
        table.fill(places.vectors, places.lines[3], served, spots, some)
        n_swaps = table.swap(held, k)
        works[turn] += n_served * n_some * (n_swaps + 4)
        if n_pool <= SHORTLIST or (number > 0 and n_swaps == 0):
            break
        n_some = _list_around(search.spots, search.around[seat], plan, some, held[:k])
    for site in range(k):
        plan[opened[site]] = some[held[site]]
    costs[turn] = places.label(spots, plan, labels)
    works[turn] += 4 * len(places.vectors) * len(plan)


@inner
def _list_neighbors(spots: Array, chosen: Array, one: int, other: int, nearest: Array) -> None:
    """The sites that lie nearest to either of two."""
    keys = stack(MOST_SITES, np.float64)
    for at in range(MOST_SITES):
        keys[at] = np.inf
    for site in range(len(chosen)):
        spot = chosen[site]
        key = squared_chord(spots, spot, spots, chosen[one])
        key = min(key, squared_chord(spots, spot, spots, chosen[other]))
        _insert(keys, nearest, key, site)


@inner
def _list_around(spots: _Points, around: Array, plan: Array, some: Array, held: Array) -> int:
    """Rewrite the shortlist with the spots `held` and the open ones around. Return its length."""
    each = around.shape[1]
    for site in range(len(held)):
        held[site] = some[held[site]]
    for site in range(len(held)):
        nearest, held[site], spot = around[held[site]], site * each, held[site]
        if nearest[0] == nearest[1] == 0:
            spots.list_nearest(spot, nearest)
        for at in range(each):
            is_open = plan[spots.labels[nearest[at]]] < 0
            some[site * each + at] = nearest[at] if is_open else spot
    return len(held) * each


@inline
def _insert(keys: Array, items: Array, key: float, item: int) -> None:
    """Keep the items in the order of their keys. The last one drops out."""
    at = len(items) - 1
    if key < keys[at]:
        while at > 0 and key < keys[at - 1]:
            keys[at], items[at], at = keys[at - 1], items[at - 1], at - 1
        keys[at], items[at] = key, item
