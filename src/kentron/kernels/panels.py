"""The innermost loop: a tile of rows, one in each lane, times a panel of six centers."""

from typing import Any, NamedTuple

from kentron.kernels.jit import inline
from kentron.kernels.memory import Array
from kentron.kernels.simd import LANES, item, load, splat, store

PANEL = 6


@inline
def count_panels(k: int) -> int:
    return (k + PANEL - 1) // PANEL


class Terms(NamedTuple):
    """The centers' side of a product, with one number for each center in a panel's line."""

    panels: Array

    @inline
    def read(self, at: int) -> Any:
        return item(self.panels, at)

    @inline
    def look_ahead(self, line: int) -> None:
        pass  # a chance to prefetch during the arithmetic


@inline
def multiply_panel(tile: Array, terms: Any, panel: int, step: Any, scores: Array) -> None:
    """Run `step(row's term, center's term, sum)` down a panel, whose last line starts the sums."""
    depth = terms.panels.shape[1] - 1
    start, to = panel * (depth + 1) * PANEL, panel * PANEL * LANES
    at = start + depth * PANEL
    s0, s1 = splat(terms.read(at), LANES), splat(terms.read(at + 1), LANES)
    s2, s3 = splat(terms.read(at + 2), LANES), splat(terms.read(at + 3), LANES)
    s4, s5 = splat(terms.read(at + 4), LANES), splat(terms.read(at + 5), LANES)
    for j in range(depth):
        terms.look_ahead(j)
        y, at = load(tile, j * LANES, LANES), start + j * PANEL
        s0, s1 = step(y, terms.read(at), s0), step(y, terms.read(at + 1), s1)
        s2, s3 = step(y, terms.read(at + 2), s2), step(y, terms.read(at + 3), s3)
        s4, s5 = step(y, terms.read(at + 4), s4), step(y, terms.read(at + 5), s5)
    store(scores, to, s0)
    store(scores, to + LANES, s1)
    store(scores, to + 2 * LANES, s2)
    store(scores, to + 3 * LANES, s3)
    store(scores, to + 4 * LANES, s4)
    store(scores, to + 5 * LANES, s5)
