"""Rows on the card, scaled to unit length."""

from typing import Any

import torch

from kentron.backends.gpu.card import Card, Tensor
from kentron.backends.gpu.rows import as_row_weights, as_rows, refuse_non_finite
from kentron.backends.gpu.table import MOST_BLOCK_ROWS, Table, float_type

_PIECE = 2**24  # values at a time


def directions(X: Any) -> tuple[Tensor, Tensor]:
    """A copy, in float32 unless `X` needs float64, and which rows are all zeros."""
    values = as_rows(X)
    card, is_float64 = Card(values.device), float_type(values.dtype) == torch.float64
    with card.in_use():
        unit = card.empty(values.shape, torch.float64 if is_float64 else torch.float32)
        peaks = card.empty((len(values), 1), torch.float64)
        step = max(_PIECE // values.shape[1], 1)
        for start in range(0, len(values), step):
            span = slice(start, start + step)
            piece = values[span].double()
            peaks[span] = piece.abs().amax(1, keepdim=True)
            piece = piece / peaks[span].where(peaks[span] > 0, 1.0)  # so no square leaves the range
            unit[span] = piece / piece.square().sum(1, keepdim=True).sqrt_().clamp_(min=1.0)
        if not peaks.isfinite().all():
            refuse_non_finite(values)
        return unit, peaks[:, 0] == 0


def weights_beside(sample_weight: Any, unit: Tensor) -> tuple[Tensor, float]:
    """The checked weights on the card of `unit`, and the largest."""
    card = Card(unit.device)
    with card.in_use():
        return as_row_weights(sample_weight, Table(card, unit, None, MOST_BLOCK_ROWS))[:2]
