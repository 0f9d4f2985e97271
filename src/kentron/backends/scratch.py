"""Arrays in temporary files, for rows that are mapped from a file and may outgrow the memory."""

import errno
import math
import mmap
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from kentron.backends.points import Array

_LEAST_BYTES = 2**24  # a smaller array stays in memory
_PIECE = 2**18  # values
_LARGEST_REMEMBERED = 2**25 - 2**16  # see M_MMAP_THRESHOLD in mallopt(3)
_LARGE_FILES = "/var/tmp"  # /tmp is often held in memory


def is_mapped(X: Any) -> bool:
    while isinstance(X, np.ndarray):
        X = X.base
    return isinstance(X, mmap.mmap)


def pieces(n_rows: int, n_columns: int = 1) -> Iterator[slice]:
    """Runs of rows short enough for NumPy's temporary arrays not to matter."""
    size = max(1, _PIECE // n_columns)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def allocate(shape: int | tuple[int, ...], dtype: Any) -> Array:
    """Zeros, in a file that vanishes with them."""
    size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
    if size < _LEAST_BYTES:
        return np.zeros(shape, dtype)
    with _temporary_file() as file:
        if hasattr(os, "posix_fallocate"):  # or else a full disk kills the process on a write
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def allocator(X: Any, in_memory: Callable[..., Array] = np.empty) -> Callable[..., Array]:
    """For arrays that grow with `X`: on disk, if it is."""
    return allocate if is_mapped(X) else in_memory


def expect(n_bytes: int) -> None:
    """Tell the allocator that this much will be freed and needed again, step after step.

    glibc hands free memory back to the system beyond twice the largest block that it has seen
    freed, and faulting it in again takes longer than a step. This block is never touched.
    """
    np.empty(min(n_bytes, _LARGEST_REMEMBERED), np.uint8)


def spill(blocks: Iterable[Array]) -> Array:
    """Blocks of one type and width, stacked in a file that vanishes with the result."""
    n_rows = 0
    with _temporary_file() as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block).data)
            n_rows += len(block)
        file.flush()
        return np.memmap(file, block.dtype, "r", shape=(n_rows, *block.shape[1:]))


def find_folder() -> str:
    """For large temporary files."""
    is_free = "TMPDIR" not in os.environ and os.access(_LARGE_FILES, os.W_OK)
    return _LARGE_FILES if is_free else tempfile.gettempdir()


@contextmanager
def _temporary_file() -> Iterator[IO[bytes]]:
    folder = find_folder()
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            error.errno,
            f"{error.strerror}: {folder} has no room for a temporary file. "
            "Free some space, or set TMPDIR to a folder on another disk.",
        ) from error
