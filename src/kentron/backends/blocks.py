"""The back end for rows in blocks, each of which is `Rows` of another back end."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count, pairwise
from typing import Any, TypeVar

import numpy as np

from kentron.backends.block import Block, Journal
from kentron.backends.checks import is_sparse
from kentron.backends.local import LocalRows, fetched, hire_for
from kentron.backends.points import Array, Count, Nearest, Totals
from kentron.backends.rows import Extent, Rows, Units
from kentron.backends.sums import Sums

Result = TypeVar("Result")
Errand = Callable[[Block], Result]
Finish = Callable[["BlockPoints", Array], Nearest]  # given the centers in the user's units
_NO_ROWS = np.zeros(0, np.intp)
_stamps = count()


class Store(ABC):
    """Where the blocks are. Errands may be sent far, so they are partials of module functions."""

    units = Units()

    @abstractmethod
    def gather(self, errand: Errand[Result], pool: Callable[[Result, Result], Result]) -> Result:
        """The pooled results of an errand on every block. Their order must not matter."""

    def each(self, errand: Errand[Result]) -> list[Result]:
        """The results in block order."""
        found = self.gather(partial(_numbered, errand), operator.or_)
        return [found[number] for number in sorted(found)]


def run_errand(
    errand: Errand[Result],
    pool: Callable[[Result, Result], Result],
    units: Units,
    n_jobs: int | None,
    blocks: Iterable[Block],
) -> Result:
    return reduce(pool, (block.run(errand, units, n_jobs) for block in blocks))


class Nearby(Store):
    """Blocks in this process, which take turns."""

    def __init__(self, blocks: list[Block], n_jobs: int | None) -> None:
        self._blocks, self._n_jobs = blocks, n_jobs

    def gather(self, errand: Errand[Result], pool: Callable[[Result, Result], Result]) -> Result:
        return run_errand(errand, pool, self.units, self._n_jobs, self._blocks)


@dataclass(slots=True)
class Blocks(Rows):
    store: Store
    result: Finish
    n_weighty: int
    n_clusters: int  # about as many as the fit will have
    n_jobs: int | None

    def count_weighty(self) -> int:
        return self.n_weighty

    def points(self, n_clusters: int) -> "BlockPoints":
        return BlockPoints(self, n_clusters)

    def census(self, centers: Array) -> "BlockCensus":
        return BlockCensus(self.store, centers)

    def subset(self, rows: Array, factors: Array | None) -> LocalRows:
        matrices, weights = zip(*filter(None, self.store.each(partial(_fetch, rows))), strict=True)
        if is_sparse(matrices[0]):
            from scipy.sparse import vstack

            matrix = vstack(matrices, "csr")
        else:
            matrix = np.concatenate(matrices)
        crew = hire_for(matrix, self.n_clusters, self.n_jobs)
        return fetched(self, matrix, np.concatenate(weights), factors, crew)


def open_blocks(
    store: Store, n_clusters: int, reach: float, n_jobs: int | None, result: Finish
) -> Blocks:
    """Check every block, and settle on common units. No block may be empty."""
    shapes, dtypes, weighted, extents, counted = zip(*store.each(_facts), strict=True)
    if len({shape[1] for shape in shapes}) > 1 or len(set(dtypes)) > 1:
        raise ValueError("The blocks of X differ in their number of columns, or in their type.")
    extent = Extent(*np.max(extents, axis=0).tolist())
    store.units = extent.units(reach)
    shape = sum(shape[0] for shape in shapes), shapes[0][1]
    facts = shape, dtypes[0], weighted[0], extent, *store.units
    return Blocks(*facts, store, result, sum(counted), n_clusters, n_jobs)


class BlockPoints:
    """`Labeled`. Each call carries the journal, so that a block that lost its labels costs time."""

    def __init__(self, rows: Blocks, k: int) -> None:
        self._rows, self._journal = rows, Journal(next(_stamps), k, ())
        self._moves = _NO_ROWS, _NO_ROWS

    def assign(self, centers: Array) -> Totals:
        self._centers = centers
        return self._change((Block.assign, centers), Sums.pool, ()).totals(centers)

    def farthest(self, count: int) -> tuple[Array, Array]:
        found = self.each(Block.farthest, count, self._centers)
        rows, labels, distances = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(-distances, kind="stable")[:count]
        return rows[order], labels[order]

    def move(self, rows: Array, clusters: Array) -> None:
        self._moves = rows, clusters

    def recount(self) -> Totals:
        call, self._moves = (Block.recount, *self._moves), (_NO_ROWS, _NO_ROWS)
        return self._change(call, Sums.pool, self._journal.calls).totals(self._centers)

    def renumber(self, order: Array) -> None:
        self._centers = self._centers[order]
        self._change((Block.renumber, order), _either, self._journal.calls)

    def nearest(self) -> Nearest:
        return self._rows.result(self, self._rows.outward(self._centers))

    def each(self, *call: Any) -> list[Any]:
        """The results of a call that changes no label."""
        return self._rows.store.each(partial(_follow, self._journal, call, self._journal.stamp))

    def _change(self, call: tuple[Any, ...], pool: Any, earlier: tuple[Any, ...]) -> Any:
        stamp = next(_stamps)
        result = self._rows.store.gather(partial(_follow, self._journal, call, stamp), pool)
        self._journal = Journal(stamp, self._journal.k, (*earlier, call))
        return result


class BlockCensus:
    """It keeps nothing in the blocks, which label their rows once more for the draw."""

    def __init__(self, store: Store, centers: Array) -> None:
        self._store, self._centers = store, centers
        self._counts = dict(store.each(partial(_count, centers)))
        weights, costs = zip(*self._counts.values(), strict=True)
        self.count = Count(np.sum(weights, axis=0), sum(costs))

    def draw(self, marks: Array, cost_unit: float, bonuses: Array) -> tuple[Array, Array]:
        ends = np.cumsum([0, *(c.chance(cost_unit, bonuses) for c in self._counts.values())])
        spans = dict(zip(self._counts, pairwise(ends.tolist()), strict=True))
        found = self._store.each(partial(_draw, self._centers, spans, marks, cost_unit, bonuses))
        rows, chances = map(np.concatenate, zip(*found, strict=True))
        return rows, chances


def _numbered(errand: Errand[Result], block: Block) -> dict[int, Result]:
    return {block.number: errand(block)}


def _either(first: None, second: None) -> None:
    pass


def _follow(journal: Journal, call: tuple[Any, ...], stamp: int, block: Block) -> Any:
    return block.follow(journal, call, stamp)


def _facts(block: Block) -> tuple[Any, ...]:
    rows = block.rows
    return rows.shape, rows.dtype, rows.is_weighted, rows.extent, rows.count_weighty()


def _fetch(rows: Array, block: Block) -> tuple[Any, Array] | None:
    if not (mine := block.mine(rows)).any():
        return None
    taken = block.rows.subset(rows[mine] - block.start, None)
    return taken.matrix, taken.data.weights


def _count(centers: Array, block: Block) -> tuple[int, Count]:
    return block.number, block.rows.census(centers).count


def _draw(
    centers: Array,
    spans: dict[int, tuple[float, float]],
    marks: Array,
    cost_unit: float,
    bonuses: Array,
    block: Block,
) -> tuple[Array, Array]:
    start, _ = span = spans[block.number]
    mine = marks[slice(*marks.searchsorted(span))] - start
    rows, chances = block.rows.census(centers).draw(mine, cost_unit, bonuses)
    return block.start + rows, chances
