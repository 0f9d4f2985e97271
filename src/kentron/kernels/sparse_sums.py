"""Clusters of sparse rows as float32 sums by column, which a row joins or leaves by its entries.

Nothing here is exact, so it may only propose centers. All is in the screen's units.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share_range
from kentron.kernels.data import Data
from kentron.kernels.dense import IN_ORDER
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, flatten, zeros
from kentron.kernels.shuffles import place_of
from kentron.kernels.simd import (
    fma,
    item,
    load,
    minimum,
    smallest,
    splat,
    store,
    where,
    widen,
)
from kentron.kernels.sparse import Csr
from kentron.kernels.sparse_centers import PANEL

NO_CLUSTER = -1
_LEAST_TO_LEAVE = 1.001  # times a row's weight, in its cluster
_ROUNDING = 2.0**-18  # of a price, as a share of the row's squared length


class Sums(NamedTuple):
    data: Data
    rows: Csr
    labels: Array
    table: Array  # a line for each column, and one of zeros
    weights: Array
    squares: Array  # the squared length of each cluster's sum
    terms: Array  # in float32: the weights, -2 over them, and the means' squared lengths

    @inline
    def add(self, row: int, cluster: int, weight: float) -> None:
        """To the table alone."""
        rows, flat, width = self.rows, flatten(self.table), self.table.shape[1]
        factor = weight * rows.scale
        for p in range(*rows.entries(row)):
            flat[np.uintp(item(rows.columns, p) * width + cluster)] += item(rows.values, p) * factor

    @inline
    def note(self, cluster: int, weight: float, square: float) -> None:
        self.weights[cluster], self.squares[cluster] = weight, square
        inverse = 1 / weight if weight > 0 else 0.0
        self.terms[0, cluster], self.terms[1, cluster] = weight, -2 * inverse
        self.terms[2, cluster] = square * inverse * inverse

    @inline
    def shift(self, row: int, cluster: int, weight: float, product: float, length: float) -> None:
        """Add a row, whose `product` with the sum and squared `length` are known."""
        square = self.squares[cluster] + weight * (2 * product + weight * length)
        self.add(row, cluster, weight)
        self.note(cluster, self.weights[cluster] + weight, max(square, 0.0))

    @inner
    def multiply(self, row: int, products: Array) -> Any:
        """Fill in its products with all the sums, and return its squared length."""
        return self.rows.multiply(row, self.table, 0, len(self.weights), products)


@portable
def new_sums(data: Data, rows: Csr, labels: Array, k: int) -> Sums:
    """Of no rows yet."""
    width = k + PANEL - 1 & -PANEL
    table, terms = zeros((rows.n_columns + 1, width), np.float32), zeros((3, width), np.float32)
    for lane in range(k, width):
        terms[0, lane], terms[2, lane] = 1, np.inf  # no row will join these
    return Sums(data, rows, labels, table, zeros(k, np.float64), zeros(k, np.float64), terms)


@portable
def move_rows(sums: Sums) -> float:
    """Put each row in turn where it costs least, by Hartigan's test. Return the cost saved."""
    width = sums.table.shape[1]
    return _move_rows(sums, empty(width, np.float32), empty(width, np.float32))


@inner
def _move_rows(sums: Sums, products: Array, prices: Array) -> float:
    labels, gain = sums.labels, 0.0
    for row in range(len(labels)):
        weight, old = sums.data.weight(row), item(labels, row)
        if weight == 0 or (old != NO_CLUSTER and sums.weights[old] < weight * _LEAST_TO_LEAVE):
            continue
        length, saving = sums.multiply(row, products), np.inf
        if old != NO_CLUSTER:
            squared = length + products[old] * sums.terms[1, old] + sums.terms[2, old]
            saving = squared * sums.weights[old] / (sums.weights[old] - weight)
        price = _find_prices(sums.terms, products, length, weight, old, prices)
        if price < saving - length * _ROUNDING:
            if old != NO_CLUSTER:
                gain += weight * (saving - price)
                sums.shift(row, old, -weight, products[old], length)
            labels[row] = new = place_of(price, prices)
            sums.shift(row, new, weight, products[new], length)
    return gain


@inline
def _find_prices(
    terms: Array, products: Array, length: float, weight: float, own: int, prices: Array
) -> float:
    """What joining each other cluster would cost a row, for each unit of its weight; the least."""
    width, least = len(prices), splat(np.float32(np.inf), PANEL)
    for at in range(0, width, PANEL):
        lengths, weights = load(terms, 2 * width + at, PANEL) + length, load(terms, at, PANEL)
        squared = fma(load(products, at, PANEL), load(terms, width + at, PANEL), lengths)
        is_own = load(IN_ORDER, 0, PANEL) == own - at
        price = where(is_own, np.inf, squared * (weights / (weights + weight)))
        store(prices, at, price)
        least = minimum(price, least)
    return smallest(least)


@portable
def pair_products(sums: Sums) -> Array:
    """The product of each two sums, from a pass over the rows and not over the table."""
    k, width = len(sums.weights), sums.table.shape[1]
    pairs, spare = zeros((k, width), np.float64), empty((k, width), np.float32)
    share_range(sums.data.crew, k, len(sums.rows.values), _add_products, (sums, pairs, spare))
    return pairs


@inner
def _add_products(start: int, stop: int, sums: Sums, pairs: Array, spare: Array) -> None:
    products, width = spare[start], pairs.shape[1]
    for row in range(len(sums.labels)):
        cluster = item(sums.labels, row)
        if start <= cluster < stop:
            sums.multiply(row, products)
            for at in range(0, width, PANEL):
                more = widen(load(products, at, PANEL)) * sums.data.weight(row)
                store(pairs, cluster * width + at, load(pairs, cluster * width + at, PANEL) + more)
