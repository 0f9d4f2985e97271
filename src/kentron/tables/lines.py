"""Many columns as the lines of one array, since a NumPy call for each would outlast its work."""

from collections.abc import Iterator

import numpy as np

from kentron.tables.columns import Floats, Indices

TILE_ROWS, _TILE_VALUES = 2**12, 2**15  # What is worked on at once stays in the cache.


def row_tiles(n_rows: int) -> Iterator[slice]:
    return (slice(row, min(row + TILE_ROWS, n_rows)) for row in range(0, n_rows, TILE_ROWS))


def line_tiles(n_lines: int, length: int) -> Iterator[slice]:
    step = max(1, _TILE_VALUES // length)
    return (slice(line, line + step) for line in range(0, n_lines, step))


def ranks_of(lines: Floats, splits_ties: bool = False) -> Floats:
    """Centered and of unit length, so that a dot product is a correlation.

    Equal values get their mean rank or, if it `splits_ties`, go in the order of their rows.
    """
    n, ranks = lines.shape[1], np.empty(lines.shape)
    for some in line_tiles(*lines.shape):
        order, ordered = _sorted(lines[some])
        is_first = np.ones(ordered.shape, bool)
        is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        places = np.arange(n) - (n - 1) / 2
        if not splits_ties and not is_first.all():
            starts = np.flatnonzero(is_first)
            counts = np.diff(starts, append=is_first.size)
            places = np.repeat(starts % n + (counts - n) / 2, counts).reshape(-1, n)
        lengths = np.sqrt((places**2).sum(axis=-1, keepdims=True))
        ranks[some].reshape(-1)[order] = places / np.where(lengths, lengths, 1)
    return ranks


def _sorted(lines: Floats) -> tuple[Indices, Floats]:
    """Each line's stable order, as flat indices, and its values in that order.

    NumPy sorts values many times faster than it finds their order. So each value's last bits give
    way to its row, and a second sort, which has next to nothing to move, makes up for them.
    """
    n, flat = lines.shape[1], lines.ravel() + 0.0  # No negative zero.
    bits, row_bits = flat.view(np.int64).reshape(-1, n), (1 << n.bit_length()) - 1
    keys = (bits ^ (bits >> 63 & 2**63 - 1)) & ~row_bits | np.arange(n)
    starts = np.arange(0, flat.size, n)[:, None]
    order = (np.sort(keys) & row_bits) + starts
    ordered = flat.take(order)
    if (ordered[:, 1:] < ordered[:, :-1]).any():
        order = order.take(ordered.argsort(kind="stable") + starts)
        ordered = flat.take(order)
    return order, ordered
