"""Centers in the forms that sparse rows are measured against."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import Crew, share_range
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, stack, zeros
from kentron.kernels.shuffles import load_columns
from kentron.kernels.simd import load, store

PANEL = 16  # centers whose float32 values in one column fill a cache line
HALF_PANEL = PANEL // 2
_STRETCH = 256  # columns whose lines of a table stay in the cache


class Targets(NamedTuple):
    centers: Array
    lengths: Array  # squared, to twice float64's precision: a line of high parts and one of low
    by_column: Array  # the centers again, for `squared_distances` only


@portable
def bare_targets(centers: Array, lengths: Array) -> Targets:
    return Targets(centers, lengths, empty((0, 0), np.float64))


@inline
def table_width(k: int) -> int:
    return k + PANEL - 1 & -PANEL if k > HALF_PANEL else HALF_PANEL


@portable
def transpose(crew: Crew, centers: Array, factor: float, table: Array) -> Array:
    """Return the centers' `lengths`, and fill `table[column, center]` unless it is empty.

    It must be of `table_width`, and have a spare line.
    """
    n_panels = (len(centers) + PANEL - 1) // PANEL
    lengths = zeros((2, n_panels * PANEL), np.float64)
    share_range(crew, n_panels, centers.size, _transpose_panels, (centers, factor, table, lengths))
    return lengths


@inner
def _transpose_panels(
    start: int, stop: int, centers: Array, factor: float, table: Array, lengths: Array
) -> None:
    """Each center has a lane, so its squares add up in the same order as under a row's entries.

    In a table of half a panel, each line spills into the next, which is written after it.
    """
    (k, d), width = centers.shape, table.shape[1]
    numbers, lanes = stack(PANEL, np.uint32), stack(PANEL, np.float64)
    for stretch in range(0, d, _STRETCH):
        for first in range(start * PANEL, stop * PANEL, PANEL):
            for lane in range(PANEL):
                numbers[lane] = min(first + lane, k - 1)
            sums = load(lengths[0], first, PANEL), load(lengths[1], first, PANEL)
            for j in range(stretch, min(stretch + _STRETCH, d & -4), 4):
                a, b, c, e = load_columns(centers, j, d, numbers, 0)
                sums = _put(a, factor, table, j * width + first, sums)
                sums = _put(b, factor, table, (j + 1) * width + first, sums)
                sums = _put(c, factor, table, (j + 2) * width + first, sums)
                sums = _put(e, factor, table, (j + 3) * width + first, sums)
            for j in range(d & -4, d if stretch + _STRETCH >= d else 0):
                for lane in range(PANEL):
                    lanes[lane] = centers[numbers[lane], j]
                sums = _put(load(lanes, 0, PANEL), factor, table, j * width + first, sums)
            store(lengths[0], first, sums[0])
            store(lengths[1], first, sums[1])


@inline
def _put(coordinates: Any, factor: float, table: Array, at: int, sums: Any) -> tuple[Any, Any]:
    if len(table) > 0:
        store(table, at, coordinates * factor)
    return add_square(sums[0], sums[1], coordinates)


@inline
def add_square(high: Any, low: Any, value: Any) -> tuple[Any, Any]:
    """Knuth's two-sum: `low` collects what `high` rounds away."""
    square = value * value
    both = high + square
    taken = both - high
    return both, low + ((high - (both - taken)) + (square - taken))
