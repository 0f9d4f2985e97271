"""Linear algebra whose bits do not depend on the number of threads."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack
from functools import cache
from threading import Lock
from typing import Any

from kentron.backends.threads import count_threads


class _SerialBlas(ContextDecorator):
    """A threaded BLAS splits its sums by the number of threads, and stalls on a busy machine.

    Its limit holds for the whole process, so only the last fit to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._n_inside, self._limits = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            libraries = _libraries("scipy.linalg" in sys.modules)
            if any(library.num_threads > 1 for library in libraries.lib_controllers):
                self._limits.enter_context(libraries.limit(limits=1))
            self._n_inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._limits.close()


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):  # another thread may hold the lock
    os.register_at_fork(after_in_child=lambda: setattr(serial_blas, "_lock", Lock()))


@cache
def _libraries(has_scipy: bool) -> Any:
    """SciPy brings its own BLAS, which is found only once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def for_blocks(work: Callable[[slice], None], n_rows: int, size: int, n_jobs: int | None) -> None:
    """Call `work` on each run of `size` rows, in parallel."""
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    n_threads = min(count_threads(n_jobs), len(blocks))
    with serial_blas:
        if n_threads == 1:
            for block in blocks:
                work(block)
            return
        pool = ThreadPoolExecutor(n_threads)
        try:
            list(pool.map(work, blocks))
        finally:
            pool.shutdown(cancel_futures=True)  # after Ctrl-C, the rest must not run
