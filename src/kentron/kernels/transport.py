"""The cheapest labeling within size limits: a minimum-cost flow over the k clusters.

Each cluster has a price, and each row sits where its cost plus the price is least. That is optimal
once each cluster with a positive price is full and each with a negative one is at its minimum.
`balance` gets there by successive shortest paths. An arc between two clusters is the cheapest move
of one row, and node k is the pool, through which the clusters trade their quotas.
"""

from typing import Any, NamedTuple

import numpy as np

from kentron.kernels.crew import share
from kentron.kernels.data import Data
from kentron.kernels.heap import pop, push
from kentron.kernels.jit import inner, kernel
from kentron.kernels.measure import distance_space
from kentron.kernels.memory import Array, empty, private, stack, zeros
from kentron.kernels.simd import (
    EXACT_LANES,
    bits,
    item,
    load,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    where,
)

WIDTH = 8  # of the vectors that read `prices` and `tolls`, which need that much room after them
_WORK_BETWEEN_SIGNALS = 50_000_000


class Market(NamedTuple):
    labels: Array
    prices: Array  # the pool's comes last
    quotas: Array  # the size that each cluster is meant to have
    surplus: Array  # rows above the quota; for the pool, quotas above the number of rows
    size_min: int
    size_max: int
    # By arc, a * k + b. An arc gets a shortlist when a path first needs it.
    tolls: Array  # the cheapest move's cost where there is a shortlist, and else no more than that
    lengths: Array
    bars: Array  # no move that is not on the shortlist costs less
    costs: Array  # a heap for each arc
    movers: Array  # the rows in that heap; some may have left since
    # Few rows lie near a border, and a shortlist is made from those alone while they last.
    leads: Array  # by how much each row preferred its cluster at the opening; -1 once on `border`
    border: Array  # how many there are, and then those rows and all that have moved
    floors: Array  # by arc: no move of a row that is not on `border` costs less


@kernel
def open_market(data: Data, centers: Array, market: Market) -> None:
    """Label the rows at the current prices, and find each arc's toll."""
    k, n_seats = len(centers), data.crew.size
    tiles, tables = distance_space(data, k)
    tolls = private(n_seats, k * k, np.float64)
    for seat in range(n_seats):
        for arc in range(k * k):
            tolls[seat, arc] = np.inf
    job = (data, data.rows.targets(data.crew, centers), market, tiles, tables, tolls)
    share(data.crew, data.n_blocks, _open_block, job)
    for arc in range(k * k):
        market.lengths[arc], market.tolls[arc] = 0, np.inf
        for seat in range(n_seats):
            market.tolls[arc] = min(market.tolls[arc], tolls[seat, arc])


@inner
def _open_block(
    block: int,
    seat: int,
    data: Data,
    targets: Any,
    market: Market,
    tiles: Array,
    tables: Array,
    all_tolls: Array,
) -> None:
    start, stop = data.span(block)
    table, tolls, k = tables[seat], all_tolls[seat], len(market.quotas)
    found, reciprocals = stack(EXACT_LANES, np.uint32), stack(EXACT_LANES, np.float64)
    leads = stack(EXACT_LANES, np.float64)
    for first in range(start, stop, EXACT_LANES):
        data.rows.squared_distances(first, targets, tiles[seat], table)
        for lane in range(EXACT_LANES):  # a row of weight zero sees no prices
            weight = data.weight(min(first + lane, stop - 1))
            reciprocals[lane] = 1 / weight if weight > 0 else 0.0
        least = second = splat(np.inf, EXACT_LANES)
        best = splat(np.uint32(0), EXACT_LANES)
        for cluster in range(k):
            price = load(reciprocals, 0, EXACT_LANES) * item(market.prices, cluster)
            cost = load(table, cluster * EXACT_LANES, EXACT_LANES) + price
            second = minimum(maximum(cost, least), second)
            best, least = where(cost < least, cluster, best), minimum(cost, least)
        store(found, 0, best)
        store(leads, 0, second - least)
        for lane in range(min(EXACT_LANES, stop - first)):
            home, weight = item(found, lane), data.weight(first + lane)
            market.labels[np.uintp(first + lane)] = home
            market.leads[np.uintp(first + lane)] = weight * leads[lane] if weight > 0 else np.inf
            own = item(table, home * EXACT_LANES + lane)
            for other in range(k if weight > 0 else 0):
                toll = weight * (item(table, other * EXACT_LANES + lane) - own)
                if toll < item(tolls, home * k + other):
                    tolls[np.uintp(home * k + other)] = toll


@kernel
def balance(data: Data, centers: Array, market: Market) -> bool:
    """Move rows until no surplus is left, or for a while. Return whether none is."""
    k, n = len(centers), len(market.labels)
    targets, surplus = data.rows.targets(data.crew, centers), market.surplus
    space, before = zeros((3, k + WIDTH), np.float64), empty(k + WIDTH, np.intp)
    costs, movers = empty(n, np.float64), empty(n, np.uint32)
    work = 0
    while work < _WORK_BETWEEN_SIGNALS:
        source = n_left = 0
        for node in range(k + 1):
            n_left += max(surplus[node], 0)
            source = node if surplus[node] > surplus[source] else source
        if n_left == 0:
            return True
        sink = _shortest_path(market, source, space, before)
        work += k * k + 100

        # A toll that was only a lower bound may have misled the path.
        node, sure = sink, True
        while node != source:
            a, b = before[node], node
            if a < k and b < k and not _is_current(market, a, b):
                _make_shortlist(data, targets, market, a, b, n_left, costs, movers)
                sure, work = False, work + data.rows.values.size // k + n // 16
            node = a
        if sure:
            surplus[source] -= 1
            surplus[sink] += 1
            while sink != source:
                _send(data, targets, market, before[sink], sink)
                sink = before[sink]
    return False


