"""Each cluster's weighted median in each column.

As in Floyd and Rivest's selection, a sample of a large cluster gives a narrow window that all but
surely holds the median. The pass over its rows then keeps only the values inside.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array, empty, private, stack
from kentron.kernels.quantiles import select
from kentron.kernels.shuffles import count_bits, load_columns, store_picked
from kentron.kernels.simd import COLUMN_LANES as WIDTH
from kentron.kernels.simd import bits, item, load, maximum, minimum, prefetch, splat, total, where
from kentron.kernels.tally import Totals

_COLUMNS_PER_TASK = 16
_N_BOUNDS = 2 * _COLUMNS_PER_TASK  # the windows' lower ends, and then their upper ones
_AHEAD = 4 * WIDTH  # rows that are prefetched
_MOST_SAMPLED, _LEAST_SAMPLED, _ROWS_PER_SAMPLED = 1024, 64, 24
_SAMPLE_ROOM = _MOST_SAMPLED + _AHEAD
_DEVIATIONS = 3.0  # of the sample's median, that a window reaches to each side


class _Sieve(NamedTuple):
    """Some columns of one cluster. Each has a window, and `stride` places for what falls in it."""

    first: int
    width: int
    stride: int
    values: Array
    weights: Array  # empty where every row weighs 1
    counts: Array
    passed: Array  # the weight below the window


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

    n_tasks = k * -(-d // _COLUMNS_PER_TASK)
    room = min(d + 3 & -4, _COLUMNS_PER_TASK) * _padded(longest)
    values = private(crew.size, room, data.rows.values.dtype)
    weights = private(crew.size, room if len(data.weights) else 0, np.float64)
    share(crew, n_tasks, _some_medians, (data, members, starts, changed, values, weights, totals))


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
    all_members: Array,
    starts: Array,
    changed: Array,
    values: Array,
    weights: Array,
    totals: Totals,
) -> None:
    d = data.rows.n_columns
    cluster, group = divmod(task, -(-d // _COLUMNS_PER_TASK))
    count, first = totals.counts[cluster], group * _COLUMNS_PER_TASK
    if not changed[cluster] or count == 0:
        return
    members, width = all_members[starts[cluster] :], min(_COLUMNS_PER_TASK, d - first)
    counts, passed = stack(_COLUMNS_PER_TASK, np.intp), stack(_COLUMNS_PER_TASK, np.float64)
    own_weights = weights[seat, : weights.shape[1] if len(data.weights) else 0]
    sieve = _Sieve(first, width, _padded(count), values[seat], own_weights, counts, passed)

    windows, no_windows = stack(_N_BOUNDS, np.float64), stack(_N_BOUNDS, np.float64)
    for at in range(_N_BOUNDS):
        windows[at] = no_windows[at] = -np.inf if at < _COLUMNS_PER_TASK else np.inf
    n_sampled = min(count // _ROWS_PER_SAMPLED, _MOST_SAMPLED)
    if n_sampled >= _LEAST_SAMPLED:
        sample = stack(_SAMPLE_ROOM, np.uint32)
        for at in range(n_sampled + _AHEAD):
            sample[at] = members[min(at, n_sampled - 1) * (count // n_sampled)]
        for side in range(2):
            fraction = 0.5 + (side - 0.5) * _DEVIATIONS / np.sqrt(n_sampled)
            goal = _sift(data, sample, n_sampled, no_windows, sieve) * fraction
            for j in range(width):
                windows[side * _COLUMNS_PER_TASK + j] = _select_in(sieve, j, goal)[side]

    for bounds in windows, no_windows:
        whole, found = _sift(data, members, count, bounds, sieve), True
        for j in range(width):
            low, high = _select_in(sieve, j, whole / 2)
            totals.means[cluster, first + j] = (low + high) / 2
            found &= high - low < np.inf
        if found:
            break
    if group == 0:
        totals.weights[cluster] = whole


@inline
def _select_in(sieve: _Sieve, column: int, goal: float) -> Any:
    start = column * sieve.stride
    values, weights = sieve.values[start:], sieve.weights[start:]
    return select(values, weights, sieve.counts[column], sieve.passed[column], goal)


@inner
def _sift(data: Data, members: Array, count: int, windows: Array, sieve: _Sieve) -> float:
    """Fill the sieve from `count` members, and return their weight."""
    X, d, first = data.rows.values, data.rows.n_columns, sieve.first
    for j in range(_COLUMNS_PER_TASK):
        sieve.counts[j] = sieve.passed[j] = 0
    lanes, weights, whole = stack(WIDTH, np.float64), splat(1.0, WIDTH), 0.0
    pace = -(-WIDTH // ((sieve.width + 3) // 4))
    # Four columns at a time would read past the end of the array in its last three rows.
    n_quick = max(0, count - 3) & -WIDTH
    for at in range(0, n_quick, WIDTH):
        if len(data.weights):
            for lane in range(WIDTH):
                lanes[lane] = data.weight(item(members, at + lane))
            weights = load(lanes, 0, WIDTH)
        whole += total(weights) if len(data.weights) else WIDTH
        for j in range(0, sieve.width, 4):
            # The prefetches go out between the arithmetic, a few rows at a time.
            fetched = at + _AHEAD + j // 4 * pace
            for ahead in range(fetched, min(fetched + pace, at + _AHEAD + WIDTH)):
                start = item(members, ahead) * d + first
                prefetch(X, start)
                prefetch(X, start + sieve.width // 2)
                prefetch(X, start + sieve.width - 1)
            a, b, c, e = load_columns(X, first + j, d, members, at)
            _sift_lanes(sieve, windows, j, a, weights)
            _sift_lanes(sieve, windows, j + 1, b, weights)
            _sift_lanes(sieve, windows, j + 2, c, weights)
            _sift_lanes(sieve, windows, j + 3, e, weights)
    for at in range(n_quick, count):
        weight = data.weight(item(members, at))
        whole += weight
        for j in range(sieve.width):
            x, place = (
                item(X, item(members, at) * d + first + j),
                j * sieve.stride + sieve.counts[j],
            )
            sieve.values[place] = x
            if len(sieve.weights):
                sieve.weights[place] = weight
            sieve.counts[j] += windows[j] <= x <= windows[_COLUMNS_PER_TASK + j]
            sieve.passed[j] += weight * (x < windows[j])
    return whole


@inline
def _sift_lanes(sieve: _Sieve, windows: Array, column: int, x: Any, weights: Any) -> None:
    low, high = item(windows, column), item(windows, _COLUMNS_PER_TASK + column)
    inside = minimum(maximum(x, low), high) == x
    place, j = column * sieve.stride + item(sieve.counts, column), np.uintp(column)
    store_picked(sieve.values, place, x, inside)
    sieve.counts[j] += count_bits(bits(inside))
    if len(sieve.weights):
        store_picked(sieve.weights, place, weights, inside)
        sieve.passed[j] += total(where(x < low, weights, splat(0.0, WIDTH)))
    else:
        sieve.passed[j] += count_bits(bits(x < low))


@inline
def _padded(count: int) -> int:
    """An odd number of vectors, so that the columns do not compete for the same cache sets."""
    return count + 2 * WIDTH - 1 & -WIDTH | WIDTH
