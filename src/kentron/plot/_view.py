"""Rows of any width, as points in two or three dimensions."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.components import Components, principal_components
from kentron.backends.checks import as_matrix, is_sparse, refuse_non_finite
from kentron.backends.points import Array
from kentron.plot._style import PLAIN, shorten

_FITTED_ROWS = 50_000  # enough to fix the principal axes
_LEAST_ROWS = 50  # of each cluster in a sample
_MOST_STRETCH = 5  # beyond it, equal scales would flatten the rows into a line


class View(NamedTuple):
    points: Array
    titles: list[str]  # of the axes; a single column has one, and is spread out at random
    components: Components | None
    unit: float = 1.0  # in which the components were found

    def place(self, centers: Array) -> Array:
        if self.components is not None:
            return self.components.project(centers / self.unit) * self.unit
        return centers if len(self.titles) > 1 else np.pad(centers, ((0, 0), (0, 1)))

    def label(self, ax: Any) -> None:
        for axis, title in zip("xyz", self.titles, strict=False):
            getattr(ax, f"set_{axis}label")(title, **PLAIN)
        if len(self.titles) == 1:
            ax.set_yticks([])

    def set_aspect(self, ax: Any) -> None:
        """Equal scales show the distances as k-means sees them."""
        spans = [np.ptp(column) for column in self.points.T]
        if len(self.titles) > 1 and 0 < max(spans) <= _MOST_STRETCH * min(spans):
            ax.set_aspect("equal", adjustable="datalim" if len(spans) == 2 else "box")


def view_of(X: Any, dims: int, columns: Sequence[Any] | None) -> View:
    given = getattr(X, "columns", None) if columns is None else columns
    X = as_matrix(X)
    refuse_non_finite(X)
    n, d = X.shape
    titles = [f"Column {j}" for j in range(d)] if given is None else list(map(shorten, given))
    if len(titles) != d:
        raise ValueError(f"columns has {len(titles)} names, but X has {d} columns.")
    if dims == 3 and d < 3:
        raise ValueError(f"A 3-D picture needs at least 3 columns, but X has {d}. Use dims=2.")
    if d > dims:
        return _principal_view(X, dims)
    points = (X.toarray() if is_sparse(X) else X).astype(np.float64, copy=False)
    if d == 1:
        points = np.column_stack([points, np.random.default_rng(0).uniform(-1, 1, n)])
    return View(points, titles, None)


def _principal_view(X: Any, dims: int) -> View:
    exponent = math.frexp(max(X.max(), -X.min()))[1]
    unit = 2.0 ** (exponent - 1) if abs(exponent) > 300 else 1.0  # lest squares overflow
    X = X if unit == 1 else X / unit
    fitted = X if X.shape[0] <= _FITTED_ROWS else X[some_rows(X.shape[0], _FITTED_ROWS)]
    found = principal_components(fitted, dims)
    missing = dims - len(found.axes)  # where there are fewer rows than axes
    found = found._replace(axes=np.pad(found.axes, ((0, missing), (0, 0))))
    shares = np.pad(found.variances, (0, missing)) / (found.total_variance or 1)
    titles = [f"Component {j} ({share:.0%} of variance)" for j, share in enumerate(shares, 1)]
    return View(found.project(X) * unit, titles, found, unit)


def some_rows(n_rows: int, most: int) -> Array:
    """In an order that is random but always the same, so that no cluster covers the others."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False)


def sample_clusters(groups: Array, most: int) -> Array:
    """About `most` rows, as `some_rows` gives them, and more of any cluster that would vanish."""
    order, sizes = some_rows(len(groups), len(groups)), np.bincount(groups)
    if len(groups) <= most:
        return order
    quotas = np.maximum(sizes * most // len(groups), np.clip(most // len(sizes), 2, _LEAST_ROWS))
    by_cluster, ranks = np.argsort(groups[order], kind="stable"), np.empty_like(order)
    ranks[by_cluster] = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
    return order[ranks < quotas[groups[order]]]


def dot_size(n_rows: int) -> float:
    return float(np.clip(600 / math.sqrt(n_rows) - 2, 2, 36))
