"""One block of a larger set of rows, where it lives: its rows, and a cache of its part in a run."""

from collections.abc import Callable
from threading import Lock
from typing import Any, NamedTuple, cast

import numpy as np

from kentron.backends.points import Array, Summed
from kentron.backends.rows import Rows, Units
from kentron.backends.sums import Sums


class Journal(NamedTuple):
    """All that it takes to rebuild the labels: the last assignment, and the calls since."""

    stamp: int  # no other journal of these rows has it
    k: int
    calls: tuple[tuple[Any, ...], ...]  # each a method of `Block`, and its arguments


class Block:
    """A copy, as Dask makes to move or spill one, leaves the cache behind."""

    def __init__(
        self, number: int, start: int, open_: Callable[..., Rows], X: Any, weights: Any, size: int
    ) -> None:
        self.number, self.start = number, start
        self._open, self._X, self._weights, self._size = open_, X, weights, size
        self._setting: tuple[Units, int | None] | None = None
        self._stamp: int | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.number, self.start, self._open, self._X, self._weights, self._size)

    def __sizeof__(self) -> int:
        return self._size

    def run(self, errand: Callable[["Block"], Any], units: Units, n_jobs: int | None) -> Any:
        """One at a time: after a worker dies, Dask repeats old errands beside the current one."""
        with self._lock:
            if self._setting != (units, n_jobs):
                self._open_rows(units, n_jobs)
            return errand(self)

    def _open_rows(self, units: Units, n_jobs: int | None) -> None:
        try:
            self.rows = self._open(self._X, self._weights, units=units, n_jobs=n_jobs)
        except ValueError as error:
            where = f"In block {self.number}, which starts at row {self.start}"
            raise ValueError(f"{where}: {error}") from None
        self._setting, self._stamp = (units, n_jobs), None

    def follow(self, journal: Journal, call: tuple[Any, ...], stamp: int) -> Any:
        """Make a call on the labels that `journal` tells of. They then go by `stamp`."""
        is_current, self._stamp = self._stamp == journal.stamp, None
        if not is_current:
            self._points = cast(Summed, self.rows.points(journal.k))
            for method, *arguments in journal.calls:
                method(self, *arguments)
        method, *arguments = call
        result, self._stamp = method(self, *arguments), stamp
        return result

    def mine(self, rows: Array) -> Array:
        """Which of these row numbers are in this block."""
        return (rows >= self.start) & (rows < self.start + self.rows.shape[0])

    def assign(self, centers: Array) -> Sums:
        return Sums.of(self._points.assign(centers), *self._points.sums())

    def recount(self, rows: Array, clusters: Array) -> Sums:
        """Move these rows first."""
        mine = self.mine(rows)
        self._points.move(rows[mine] - self.start, clusters[mine])
        return Sums.of(self._points.recount(), *self._points.sums())

    def renumber(self, order: Array) -> None:
        self._points.renumber(order)

    def farthest(self, count: int, centers: Array) -> tuple[Array, Array, Array]:
        """The rows, their labels and their distances."""
        rows, labels = self._points.farthest(count)
        if len(rows) == 0:
            return rows, labels, np.zeros(0)
        order = np.argsort(rows)
        distances = self.rows.subset(rows[order], None).nearest(centers).distances
        return self.start + rows[order], labels[order], distances

    def inertia(self) -> float:
        return self._points.nearest().inertia
