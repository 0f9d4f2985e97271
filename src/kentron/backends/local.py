"""The back end for dense and sparse rows in this process's memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentron.backends import threads
from kentron.backends.checks import as_matrix, as_weights, is_sparse, refuse_non_finite
from kentron.backends.points import Array, Nearest, Totals
from kentron.kernels import assignment
from kentron.kernels.crew import Crew
from kentron.kernels.data import Data, block_size
from kentron.kernels.dense import Dense
from kentron.kernels.measure import all_distances, measure
from kentron.kernels.sparse import Csr
from kentron.kernels.survey import survey
from kentron.kernels.sweep import new_labeling, sweep

# Values up to 2^460 and weights up to 2^30 leave sums of squares room in float64.
_LARGEST_EXPONENT, _LEAST_SPREAD, _WEIGHT_EXPONENT = 460, 2.0**-300, 30
_ALWAYS_AFFORDABLE = 2**20  # bytes
_NO_WEIGHTS = np.zeros(0)


@dataclass(frozen=True, slots=True)
class LocalRows:
    """Checked rows. Those of extreme size are rescaled by powers of two, which rounds nothing."""

    matrix: Any  # in the user's units
    data: Data
    exponent: int  # the kernels see the values times 2^exponent
    weight_exponent: int
    keep_margins: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def weights(self) -> Array:
        """One for each row, in the kernels' units."""
        return self.data.weights if len(self.data.weights) else np.ones(self.shape[0])

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the centers and distances that the user gets."""
        return _result_type(self.matrix)

    def inward(self, centers: Array) -> Array:
        """From the user's units to the kernels'."""
        centers = np.ascontiguousarray(centers, np.float64)
        return np.ldexp(centers, self.exponent) if self.exponent else centers

    def outward(self, lengths: Array) -> Array:
        return np.ldexp(lengths, -self.exponent) if self.exponent else lengths

    def outward_cost(self, cost: float) -> float:
        exponent = 2 * self.exponent + self.weight_exponent
        if not exponent:
            return cost
        with np.errstate(over="ignore"):  # past float64's range, infinity is the right answer
            return float(np.ldexp(cost, -exponent))

    def rounded(self, centers: Array) -> Array:
        """The nearest centers that the user's float type can hold."""
        return self.inward(self.outward(centers).astype(self.dtype, copy=False))

    def subset(self, rows: Array, factors: Array | None) -> "LocalRows":
        """A copy of these rows in the same units, with their weights multiplied by `factors`."""
        matrix, crew, weights = self.matrix[rows], self.data.crew, self.data.weights
        weights = weights[rows] if len(weights) else weights
        if factors is not None:
            weights = weights * factors if len(weights) else factors
        data = _data(_frame(matrix, self.exponent, crew)[0], weights, crew)
        return replace(self, matrix=matrix, data=data, keep_margins=True)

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
        return LocalPoints(
            self, assignment.new_assignment(self.data, n_clusters, self.keep_margins)
        )

    def labels(self, centers: Array) -> Array:
        return self._label(centers).labels.view(np.int32)

    def nearest(self, centers: Array) -> Nearest:
        return self.measure(self._label(centers))

    def _label(self, centers: Array) -> Any:
        labeling = new_labeling(self.data, len(centers), False)
        self.run(sweep, self.data, labeling, centers, False)
        return labeling

    def measure(self, labeling: Any) -> Nearest:
        """The result of a sweep, in the user's units."""
        distances = np.empty(self.shape[0])
        inertia = self.run(measure, self.data, labeling.labels, labeling.centers, distances)
        labels = labeling.labels.view(np.int32)
        return Nearest(labels, self.outward(distances), self.outward_cost(inertia))

    def all_distances(self, centers: Array) -> Array:
        """From each row to each center, in the user's units and the rows' type."""
        out = np.empty((self.shape[0], len(centers)), _result_type(self.data.rows.values))
        self.run(all_distances, self.data, centers, out)
        return self.outward(out).astype(self.dtype, copy=False)


