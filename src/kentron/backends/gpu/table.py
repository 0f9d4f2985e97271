"""Weighted rows as the kernels read them: in place on the card, or a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from triton import cdiv

from kentron.backends.gpu.card import Card, Tensor
from kentron.kernels.gpu import measure, tiles

FLOAT_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
MOST_BLOCK_ROWS = 2**30  # row numbers within a block are int32
_SURVEY_TILE = 4096


@dataclass(frozen=True, slots=True)
class Table:
    """All that is kept for each row lives where `values` does."""

    card: Card
    values: Tensor  # in the user's units
    weights: Tensor | None  # float64, in the kernels' units
    block_rows: int
    exponent: int = 0

    @property
    def is_resident(self) -> bool:
        return self.values.device == self.card.device

    def for_each_row(self, dtype: Any, fill: int | None = None, width: Any = ()) -> Tensor:
        shape, place = (len(self.values), *width), {"dtype": dtype, "device": self.values.device}
        return torch.empty(shape, **place) if fill is None else torch.full(shape, fill, **place)

    def blocks(self, *states: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """On the card: each block's rows, weights and part of the `states`, to be changed."""
        device = self.card.device
        for start in range(0, len(self.values), self.block_rows):
            span = slice(start, start + self.block_rows)
            weights = None if self.weights is None else self.weights[span].to(device)
            parts = [state[span].to(device) for state in states]
            yield self.readable(self.values[span]), weights, *parts
            if not self.is_resident:
                for state, part in zip(states, parts, strict=True):
                    state[span].copy_(part)

    def readable(self, values: Tensor) -> Tensor:
        """On the card, in a type of the kernels' and in their units."""
        values = as_float(values.to(self.card.device))
        return scaled(values.double(), self.exponent) if self.exponent else values

    def squared_distances(self, centers: Tensor, labels: Tensor) -> Tensor:
        squared, d = self.for_each_row(torch.float64), self.values.shape[1]
        rows, columns = tiles.exact_tile(d, 2048, 64)
        for X, _, its_labels, out in self.blocks(labels, squared):
            measure.measure[(cdiv(len(X), rows),)](
                X, centers, its_labels, out, len(X), d, rows, columns, **tiles.UNFUSED
            )
        return squared

    def all_distances(self, centers: Tensor, dtype: Any) -> Tensor:
        """In the user's units."""
        (k, d), columns = centers.shape, centers.T.contiguous()
        distances = self.for_each_row(torch.float64 if self.exponent else dtype, width=(k,))
        for X, _, out in self.blocks(distances):
            measure.all_distances[(cdiv(len(X), 64),)](
                X, columns, out, len(X), k, d, 64, 32, **tiles.UNFUSED
            )
        return scaled(distances, -self.exponent).to(dtype)

    def magnitudes(self) -> tuple[float, float]:
        """The largest, which is infinite unless all are finite, and the least but zero."""
        found = []
        for X, _ in self.blocks():
            n_tiles, rest = divmod(X.numel(), _SURVEY_TILE)
            n_programs = min(n_tiles + 1, 8 * self.card.n_processors)
            found.append(self.card.empty((n_programs, 2), torch.float64))
            measure.survey[(n_programs,)](
                X, found[-1], n_tiles, rest, _SURVEY_TILE, num_warps=8, **tiles.UNFUSED
            )
        largest, least = torch.cat(found).cpu().numpy().T
        return float(largest.max()), float(least.min())


def float_type(dtype: Any) -> Any:
    """The type that the kernels read such values in."""
    return dtype if dtype in FLOAT_TYPES else torch.float16 if _is_byte(dtype) else torch.float64


def _is_byte(dtype: Any) -> bool:
    return dtype in (torch.bool, torch.uint8, torch.int8)


def as_float(values: Tensor) -> Tensor:
    return values.to(float_type(values.dtype)).contiguous()


def scaled(values: Tensor, exponent: int) -> Tensor:
    """Times a power of two, which may itself lie outside float64's range."""
    half = exponent // 2
    return values * 2.0**half * 2.0 ** (exponent - half) if exponent else values
