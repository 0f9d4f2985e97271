"""The search for texts: one breath, taken by Hartigan's moves, before Lloyd's algorithm starts.

A text shares its rare words with its own center alone, which holds it there: Lloyd's steps stall
early, and each costs a pass over centers far larger than the rows. Hartigan's test discounts that
hold, and a move touches only the row's entries. So this seeds twice as many clusters as are wanted,
lets the rows move, merges back by Ward's rule, and lets them move again.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.descent import heaviest_first
from kentron.algorithms.ward import agglomerate
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.backends.rows import Rows
from kentron.kernels.data import Data
from kentron.kernels.jit import inline, inner, kernel, portable
from kentron.kernels.memory import empty, zeros
from kentron.kernels.simd import item
from kentron.kernels.sparse import Csr
from kentron.kernels.sparse_centers import PANEL
from kentron.kernels.sparse_seeds import GROUP, SparseSeeds, new_sparse_seeds
from kentron.kernels.sparse_sums import NO_CLUSTER, Sums, move_rows, new_sums, pair_products

_FEWEST_COLUMNS, _MOST_FILLED = 256, 1 / 4
_PASSES_IN, _MOST_PASSES_OUT = 2, 8
_CALM = 1e-4  # a pass that saves less than this share of the cost is the last
_LEAST_COST = 2.0**-7  # as a share of the rows' squared lengths, for float32 to rank the moves
_TINY = 1e-300  # keeps an empty cluster from dividing by zero


def is_text(rows: Rows, k: int) -> bool:
    """Whether the rows are sparse and wide like texts, and enough for twice the clusters."""
    if not isinstance(rows, LocalRows) or not isinstance(csr := rows.data.rows, Csr):
        return False
    n, d = rows.shape
    is_wide = d >= max(_FEWEST_COLUMNS, k)
    return is_wide and 0 < len(csr.values) <= _MOST_FILLED * n * d and n >= 2 * _count_seeds(k)


def regroup(rows: LocalRows, k: int, random: np.random.RandomState) -> Array | None:
    """Centers in the kernels' units, unless the clusters prove too tight for float32."""
    uniforms = random.random_sample(_count_seeds(k))
    centers, weights, is_sound = rows.run(_regroup, rows.data, k, uniforms)
    # In this order, they seldom need new numbers at the end.
    return centers.take(heaviest_first(weights, centers), axis=0) if is_sound else None


def _count_seeds(k: int) -> int:
    return 2 * k + PANEL - 1 & -PANEL  # the rest of a vector comes free


@kernel
def _regroup(data: Data, k: int, uniforms: Array) -> tuple[Array, Array, bool]:
    sums, whole = _sow(data, uniforms)
    for _ in range(_PASSES_IN):
        move_rows(sums)
    sums = _merge(sums, k)
    for _ in range(_MOST_PASSES_OUT):
        if move_rows(sums) <= _CALM * _cost(sums, whole):
            break
    return _means(sums), sums.weights, _cost(sums, whole) > _LEAST_COST * whole


@portable
def _sow(data: Data, uniforms: Array) -> tuple[Sums, float]:
    """Clusters of one row each, and the cost of all rows at the origin.

    As in k-means++, but with several draws to a pass. A row drawn twice leaves a cluster empty,
    which the next row to move then takes.
    """
    seeds, labels = new_sparse_seeds(data, GROUP), empty(data.rows.n_rows, np.int32)
    sums, whole, n_sown = new_sums(data, seeds.rows, labels, len(uniforms)), 0.0, 0
    for row in range(len(labels)):
        labels[row] = NO_CLUSTER
        whole += data.weight(row) * _length(seeds, row)
    while n_sown < len(uniforms):
        drawn = seeds.draw(uniforms[n_sown : n_sown + max(2, min(3 * n_sown, GROUP))])
        for row in drawn:
            if labels[row] == NO_CLUSTER:
                labels[row] = n_sown
                sums.shift(row, n_sown, data.weight(row), 0.0, _length(seeds, row))
            n_sown += 1
        if n_sown < len(uniforms):
            seeds.attempt(drawn)
            seeds.accept_run(0, len(drawn))
    return sums, whole


@inline
def _length(seeds: SparseSeeds, row: int) -> float:
    return item(seeds.lengths, row) * seeds.rows.scale * seeds.rows.scale


class _Pairs(NamedTuple):
    """`ward.Clusters`, known by the products of their sums."""

    products: Array
    weights: Array
    heirs: Array
    lengths: Array  # of the means, squared

    @inner
    def find_partner(self, cluster: int, question: int) -> tuple[int, float]:
        own, partner, least = self.weights[cluster], cluster, np.inf
        for other in range(len(self.weights)):
            weight = item(self.weights, other)
            if weight >= 0 and other != cluster:
                lengths = item(self.lengths, cluster) + item(self.lengths, other)
                price = own * weight * lengths - 2 * self.products[cluster, other]
                price /= own + weight + _TINY
                if price < least or partner == cluster:
                    partner, least = other, price
        return partner, least if least < np.inf else 0.0

    @inline
    def absorb(self, a: int, b: int) -> None:
        products = self.products
        square = products[a, a] + products[b, b] + 2 * products[a, b]
        for other in range(len(products)):
            products[a, other] = products[other, a] = products[a, other] + products[b, other]
        products[a, a] = square
        self.lengths[a] = square / ((self.weights[a] + self.weights[b]) ** 2 + _TINY)


@portable
def _merge(many: Sums, k: int) -> Sums:
    count, labels, products = len(many.weights), many.labels, pair_products(many)
    pairs = _Pairs(products, many.weights, empty(count, np.intp), empty(count, np.float64))
    for cluster in range(count):
        pairs.lengths[cluster] = products[cluster, cluster] / (many.weights[cluster] ** 2 + _TINY)
    agglomerate(pairs, count - k, 0.0, zeros(1, np.int64))

    few, numbers, n_kept = new_sums(many.data, many.rows, labels, k), empty(count, np.intp), 0
    for cluster in range(count):
        if pairs.weights[cluster] >= 0:
            few.note(n_kept, pairs.weights[cluster], products[cluster, cluster])
            numbers[cluster], n_kept = n_kept, n_kept + 1
    for cluster in range(count):
        heir = cluster
        while pairs.heirs[heir] != heir:
            heir = pairs.heirs[heir]
        numbers[cluster] = numbers[heir]
    for row in range(len(labels)):
        if labels[row] != NO_CLUSTER:
            labels[row] = numbers[labels[row]]
            few.add(row, labels[row], many.data.weight(row))
    return few


@inner
def _cost(sums: Sums, whole: float) -> float:
    for cluster in range(len(sums.weights)):
        whole -= sums.squares[cluster] / (sums.weights[cluster] + _TINY)
    return whole


@portable
def _means(sums: Sums) -> Array:
    rows: Any = sums.rows
    means = zeros((len(sums.weights), rows.n_columns), np.float64)
    for row in range(len(sums.labels)):
        cluster = sums.labels[row]
        if cluster != NO_CLUSTER:
            share = sums.data.weight(row) / sums.weights[cluster]
            rows.add_difference(row, -1, share, means[cluster], 0, means[cluster])
    return means
