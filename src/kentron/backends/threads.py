"""How many threads to use, and the helpers that join a kernel's parallel loops."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from numbers import Integral
from threading import Lock
from typing import Any, TypeVar

from kentron.backends.checks import invalid
from kentron.kernels.crew import MAX_THREADS, Crew, new_board, new_pulse, serve

Result = TypeVar("Result")

# Work is counted in multiply-adds.
_WORK_PER_THREAD = 100_000
_WORK_BETWEEN_SIGNALS = 2_000_000_000  # some hundredths of a second
_TASKS_BETWEEN_SIGNALS = 4096
# Read once, as OpenMP does. Dask sets it to 1 in any process that starts workers.
_OMP_NUM_THREADS = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as joblib does, except that None is every usable core."""
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, MAX_THREADS)
    return min(max(1, _usable_cores() + 1 + (n_jobs or -1)), MAX_THREADS)


def _usable_cores() -> int:
    limits = [_cores_in_quota()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    if _OMP_NUM_THREADS.isdecimal():
        limits.append(int(_OMP_NUM_THREADS))
    if "sklearn" in sys.modules:  # it loads the OpenMP runtime that holds threadpoolctl's limit
        limits += [runtime.num_threads for runtime in _openmp_runtimes()]
    return min(limit for limit in limits if limit)


@cache
def _cores_in_quota() -> int:
    from joblib import cpu_count

    return cpu_count()


@cache
def _openmp_runtimes() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp").lib_controllers


class _Helpers:
    """One thread for each seat but the caller's. It sleeps while no kernel is running."""

    def __init__(self) -> None:
        self.board = new_board()
        self.wanted = 0  # the size of the crew in the running kernel
        self._threads: dict[int, ThreadPoolExecutor] = {}
        self._shifts: dict[int, Future[None]] = {}
        self._lock = Lock()  # no seat may get two threads

    def rally(self, size: int) -> None:
        self.wanted = size
        for seat in range(1, size):
            if seat not in self._shifts or self._shifts[seat].done():
                self._wake(seat)

    def _wake(self, seat: int) -> None:
        serve(self.board, 0)  # load it here: a fork must not catch a helper compiling
        # Python starts no thread once it is shutting down, and a kernel needs none.
        with self._lock, suppress(RuntimeError):
            if seat not in self._threads:
                self._threads[seat] = ThreadPoolExecutor(1, f"kentron-{seat}")
            self._shifts[seat] = self._threads[seat].submit(self._work, seat)

    def _work(self, seat: int) -> None:
        idle = 0
        while self.wanted > seat or idle == 0:
            # Look in less and less often while the leader works alone, or compiles.
            if idle > 1:
                time.sleep(min(idle, 20) / 2000)
            idle = 1 if serve(self.board, seat) else idle + 1


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Helpers.__init__(_helpers))


def hire(n_jobs: int | None, work: float, n_blocks: int) -> Crew:
    """A crew for passes of about `work` multiply-adds each."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise invalid("n_jobs", n_jobs, "None or an integer other than 0")
    most = min(int(work // _WORK_PER_THREAD), n_blocks)
    size = min(most, count_threads(n_jobs)) if most > 1 else 1
    period = min(int(n_blocks * _WORK_BETWEEN_SIGNALS / work), _TASKS_BETWEEN_SIGNALS)
    return Crew(_helpers.board, size, new_pulse(period))


def run(crew: Crew, kernel: Callable[..., Result], *arguments: Any) -> Result:
    """Call a kernel with the crew at hand."""
    if crew.size == 1:
        return kernel(*arguments)
    try:
        _helpers.rally(crew.size)
        return kernel(*arguments)
    finally:
        _helpers.wanted = 0
