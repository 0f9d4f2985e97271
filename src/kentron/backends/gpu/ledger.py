"""Each cluster's exact sums on the card. `kernels/gpu/sums.py` says how they are kept."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from triton import cdiv

from kentron.backends.gpu.card import Tensor
from kentron.backends.gpu.table import Table
from kentron.backends.points import Array, Totals
from kentron.kernels.gpu import sums, tiles

_LOWEST_TOP, _FLOAT64_BITS = -400, 1074  # past these, the scales would leave float64's range


class Bits(NamedTuple):
    """Some numbers are below 2^top, and whole multiples of 2^bottom."""

    top: int
    bottom: int

    @classmethod
    def of(cls, largest: float, least: float, dtype: object, exponent: int = 0) -> "Bits":
        info = torch.finfo(dtype)
        last = max(min(least, largest), info.smallest_normal) * info.eps
        return cls(math.frexp(largest)[1] + exponent, math.frexp(last)[1] - 1 + exponent)


class Reading(NamedTuple):
    totals: Totals
    scatter_error: float  # at most


class Ledger:
    def __init__(self, table: Table, frame: Tensor, k: int, values: Bits, weights: Bits) -> None:
        card, (n, d) = table.card, table.values.shape
        self._card, self._frame, self._k, self._d = card, frame, k, d
        self._is_weighted = table.weights is not None
        digit, top = min(50, 61 - n.bit_length()), max(values.top, _LOWEST_TOP)
        n_bits = min(max(top - values.bottom, 1) + weights.top - weights.bottom, _FLOAT64_BITS)
        self._n_places, self._width = cdiv(n_bits, digit), cdiv(d + self._is_weighted, 4) * 4
        if k * self._width >= 2**31:
            raise ValueError(f"{k} centers of {d} columns are too many for a GPU. Ask for fewer.")
        tops = [0, top + weights.top, 2 * (top + 1) + d.bit_length() + weights.top, weights.top]
        self._scales = card.upload(np.ldexp(1.0, digit - np.array(tops)))
        self._n_copies = tiles.copies(k, self._width)
        self._sums = card.zeros((self._n_copies, self._n_places, k, self._width), torch.int64)
        self._tallies = card.zeros((self._n_copies, k, 4), torch.int64)
        self._n_listed, self._n_moved = card.zeros(1, torch.int32), card.zeros(1, torch.int64)

    def book(self, X: Tensor, weights: Tensor | None, labels: Tensor, nearest: Tensor) -> None:
        """Set a block's `labels` to `nearest`. A label of -1 is that of a row not yet booked."""
        card, n = self._card, len(X)
        moved, formers = card.empty(n, torch.int32), card.empty(n, torch.int32)
        self._n_listed.zero_()
        sums.list_moves[(cdiv(n, tiles.LIST_ROWS),)](
            labels, nearest, weights, moved, formers, self._n_listed, n, self._is_weighted,
            tiles.LIST_ROWS, num_warps=8, **tiles.UNFUSED,
        )  # fmt: skip
        rows, columns = tiles.exact_tile(self._d, 512, 32)
        sums.book[(min(cdiv(n, rows), 24 * card.n_processors),)](
            X, weights, labels, moved, formers, self._n_listed, self._frame, self._scales,
            self._sums, self._tallies, self._k, self._width, self._n_places, self._n_copies,
            self._d, self._is_weighted, rows, columns, **tiles.UNFUSED,
        )  # fmt: skip
        self._n_moved += self._n_listed

    def start_reading(self, centers: Tensor) -> tuple[Tensor, Callable[[], Reading]]:
        """The means on the card, and a call that waits for all the totals."""
        k, d = self._k, self._d
        out = self._card.empty(k * (d + 4) + 1, torch.float64)
        columns = tiles.exact_tile(d, 0, min(256 // self._n_copies, 128))[1]
        sums.read[(cdiv(k, tiles.FEW_CENTERS),)](
            self._sums, self._tallies, centers, self._frame, self._scales, self._n_moved, out, k,
            self._width, self._n_places, d, self._is_weighted, self._n_copies, tiles.FEW_CENTERS,
            columns, **tiles.UNFUSED,
        )  # fmt: skip
        download = self._card.start_download(out)
        self._n_moved.zero_()
        return out[: k * d].view(k, d), lambda: self._unpack(download())

    def _unpack(self, out: Array) -> Reading:
        k, d = self._k, self._d
        weights, counts, scatter, errors = out[k * d : -1].reshape(4, k)
        means = out[: k * d].reshape(k, d)
        totals = Totals(means, weights, counts.astype(np.intp), scatter, int(out[-1]))
        return Reading(totals, errors.sum())

    def renumber(self, order: Tensor) -> None:
        self._sums = self._sums.index_select(2, order)
        self._tallies = self._tallies.index_select(1, order)
