"""Weighted quantiles by a quickselect without branches, and each cluster's medians."""

from typing import Any

import numpy as np

from kentron.kernels.compress import count_bits, store_picked
from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, empty, private, zeros
from kentron.kernels.simd import COLUMN_LANES as WIDTH
from kentron.kernels.simd import (
    bits,
    item,
    load,
    load_columns,
    prefetch,
    splat,
    store,
    total,
    where,
)
from kentron.kernels.tally import Totals

_TIE = 2.0**-42  # sums of weights that differ by a smaller share are equal but for rounding
_COLUMNS_PER_TASK = 16
_AHEAD = 2 * WIDTH  # rows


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
    low, high = _select(kept, 0, count, kept_weights, whole * fraction)
    return low if low > -np.inf else high


@inner
def _select(values: Array, start: int, count: int, weights: Array, goal: float) -> Any:
    """The value at which the running weight passes `goal`, twice; or the two on either side of it.

    It spoils `count + WIDTH` values from `start`, and as many `weights` if there are any.
    """
    low, high, passed, dice = -np.inf, np.inf, 0.0, count
    while count > 0:
        store(values, start + count, splat(np.nan, WIDTH))  # on neither side of any pivot
        dice = dice * 6364136223846793005 + 1442695040888963407
        a = item(values, start + ((dice >> 43 & 0x1FFFFF) * count >> 21))
        b = item(values, start + ((dice >> 22 & 0x1FFFFF) * count >> 21))
        pivot = max(min(a, b), min(max(a, b), item(values, start + count // 2)))
        less, equal = _weigh(values, start, count, weights, pivot)
        keep_less = passed + less >= goal * (1 - _TIE)
        if keep_less:
            high = pivot
        elif passed + less + equal <= goal * (1 + _TIE):
            low, passed = pivot, passed + less + equal
        else:
            return np.float64(pivot), np.float64(pivot)
        count = _keep_side(values, start, count, weights, pivot, keep_less)
    return low, high


@inline
def _weigh(values: Array, start: int, count: int, weights: Array, pivot: float) -> Any:
    """The weight below the pivot, and that on it."""
    if len(weights) == 0:
        n_less = n_equal = 0
        for at in range(start, start + count, WIDTH):
            x = load(values, at, WIDTH)
            n_less += count_bits(bits(x < pivot))
            n_equal += count_bits(bits(x == pivot))
        return np.float64(n_less), np.float64(n_equal)
    less = equal = splat(0.0, WIDTH)
    for at in range(0, count, WIDTH):
        x, weight = load(values, start + at, WIDTH), load(weights, at, WIDTH)
        less, equal = (
            where(x < pivot, less + weight, less),
            where(x == pivot, equal + weight, equal),
        )
    return total(less), total(equal)


@inline
def _keep_side(
    values: Array, start: int, count: int, weights: Array, pivot: float, keep_less: bool
) -> int:
    n_kept, pivots = 0, splat(pivot, WIDTH)
    for at in range(0, count, WIDTH):
        x = load(values, start + at, WIDTH)
        kept = x < pivots if keep_less else pivots < x
        store_picked(values, start + n_kept, x, kept)
        if len(weights):
            store_picked(weights, n_kept, load(weights, at, WIDTH), kept)
        n_kept += count_bits(bits(kept))
    return n_kept


@kernel
def update_medians(data: Data, labels: Array, changed: Array, totals: Totals) -> None:
    """Renew the counts, and the weights and `means` of the `changed` clusters that have rows.

    Where a value halves the weight exactly, the median lies midway to the next one.
    """
    (k, d), crew = totals.means.shape, data.crew
    cursors = private(crew.size, k, np.intp)
    members = empty(len(labels) + _AHEAD + WIDTH, np.uint32)
    share(crew, crew.size, _list_members, (data, labels, k, cursors, members[:0]))
    starts, n_listed, longest = empty(k, np.intp), 0, 0
    for cluster in range(k):
        starts[cluster] = n_listed
        for part in range(crew.size):
            cursors[part, cluster], n_listed = n_listed, n_listed + cursors[part, cluster]
        totals.counts[cluster] = n_listed - starts[cluster]
        longest = max(longest, totals.counts[cluster] * changed[cluster])
    share(crew, crew.size, _list_members, (data, labels, k, cursors, members))
    for at in range(n_listed, len(members)):
        members[at] = 0

    n_tasks, stride = k * -(-d // _COLUMNS_PER_TASK), _padded(longest)
    tables = private(crew.size, min(d + 3 & -4, _COLUMNS_PER_TASK) * stride, data.rows.values.dtype)
    weights = private(crew.size, 2 * stride if len(data.weights) else 0, np.float64)
    share(crew, n_tasks, _some_medians, (data, members, starts, changed, tables, weights, totals))


@inner
def _list_members(
    part: int, seat: int, data: Data, labels: Array, k: int, cursors: Array, members: Array
) -> None:
    """A counting sort of the rows that weigh something. With no `members` it only counts."""
    own, n, n_parts = cursors[part], len(labels), len(cursors)
    for cluster in range(0 if len(members) else k):
        own[cluster] = 0
    for row in range(n * part // n_parts, n * (part + 1) // n_parts):
        if data.weight(row) > 0:
            cluster = item(labels, row)
            place = item(own, cluster)
            own[cluster] = place + 1
            if len(members):
                members[np.uintp(place)] = row


@inner
def _some_medians(
    task: int,
    seat: int,
    data: Data,
    members: Array,
    starts: Array,
    changed: Array,
    tables: Array,
    all_weights: Array,
    totals: Totals,
) -> None:
    d = data.rows.n_columns
    cluster, group = divmod(task, -(-d // _COLUMNS_PER_TASK))
    start, count, first = starts[cluster], totals.counts[cluster], group * _COLUMNS_PER_TASK
    if not changed[cluster] or count == 0:
        return
    width, stride, table = min(_COLUMNS_PER_TASK, d - first), _padded(count), tables[seat]
    _gather(data, members[start:], count, first, width, table)

    n_weights, whole = stride if len(data.weights) else 0, np.float64(count)
    weights, spare = all_weights[seat, :n_weights], all_weights[seat, n_weights : 2 * n_weights]
    if n_weights:
        sums = splat(0.0, WIDTH)
        for at in range(stride):
            weights[at] = data.weight(item(members, start + at)) if at < count else 0.0
        for at in range(0, stride, WIDTH):
            sums = sums + load(weights, at, WIDTH)
        whole = total(sums)
    if group == 0:
        totals.weights[cluster] = whole
    for column in range(width):
        for at in range(0, n_weights, WIDTH):
            store(spare, at, load(weights, at, WIDTH))
        low, high = _select(table, column * stride, count, spare, whole / 2)
        totals.means[cluster, first + column] = (low + high) / 2


@inner
def _gather(data: Data, members: Array, count: int, first: int, width: int, table: Array) -> None:
    """Fill `table[column, member]` with `width` columns from the `first`."""
    X, d, stride = data.rows.values, data.rows.n_columns, _padded(count)
    # Four columns at a time would read past the end of the array in its last three rows.
    n_quick = max(0, count - 3) & -WIDTH
    for at in range(0, n_quick, WIDTH):
        for ahead in range(at + _AHEAD, at + _AHEAD + WIDTH):
            prefetch(X, item(members, ahead) * d + first)
            prefetch(X, item(members, ahead) * d + first + width - 1)
        for j in range(0, width, 4):
            a, b, c, e = load_columns(X, first + j, d, members, at)
            store(table, j * stride + at, a)
            store(table, (j + 1) * stride + at, b)
            store(table, (j + 2) * stride + at, c)
            store(table, (j + 3) * stride + at, e)
    for at in range(n_quick, count):
        for j in range(width):
            table[np.uintp(j * stride + at)] = item(X, item(members, at) * d + first + j)


@inline
def _padded(count: int) -> int:
    return count + 2 * WIDTH - 1 & -WIDTH
