"""The nearest of a set of centers, for one tile of rows: score, rank, and settle what is left."""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.data import Data
from kentron.kernels.jit import inline, portable
from kentron.kernels.memory import Array, private
from kentron.kernels.panels import PANEL
from kentron.kernels.screen import Batch, judge, relative_error, settle
from kentron.kernels.simd import LANES, bits, fma, item, load, splat, store


class Scan(NamedTuple):
    """The centers, in each form that is needed."""

    k: int
    panels: Any
    targets: Any
    coarse: bool
    error: float  # of the screen


@portable
def new_scan(data: Data, centers: Array) -> Scan:
    rows, k = data.rows, len(centers)
    coarse = rows.coarse_pays(k)
    panels, targets = rows.panels(data.crew, centers, coarse)
    return Scan(k, panels, targets, coarse, relative_error(rows.depth(k)))


@portable
def scan_space(data: Data, scan: Scan) -> tuple[Array, Array, Array]:
    """For each thread: a tile, the same in 8 bits, and a table of scores."""
    n_seats, size = data.crew.size, data.rows.tile_size(LANES)
    words = private(n_seats, size // 4 if scan.coarse else 0, np.int32)
    scores = private(n_seats, (scan.k + PANEL) * LANES, np.float32)
    return private(n_seats, size, np.float32), words, scores


@inline
def find_nearest(
    rows: Any,
    batch: Batch,
    in_use: int,
    scan: Scan,
    space: Any,
    coarse: bool,
    labels: Array,
    margins: Array,
) -> bool:
    """Fill in each lane's label and margin. Coarse scores may fail to."""
    (_, rounded), (_, _, scores) = scan.panels, space
    (label, best, second), lengths, doubt = rows.score(batch, scan.panels, space, coarse)
    store(labels, 0, label)
    patience = LANES * batch.k
    if coarse:
        for lane in range(LANES):
            margins[lane] = rounded.radius(item(labels, lane))
        best = fma(doubt * 2, load(margins, 0, LANES), best)
        # About as many float64 distances as would cost what float32 scores do.
        patience = patience * rows.n_columns // (12 * rows.n_columns + 1200)
    margin, limit = judge(best, second, lengths, scan.error)
    store(margins, 0, margin)
    unsure = in_use & ~bits(splat(np.float32(0), LANES) < margin)
    return unsure == 0 or settle(rows, batch, unsure, limit, scores, scan.targets, patience, labels)
