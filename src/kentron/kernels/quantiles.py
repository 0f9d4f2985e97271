"""Weighted quantiles, by a quickselect whose passes over the values take no branches."""

from typing import Any

import numpy as np

from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, empty, zeros
from kentron.kernels.shuffles import count_bits, store_picked
from kentron.kernels.simd import COLUMN_LANES as WIDTH
from kentron.kernels.simd import bits, item, load, splat, store, total, where

_TIE = 2.0**-42  # sums of weights that differ by a smaller share are equal but for rounding


@kernel
def quantile(values: Array, weights: Array, fraction: float) -> float:
    """The least value with this fraction of the weight at or below it. `weights` may be empty."""
    kept = empty(len(values) + WIDTH, np.float64)
    kept_weights = zeros(len(weights) + WIDTH if len(weights) else 0, np.float64)
    count, whole = 0, 0.0
    for at in range(len(values)):
        weight = weights[at] if len(weights) else 1.0
        kept[count] = values[at]
        if len(weights):
            kept_weights[count] = weight
        count, whole = count + (weight > 0), whole + weight
    low, high = select(kept, kept_weights, count, 0.0, whole * fraction)
    return low if low > -np.inf else high


@inner
def select(values: Array, weights: Array, count: int, passed: float, goal: float) -> Any:
    """The value at which the running weight passes `goal`, twice; or the two on either side of it.

    That weight starts at `passed`. Where the values do not reach to a side, it is infinite. This
    spoils `count + WIDTH` values, and as many `weights` if there are any.
    """
    low, high, dice = -np.inf, np.inf, count
    while count > 0:
        store(values, count, splat(np.nan, WIDTH))  # on neither side of any pivot
        dice = dice * 6364136223846793005 + 1442695040888963407
        a = item(values, (dice >> 43 & 0x1FFFFF) * count >> 21)
        b = item(values, (dice >> 22 & 0x1FFFFF) * count >> 21)
        pivot = max(min(a, b), min(max(a, b), item(values, count // 2)))
        less, equal = _weigh(values, count, weights, pivot)
        keep_less = passed + less >= goal * (1 - _TIE)
        if keep_less:
            high = pivot
        elif passed + less + equal <= goal * (1 + _TIE):
            low, passed = pivot, passed + less + equal
        else:
            return np.float64(pivot), np.float64(pivot)
        count = _keep_side(values, count, weights, pivot, keep_less)
    return low, high


@inline
def _weigh(values: Array, count: int, weights: Array, pivot: float) -> Any:
    """The weight below the pivot, and that on it."""
    if len(weights) == 0:
        n_less = n_equal = 0
        for at in range(0, count, WIDTH):
            x = load(values, at, WIDTH)
            n_less += count_bits(bits(x < pivot))
            n_equal += count_bits(bits(x == pivot))
        return np.float64(n_less), np.float64(n_equal)
    less = equal = splat(0.0, WIDTH)
    for at in range(0, count, WIDTH):
        x, weight = load(values, at, WIDTH), load(weights, at, WIDTH)
        less, equal = (
            where(x < pivot, less + weight, less),
            where(x == pivot, equal + weight, equal),
        )
    return total(less), total(equal)


@inline
def _keep_side(values: Array, count: int, weights: Array, pivot: float, keep_less: bool) -> int:
    n_kept, pivots = 0, splat(pivot, WIDTH)
    for at in range(0, count, WIDTH):
        x = load(values, at, WIDTH)
        kept = x < pivots if keep_less else pivots < x
        store_picked(values, n_kept, x, kept)
        if len(weights):
            store_picked(weights, n_kept, load(weights, at, WIDTH), kept)
        n_kept += count_bits(bits(kept))
    return n_kept
