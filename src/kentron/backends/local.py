"""The back end for dense and sparse rows in this process's memory, or mapped into it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentron.backends import scratch, threads
from kentron.backends.checks import as_matrix, check_weights, is_sparse, refuse_non_finite
from kentron.backends.points import Array, Count, Nearest, Totals
from kentron.backends.rows import LEAST_SPREAD, Extent, Rows, Units
from kentron.kernels import assignment
from kentron.kernels.crew import Crew
from kentron.kernels.data import Data, block_size
from kentron.kernels.dense import Dense
from kentron.kernels.measure import all_distances, measure
from kentron.kernels.sparse import Csr
from kentron.kernels.survey import survey
from kentron.kernels.sweep import Labeling, sweep
from kentron.kernels.tally import NO_ANCHOR, new_ledger

_ALWAYS_AFFORDABLE = 2**20  # bytes
_TABLES_IN_USE = 24  # of k by d floats, in a run or in the search after it
_FEW = 2**16  # sparse entries, which may get no screen to check them
_NO_WEIGHTS = np.zeros(0)
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@dataclass(slots=True)
class LocalRows(Rows):
    matrix: Any  # in the user's units
    data: Data
    keep_margins: bool

    @property
    def weights(self) -> Array:
        """One for each row, in the kernels' units."""
        return self.data.weights if self.is_weighted else np.ones(self.shape[0])

    def count_weighty(self) -> int:
        return int(np.count_nonzero(self.data.weights)) if self.is_weighted else self.shape[0]

    def allocate(self, shape: int | tuple[int, ...], dtype: Any) -> Array:
        """Room for something of each row: on disk, if the rows are."""
        return scratch.allocator(self.matrix)(shape, dtype)

    def subset(self, rows: Array, factors: Array | None) -> "LocalRows":
        weights = self.data.weights[rows] if self.is_weighted else _NO_WEIGHTS
        return fetched(self, self.matrix[rows], weights, factors, self.data.crew)

    def reweighted(self, weights: Array) -> "LocalRows":
        """The same rows, with these weights in the kernels' units."""
        return replace(self, is_weighted=True, data=self.data._replace(weights=weights))

    def take(self, rows: Array) -> Array:
        """These rows, dense and in the user's units."""
        taken = self.matrix[rows]
        return taken.toarray() if is_sparse(taken) else taken.astype(self.dtype, copy=False)

    def box(self) -> tuple[Array, Array]:
        """Each column's least and greatest value among the rows that weigh something."""
        weights = self.data.weights
        X = self.matrix if weights.all() else self.matrix[np.flatnonzero(weights)]
        low, high = X.min(axis=0), X.max(axis=0)
        return (low.toarray().ravel(), high.toarray().ravel()) if is_sparse(X) else (low, high)

    def run(self, kernel: Callable[..., threads.Result], *arguments: Any) -> threads.Result:
        return threads.run(self.data.crew, kernel, *arguments)

    def points(self, n_clusters: int) -> "LocalPoints":
        n, margins = self.shape[0], self.keep_margins
        scratch.expect(_TABLES_IN_USE * 8 * n_clusters * self.shape[1])
        labeling = self._new_labeling(np.zeros((n_clusters, self.shape[1])), n if margins else 0, n)
        ledger = new_ledger(n_clusters, self.shape[1])
        return LocalPoints(self, assignment.Assignment(self.data, labeling, ledger))

    def census(self, centers: Array) -> "LocalCensus":
        return LocalCensus(self, self.label(centers)[0])

    def labels(self, centers: Array) -> Array:
        return self.label(centers)[0].labels.view(np.int32)

    def nearest(self, centers: Array) -> Nearest:
        return self.result(self.label(centers)[0])

    def label(self, centers: Array) -> tuple[Labeling, bool]:
        """Also, whether any row was far enough out to be suspect."""
        labeling = self._new_labeling(centers, 0, 0)
        return labeling, self.run(sweep, self.data, labeling, centers, False)

    def _new_labeling(self, centers: Array, n_margins: int, n_moves: int) -> Labeling:
        allocate = scratch.allocator(self.matrix, np.zeros)
        return Labeling(
            allocate(self.shape[0], np.uint32),
            allocate(n_margins, np.float32),
            centers,
            self.allocate(n_moves, np.int64),
            np.zeros(self.data.n_blocks, np.intp),
        )

    def measure(self, labeling: Labeling) -> tuple[Array, float]:
        """The distances and the cost after a sweep, in the kernels' units."""
        distances = self.allocate(self.shape[0], np.float64)
        return distances, self.run(measure, self.data, labeling.labels, labeling.centers, distances)

    def result(self, labeling: Labeling) -> Nearest:
        distances, cost = self.measure(labeling)
        labels = labeling.labels.view(np.int32)
        return Nearest(labels, self.outward(distances), self.outward_cost(cost))

    def all_distances(self, centers: Array) -> Array:
        out = self.allocate((self.shape[0], len(centers)), _result_type(self.data.rows.values))
        self.run(all_distances, self.data, centers, out)
        return self.outward(out).astype(self.dtype, copy=False)


