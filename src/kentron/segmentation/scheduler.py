"""Hand the features to the workers of a Dask scheduler, which need not see this machine's files."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np

from kentron.segmentation.progress import Progress
from kentron.tables import limits
from kentron.tables.columns import Floats

Result = TypeVar("Result")

PATIENCE = 10  # Seconds to wait for the scheduler, and then for a worker.
_ATTEMPTS = 3


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """The current Dask client while it lasts, or None without an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            "--scheduler needs Dask. Install Kentron with its [dask] extra."
        ) from None
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address} ({error}). Start one with: dask scheduler"
        ) from None
    with client, client.as_current():
        _check_workers(client, address)
        yield client


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, PATIENCE)
    except TimeoutError:
        raise ValueError(
            f"The scheduler has no workers. Start some with: dask worker {address}"
        ) from None
    ours = version("kentron")
    for worker, theirs in client.run(version, "kentron", on_error="return").items():
        if theirs != ours:
            has = f"Kentron {theirs}" if isinstance(theirs, str) else "no Kentron"
            raise ValueError(f"The worker at {worker} has {has}. Install Kentron {ours} there.")


def on_workers(
    client: Any,
    X: Floats,
    weights: Floats | None,
    fit: Callable[[Any, Any], Result],
    progress: Progress,
) -> Result:
    """Call `fit` with Dask arrays. Blocks that are lost with a worker are sent again."""
    from distributed import KilledWorker

    for _ in range(_ATTEMPTS):
        try:
            return fit(*_sent(client, X, weights, progress))
        except (CancelledError, KilledWorker, OSError) as error:
            cause = str(error).partition("\n")[0]
    raise ValueError(
        f"The Dask workers failed {_ATTEMPTS} times ({cause}). Check their logs and their memory."
    )


def _sent(client: Any, X: Floats, weights: Floats | None, progress: Progress) -> tuple[Any, Any]:
    import dask.array as da

    client.wait_for_workers(1, PATIENCE)
    workers = sorted(client.nthreads())
    n_each = -(-X.nbytes // (4 * limits.BLOCK_BYTES * len(workers)))
    step = -(-len(X) // (n_each * len(workers)))
    arrays: list[list[Any]] = [[], []]
    for number, start in enumerate(range(0, len(X), step)):
        worker = workers[number % len(workers)]
        for blocks, values in zip(arrays, (X, weights), strict=True):
            if values is not None:
                block = np.array(values[start : start + step])
                future = client.scatter(block, [worker], hash=False)
                blocks.append(da.from_delayed(future, block.shape, block.dtype))
        progress("Sending to the workers", min(start + step, len(X)), len(X))
    return da.concatenate(arrays[0]), None if weights is None else da.concatenate(arrays[1])
