"""Rows scaled to unit length."""

import math

import numpy as np

from kentron.kernels.crew import Crew, share
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array
from kentron.kernels.simd import fma, item, load, splat, store, total, widen

ROWS_PER_TASK = 1024
_SAFE = 2.0**600  # squared lengths from its inverse up to it have lost nothing to float64's range


@kernel
def normalize(crew: Crew, values: Array, starts: Array, out: Array, lengths: Array) -> None:
    """Row i is `values[starts[i] : starts[i + 1]]`; with no `starts` all are equally long.

    `lengths` are zero for a row of zeros, NaN for one that is not finite, and else positive.
    """
    n_tasks = (len(lengths) + ROWS_PER_TASK - 1) // ROWS_PER_TASK
    share(crew, n_tasks, _normalize_rows, (values, starts, out, lengths))


@inner
def _normalize_rows(
    task: int, seat: int, values: Array, starts: Array, out: Array, lengths: Array
) -> None:
    width = len(values) // len(lengths)
    for row in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, len(lengths))):
        start, stop = row * width, (row + 1) * width
        if len(starts):
            start, stop = starts[row], starts[row + 1]
        scale, squared = 1.0, _squared_length(values, start, stop, 1.0)
        if not 1 / _SAFE < squared < _SAFE:
            scale = _SAFE if squared < 1 else 1 / _SAFE
            squared = _squared_length(values, start, stop, scale)
        length = math.sqrt(squared)
        lengths[row] = length if length < np.inf else np.nan
        factor = 1 / length if length > 0 else 0.0
        whole = stop - (stop - start) % 8
        for at in range(start, whole, 8):
            store(out, at, widen(load(values, at, 8)) * scale * factor)
        for at in range(whole, stop):
            out[np.uintp(at)] = item(values, at) * scale * factor


@inline
def _squared_length(values: Array, start: int, stop: int, scale: float) -> float:
    whole, squares = stop - (stop - start) % 8, splat(0.0, 8)
    for at in range(start, whole, 8):
        x = widen(load(values, at, 8)) * scale
        squares = fma(x, x, squares)
    squared = total(squares)
    for at in range(whole, stop):
        one = item(values, at) * scale
        squared += one * one
    return squared
