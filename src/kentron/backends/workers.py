"""Blocks on Dask's workers. Dask moves and recomputes them, and this says what goes where."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from typing import Any, NamedTuple

from distributed import Client, get_worker, wait

from kentron.backends.block import Block
from kentron.backends.blocks import Errand, Result, Store, run_errand

_HOLDING_TIME = 0.5  # seconds
_SHARE_IN_USE = 1 / 3  # of a worker's memory: Dask can spill only what no running task holds


class _Shift(NamedTuple):
    """One task's blocks. A task for each would cost the scheduler time and k-by-d traffic."""

    worker: str
    n_threads: int
    blocks: list[Any]


class OnWorkers(Store):
    def __init__(
        self, client: Client, recipes: list[tuple[Any, ...]], loads: list[int], n_jobs: int | None
    ) -> None:
        """`recipes` hold the arguments of each `Block`, and `loads` their sizes in bytes."""
        self._client, self._loads, self._n_jobs = client, loads, n_jobs
        homes = self._find_homes([rows for _, _, _, rows, *_ in recipes])
        self._blocks = [
            client.submit(Block, *recipe, workers=home, allow_other_workers=True, pure=False)
            for recipe, home in zip(recipes, homes, strict=True)
        ]
        self._plan(homes)
        self._held: list[Any] = []
        self._held_since = time.monotonic()

    def gather(self, errand: Errand[Result], pool: Callable[[Result, Result], Result]) -> Result:
        results, is_as_planned = [], True
        for shifts in self._turns:
            planned, n_threads, blocks = zip(*shifts, strict=True)
            tasks = self._client.map(
                partial(_work, errand, pool, self.units),
                n_threads,
                blocks,
                key="kentron-pass",
                pure=False,
                # With any restriction, Dask follows the data. Without, it deals wide layers out.
                workers=list(self._workers),
                allow_other_workers=True,
            )
            self._hold(tasks)
            places, found = zip(*self._client.gather(tasks), strict=True)
            results.append(reduce(pool, found))
            is_as_planned &= places == planned
        if not is_as_planned:  # a worker was lost
            self._plan(self._find_homes(self._blocks))
        return reduce(pool, results)

    def _hold(self, tasks: list[Any]) -> None:
        """Release results only now and then: each message holds up a client's next by 10 ms."""
        if time.monotonic() - self._held_since > _HOLDING_TIME:
            self._held, self._held_since = [], time.monotonic()
        self._held += tasks

    def _find_homes(self, futures: list[Any]) -> list[str]:
        """Each stays where it is, unless that worker has more than its share of the bytes."""
        wait(futures)
        self._client.wait_for_workers(1)
        self._workers = self._client.scheduler_info(n_workers=-1)["workers"]
        holders, threads = self._client.who_has(futures), self._threads()
        per_thread = sum(self._loads) / sum(threads.values())
        room = {worker: count * per_thread for worker, count in threads.items()}
        homes: dict[int, str] = {}
        for may_move in (False, True):
            for number, (future, load) in enumerate(zip(futures, self._loads, strict=True)):
                choices = room if may_move else room.keys() & set(holders.get(future.key, ()))
                home = max(sorted(choices), key=room.__getitem__, default=None)
                if number not in homes and home and (may_move or 2 * room[home] >= load):
                    homes[number] = home
                    room[home] -= load
        return [homes[number] for number in range(len(futures))]

    def _plan(self, homes: list[str]) -> None:
        """One shift for each worker, or several in turn if its blocks crowd its memory."""
        turns = defaultdict(list)
        for worker, n_threads in self._threads().items():
            numbers = [number for number, home in enumerate(homes) if home == worker]
            load = sum(self._loads[number] for number in numbers)
            memory = _SHARE_IN_USE * (self._workers[worker]["memory_limit"] or math.inf)
            n_turns = min(max(1, math.ceil(load / memory)), len(numbers))
            for turn in range(n_turns):
                blocks = [self._blocks[number] for number in numbers[turn::n_turns]]
                turns[turn].append(_Shift(worker, n_threads, blocks))
        self._turns = list(turns.values())

    def _threads(self) -> dict[str, int]:
        most = self._n_jobs if self._n_jobs and self._n_jobs > 0 else math.inf
        return {name: int(min(facts["nthreads"], most)) for name, facts in self._workers.items()}


def _work(
    errand: Any, pool: Any, units: Any, n_threads: int, blocks: list[Block]
) -> tuple[str, Any]:
    """A thread for each run of blocks, or several if the blocks are few."""
    count = min(n_threads, len(blocks))
    run = partial(run_errand, errand, pool, units, n_threads // count)
    with ThreadPoolExecutor(count) as threads:
        results = (threads.map if count > 1 else map)(
            run, (blocks[at::count] for at in range(count))
        )
        return get_worker().address, reduce(pool, results)