@dataclass(frozen=True, slots=True)
class LocalPoints:
    """`Points` for Python: the same calls, with the crew at hand."""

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
        """Cluster `order[i]` becomes cluster `i`."""
        labeling = self.state.labeling
        numbers = np.argsort(order).astype(np.uint32)
        numbers.take(labeling.labels, out=labeling.labels, mode="clip")
        for table in (labeling.centers, *self.state.ledger):
            table[:] = table.take(order, axis=0)

    def nearest(self) -> Nearest:
        return self.rows.measure(self.state.labeling)


def as_points(
    X: Any,
    sample_weight: Any = None,
    *,
    n_clusters: int = 1,
    reach: float = 0.0,
    n_jobs: int | None = None,
    precompute: bool | str = "auto",
    narrow: bool = False,
) -> LocalRows:
    """Check `X` and its weights, and make them ready for about `n_clusters` centers.

    `reach` is the largest magnitude in any given centers. The input is never written to, and a
    C-ordered float array is not copied. Nor is one of uint8 or float16 with `narrow`, which is for
    callers whose kernels all read the rows through `Dense`.
    """
    matrix = as_matrix(X, narrow=narrow)
    n_rows = matrix.shape[0]
    values = _values(matrix)
    n_blocks = -(-n_rows // block_size(n_rows))
    crew = threads.hire(n_jobs, (values.size + 4 * n_rows) * (n_clusters + 8), n_blocks)

    rows, largest, spread = _frame(matrix, 0, crew)
    if math.isnan(largest):
        refuse_non_finite(matrix)
    exponent, largest = 0, max(largest, reach)
    if largest > 2.0**_LARGEST_EXPONENT or 0 < spread < _LEAST_SPREAD:
        exponent = _LARGEST_EXPONENT - math.frexp(largest)[1]
        rows = _frame(matrix, exponent, crew)[0]

    weights, weight_exponent = _NO_WEIGHTS, 0
    if sample_weight is not None:
        weights = as_weights(sample_weight, n_rows)
        if abs(size := math.frexp(weights.max())[1]) > _WEIGHT_EXPONENT:
            weights, weight_exponent = np.ldexp(weights, -size), -size

    affordable = 4 * n_rows <= max(values.nbytes // 2, _ALWAYS_AFFORDABLE)
    keep_margins = affordable if precompute == "auto" else bool(precompute)
    return LocalRows(matrix, _data(rows, weights, crew), exponent, weight_exponent, keep_margins)


def _data(rows: Dense | Csr, weights: Array, crew: Crew) -> Data:
    block = block_size(rows.n_rows)
    return Data(rows, _read_only(weights), block, -(-rows.n_rows // block), crew)


def _result_type(values: Any) -> np.dtype[Any]:
    return values.dtype if values.dtype == np.float32 else np.dtype(np.float64)


def _values(matrix: Any) -> Array:
    return matrix.data[: matrix.nnz] if is_sparse(matrix) else matrix


def _frame(matrix: Any, exponent: int, crew: Crew) -> tuple[Dense | Csr, float, float]:
    """The rows as the kernels take them, their largest magnitude, and their typical spread."""
    n_rows, n_columns = matrix.shape
    values = _values(matrix)
    values = _read_only(np.ldexp(values, exponent, dtype=np.float64) if exponent else values)
    values = values.view(np.uint16) if values.dtype == np.float16 else values
    decoded = np.promote_types(values.dtype, np.float32)
    table = values if values.ndim == 2 else values[:, None]
    origin = np.zeros(table.shape[1] + 3, decoded)
    largest, spread = threads.run(crew, survey, crew, table, origin)
    if is_sparse(matrix) or not 0 < spread < math.inf:
        spread = largest
    most = np.finfo(decoded).maxexp - 2
    scale = decoded.type(2.0 ** min(max(-math.frexp(spread)[1], -most), most))
    if not is_sparse(matrix):
        return Dense(values, n_rows, n_columns, n_columns, origin, scale), largest, spread
    columns, starts = _read_only(matrix.indices), _read_only(matrix.indptr)
    depth = int(np.diff(starts).max())
    return Csr(values, columns, starts, n_rows, n_columns, depth, scale), largest, spread


def _read_only(array: Array) -> Array:
    """A view that no kernel can write to. It also spares read-only input a compilation."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
