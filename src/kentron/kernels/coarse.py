"""Scores from 8-bit integers, at four times the float32 rate, with a bound on what that costs.

With the notation of `screen.py`, round y to a q and z to b p, where q and p are integer vectors
within +-127, and measure what is lost: e = |y - a q| and f = |z - b p|. By Cauchy-Schwarz,

    |y.z - a b q.p|  <=  e |z| + (r + e) f  <=  (e + (r + e) s) R,    R = max(|z|, f / s),

for any s > 0; we take the centers' typical f / |z|. So with the row's doubt E = 2 (e + (r + e) s),

    L = |z|^2 - 2 a b q.p - E R    obeys    L  <=  |z|^2 - 2 y.z  <=  L + 2 E R.

The integer product is exact. L stands in for the score in each lower bound of `screen.py`, and
L + 2 E R in the upper one. They take fewer roundings than a float32 score, and E is raised by more
than its own rounding and underflow, and by more than the rounding of the terms that it enters.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.byte_vectors import dot_bytes, put_byte
from kentron.kernels.jit import inline, inner, portable
from kentron.kernels.memory import Array, zeros
from kentron.kernels.panels import PANEL, Terms, count_panels, multiply_panel
from kentron.kernels.screen import REMOTE_SCORE, is_remote
from kentron.kernels.simd import LANES, fma, item, largest, load, maximum, splat, sqrt, store, total
from kentron.kernels.vector import HAS_BYTE_DOT

_MAX_COLUMNS = 2**15  # keeps the product within int32, and the rounding of e under 1%
# Adding this rounds a float32 to an integer, and leaves that integer plus 128 in its low byte.
ROUNDER = 1.5 * 2**23 + 128


@inline
def pays_for(n_columns: int, k: int) -> bool:
    """Whether the products saved outweigh the rounding, and the extra rows to settle."""
    return HAS_BYTE_DOT and 24 <= n_columns <= _MAX_COLUMNS and k >= 48 and k * n_columns >= 4800


class Coarse(NamedTuple):
    """Centers as 8-bit integers."""

    panels: Array  # four columns of p to a word; last, what undoes the 128 that q is offset by
    terms: Array  # for each center: |z|^2, -2 b, and R
    typical: float  # s

    @inline
    def radius(self, center: int) -> float:
        return item(self.terms, 3 * center + 2)

    @inline
    def doubt(self, lengths: Any, loss: Any) -> Any:
        """E, from the rows' r^2 and e."""
        return (loss + (sqrt(lengths) + loss) * self.typical) * 2.02

    @inline
    def score_panel(self, words: Array, units: Any, doubt: Any, panel: int, scores: Array) -> None:
        """Fill in L for six centers. `words` holds the rows' q, and `units` their a."""
        multiply_panel(words, Terms(self.panels), panel, dot_bytes, scores)
        for center in range(panel * PANEL, (panel + 1) * PANEL):
            rest = fma(doubt, -self.radius(center), item(self.terms, 3 * center))
            product = load(scores, center * LANES, LANES) * units
            store(scores, center * LANES, fma(product, item(self.terms, 3 * center + 1), rest))


@portable
def round_centers(centers: Array, origin: Array, scale: float) -> Coarse:
    k, d = centers.shape
    panels = zeros((count_panels(k), (d + 3) // 4 + 1, PANEL), np.int32)
    terms, losses = zeros((count_panels(k) * PANEL, 3), np.float32), zeros(k, np.float64)
    padded = d + 7 & -8 if k > 0 else 0
    z, p = zeros(padded, np.float64), zeros(padded, np.int32)
    all_lost = all_lengths = 0.0
    for center in range(k):
        for j in range(d):
            z[j] = (centers[center, j] - origin[j]) * scale
        losses[center] = _round_center(z, p, center, panels, terms)
        all_lost += losses[center]
        all_lengths += terms[center, 2]
    for center in range(k, len(terms)):
        terms[center, 0] = REMOTE_SCORE
    typical = all_lost / all_lengths if all_lost > 0 and all_lengths > 0 else 1.0
    for center in range(k):
        terms[center, 2] = max(np.float64(terms[center, 2]), losses[center] / typical)
    return Coarse(panels, terms, typical)


@inner
def _round_center(z: Array, p: Array, center: int, panels: Array, terms: Array) -> float:
    """Return f. The center's R is |z| for now."""
    peaks = squares = losses = splat(0.0, 8)
    for j in range(0, len(z), 8):
        part = load(z, j, 8)
        peaks, squares = maximum(maximum(part, part * -1), peaks), fma(part, part, squares)
    squared = total(squares)
    if is_remote(squared):
        terms[center, 0] = REMOTE_SCORE
        return 0.0
    unit = np.float32(max(largest(peaks), 2.0**-60) / 127)
    for j in range(0, len(z), 8):
        part = load(z, j, 8)
        whole = fma(part, 1 / np.float64(unit), 1.5 * 2.0**52) - 1.5 * 2.0**52
        lost = fma(whole, -unit, part)
        losses = fma(lost, lost, losses)
        store(p, j, whole)
    panel, slot, n_words, offset = center // PANEL, center % PANEL, panels.shape[1] - 1, 0
    for word in range(n_words):
        a, b, c, d = (
            item(p, 4 * word),
            item(p, 4 * word + 1),
            item(p, 4 * word + 2),
            item(p, 4 * word + 3),
        )
        panels[panel, word, slot] = a & 255 | (b & 255) << 8 | (c & 255) << 16 | d << 24
        offset -= 128 * (a + b + c + d)
    panels[panel, n_words, slot] = offset
    terms[center, 0], terms[center, 1], terms[center, 2] = squared, -2 * unit, np.sqrt(squared)
    return np.sqrt(total(losses))


@inline
def round_tile(tile: Array, d: int, lengths: Any, words: Array) -> tuple[Any, Any]:
    """Fill `words` with the rows' q + 128, four columns to a word. Return their a and e."""
    peak = splat(np.float32(2.0**-60), LANES)
    for j in range(d):
        y = load(tile, j * LANES, LANES)
        peak = maximum(maximum(y, y * -1), peak)
    units = peak * (1 / 127)
    inverse, lost = splat(np.float32(1), LANES) / units, splat(np.float32(0), LANES)
    for word in range((d + 3) // 4):
        packed = splat(np.int32(0), LANES)
        for j in range(4 * word, min(d, 4 * word + 4)):
            y = load(tile, j * LANES, LANES)
            shifted = fma(y, inverse, ROUNDER)
            rest = fma(shifted - ROUNDER, units, y * -1)
            lost, packed = fma(rest, rest, lost), put_byte(packed, shifted, j & 3)
        store(words, word * LANES, packed)
    return units, sqrt(lost) + sqrt(lengths) * 2.0**-20 + 2.0**-50
