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
from kentron.segmentation.methods import METHODS
from kentron.segmentation.model import Assignment, Model
from kentron.segmentation.model_file import write_model
from kentron.segmentation.prepared import Prepared
from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.stability import measure_stability
from kentron.tables.columns import Floats, Indices
from kentron.tables.comparison import summary_frame
from kentron.tables.groups import Groups
from kentron.tables.naming import name_modes
from kentron.tables.preparation import Treatment
from kentron.tables.profiles import Profile
from kentron.tables.writing import write_whole

FILE_NAMES = ("labels.csv", "report.html", "model.npz")


@dataclass(frozen=True, repr=False)
class Segmentation:
    """The segments of a table. In a notebook, it shows its report.

    Attributes
    ----------
    model : Model
    descriptions : list of str
        Each cluster's name, with its averages in the table's units.
    """

    model: Model
    assignment: Assignment
    prepared: Prepared
    verdict: Verdict
    groups: Groups
    column_profiles: list[Profile]
    descriptions: list[str]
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
        return self.groups.sizes

    @property
    def names(self) -> list[str]:
        return self.model.names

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
        return summary_frame(self.column_profiles, self.groups, self.names)

    @cached_property
    def treatments(self) -> list[Treatment]:
        """What was done to each column."""
        return self.prepared.treatments()

    def stability(self, progress: Progress = silent) -> Stability:
        """Measure how well each cluster survives resampling."""
        return measure_stability(self.model, self.prepared, self.groups, self.seed, progress)

    def assign(self, table: Any, **reading: Any) -> Assignment:
        """Label new rows, as `Model.assign` does."""
        return self.model.assign(table, **reading)

    def to_frame(self) -> pl.DataFrame:
        """Return the table with the columns `cluster`, `distance` and `outlier` added."""
        return self.assignment.to_frame()

    def to_html(self, progress: Progress = silent) -> str:
        """Return the report, as one page that needs no other file."""
        from kentron.report.page import render

        return render(
            Content(
                table=self.prepared.table,
                verdict=self.verdict,
                groups=self.groups,
                names=self.names,
                descriptions=self.descriptions,
                profiles=self.column_profiles,
                treatments=self.treatments,
                preparation=self.model.preparation,
                X=self.prepared.X,
                method=self.method,
                modes=self.modes,
                distances=self.distances,
                outliers=self.outliers,
                stability=self.stability(progress),
            )
        )

    def save(self, folder: str | os.PathLike[str], progress: Progress = silent) -> None:
        """Write `labels.csv`, `report.html` and `model.npz`: all of them whole, or none."""
        labels, report, model = (Path(folder).expanduser() / name for name in FILE_NAMES)
        page = self.to_html(progress).encode(errors="replace")
        progress("Writing", 0, None)
        write_whole(
            {
                labels: self.assignment.write,
                report: lambda file: file.write(page),
                model: partial(write_model, self.model),
            },
            inputs=[self.prepared.table.path, self.earlier_path],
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
