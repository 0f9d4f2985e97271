"""Weighted rows, cut into blocks that depend on their size and never on the threads."""

from typing import NamedTuple

import numpy as np

from kentron.kernels.crew import Crew
from kentron.kernels.dense import Dense
from kentron.kernels.jit import inline
from kentron.kernels.memory import Array
from kentron.kernels.simd import item
from kentron.kernels.sparse import Csr

MAX_BLOCK = 4096
ROWS_AHEAD = 16  # how early to prefetch


def block_size(n_rows: int, n_values: int) -> int:
    """Whole tiles on any processor, and enough blocks to keep the threads evenly busy."""
    least = 64 if n_values >= 64 * n_rows else 256
    return min(MAX_BLOCK, max(least, -(-n_rows // (16 * 64)) * 64))


class Data(NamedTuple):
    rows: Dense | Csr
    weights: Array  # empty where every row weighs 1
    block: int
    n_blocks: int
    crew: Crew

    @inline
    def span(self, block: int) -> tuple[int, int]:
        start = block * self.block
        return start, min(start + self.block, self.rows.n_rows)

    @inline
    def weight(self, row: int) -> float:
        return item(self.weights, row) if len(self.weights) else np.float64(1)
