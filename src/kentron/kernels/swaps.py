"""Swaps of a site for another spot, to lower the weighted sum of great-circle distances.

Each place knows its two nearest sites, so one pass prices a spot against every site (Whitaker,
1983). The places are kept in the order of their sites, and the pass skips the sites out of reach.
"""

import math
from typing import NamedTuple

import numpy as np

from kentron.kernels.arcs import EXACT, arc_of, arcs_of, squared_chord
from kentron.kernels.crew import Crew, share
from kentron.kernels.jit import inner, kernel
from kentron.kernels.memory import Array, empty, zeros
from kentron.kernels.simd import COLUMN_LANES as WIDTH
from kentron.kernels.simd import bits, fma, load, maximum, minimum, splat, total

BATCH = 8  # spots that are priced together, and of which the best is taken
_BLOCK = 1024
_ROUNDING = 1e-12
_BEYOND_ANTIPODE = 5.0  # a squared chord
_WEIGHT, _NEAR, _FAR, _FAR_CHORD, _N_FIELDS = range(3, 8)  # after x, y and z


class _Plan(NamedTuple):
    places: Array
    weights: Array
    spots: Array
    chosen: Array
    ranks: Array  # each place's two nearest sites
    chords: Array  # the squared ones to those
    arcs: Array
    # By site.
    tiles: Array  # the places' fields, a vector of each at a time; spare lanes weigh nothing
    starts: Array  # of each site's places in the tiles
    counts: Array
    closing: Array  # what closing it would cost
    reach: Array  # the longest chord from it to a spot that one of its places would use


@kernel
def swap_sites(
    crew: Crew, places: Array, weights: Array, spots: Array, chosen: Array, most_trials: int
) -> int:
    """Swap `chosen` spots for others while that pays. Return the number of spots tried."""
    n, k = len(places), len(chosen)
    plan = _Plan(
        places,
        weights,
        spots,
        chosen,
        empty((n, 2), np.intp),
        empty((n, 2), np.float64),
        empty((n, 2), np.float64),
        zeros((n // WIDTH + k + 1, _N_FIELDS, WIDTH), np.float64),
        empty(k, np.intp),
        empty(k, np.intp),
        empty(k, np.float64),
        empty(k, np.float64),
    )
    gains, closed = empty(BATCH, np.float64), empty(BATCH, np.intp)
    n_trials = n_idle = 0
    changed, cost = -1, 0.0
    while n_idle < len(spots) and n_trials < most_trials:
        if n_idle == 0:
            share(crew, -(-n // _BLOCK), _rank_block, (plan, changed))
            cost = _arrange(plan)
        share(crew, BATCH, _price, (plan, n_trials, gains, closed))
        best = 0
        for trial in range(BATCH):
            best = trial if gains[trial] > gains[best] else best
        n_idle += BATCH
        if gains[best] > _ROUNDING * (cost + plan.closing[closed[best]]):
            changed, n_idle = closed[best], 0
            chosen[changed] = (n_trials + best) % len(spots)
        n_trials += BATCH
    return n_trials


@inner
def _rank_block(block: int, seat: int, plan: _Plan, changed: int) -> None:
    """Only the site `changed` has moved, or all where it is -1."""
    places, spots, chosen = plan.places, plan.spots, plan.chosen
    ranks, chords, arcs = plan.ranks, plan.chords, plan.arcs
    for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(places))):
        if (
            changed < 0
            or ranks[row, 0] == changed
            or ranks[row, 1] == changed
            or squared_chord(places, row, spots, chosen[changed]) < chords[row, 1]
        ):
            first = second = 0
            near = far = _BEYOND_ANTIPODE
            for site in range(len(chosen)):
                squared = squared_chord(places, row, spots, chosen[site])
                if squared < near:
                    first, second, near, far = site, first, squared, near
                elif squared < far:
                    second, far = site, squared
            ranks[row, 0], chords[row, 0], arcs[row, 0] = first, near, arc_of(near)
            ranks[row, 1], chords[row, 1], arcs[row, 1] = second, far, arc_of(far)


@inner
def _arrange(plan: _Plan) -> float:
    """Renew all that is kept by site, and return the total cost."""
    places, weights, _, chosen, ranks, chords, arcs, tiles, starts, counts, closing, reach = plan
    for site in range(len(chosen)):
        counts[site] = closing[site] = reach[site] = 0
    for row in range(len(places)):
        counts[ranks[row, 0]] += 1
    n_tiles, cost = 0, 0.0
    for site in range(len(chosen)):
        starts[site], n_tiles, counts[site] = n_tiles, n_tiles - (-counts[site] // WIDTH), 0
        for lane in range(WIDTH if n_tiles else 0):
            tiles[n_tiles - 1, _WEIGHT, lane] = 0
    for row in range(len(places)):
        site = ranks[row, 0]
        tile, lane = starts[site] + counts[site] // WIDTH, counts[site] % WIDTH
        counts[site] += 1
        for j in range(3):
            tiles[tile, j, lane] = places[row, j]
        tiles[tile, _WEIGHT, lane], tiles[tile, _FAR_CHORD, lane] = weights[row], chords[row, 1]
        tiles[tile, _NEAR, lane], tiles[tile, _FAR, lane] = arcs[row, 0], arcs[row, 1]
        cost += weights[row] * arcs[row, 0]
        closing[site] += weights[row] * (arcs[row, 1] - arcs[row, 0])
        reach[site] = max(reach[site], math.sqrt(chords[row, 0]) + math.sqrt(chords[row, 1]))
    return cost


@inner
def _price(trial: int, seat: int, plan: _Plan, first: int, gains: Array, closed: Array) -> None:
    """Find the site that a spot would best replace, and what that gains."""
    spots, tiles, spot = plan.spots, plan.tiles, (first + trial) % len(plan.spots)
    gain, least_loss, best = splat(0.0, WIDTH), np.inf, 0
    for site in range(len(plan.chosen)):
        loss = plan.closing[site]
        if squared_chord(spots, spot, spots, plan.chosen[site]) < plan.reach[site] ** 2:
            spared = splat(0.0, WIDTH)
            for tile in range(-(-plan.counts[site] // WIDTH)):
                at, squared = (plan.starts[site] + tile) * _N_FIELDS * WIDTH, splat(0.0, WIDTH)
                for j in range(3):
                    step = load(tiles, at + j * WIDTH, WIDTH) - spots[spot, j]
                    squared = fma(step, step, squared)
                if bits(squared < load(tiles, at + _FAR_CHORD * WIDTH, WIDTH)):
                    weight = load(tiles, at + _WEIGHT * WIDTH, WIDTH)
                    near = load(tiles, at + _NEAR * WIDTH, WIDTH)
                    far = load(tiles, at + _FAR * WIDTH, WIDTH)
                    arcs = minimum(arcs_of(squared, EXACT), far)
                    gain = fma(maximum(near - arcs, 0.0), weight, gain)
                    spared = fma(far - maximum(arcs, near), weight, spared)
            loss -= total(spared)
        if loss < least_loss:
            least_loss, best = loss, site
    gains[trial], closed[trial] = total(gain) - least_loss, best
