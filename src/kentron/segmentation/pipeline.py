"""From a table to named segments."""

import operator
import os
from typing import Any

import numpy as np

from kentron.segmentation.fitting import fit_clusters
from kentron.segmentation.methods import METHODS, OPTIONS, check_options, find_method
from kentron.segmentation.model import Assignment, Model, without_placeless
from kentron.segmentation.model_file import load
from kentron.segmentation.prepared import prepare
from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.result import Segmentation
from kentron.tables.columns import Floats
from kentron.tables.groups import Groups
from kentron.tables.limits import check_count_of_clusters
from kentron.tables.naming import name_clusters
from kentron.tables.profiles import profile_columns
from kentron.tables.reading import read_table
from kentron.tables.roles import Choices, Names
from kentron.tables.scaling import Outliers, Scale
from kentron.tables.table import Reading


def segment(
    table: Any,
    k: int | None = None,
    *,
    method: str | None = None,
    columns: Names = (),
    ignore: Names = (),
    categorical: Names = (),
    text: Names = (),
    weight: str | None = None,
    scale: Scale | None = None,
    outliers: Outliers | None = None,
    log: bool = True,
    curves: bool | None = None,
    shape: bool = False,
    from_model: Model | str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> Segmentation:
    """Read a table, prepare its columns, cluster its rows and describe the clusters.

    Parameters
    ----------
    table : path, pandas or Polars frame, or array
    k : int, optional
        The number of clusters. By default it is chosen, from 2 to 10.
    method : str, optional
        "kmeans", "minibatch", "kmedians", "trimmed", "spherical", "kprototypes", "kernel",
        "isodata", "constrained" or "geographic". By default k-means, which is on the globe for a
        table of latitudes and longitudes.
    columns, ignore : list of str
        Cluster on only these columns, or on all but these. Profiles still describe the others.
    categorical, text : list of str
        Treat these columns as categories, or as free text.
    weight : str, optional
        The column that says how much each row counts.
    scale : {"standard", "minmax", "robust", "none", "auto"}, optional
        By default "standard". The spherical method's is "auto", which leaves numbers of one kind
        as they are, and standardizes a mixed table.
    outliers : {"clip", "fence", "keep"}, optional
        Pull wild values in to the last tame one, or to where wild begins, or not at all. They are
        flagged in any case. By default "clip", and "fence" for the trimmed method.
    log : bool
        Whether skewed amounts get a logarithm.
    curves : bool, optional
        Whether the numbers are points of one curve. By default, that is detected.
    shape : bool
        Compare curves by shape, whatever their level.
    from_model : Model or path, optional
        Start from this model: keep its preparation, its method and its cluster numbers.
    seed : int
    progress : callable, optional
        Called with a stage's name, the steps done and their total (or None).
    **options
        The method's `trim`, `min_size`, `max_size`, `kernel`, `gamma`, `max_std` or `min_distance`.
        `sheet`, `header_row`, `separator`, `encoding`, `decimal` and `dates`, for a file whose
        form is not detected.

    Examples
    --------
    >>> result = segment({"spend": [1, 2, 3, 51, 52], "visits": [9, 8, 9, 1, 2]}, k=2)
    >>> result.labels.tolist()
    [0, 0, 0, 1, 1]
    >>> result.names
    ['low spend, high visits', 'high spend, low visits']
    """
    earlier = load(from_model) if isinstance(from_model, str | os.PathLike) else from_model
    given = {name: value for name in OPTIONS if (value := options.pop(name, None)) is not None}
    reading, name = Reading(**options), _name_method(method, k, earlier)
    check_options(name, given)
    scaling = {} if earlier else dict(METHODS[name].preparing)
    scaling |= {key: value for key, value in [("scale", scale), ("outliers", outliers)] if value}
    choices = Choices(
        columns, ignore, categorical, text, weight, log=log, curves=curves, shape=shape, **scaling
    )
    progress("Reading", 0, None)
    table = read_table(table, reading)
    progress("Preparing", 0, None)
    kept = earlier.preparation if earlier else None
    prepared = prepare(table, choices, kept, METHODS[name].fits_all_rows)
    if method is None and earlier is None and prepared.preparation.is_of_places:
        name = "geographic"
    given = {**(earlier.options if earlier else {}), **given}
    verdict, fit = fit_clusters(prepared, METHODS[name], given, k, earlier, seed, progress)

    progress("Describing", 0, None)
    preparation, is_wild = prepared.preparation, prepared.is_wild
    labels, distances = without_placeless(fit.labels, fit.distances, preparation, is_wild)
    groups = Groups(labels, verdict.k, prepared.weights)
    profiles = profile_columns(prepared.columns, prepared.roles, preparation, groups)
    names, descriptions = zip(*name_clusters(profiles, groups), strict=True)
    reach = _reach(distances, groups, fit.centers)
    model = Model(preparation, fit.centers, reach, list(names), name, given, fit.stored)
    flagged = model.flag(labels, distances, is_wild)
    return Segmentation(
        model=model,
        assignment=Assignment(table, labels, distances, flagged, table.notes),
        prepared=prepared,
        verdict=verdict,
        groups=groups,
        column_profiles=profiles,
        descriptions=list(descriptions),
        seed=seed,
        earlier_path=earlier.path if earlier else None,
    )


def _name_method(asked: str | None, k: int | None, earlier: Model | None) -> str:
    """Settle on the method, and refuse what cannot go with it before any file is read."""
    name = find_method(asked or (earlier.method if earlier else "kmeans"))
    if k is not None:
        check_count_of_clusters(operator.index(k))
    if earlier is None:
        if k is None and METHODS[name].needs_k:
            raise ValueError(f"--method {name} needs the number of clusters. Give it with -k.")
    elif k not in (None, earlier.k):
        raise ValueError(f"--from keeps its model's {earlier.k} clusters, so leave out -k.")
    elif name != earlier.method:
        raise ValueError(f"--from keeps its model's method, {earlier.method}. Leave out --method.")
    elif not METHODS[name].takes_start:
        raise ValueError(
            f"A refit by {METHODS[name].title} cannot keep the cluster numbers. "
            "Leave out --from, or use kentron assign."
        )
    return name


def _reach(distances: Floats, groups: Groups, centers: Floats) -> Floats:
    """Tukey's far fence on the distances, of each cluster or of all, whichever is wider."""

    def fence(values: Floats) -> float:
        lower, upper = np.quantile(values, [0.25, 0.75]) if len(values) else (0, 0)
        return upper + 3 * (upper - lower)

    # Where most rows lie right on a center, a row halfway to the next one is still not far.
    least = max(
        fence(distances[groups.labels >= 0]), 0.5 * float(np.linalg.norm(centers.std(axis=0)))
    )
    return np.array([max(least, fence(distances[rows])) for rows in groups.members[:-1]])
