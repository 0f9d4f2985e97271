"""A fitted model: the preparation and the centers, which together label any rows."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.backends.scratch import allocate
from kentron.segmentation.methods import METHODS, Options, Stored
from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.rows import totals_of
from kentron.segmentation.sample import Sample
from kentron.tables.columns import Floats, Indices
from kentron.tables.findings import Findings, added
from kentron.tables.preparation import Preparation
from kentron.tables.table import Reading
from kentron.tables.writing import Labeled, with_results, write_csv, write_parquet, write_whole


@dataclass(frozen=True, repr=False)
class Assignment:
    """The cluster of each record of a table.

    Attributes
    ----------
    labels, distances : ndarray
        Each record's cluster, and its distance from that center on the prepared scale.
        A record that is trimmed, or that lacks its place, has the label -1.
        For a large table, these and `outliers` are mapped from temporary files.
    outliers : ndarray of bool
        Whether the record holds a wild value or lies far from every center.
    notes : tuple of str
        What was skipped or mended on the way.
    """

    sample: Sample
    k: int
    labels: Indices
    distances: Floats
    outliers: NDArray[np.bool_]
    notes: tuple[str, ...] = ()

    @cached_property
    def counts(self) -> Indices:
        """The rows of each cluster, and last those of the label -1."""
        return totals_of(self.labels, self.k)

    @cached_property
    def n_outliers(self) -> int:
        return int(np.count_nonzero(self.outliers))

    def to_frame(self) -> pl.DataFrame:
        """Return the whole table with the columns `cluster`, `distance` and `outlier` added."""
        return pl.concat(map(with_results, self._blocks(silent)))

    def write(self, file: IO[bytes], as_parquet: bool = False, progress: Progress = silent) -> None:
        (write_parquet if as_parquet else write_csv)(self._blocks(progress), file)

    def save(self, path: str | os.PathLike[str], progress: Progress = silent) -> None:
        """Write the labeled table: as a name's .csv or .parquet says, or else like the input."""
        path, source = Path(path).expanduser(), self.sample.source
        as_parquet = {".csv": False, ".parquet": True}.get(path.suffix.lower(), source.is_parquet)
        write = partial(self.write, as_parquet=as_parquet, progress=progress)
        write_whole({path: write}, [source.path])

    def _blocks(self, progress: Progress) -> Iterator[Labeled]:
        for rows, block in self.sample.blocks("Writing", progress):
            labels, distances, outliers = (
                pl.Series(np.asarray(values[rows]), nan_to_null=True)
                for values in (self.labels, self.distances, self.outliers)
            )
            distances = distances.round_sig_figs(5)
            yield (
                block,
                pl.DataFrame({"cluster": labels, "distance": distances, "outlier": outliers}),
            )

    def __repr__(self) -> str:
        return f"Assignment(labels={self.labels!r}, {self.n_outliers} outliers)"


@dataclass(frozen=True, repr=False)
class Model:
    """What `kentron.load` returns: call `assign` to label new rows.

    Attributes
    ----------
    k : int
    names : list of str
        What sets each cluster apart.
    features : list of str
        The columns that a new table must have.
    method : str
    centers : ndarray
        One row a cluster, on the prepared scale.
    """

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

    def assign(self, table: Any, *, progress: Progress = silent, **reading: Any) -> Assignment:
        """Return the `Assignment` of a file, frame or array. Columns are matched by name.

        `reading` takes `sheet`, `header_row`, `separator`, `encoding`, `decimal` and `dates`,
        as `segment` does.
        """
        preparation, sample = self.preparation, Sample.of(table, Reading(**reading), progress)
        labels, distances, outliers = (
            allocate(sample.n_rows, dtype) for dtype in (np.intp, np.float64, np.bool_)
        )
        findings: Findings = {}
        start, columns = 0, preparation.read(sample.table)
        for block in sample.column_blocks(columns, preparation.width, "Labeling", progress):
            X, is_wild, found = preparation.transform(block)
            rows = slice(start, start := start + len(X))
            nearest = METHODS[self.method].predict(X, self.centers, self.stored)
            labels[rows], distances[rows] = without_placeless(*nearest, preparation, is_wild)
            outliers[rows] = self.flag(labels[rows], distances[rows], is_wild)
            findings = added(findings, found)
        mended = preparation.treatments(findings, only_mended=True)
        notes = (*sample.table.notes, *(line for done in mended for line in done.lines()))
        return Assignment(sample, self.k, labels, distances, outliers, notes)

    def flag(
        self, labels: Indices, distances: Floats, is_wild: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        # Which rows are outliers. `is_wild` marks those that hold a wild value.
        return is_wild | (labels < 0) | (distances > self.reach[labels])

    def __repr__(self) -> str:
        return f"Model(k={self.k}, method={self.method!r}, features={self.features})"


def without_placeless(
    labels: Indices, distances: Floats, preparation: Preparation, is_wild: NDArray[np.bool_]
) -> tuple[Indices, Floats]:
    """A missing number can be filled in, but a missing place cannot."""
    if not preparation.is_of_places:
        return labels, distances
    return np.where(is_wild, -1, labels), np.where(is_wild, np.nan, distances)