@dataclass(frozen=True, slots=True)
class LocalPoints:
    """`Summed` for Python: the compiled calls, with the crew at hand."""

    rows: LocalRows
    state: assignment.Assignment

    def assign(self, centers: Array) -> Totals:
        return self.rows.run(self.state.assign, centers)

    def farthest(self, count: int) -> tuple[Array, Array]:
        return self.rows.run(assignment.farthest, self.state, count)

    def move(self, rows: Array, clusters: Array) -> None:
        self.state.move(rows, clusters)

    def recount(self) -> Totals:
        return self.rows.run(self.state.recount)

    def renumber(self, order: Array) -> None:
        labeling = self.state.labeling
        numbers = np.argsort(order).astype(np.uint32)
        for piece in scratch.pieces(len(labeling.labels)):
            labeling.labels[piece] = numbers.take(labeling.labels[piece], mode="clip")
        for table in (labeling.centers, *self.state.ledger):
            table[:] = table.take(order, axis=0)

    def nearest(self) -> Nearest:
        return self.rows.result(self.state.labeling)

    def sums(self) -> tuple[Array, Array]:
        ledger = self.state.ledger
        anchors = self.rows.inward(self.rows.take(ledger.anchors))
        anchors[ledger.anchors == NO_ANCHOR] = 0
        return anchors, ledger.sums[:, : self.rows.shape[1]]


class LocalCensus:
    def __init__(self, rows: LocalRows, labeling: Labeling) -> None:
        self._rows, self._labels = rows, labeling.labels
        self._distances, cost = rows.measure(labeling)
        self.count = Count(np.zeros(k := len(labeling.centers)), cost)
        for piece in scratch.pieces(rows.shape[0]):
            weights = rows.data.weights[piece] if rows.is_weighted else None
            self.count.weights[:] += np.bincount(self._labels[piece], weights, k)

    def draw(self, marks: Array, cost_unit: float, bonuses: Array) -> tuple[Array, Array]:
        drawn, their_chances, reached = [], [], 0.0
        for piece in scratch.pieces(self._rows.shape[0]):
            chances = self._distances[piece] ** 2
            chances /= cost_unit
            chances += bonuses.take(self._labels[piece])
            if self._rows.is_weighted:
                chances *= self._rows.data.weights[piece]
            running = np.cumsum(chances)
            here = marks[: marks.searchsorted(reached + running[-1])]
            places = running.searchsorted(here - reached, "right")
            places = places[places < len(running)]
            drawn.append(piece.start + places)
            their_chances.append(chances[places])
            marks, reached = marks[len(places) :], reached + running[-1]
        return np.concatenate(drawn), np.concatenate(their_chances)


