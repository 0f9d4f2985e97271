"""Manhattan scores from 8-bit integers, at four times the float32 rate.

The grid spans the centers' bounding box. Clipping a row to that box shortens its distance to every
center by the same amount. Rounding to the grid then changes a distance by no more than what the row
and the center lose, and that is measured.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from kentron.kernels.byte_vectors import dot_bytes, put_byte
from kentron.kernels.coarse import ROUNDER
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, empty, zeros
from kentron.kernels.panels import PANEL, Terms, multiply_panel
from kentron.kernels.simd import LANES, fma, item, load, maximum, minimum, splat, store
from kentron.kernels.vector import call_llvm, lanewise

_SHIFT = ROUNDER - 128  # leaves the integer itself in the low byte
_NARROWEST = 2.0**-60


class Grid(NamedTuple):
    panels: Array  # four columns to a word; last, minus half of their sum. Empty if it is not used.
    box: Array  # each column's least and greatest value
    density: float  # grid steps in one unit of the frame
    doubt: float  # the most that a center loses, and all else that does not depend on the row

    @inline
    def round_tile(self, tile: Array, words: Array, reach: Any) -> Any:
        """Fill `words`. Return how far above the least score that of the nearest center may be.

        `reach` is at least half of each row's |y|.
        """
        d, lost = len(self.box), splat(np.float32(0), LANES)
        for word in range((d + 3) // 4):
            packed = splat(np.int32(0), LANES)
            for j in range(4 * word, min(d, 4 * word + 4)):
                low, high = item(self.box, 2 * j), item(self.box, 2 * j + 1)
                y = load(tile, j * LANES, LANES)
                place = (minimum(maximum(y, low), high) - low) * self.density
                shifted = place + _SHIFT
                rest = shifted - _SHIFT - place
                lost, packed = lost + maximum(rest, rest * -1), put_byte(packed, shifted, j & 3)
            store(words, word * LANES, packed)
        return fma(reach, self.density * 2.0**-20, fma(lost, 1.01, self.doubt))

    @inline
    def score_panel(self, words: Array, panel: int, scores: Array) -> None:
        multiply_panel(words, Terms(self.panels), panel, _add_larger, scores)


@portable
def new_grid(panels: Array, k: int, longest: float) -> Grid:
    """For the first `k` centers of the float32 `panels`, whose |z| is at most `longest`."""
    d = panels.shape[1] - 1
    box = empty((d, 2), np.float32)
    widest = _find_box(panels, k, box)
    usable = widest > _NARROWEST
    rounded = zeros((len(panels) if usable else 0, (d + 3) // 4 + 1, PANEL), np.int32)
    density = np.float64(np.float32(255 / max(widest, _NARROWEST)))
    loss = _round_centers(panels, k if usable else 0, box, density, rounded)
    # The last three: the halved sum, and float32's rounding of the places and of the frame.
    return Grid(rounded, box, density, loss + 1 + d * 2.0**-10 + longest * density * 2.0**-21)


@inner
def _find_box(panels: Array, k: int, box: Array) -> float:
    widest = 0.0
    for j in range(len(box)):
        low, high = np.inf, -np.inf
        for center in range(k):
            z = panels[center // PANEL, j, center % PANEL]
            low, high = min(low, z), max(high, z)
        box[j, 0], box[j, 1], widest = low, high, max(widest, high - low)
    return widest


@inner
def _round_centers(panels: Array, k: int, box: Array, density: float, rounded: Array) -> float:
    most_lost = 0.0
    for center in range(k):
        panel, slot, lost, whole_sum = center // PANEL, center % PANEL, 0.0, 0
        for j in range(len(box)):
            place = (np.float64(panels[panel, j, slot]) - box[j, 0]) * density
            whole = int(place + 0.5)
            rounded[panel, j // 4, slot] |= whole << 8 * (j & 3)
            lost, whole_sum = lost + abs(place - whole), whole_sum + whole
        rounded[panel, -1, slot] = -(whole_sum // 2)
        most_lost = max(most_lost, lost)
    return most_lost


def _larger_bytes(a: Any, b: Any) -> Any:
    """The unsigned maximum of each pair of bytes."""


def _emit_larger_bytes(builder: Any, *words: Any) -> Any:
    octets = ir.VectorType(ir.IntType(8), 4 * words[0].type.count)
    larger = call_llvm(builder, "umax", *(builder.bitcast(word, octets) for word in words))
    return builder.bitcast(larger, words[0].type)


lanewise(_larger_bytes, _emit_larger_bytes, 2)


@inline
def _add_larger(rows: Any, center: int, sums: Any) -> Any:
    return dot_bytes(_larger_bytes(rows, center), 0x01010101, sums)
