"""Hartigan's moves of single rows, for rows that are known only by their kernel matrix."""

import numpy as np

from kentron.kernels.jit import inner, kernel
from kentron.kernels.memory import Array, zeros
from kentron.kernels.simd import item

_ROUNDING = 1e-14  # of a squared distance, where no value is over 1
_MOST_PASSES = 300


@kernel
def move_rows(gram: Array, weights: Array, labels: Array, k: int) -> int:
    """Relabel rows while that lowers the inertia, and count the passes.

    A row that no move suits lies nearest to its own cluster's mean.
    """
    # For each cluster: its weighted sum's products with the rows, and with itself.
    products, squares = zeros((k, len(gram)), np.float64), zeros(k, np.float64)
    sizes = zeros(k, np.float64)
    for row in range(len(gram)):
        _add(gram, row, weights[row], labels[row], products, squares, sizes)
    n_passes, n_moved = 0, 1
    while n_moved > 0 and n_passes < _MOST_PASSES:
        n_passes, n_moved = n_passes + 1, 0
        for row in range(len(gram)):
            own, weight = labels[row], weights[row]
            if sizes[own] - weight <= 1e-9 * weight:
                continue
            best = own
            least = _price(gram, row, -weight, own, products, squares, sizes) - _ROUNDING
            for other in range(k):
                price = _price(gram, row, weight, other, products, squares, sizes)
                if price < least and other != own:
                    best, least = other, price
            if best != own:
                _add(gram, row, -weight, own, products, squares, sizes)
                _add(gram, row, weight, best, products, squares, sizes)
                labels[row], n_moved = best, n_moved + 1
    return n_passes


@inner
def _price(
    gram: Array, row: int, weight: float, to: int, products: Array, squares: Array, sizes: Array
) -> float:
    """What adding the row to a cluster changes, for each unit of its weight."""
    size = sizes[to]
    if size == 0:
        return 0.0
    return (size * gram[row, row] - 2 * products[to, row] + squares[to] / size) / (size + weight)


@inner
def _add(
    gram: Array, row: int, weight: float, to: int, products: Array, squares: Array, sizes: Array
) -> None:
    squares[to] += weight * (2 * products[to, row] + weight * gram[row, row])
    sizes[to] += weight
    line, values = products[to], gram[row]
    for other in range(len(gram)):
        line[np.uintp(other)] += weight * item(values, other)
