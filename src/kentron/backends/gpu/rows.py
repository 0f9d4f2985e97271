"""Check an input, and make it ready for the card."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from kentron.backends.checks import as_matrix, check_shape, check_weights, is_sparse, non_finite
from kentron.backends.gpu.card import Card, Tensor, shared
from kentron.backends.gpu.labeler import Labeler
from kentron.backends.gpu.ledger import Bits
from kentron.backends.gpu.points import GpuCensus, GpuPoints
from kentron.backends.gpu.table import MOST_BLOCK_ROWS, Table, as_float, float_type, scaled
from kentron.backends.local import LocalRows, fetched, hire_for
from kentron.backends.points import Array, Nearest
from kentron.backends.rows import Extent, Queries, Rows
from kentron.backends.tensors import as_tensor, is_on_device, is_tensor, to_host

_MOST_COLUMNS = 2**20  # the screen's proof ends here
_STATE_BYTES = 64  # for each row: labels, margins, lists and distances, at their peak
_MOST_BLOCK_BYTES = 2**30
_SAMPLE = 31


@dataclass(slots=True)
class GpuRows(Rows, Queries):
    table: Table
    frame: Tensor  # the screen's origin, and then its scale
    bits: Bits
    weight_bits: Bits
    came_from_host: bool
    n_clusters: int  # about as many as the fit will have
    n_jobs: int | None

    def count_weighty(self) -> int:
        weights = self.table.weights
        return self.shape[0] if weights is None else int(weights.count_nonzero())

    def points(self, n_clusters: int) -> GpuPoints:
        return GpuPoints(self, n_clusters)

    def census(self, centers: Array) -> GpuCensus:
        return GpuCensus(self, centers)

    def subset(self, rows: Array, factors: Array | None) -> LocalRows:
        table = self.table
        with table.card.in_use():
            at = shared(rows).to(table.values.device)
            matrix = to_host(table.values[at]).astype(self.dtype, copy=False)
            weights = np.zeros(0) if table.weights is None else to_host(table.weights[at])
        crew = hire_for(matrix, self.n_clusters, self.n_jobs)
        return fetched(self, matrix, weights, factors, crew)

    def labels(self, centers: Array) -> Array:
        with self.table.card.in_use():
            return self._handed_back(self._label(centers).labels)

    def nearest(self, centers: Array) -> Nearest:
        with self.table.card.in_use():
            labeler = self._label(centers)
            squared = self.table.squared_distances(labeler.centers, labeler.labels)
            return self.result(labeler.labels, squared)

    def all_distances(self, centers: Array) -> Array:
        table, dtype = self.table, getattr(torch, self.dtype.name)
        with table.card.in_use():
            row_bytes = 8 * len(centers)
            has_room = table.is_resident and 4 * row_bytes * self.shape[0] < table.card.free_bytes()
            if self.came_from_host and not has_room:
                table = _in_blocks(table, row_bytes)
            return self._handed_back(table.all_distances(table.card.upload(centers), dtype))

    def _label(self, centers: Array) -> Labeler:
        labeler = Labeler(self.table, self.frame, len(centers))
        labeler.update(self.table.card.upload(centers))
        return labeler

    def cost(self, squared: Tensor) -> float:
        costs = squared if self.table.weights is None else squared * self.table.weights
        # PyTorch's sums repeat on a GPU, but on the CPU they depend on the threads.
        return float(costs.sum() if self.table.is_resident else costs.numpy().sum())

    def result(self, labels: Tensor, squared: Tensor) -> Nearest:
        inertia = self.outward_cost(self.cost(squared))
        distances = scaled(squared.sqrt_(), -self.exponent)
        return Nearest(self._handed_back(labels), self._handed_back(distances), inertia)

    def _handed_back(self, result: Tensor) -> Any:
        return to_host(result) if self.came_from_host else result


def open_on_card(
    X: Any,
    sample_weight: Any,
    device: Any,
    *,
    n_clusters: int = 1,
    reach: float = 0.0,
    n_jobs: int | None = None,
    **options_for_the_cpu: Any,
) -> GpuRows:
    came_from_host, values = not is_on_device(X), as_rows(X)
    card = Card(device if came_from_host else values.device)
    if device is not None and torch.device(device).index not in (None, card.device.index):
        raise ValueError(f"X is on {card.device}, but the device is {device}. Move X there.")
    kind = float_type(values.dtype)
    dtype = np.dtype(np.float32 if kind in (torch.float32, torch.bfloat16) else np.float64)
    with card.in_use():
        table = _place(card, values, n_clusters)
        largest, least = table.magnitudes()
        if largest == math.inf:
            refuse_non_finite(table.values)
        origin, spread = _middle(table.values)
        weights, heaviest, lightest = as_row_weights(sample_weight, table)
        extent = Extent(largest, spread or largest, heaviest)
        exponent, weight_exponent = units = extent.units(reach)
        units.refuse_lost(least)
        weight_bits = Bits(0, 0)
        if weights is not None:
            weights = scaled(weights, weight_exponent)
            weight_bits = Bits.of(heaviest, lightest, torch.float64, weight_exponent)
        table = replace(table, weights=weights, exponent=exponent)
        if exponent and came_from_host:  # each block is then copied in float64
            table = _in_blocks(table, 0)
        scale = _scale(extent, exponent, kind == torch.float64 or exponent != 0)
        frame = card.upload(np.append(np.ldexp(origin, exponent), scale))
    facts = tuple(values.shape), dtype, weights is not None, extent, *units
    bits = Bits.of(largest, least, kind, exponent), weight_bits
    return GpuRows(*facts, table, frame, *bits, came_from_host, n_clusters, n_jobs)


def as_rows(X: Any) -> Tensor:
    """A tensor on the memory of `X`, unless that is on the host and needs converting."""
    if is_sparse(X):
        raise TypeError("Sparse rows run only on the CPU. Pass no device, or X.toarray().")
    if is_tensor(X) or is_on_device(X):
        values = as_tensor(X)
        check_shape(tuple(values.shape))
        if values.is_complex() or values.is_quantized:
            raise ValueError(f"X must hold real numbers, but its type is {values.dtype}.")
    else:
        values = shared(as_matrix(X, narrow=True))
    if values.shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"X has {values.shape[1]} columns, but the most for a GPU is {_MOST_COLUMNS}."
        )
    return values


def _place(card: Card, values: Tensor, k: int) -> Table:
    """Rows on the host stay there unless they fit the card with room to spare."""
    table = Table(card, values, None, MOST_BLOCK_ROWS)
    if not table.is_resident:
        (n, d), kind = values.shape, float_type(values.dtype)
        is_ready = kind == values.dtype and values.is_contiguous()
        row_bytes = d * (values.itemsize + (0 if is_ready else kind.itemsize)) + _STATE_BYTES
        if n * row_bytes + k * d * _STATE_BYTES > 0.8 * card.free_bytes():
            return _in_blocks(table, 0)
    return replace(table, values=table.readable(values))


def _in_blocks(table: Table, more_row_bytes: int) -> Table:
    """On the host, in blocks that take a small share of the card, even as float64."""
    row_bytes = 16 * table.values.shape[1] + _STATE_BYTES + more_row_bytes
    block_rows = max(min(table.card.free_bytes() // 8, _MOST_BLOCK_BYTES) // row_bytes, 1)
    weights = None if table.weights is None else table.weights.cpu()
    return replace(table, values=table.values.cpu(), weights=weights, block_rows=block_rows)


def refuse_non_finite(values: Tensor) -> None:
    step = max(2**24 // values.shape[1], 1)
    for start in range(0, len(values), step):
        piece = as_float(values[start : start + step])
        if not (is_finite := piece.isfinite()).all():
            row, column = divmod(int(is_finite.byte().argmin()), values.shape[1])
            raise non_finite(float(piece[row, column]), start + row, column)


def as_row_weights(sample_weight: Any, table: Table) -> tuple[Tensor | None, float, float]:
    """In float64 beside the rows, with the largest and the least but zero."""
    if sample_weight is None:
        return None, 1.0, 1.0
    n, weights = len(table.values), sample_weight
    if not (is_on_device(weights) and tuple(weights.shape) == (n,)):
        weights = shared(check_weights(weights, n)[0])
    weights = as_tensor(weights).to(table.values.device, torch.float64).contiguous()
    heaviest, lightest = replace(table, values=weights[:, None]).magnitudes()
    if heaviest == math.inf or float(weights.min()) < 0:
        check_weights(weights, n)  # for its message
    return weights, heaviest, lightest


def _middle(values: Tensor) -> tuple[Array, float]:
    """A point among the rows, and their typical spread. Outliers move neither."""
    step = max(len(values) // _SAMPLE, 1)
    sample = np.sort(to_host(values[step // 2 :: step]).astype(np.float64), axis=0)
    quarter, origin = len(sample) // 4, sample[len(sample) // 2]
    with np.errstate(over="ignore"):
        spreads = sample[-1 - quarter] - sample[quarter]
    # Zero is as near the middle as so few rows can tell, and leaves float16 rows as they are.
    origin[np.abs(origin) < spreads / 2] = 0
    return origin, float(np.nan_to_num(spreads.max(), posinf=0))


def _scale(extent: Extent, exponent: int, is_float64: bool) -> float:
    """A power of two that fits all rows into float16, unless typical ones would then underflow."""
    power = max(13 - math.frexp(extent.largest)[1], -3 - math.frexp(extent.spread)[1]) - exponent
    return 2.0 ** (min(max(power, -500), 400) if is_float64 else min(max(power, -126), 126))
