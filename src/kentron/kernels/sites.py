"""Medians on the sphere. Places are unit vectors, and distances are in radians."""

import math

import numpy as np

from kentron.kernels.arcs import arc_of, squared_chord
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, empty, zeros

_SAME_PLACE = 1e-13  # under a micrometer
_STRIDE = 1.5  # times Weiszfeld's step; any factor below 2 lowers the cost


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
        squared = squared_chord(places, row, sites, site)
        if squared < least[site]:
            anchors[site], least[site] = row, squared

    pulls, stiffness, held = zeros((k, 3), np.float64), zeros(k, np.float64), zeros(k, np.float64)
    offset, moved, cost = empty(3, np.float64), empty((k, 3), np.float64), 0.0
    for row in range(len(places)):
        site = int(labels[row])
        arc = _flatten(places, row, sites, site, offset)
        cost += weights[row] * arc
        if squared_chord(places, row, places, anchors[site]) <= _SAME_PLACE**2 or arc == 0:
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
    squared = squared_chord(places, row, sites, site)
    arc, sine = arc_of(squared), math.sqrt(max(squared * (1 - squared / 4), 0.0))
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
