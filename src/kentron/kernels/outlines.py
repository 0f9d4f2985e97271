"""How the rows of each cluster lie: along the columns, and along the lines to its neighbors.

`data` is a `Data` of `Dense` rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, private
from kentron.kernels.simd import COLUMN_LANES as WIDTH
from kentron.kernels.simd import bits, fma, item, load, splat, store

_HALFWAY = 0.5 + 1e-9  # lest rounding put a row beyond the very border that it was moved to


class Sums(NamedTuple):
    """Each row counts for its share of its cluster's weight."""

    variances: Array  # by cluster and column
    squared_shares: Array
    along: Array  # by link: of the squared offsets along it, in units of its length
    slopes: Array  # by link, for the rows that face its border: shares, their squares, cosines


class Layout(NamedTuple):
    members: Array  # the rows, by cluster
    member_starts: Array
    ends: Array  # where the links lead, by the cluster that they leave
    link_starts: Array
    centers: Array
    weights: Array
    squared: Array  # between the centers; each line is padded to whole vectors with NaN


@kernel
def add_outlines(data: Any, layout: Layout, sums: Sums) -> None:
    """`sums` start at zero."""
    (k, d), padded = layout.centers.shape, layout.squared.shape[1]
    lines = private(data.crew.size, d * padded, np.float64)
    offsets = private(data.crew.size, d, np.float64)
    products = private(data.crew.size, padded, np.float64)
    share(data.crew, k, _add_cluster, (data, layout, sums, lines, offsets, products))


@inner
def _add_cluster(
    a: int,
    seat: int,
    data: Any,
    layout: Layout,
    sums: Sums,
    all_lines: Array,
    offsets: Array,
    all_products: Array,
) -> None:
    centers, (k, d) = layout.centers, layout.centers.shape
    lines, offset, products = all_lines[seat], offsets[seat], all_products[seat]
    first, last = layout.link_starts[a], layout.link_starts[a + 1]
    padded, variances = layout.squared.shape[1] if first < last else 0, sums.variances[a]
    for j in range(d):
        for c in range(padded):
            lines[j * padded + c] = centers[c, j] - centers[a, j] if c < k else 0.0
    squared_shares = 0.0
    for at in range(layout.member_starts[a], layout.member_starts[a + 1]):
        row, length = item(layout.members, at), 0.0
        if data.weight(row) == 0:
            continue
        part = data.weight(row) / layout.weights[a]
        squared_shares += part * part
        for j in range(d):
            step = item(data.rows.values, row * d + j) - item(centers, a * d + j)
            offset[np.uintp(j)] = step
            variances[np.uintp(j)] += part * step * step
            length += step * step
        for c in range(0, padded, WIDTH):
            dots = splat(0.0, WIDTH)
            for j in range(d):
                dots = fma(load(lines, j * padded + c, WIDTH), item(offset, j), dots)
            store(products, c, dots)
        # The row has drawn its center toward itself. In many dimensions that alone opens a valley.
        pull = length * part / (1 - part) if part < 1 else 0.0
        for link in range(first, last):
            _add_to_link(layout, sums, a, link, products, part, pull)
    sums.squared_shares[a] = squared_shares


@inline
def _add_to_link(
    layout: Layout, sums: Sums, a: int, link: int, products: Array, part: float, pull: float
) -> None:
    b, padded, squared = item(layout.ends, link), layout.squared.shape[1], layout.squared
    span = item(squared, a * padded + b)
    along = item(products, b) / span
    sums.along[np.uintp(link)] += part * along * along
    place = along + pull / span
    if not 0 < place < 0.5:
        return
    # Move the row along the link to the border with b. It must pass no other border on the way.
    for c in range(0, padded, WIDTH):
        from_a = load(squared, a * padded + c, WIDTH)
        pace = from_a - load(squared, b * padded + c, WIDTH) + span
        if bits(from_a * _HALFWAY < fma(pace, (0.5 - along) / 2, load(products, c, WIDTH))):
            return
    sums.slopes[link, 0] += part
    sums.slopes[link, 1] += part * part
    sums.slopes[link, 2] += part * math.cos(2 * math.pi * place)
