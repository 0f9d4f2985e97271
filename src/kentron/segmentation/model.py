"""A fitted model: the preparation and the centers, which together label any rows."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.segmentation.methods import METHODS, Options, Stored
from kentron.tables.columns import Floats, Indices
from kentron.tables.preparation import Preparation
from kentron.tables.reading import read_table
from kentron.tables.table import Reading, Table
from kentron.tables.writing import with_results, write_csv, write_whole


@dataclass(frozen=True, repr=False)
class Assignment:
    """The cluster of each record of a table.

    Attributes
    ----------
    labels, distances : ndarray
        Each record's cluster, and its distance from that center on the prepared scale.
        A record that is trimmed, or that lacks its place, has the label -1.
    outliers : ndarray of bool
        Whether the record holds a wild value or lies far from every center.
    notes : tuple of str
        What was skipped or mended on the way.
    """

    table: Table
    labels: Indices
    distances: Floats
    outliers: NDArray[np.bool_]
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pl.DataFrame:
        """Return the table with the columns `cluster`, `distance` and `outlier` added."""
        return with_results(self.table, self._results())

    def write(self, file: IO[bytes]) -> None:
        write_csv(self.table, self._results(), file)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the labeled table as CSV."""
        write_whole({Path(path): self.write}, [self.table.path])

    def _results(self) -> pl.DataFrame:
        distances = pl.Series(self.distances, nan_to_null=True).round_sig_figs(5)
        return pl.DataFrame(
            {"cluster": self.labels, "distance": distances, "outlier": self.outliers}
        )

    def __repr__(self) -> str:
        return f"Assignment(labels={self.labels!r}, {self.outliers.sum()} outliers)"


@dataclass(frozen=True, repr=False)
class Model:
    """What `kentron.load` returns: call `assign` to label new rows."""

    preparation: Preparation
    centers: Floats
    reach: Floats  # How far from each center a row may lie before it is an outlier.
    names: list[str]
    method: str
    options: Options
    stored: Stored  # What the method needs, beside the centers, to label rows.
    path: Path | None = None

    @property
    def k(self) -> int:
        return len(self.centers)

    @property
    def features(self) -> list[str]:
        """The input columns that are clustered on."""
        return list(self.preparation.spellings)

    def assign(self, table: Any, **reading: Any) -> Assignment:
        """Label the rows of a file, frame or array. Columns are matched by name.

        `reading` takes `sheet`, `header_row`, `separator`, `encoding`, `decimal` and `dates`,
        as `segment` does.
        """
        table = read_table(table, Reading(**reading))
        columns = self.preparation.read(table)
        X, is_wild = self.preparation.transform(columns)
        nearest = METHODS[self.method].predict(X, self.centers, self.stored)
        labels, distances = without_placeless(*nearest, self.preparation, is_wild)
        findings = [line for done in self.preparation.treatments(columns) for line in done.lines()]
        outliers = self.flag(labels, distances, is_wild)
        return Assignment(table, labels, distances, outliers, (*table.notes, *findings))

    def flag(
        self, labels: Indices, distances: Floats, is_wild: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Which rows are outliers."""
        return is_wild | (labels < 0) | (distances > self.reach[labels])

    def __repr__(self) -> str:
        return f"Model(k={self.k}, method={self.method!r}, features={self.features})"


def without_placeless(
    labels: Indices, distances: Floats, preparation: Preparation, is_wild: NDArray[np.bool_]
) -> tuple[Indices, Floats]:
    """A missing number can be filled in, but a missing place cannot."""
    if not preparation.is_of_places:
        return labels.astype(np.intp), distances
    return np.where(is_wild, -1, labels).astype(np.intp), np.where(is_wild, np.nan, distances)
