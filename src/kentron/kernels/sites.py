"""Sums of great-circle distances. Places are unit vectors, and distances are in radians."""

import math

import numpy as np

from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, empty, zeros

_SAME_PLACE = 1e-13  # under a micrometer
_STRIDE = 1.5  # times Weiszfeld's step; any factor below 2 lowers the cost
_ROUNDING = 1e-12
_BEYOND_ANTIPODE = 5.0  # a squared chord


@inline
def _squared_chord(A: Array, a: int, B: Array, b: int) -> float:
    x, y, z = A[a, 0] - B[b, 0], A[a, 1] - B[b, 1], A[a, 2] - B[b, 2]
    return x * x + y * y + z * z


@inline
def _arc(squared_chord: float) -> float:
    return 2 * math.asin(min(math.sqrt(squared_chord) / 2, 1.0))


@kernel
def toward_medians(
    places: Array, weights: Array, labels: Array, sites: Array
) -> tuple[Array, float]:
    """The sites after one step of Weiszfeld's method in their tangent planes, and the old cost.

    That method crawls near a place, and divides by zero on one. So each site's nearest place is
    left out of the average, and then draws the site toward itself by as much as its weight can.
    """
    k = len(sites)
    anchors, least = zeros(k, np.intp), zeros(k, np.float64)
    for site in range(k):
        least[site] = np.inf
    for row in range(len(places)):
        site = int(labels[row])
        squared = _squared_chord(places, row, sites, site)
        if squared < least[site]:
            anchors[site], least[site] = row, squared

    pulls, stiffness, held = zeros((k, 3), np.float64), zeros(k, np.float64), zeros(k, np.float64)
    offset, moved, cost = empty(3, np.float64), empty((k, 3), np.float64), 0.0
    for row in range(len(places)):
        site = int(labels[row])
        arc = _flatten(places, row, sites, site, offset)
        cost += weights[row] * arc
        if _squared_chord(places, row, places, anchors[site]) <= _SAME_PLACE**2 or arc == 0:
            held[site] += weights[row]
        else:
            pull = weights[row] / (arc * _STRIDE)
            stiffness[site] += pull
            for j in range(3):
                pulls[site, j] += pull * _STRIDE * offset[j]

    for site in range(k):
        _flatten(places, anchors[site], sites, site, offset)
        force = 0.0
        for j in range(3):
            pulls[site, j] -= stiffness[site] * offset[j]
            force += pulls[site, j] ** 2
        force = math.sqrt(force)
        if force <= held[site]:
            for j in range(3):
                moved[site, j] = places[anchors[site], j] if held[site] > 0 else sites[site, j]
        else:
            for j in range(3):
                offset[j] += pulls[site, j] / stiffness[site] * (1 - held[site] / force)
            _travel(sites, site, offset, moved)
    return moved, cost


@inline
def _flatten(places: Array, row: int, sites: Array, site: int, offset: Array) -> float:
    """Fill in the place's `offset` on a map that keeps distances from the site. Return the arc."""
    squared = _squared_chord(places, row, sites, site)
    arc, sine = _arc(squared), math.sqrt(max(squared * (1 - squared / 4), 0.0))
    stretch = arc / sine if sine > 0 else 0.0
    for j in range(3):
        offset[j] = (places[row, j] - sites[site, j] + sites[site, j] * (squared / 2)) * stretch
    return arc


@inner
def _travel(sites: Array, site: int, offset: Array, moved: Array) -> None:
    arc = math.sqrt(offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2)
    along, squared = math.sin(arc) / arc if arc > 0 else 0.0, 0.0
    for j in range(3):
        moved[site, j] = sites[site, j] * math.cos(arc) + offset[j] * along
        squared += moved[site, j] ** 2
    for j in range(3):
        moved[site, j] /= math.sqrt(squared)


@kernel
def swap_sites(
    places: Array, weights: Array, spots: Array, chosen: Array, most_trials: int
) -> tuple[float, int]:
    """Swap `chosen` spots for others while that pays. Return the cost and the spots tried.

    One pass over the places prices a spot against every site (Whitaker, 1983), since each place
    knows its two nearest.
    """
    n, k = len(places), len(chosen)
    ranks, chords, arcs = (
        empty((n, 2), np.intp),
        empty((n, 2), np.float64),
        empty((n, 2), np.float64),
    )
    closing, losses = empty(k, np.float64), empty(k, np.float64)
    cost = _serve(places, weights, spots, chosen, -1, ranks, chords, arcs, closing)
    n_trials = n_idle = 0
    while n_idle < len(spots) and n_trials < most_trials:
        spot, gain = n_trials % len(spots), 0.0
        for site in range(k):
            losses[site] = closing[site]
        for row in range(np.uintp(n)):
            squared = _squared_chord(places, row, spots, spot)
            if squared < chords[row, 1]:
                arc = _arc(squared)
                gain += weights[row] * max(arcs[row, 0] - arc, 0.0)
                losses[ranks[row, 0]] -= weights[row] * (arcs[row, 1] - max(arc, arcs[row, 0]))
        closed = 0
        for site in range(k):
            if losses[site] < losses[closed]:
                closed = site
        n_trials, n_idle = n_trials + 1, n_idle + 1
        if gain - losses[closed] > _ROUNDING * (cost + closing[closed]):
            chosen[closed], n_idle = spot, 0
            cost = _serve(places, weights, spots, chosen, closed, ranks, chords, arcs, closing)
    return cost, n_trials


@inner
def _serve(
    places: Array,
    weights: Array,
    spots: Array,
    chosen: Array,
    changed: int,
    ranks: Array,
    chords: Array,
    arcs: Array,
    closing: Array,
) -> float:
    """Renew each place's two nearest sites, and what closing each site would cost.

    Only the site `changed` has moved, or all where it is -1. Return the total cost.
    """
    cost = 0.0
    for site in range(len(chosen)):
        closing[site] = 0
    for row in range(len(places)):
        if (
            changed < 0
            or ranks[row, 0] == changed
            or ranks[row, 1] == changed
            or _squared_chord(places, row, spots, chosen[changed]) < chords[row, 1]
        ):
            first = second = 0
            near = far = _BEYOND_ANTIPODE
            for site in range(len(chosen)):
                squared = _squared_chord(places, row, spots, chosen[site])
                if squared < near:
                    first, second, near, far = site, first, squared, near
                elif squared < far:
                    second, far = site, squared
            ranks[row, 0], chords[row, 0], arcs[row, 0] = first, near, _arc(near)
            ranks[row, 1], chords[row, 1], arcs[row, 1] = second, far, _arc(far)
        cost += weights[row] * arcs[row, 0]
        closing[ranks[row, 0]] += weights[row] * (arcs[row, 1] - arcs[row, 0])
    return cost