@inner
def _shortest_path(market: Market, source: int, space: Array, before: Array) -> int:
    """Dijkstra, to the nearest node that is short. The prices then make that path free."""
    k, prices = len(market.quotas), market.prices
    reach, gates, tolls = space[0], space[1], space[2]  # a gate is infinite once its node is done
    for node in range(len(before)):
        reach[node], before[node], gates[node] = np.inf, source, 0.0 if node <= k else np.inf
    a, reach[source] = source, 0.0
    while market.surplus[a] >= 0:
        for b in range(0, k if a < k else 0, WIDTH):
            store(tolls, b, load(market.tolls, a * k + b, WIDTH))
        for b in range(k if a == k else 0):
            tolls[b] = 0.0 if market.quotas[b] > market.size_min else np.inf
        tolls[k] = 0.0 if a < k and market.quotas[a] < market.size_max else np.inf
        gates[a], least = np.inf, splat(np.inf, WIDTH)
        for b in range(0, k + 1, WIDTH):
            gate, known = load(gates, b, WIDTH), load(reach, b, WIDTH)
            toll = load(tolls, b, WIDTH) + (load(prices, b, WIDTH) - item(prices, a))
            through = maximum(toll, 0.0) + item(reach, a) + gate
            store(before, b, where(through < known, a, load(before, b, WIDTH)))
            store(reach, b, minimum(through, known))
            least = minimum(minimum(through, known) + gate, least)
        nearest, b, found = smallest(least), 0, np.int64(0)
        while found == 0:
            found = bits(load(reach, b, WIDTH) + load(gates, b, WIDTH) == nearest)
            b += WIDTH
        a = b - WIDTH + lowest_bit(found)
    for node in range(k + 1):
        if gates[node] > 0:
            prices[node] += reach[a] - reach[node]
    return a


@inner
def _is_current(market: Market, a: int, b: int) -> bool:
    arc = a * len(market.quotas) + b
    return market.lengths[arc] > 0 and market.labels[market.movers[arc, 0]] == a


@inner
def _drop_departed(market: Market, a: int, b: int) -> None:
    arc = a * len(market.quotas) + b
    while market.lengths[arc] > 0 and not _is_current(market, a, b):
        market.lengths[arc] = pop(market.costs[arc], market.movers[arc], market.lengths[arc])
    if market.lengths[arc] > 0:
        market.tolls[arc] = market.costs[arc, 0]


@inner
def _make_shortlist(
    data: Data,
    targets: Any,
    market: Market,
    a: int,
    b: int,
    n_left: int,
    costs: Array,
    movers: Array,
) -> None:
    """If all the rows on it have left, look through the cluster again."""
    arc = a * len(market.quotas) + b
    _drop_departed(market, a, b)
    if market.lengths[arc] == 0:
        near = market.tolls[arc] < market.floors[arc]
        bar, count = market.floors[arc] if near else np.inf, 0
        for at in range(_list_members(data, market, a, near, movers)):
            row = int(movers[at])
            cost = _move_cost(data, targets, row, a, b)
            if cost < bar:
                push(costs, movers, count, cost, row)
                count += 1
        # Half is kept free for arrivals. A sorted list is a heap.
        market.lengths[arc] = min(count, n_left + 4, market.costs.shape[1] // 2)
        for at in range(market.lengths[arc]):
            market.costs[arc, at], market.movers[arc, at] = costs[0], movers[0]
            count = pop(costs, movers, count)
        market.bars[arc] = costs[0] if count else bar
    market.tolls[arc] = market.costs[arc, 0] if market.lengths[arc] else market.bars[arc]


@inner
def _list_members(data: Data, market: Market, cluster: int, near: bool, out: Array) -> int:
    """The cluster's rows that weigh something, or just those `near` a border."""
    labels, n, count = market.labels, len(market.labels), 0
    if near:
        for at in range(market.border[0]):
            row = item(market.border, at + 1)
            out[np.uintp(count)] = row
            count += item(labels, row) == cluster
        return count
    for first in range(0, n, 32):
        lanes = (1 << n - first) - 1 if first + 32 > n else bits(load(labels, first, 32) == cluster)
        while lanes != 0:
            row, lanes = first + lowest_bit(lanes), lanes & lanes - 1
            if item(labels, row) == cluster and data.weight(row) > 0:
                out[count], count = row, count + 1
    return count


@inner
def _send(data: Data, targets: Any, market: Market, a: int, b: int) -> None:
    k = len(market.quotas)
    if a == k:
        market.quotas[b] -= 1
    elif b == k:
        market.quotas[a] += 1
    else:
        row = int(market.movers[a * k + b, 0])
        market.labels[row] = b
        _drop_departed(market, a, b)
        if market.leads[row] >= 0:
            market.border[0] += 1
            market.border[market.border[0]], market.leads[row] = row, -1
        for other in range(k):
            arc, cost = b * k + other, _move_cost(data, targets, row, b, other)
            market.tolls[arc], length = min(market.tolls[arc], cost), market.lengths[arc]
            if length > 0 and cost < market.bars[arc]:
                full = length == market.costs.shape[1]
                market.lengths[arc] = 0 if full else length + 1
                if not full:
                    push(market.costs[arc], market.movers[arc], length, cost, row)


@inner
def _move_cost(data: Data, targets: Any, row: int, a: int, b: int) -> float:
    to_a = data.rows.squared_distance(row, targets, a)
    return data.weight(row) * (data.rows.squared_distance(row, targets, b) - to_a)
