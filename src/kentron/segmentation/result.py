"""The result of `segment`, and the files that it writes."""

import html
import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.report.content import Content, Stability, Verdict
from kentron.segmentation.describing import Description
from kentron.segmentation.methods import METHODS
from kentron.segmentation.model import Assignment, Model
from kentron.segmentation.model_file import write_model
from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.stability import measure_stability
from kentron.tables.columns import Floats, Indices
from kentron.tables.comparison import summary_frame
from kentron.tables.naming import name_modes
from kentron.tables.preparation import Treatment
from kentron.tables.profiles import Profile
from kentron.tables.writing import write_whole


def file_names(is_parquet: bool) -> list[str]:
    return [f"labels.{'parquet' if is_parquet else 'csv'}", "report.html", "model.npz"]


@dataclass(frozen=True, repr=False)
class Segmentation:
    """The segments of a table. In a notebook, it shows its report.

    Attributes
    ----------
    k : int
    reason : str
        Why there are `k` clusters.
    labels, distances, outliers : ndarray
        One for each row, as in `Assignment`.
    sizes : ndarray of shape (k,)
        The rows of each cluster.
    names, descriptions : list of str
        What sets each cluster apart; and the same with its averages, in the table's units.
    profiles : polars.DataFrame
        One row a cluster: its name and size, then each column's mean or commonest level.
    features : list of str
        The input columns that were clustered on.
    model : Model
    treatments : list
        What was done to each column.
    basis : str
        What rests on a sample. It is empty if nothing does.
    """

    model: Model
    assignment: Assignment
    description: Description
    verdict: Verdict
    treatments: list[Treatment]
    basis: str
    seed: int
    earlier_path: Path | None

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def reason(self) -> str:
        """Why there are `k` clusters."""
        return self.verdict.reason

    @property
    def labels(self) -> Indices:
        return self.assignment.labels

    @property
    def distances(self) -> Floats:
        return self.assignment.distances

    @property
    def outliers(self) -> NDArray[np.bool_]:
        return self.assignment.outliers

    @property
    def sizes(self) -> Indices:
        return self.assignment.counts[:-1]

    @property
    def names(self) -> list[str]:
        return self.model.names

    @property
    def descriptions(self) -> list[str]:
        """Each cluster's name, with its averages in the table's units."""
        return self.description.sentences

    @property
    def column_profiles(self) -> list[Profile]:
        return self.description.profiles

    @property
    def file_names(self) -> list[str]:
        """Of the files that `save` writes."""
        return file_names(self.assignment.sample.source.is_parquet)

    @property
    def features(self) -> list[str]:
        return self.model.features

    @property
    def modes(self) -> list[str]:
        """Each cluster's modes in words, if the method has modes for centers."""
        has_modes = METHODS[self.model.method].has_modes
        return name_modes(self.column_profiles, self.k) if has_modes else []

    @property
    def method(self) -> str:
        """The method and its options, in words."""
        options = ", ".join(
            f"{name.replace('_', ' ')} {v}" for name, v in self.model.options.items()
        )
        return METHODS[self.model.method].title + (f" ({options})" if options else "")

    @cached_property
    def profiles(self) -> pl.DataFrame:
        """One row a cluster: its name and size, then each column's mean or commonest level."""
        return summary_frame(self.column_profiles, self.sizes, self.names)

    def stability(self, progress: Progress = silent) -> Stability:
        """Refit on resampled rows. The result's `overlaps` are each cluster's mean Jaccard index
        with its best match.
        """
        return measure_stability(self.model, self.description, self.seed, progress)

    def assign(self, table: Any, **reading: Any) -> Assignment:
        """Label new rows, as `Model.assign` does."""
        return self.model.assign(table, **reading)

    def to_frame(self) -> pl.DataFrame:
        """Return the whole table with the columns `cluster`, `distance` and `outlier` added."""
        return self.assignment.to_frame()

    def to_html(self, progress: Progress = silent) -> str:
        """Return the report, as one page that needs no other file."""
        from kentron.report.page import render

        prepared = self.description.prepared
        positions = prepared.sample.positions
        return render(
            Content(
                table=prepared.sample.table,
                verdict=self.verdict,
                counts=self.assignment.counts,
                weight_shares=self.description.weight_shares,
                n_outliers=self.assignment.n_outliers,
                basis=self.basis,
                labels_file=self.file_names[0],
                groups=self.description.groups,
                names=self.names,
                descriptions=self.descriptions,
                profiles=self.column_profiles,
                treatments=self.treatments,
                preparation=self.model.preparation,
                X=prepared.rows.X,
                method=self.method,
                modes=self.modes,
                distances=np.asarray(self.distances[positions]),
                outliers=np.asarray(self.outliers[positions]),
                stability=self.stability(progress),
            )
        )

    def save(self, folder: str | os.PathLike[str], progress: Progress = silent) -> None:
        """Write `labels.csv`, `report.html` and `model.npz`: all of them whole, or none.

        For Parquet input, the first is `labels.parquet`.
        """
        labels, report, model = (Path(folder).expanduser() / name for name in self.file_names)
        source, page = self.assignment.sample.source, self.to_html(progress)
        progress("Writing", 0, None)
        write_whole(
            {
                labels: lambda file: self.assignment.write(file, source.is_parquet, progress),
                report: lambda file: file.write(page.encode(errors="replace")),
                model: partial(write_model, self.model),
            },
            inputs=[source.path, self.earlier_path],
        )

    def _repr_html_(self) -> str:
        # A frame keeps the report's style out of the notebook, and the base its links in the frame.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="Segments" sandbox srcdoc="{html.escape(page)}" '
            'style="width:100%;height:720px;border:0"></iframe>'
        )

    def __repr__(self) -> str:
        lines = (
            f"  {cluster}: {size:,} rows, {description}"
            for cluster, (size, description) in enumerate(
                zip(self.sizes, self.descriptions, strict=True)
            )
        )
        return "\n".join([f"Segmentation(k={self.k})", *lines])
