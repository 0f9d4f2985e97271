"""The innermost loop: a tile of rows, one in each lane, times a panel of six centers."""

from typing import Any

from kentron.kernels.jit import inline
from kentron.kernels.memory import Array
from kentron.kernels.simd import LANES, load, splat, store

PANEL = 6


@inline
def count_panels(k: int) -> int:
    return (k + PANEL - 1) // PANEL


@inline
def multiply_panel(
    tile: Array, panels: Array, panel: int, read: Any, step: Any, scores: Array
) -> None:
    """Run `step(row's term, center's term, sum)` down a panel, whose last line starts the sums.

    `read(panels, place)` gives a center's term: one number, or a strip of them.
    """
    depth = panels.shape[1] - 1
    start, to = panel * (depth + 1) * PANEL, panel * PANEL * LANES
    at = start + depth * PANEL
    s0, s1 = splat(read(panels, at), LANES), splat(read(panels, at + 1), LANES)
    s2, s3 = splat(read(panels, at + 2), LANES), splat(read(panels, at + 3), LANES)
    s4, s5 = splat(read(panels, at + 4), LANES), splat(read(panels, at + 5), LANES)
    for j in range(depth):
        y, at = load(tile, j * LANES, LANES), start + j * PANEL
        s0, s1 = step(y, read(panels, at), s0), step(y, read(panels, at + 1), s1)
        s2, s3 = step(y, read(panels, at + 2), s2), step(y, read(panels, at + 3), s3)
        s4, s5 = step(y, read(panels, at + 4), s4), step(y, read(panels, at + 5), s5)
    store(scores, to, s0)
    store(scores, to + LANES, s1)
    store(scores, to + 2 * LANES, s2)
    store(scores, to + 3 * LANES, s3)
    store(scores, to + 4 * LANES, s4)
    store(scores, to + 5 * LANES, s5)
