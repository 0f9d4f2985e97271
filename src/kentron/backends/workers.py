"""Blocks on Dask's workers. Dask moves and recomputes them, and this says what goes where."""

import math
import time
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

from distributed import Client, get_worker, wait

from kentron.backends.block import Block
from kentron.backends.blocks import Errand, Result, Store, run_errand

_HOLDING_TIME = 0.5  # seconds
_SHARE_IN_USE = 1 / 3  # of a worker's memory: Dask can spill only what no running task holds


class _Shift(NamedTuple):
    """Some of one worker's blocks. A task for each block would cost a millisecond each."""

    worker: str
    n_jobs: int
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
        _, n_jobs, blocks = zip(*self._shifts, strict=True)
        tasks = self._client.map(
            partial(_work, errand, pool, self.units),
            n_jobs,
            blocks,
            key="kentron-pass",
            pure=False,
            # Any restriction makes Dask follow the data, where it would spread a wide layer evenly.
            workers=list(self._workers),
            allow_other_workers=True,
        )
        self._hold(tasks)
        places, results = zip(*self._client.gather(tasks), strict=True)
        if list(places) != [shift.worker for shift in self._shifts]:  # a worker came or went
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
        """A shift for each thread, or threads to share if the blocks are fewer."""
        self._shifts = []
        for worker, n_threads in self._threads().items():
            numbers = [number for number, home in enumerate(homes) if home == worker]
            memory = (self._workers[worker]["memory_limit"] or math.inf) * _SHARE_IN_USE
            turns = max(1, math.ceil(sum(self._loads[number] for number in numbers) / memory))
            count = min(n_threads * turns, len(numbers))
            for first in range(count):
                blocks = [self._blocks[number] for number in numbers[first::count]]
                self._shifts.append(_Shift(worker, max(1, n_threads // count), blocks))

    def _threads(self) -> dict[str, int]:
        most = self._n_jobs if self._n_jobs and self._n_jobs > 0 else math.inf
        return {name: int(min(facts["nthreads"], most)) for name, facts in self._workers.items()}


def _work(errand: Any, pool: Any, units: Any, n_jobs: int, blocks: list[Block]) -> tuple[str, Any]:
    return get_worker().address, run_errand(errand, pool, units, n_jobs, blocks)