def as_points(
    X: Any,
    sample_weight: Any = None,
    *,
    n_clusters: int = 1,
    reach: float = 0.0,
    n_jobs: int | None = None,
    precompute: bool | str = "auto",
    narrow: bool = False,
    units: Units | None = None,
    glance: bool = False,
) -> LocalRows:
    """Check `X` and its weights, and make them ready for about `n_clusters` centers.

    `reach` is the largest magnitude in any given centers. The input is never written to, and a
    C-ordered float array is not copied. Nor is one of uint8 or float16 with `narrow`, which is for
    callers whose kernels all read the rows through `Dense`. A block of a larger whole is given its
    `units`, and may weigh nothing. With `glance`, only a few values may be checked: see `label`.
    """
    matrix = as_matrix(X, narrow=narrow)
    n_rows, crew = matrix.shape[0], hire_for(matrix, n_clusters, n_jobs)
    rows, largest, spread = _frame(matrix, 0, crew, glance)
    if math.isnan(largest):
        refuse_non_finite(matrix)
    weights, heaviest = _NO_WEIGHTS, 1.0
    if sample_weight is not None:
        weights, heaviest = check_weights(sample_weight, n_rows)

    extent = Extent(largest, spread, heaviest)
    exponent, weight_exponent = units = units or extent.units(reach)
    if exponent < 0:
        units.refuse_lost(_least_magnitude(_values(matrix).reshape(-1)))
    if exponent:
        rows = _frame(matrix, exponent, crew)[0]
    if weight_exponent:
        weights = np.ldexp(weights, weight_exponent)
    affordable = 4 * n_rows <= max(_values(matrix).nbytes // 2, _ALWAYS_AFFORDABLE)
    keep_margins = affordable if precompute == "auto" else bool(precompute)
    facts = matrix.shape, _result_type(matrix), len(weights) > 0, extent, exponent, weight_exponent
    return LocalRows(*facts, matrix, _data(rows, weights, crew), keep_margins)


def hire_for(matrix: Any, n_clusters: int, n_jobs: int | None) -> Crew:
    n_rows, n_values = matrix.shape[0], _values(matrix).size
    work = (n_values + 4 * n_rows) * (n_clusters + 8)
    return threads.hire(n_jobs, work, -(-n_rows // block_size(n_rows, n_values)))


def fetched(
    source: Rows, matrix: Any, weights: Array, factors: Array | None, crew: Crew
) -> LocalRows:
    """The result of `source.subset`. `weights` are in the kernels' units, or else empty."""
    if factors is not None:
        weights = weights * factors if len(weights) else factors
    data = _data(_frame(matrix, source.exponent, crew)[0], weights, crew)
    units = source.exponent, source.weight_exponent
    facts = matrix.shape, source.dtype, len(weights) > 0, source.extent, *units
    return LocalRows(*facts, matrix, data, True)


def _data(rows: Dense | Csr, weights: Array, crew: Crew) -> Data:
    block = block_size(rows.n_rows, rows.values.size)
    return Data(rows, read_only(weights), block, -(-rows.n_rows // block), crew)


def _result_type(values: Any) -> np.dtype[Any]:
    return _FLOAT32 if values.dtype == _FLOAT32 else _FLOAT64


def _values(matrix: Any) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data[: matrix.nnz]


def _least_magnitude(values: Array) -> float:
    """Zero aside."""
    parts = (np.abs(values[piece], dtype=np.float64) for piece in scratch.pieces(len(values)))
    return min((part.min(where=part > 0, initial=np.inf) for part in parts), default=np.inf)


def _frame(
    matrix: Any, exponent: int, crew: Crew, glance: bool = False
) -> tuple[Dense | Csr, float, float]:
    """The rows as the kernels take them, their largest magnitude, and their typical spread."""
    (n_rows, n_columns), values = matrix.shape, _values(matrix)
    if exponent:
        out = scratch.allocator(values)(values.shape, np.float64)
        values = np.ldexp(values, exponent, out=out, dtype=np.float64)
    values = read_only(values.view(np.uint16) if values.dtype == np.float16 else values)
    decoded, most = (np.float64, 1022) if values.itemsize == 8 else (np.float32, 126)
    table = values if values.ndim == 2 else values[:, None]
    origin = np.zeros(table.shape[1] + 3, decoded)
    enough = LEAST_SPREAD if glance and (values is table or len(table) > _FEW) else math.inf
    largest, spread = threads.run(crew, survey, crew, table, origin, enough)
    if values is not table or not 0 < spread < math.inf:
        spread = largest
    scale: Any = decoded(2.0 ** min(max(-math.frexp(spread)[1], -most), most))
    if values is table:
        return Dense(values, n_rows, n_columns, origin, scale), largest, spread
    columns, starts = read_only(matrix.indices), read_only(matrix.indptr)
    longest = int(np.diff(starts).max())
    return Csr(values, columns, starts, n_rows, n_columns, longest, scale), largest, spread


def read_only(array: Array) -> Array:
    """A view that no kernel can write to. It also spares read-only input a compilation."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
