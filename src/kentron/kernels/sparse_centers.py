"""Centers in the forms that sparse rows are measured against."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import Crew, share_range
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, flatten, stack, zeros
from kentron.kernels.shuffles import gather
from kentron.kernels.simd import item, load, splat, store

PANEL = 16  # centers whose float32 values in one column fill a cache line
_STRETCH = 256  # columns whose lines of a table stay in the cache


class Targets(NamedTuple):
    centers: Array
    lengths: Array  # squared, to twice float64's precision: a line of high parts and one of low
    by_column: Array  # the centers again, and a line of zeros; for `squared_distances` only
    is_used: Array  # for each column, whether any center has a value there

    @inline
    def line(self, column: int) -> int:
        """Where it starts in `by_column`. Seeds are sparse, so few lines need stay in the cache."""
        return (column + 1) * item(self.is_used, column) * self.by_column.shape[1]


@portable
def bare_targets(centers: Array, lengths: Array) -> Targets:
    return Targets(centers, lengths, empty((0, 0), np.float64), empty(0, np.uint8))


@portable
def transpose(crew: Crew, centers: Array, factor: float, table: Array) -> Array:
    """Return the centers' `lengths`, and fill `table[column, center]` unless it is empty."""
    lengths = zeros((2, max(len(centers) + 7 & -8, table.shape[1])), np.float64)
    n_panels = (lengths.shape[1] + PANEL - 1) // PANEL
    share_range(crew, n_panels, centers.size, _transpose_panels, (centers, factor, table, lengths))
    return lengths


@inner
def _transpose_panels(
    start: int, stop: int, centers: Array, factor: float, table: Array, lengths: Array
) -> None:
    """Each center has a lane, so its squares add up in the same order as under a row's entries."""
    (k, d), width, starts = centers.shape, lengths.shape[1], stack(8, np.intp)
    for stretch in range(0, d, _STRETCH):
        for first in range(start * PANEL, min(stop * PANEL, width), 8):
            if first >= k:
                for j in range(stretch, min(stretch + _STRETCH, d)):
                    store(table, j * width + first, splat(0.0, 8))
                continue
            for lane in range(8):
                starts[lane] = min(first + lane, k - 1) * d
            offsets = load(starts, 0, 8)
            high, low = load(lengths, first, 8), load(lengths, width + first, 8)
            for j in range(stretch, min(stretch + _STRETCH, d)):
                coordinates = gather(flatten(centers)[j:], offsets)
                high, low = add_square(high, low, coordinates)
                if len(table) > 0:
                    store(table, j * width + first, coordinates * factor)
            store(lengths, first, high)
            store(lengths, width + first, low)


@inline
def add_square(high: Any, low: Any, value: Any) -> tuple[Any, Any]:
    """Knuth's two-sum: `low` collects what `high` rounds away."""
    square = value * value
    both = high + square
    taken = both - high
    return both, low + ((high - (both - taken)) + (square - taken))
