"""A binary heap of rows, the cheapest first, in two arrays."""

from kentron.kernels.jit import inline, inner
from kentron.kernels.memory import Array


@inline
def push(costs: Array, rows: Array, at: int, cost: float, row: int) -> None:
    """Add to a heap of length `at`."""
    while at > 0 and cost < costs[at - 1 >> 1]:
        parent = at - 1 >> 1
        costs[at], rows[at], at = costs[parent], rows[parent], parent
    costs[at], rows[at] = cost, row


@inner
def pop(costs: Array, rows: Array, length: int) -> int:
    """Take the cheapest off a heap, and return its new length."""
    last, at = length - 1, 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += costs[child + 1] < costs[child]
        if costs[last] <= costs[child]:
            break
        costs[at], rows[at], at = costs[child], rows[child], child
    costs[at], rows[at] = costs[last], rows[last]
    return last
