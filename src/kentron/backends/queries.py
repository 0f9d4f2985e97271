"""A fitted model's questions about rows in this process."""

from typing import Any

import numpy as np

from kentron.backends.checks import as_matrix
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array, Nearest
from kentron.backends.rows import Queries
from kentron.kernels.sweep import Labeling


class LocalQueries(Queries):
    """Checking the values would take nearly as long as labeling them, so labeling does both."""

    def __init__(self, X: Any, sample_weight: Any, *, narrow: bool, **options: Any) -> None:
        """`options` are those of `as_points`."""
        self._X, self._weights = as_matrix(X, narrow=narrow), sample_weight
        self._options, self.shape = {"narrow": narrow, **options}, self._X.shape

    def inward(self, centers: Array) -> Array:
        return centers  # the units are not known yet

    def labels(self, centers: Array) -> Array:
        return self._label(centers)[1].labels.view(np.int32)

    def nearest(self, centers: Array) -> Nearest:
        rows, labeling = self._label(centers)
        return rows.result(labeling)

    def all_distances(self, centers: Array) -> Array:
        rows = self._open(glance=False)
        return rows.all_distances(rows.inward(centers))

    def _label(self, centers: Array) -> tuple[LocalRows, Labeling]:
        rows = self._open(glance=True)
        labeling, is_suspect = rows.label(rows.inward(centers))
        if (is_suspect or rows.exponent) and (checked := self._open(False)).exponent:
            return checked, checked.label(checked.inward(centers))[0]
        return rows, labeling

    def _open(self, glance: bool) -> LocalRows:
        return as_points(self._X, self._weights, glance=glance, **self._options)
