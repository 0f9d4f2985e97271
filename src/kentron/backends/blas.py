"""Linear algebra whose bits do not depend on the number of threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from kentron.backends.threads import count_threads


@contextmanager
def serial_blas() -> Iterator[None]:
    """A threaded BLAS splits its sums by the number of threads."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (it brings its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def for_blocks(work: Callable[[slice], None], n_rows: int, size: int, n_jobs: int | None) -> None:
    """Call `work` on each run of `size` rows, in parallel."""
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    n_threads = min(count_threads(n_jobs), len(blocks))
    with serial_blas():
        if n_threads == 1:
            for block in blocks:
                work(block)
        else:
            with ThreadPoolExecutor(n_threads) as pool:
                list(pool.map(work, blocks))
