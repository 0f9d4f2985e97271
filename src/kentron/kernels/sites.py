"""Medians on the sphere. Places are unit vectors, and distances are in radians."""

import math

import numpy as np

from kentron.kernels.arcs import EXACT, arc_of, arcs_of, squared_chord
from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.simd import COLUMN_LANES as WIDTH
from kentron.kernels.simd import item, load, maximum, sqrt, store

_SAME_PLACE = 1e-13  # under a micrometer
_STRIDE = 1.8  # times Weiszfeld's step; any factor below 2 lowers the cost
_MOST_PARTS = 16  # of the places, each with sums of its own
_STIFFNESS, _HELD, _COST, _N_SUMS = range(3, 7)  # after the pull in x, y and z


@portable
def toward_medians(data: Data, labels: Array, sites: Array, chords: Array) -> tuple[Array, float]:
    """The sites after one step of Weiszfeld's method in their tangent planes, and the old cost.

    That method crawls near a place, and divides by zero on one. So each site's nearest place is
    left out of the average, and then draws the site toward itself by as much as its weight can.
    `chords` is scratch space: a number for each place, and a vector's length to spare.
    """
    k, places, n_parts = len(sites), data.rows.values, min(data.n_blocks, _MOST_PARTS)
    nearest, least = zeros((n_parts, k), np.intp), empty((n_parts, k), np.float64)
    share(data.crew, n_parts, _find_anchors, (places, labels, sites, chords, nearest, least))
    anchors, sums = nearest[0], zeros((n_parts, k, _N_SUMS), np.float64)
    for part in range(1, n_parts):
        for site in range(k):
            if least[part, site] < least[0, site]:
                anchors[site], least[0, site] = nearest[part, site], least[part, site]
    share(data.crew, n_parts, _add_pulls, (data, labels, sites, chords, anchors, sums))

    moved, cost = empty((k, 3), np.float64), 0.0
    for site in range(k):
        for part in range(1, n_parts):
            for j in range(_N_SUMS):
                sums[0, site, j] += sums[part, site, j]
        cost += sums[0, site, _COST]
        _move(places, anchors[site], sites, site, sums[0, site], moved)
    return moved, cost


@inner
def _find_anchors(
    part: int,
    seat: int,
    places: Array,
    labels: Array,
    sites: Array,
    chords: Array,
    nearest: Array,
    least: Array,
) -> None:
    for site in range(len(sites)):
        least[part, site] = np.inf
    for row in range(len(places) * part // len(least), len(places) * (part + 1) // len(least)):
        at, site = np.uintp(row), item(labels, row)
        chords[at] = squared_chord(places, at, sites, site)
        if chords[at] < least[part, site]:
            nearest[part, site], least[part, site] = row, chords[at]


@inner
def _add_pulls(
    part: int,
    seat: int,
    data: Data,
    labels: Array,
    sites: Array,
    chords: Array,
    anchors: Array,
    all_sums: Array,
) -> None:
    places, sums, n = data.rows.values, all_sums[part], data.rows.n_rows
    arcs, sines, stop = stack(WIDTH, np.float64), stack(WIDTH, np.float64), n * (part + 1)
    for first in range(n * part // len(all_sums), stop // len(all_sums), WIDTH):
        squared = load(chords, first, WIDTH)
        store(arcs, 0, arcs_of(squared, EXACT))
        store(sines, 0, sqrt(maximum(squared * (squared * -0.25 + 1), 0.0)))
        for lane in range(min(WIDTH, stop // len(all_sums) - first)):
            row = np.uintp(first + lane)
            site, weight, arc, sine = labels[row], data.weights[row], arcs[lane], sines[lane]
            sums[site, _COST] += weight * arc
            gap = squared_chord(places, row, places, np.uintp(anchors[site]))
            if gap <= _SAME_PLACE**2 or arc == 0:
                sums[site, _HELD] += weight
                continue
            sums[site, _STIFFNESS] += weight / arc
            pull = weight / sine if sine > 0 else 0.0
            for j in range(3):
                sums[site, j] += pull * _along(places[row, j], sites[site, j], chords[row])


@inline
def _along(place: float, site: float, squared: float) -> float:
    """A coordinate of the place in the site's tangent plane, where it lies at the arc's sine."""
    return place - site + site * (squared / 2)


@inner
def _move(places: Array, anchor: int, sites: Array, site: int, sums: Array, moved: Array) -> None:
    squared, offset = squared_chord(places, anchor, sites, site), stack(3, np.float64)
    stiffness, held, force = sums[_STIFFNESS] / _STRIDE, sums[_HELD], 0.0
    sine = math.sqrt(max(squared * (1 - squared / 4), 0.0))
    stretch = (
        arc_of(squared) / sine if sine > 0 else 0.0
    )  # to a map that keeps the site's distances
    for j in range(3):
        offset[j] = _along(places[anchor, j], sites[site, j], squared) * stretch
        sums[j] -= stiffness * offset[j]
        force += sums[j] ** 2
    force = math.sqrt(force)
    if force <= held:
        for j in range(3):
            moved[site, j] = places[anchor, j] if held > 0 else sites[site, j]
    else:
        for j in range(3):
            offset[j] += sums[j] / stiffness * (1 - held / force)
        _travel(sites, site, offset, moved)


@inner
def _travel(sites: Array, site: int, offset: Array, moved: Array) -> None:
    arc = math.sqrt(offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2)
    along, squared = math.sin(arc) / arc if arc > 0 else 0.0, 0.0
    for j in range(3):
        moved[site, j] = sites[site, j] * math.cos(arc) + offset[j] * along
        squared += moved[site, j] ** 2
    for j in range(3):
        moved[site, j] /= math.sqrt(squared)
