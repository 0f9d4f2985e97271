"""Rounded columns, in which each whole number of years or stars would pass for a cluster."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kentron.backends.local import LocalRows
from kentron.backends.points import Array

_MOST_LEVELS = 512  # beyond this, rounding is too fine to be taken for clusters
_SCALE_LEVELS = 5  # a column with so many is a rounded measure, and one with fewer a category


class Lattice(NamedTuple):
    steps: Array  # of each column; 0 unless most of its values are one step apart
    n_levels: Array

    @property
    def is_scale(self) -> Array:
        return (self.steps > 0) & (self.n_levels >= _SCALE_LEVELS)

    def noise(self, n_rows: int, random: np.random.RandomState) -> Array:
        """What spreads each value over its step."""
        return (random.random_sample((n_rows, len(self.steps))) - 0.5) * self.steps


def find_lattice(X: Array) -> Lattice:
    gaps = np.diff(np.sort(X.T), axis=1)
    steps, n_levels = np.zeros(len(gaps)), np.count_nonzero(gaps, axis=1) + 1
    for column in np.flatnonzero((n_levels > 1) & (n_levels <= min(_MOST_LEVELS, len(X) / 2))):
        distinct = gaps[column][gaps[column] > 0]
        if np.mean(distinct < 1.01 * distinct.min()) > 0.5:
            steps[column] = distinct.min()
    return Lattice(steps, n_levels)


def with_values(rows: LocalRows, values: Array) -> LocalRows:
    """The same dense rows, moved a little. `values` are in the kernels' units."""
    seen = values.astype(rows.data.rows.values.dtype, order="C")
    seen.flags.writeable = False  # as the kernels were compiled for
    data = rows.data._replace(rows=rows.data.rows._replace(values=seen))
    return replace(rows, matrix=rows.outward(seen), data=data)
