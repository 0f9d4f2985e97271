"""From a table to named segments."""

import operator
import os
from typing import Any

import numpy as np

from kentron.backends.scratch import allocate, pieces
from kentron.report.content import Verdict
from kentron.segmentation.describing import describe
from kentron.segmentation.fitting import Plan, count_fitted_rows, fit_clusters
from kentron.segmentation.methods import (
    METHODS,
    OPTIONS,
    check_machines,
    check_options,
    find_method,
)
from kentron.segmentation.model import Assignment, Model, without_placeless
from kentron.segmentation.model_file import load
from kentron.segmentation.prepared import Prepared, prepare
from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.result import Segmentation
from kentron.segmentation.sample import Sample
from kentron.segmentation.scheduler import connected
from kentron.tables.limits import check_count_of_clusters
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
    device: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Segmentation:
    """Read a table, prepare its columns, cluster its rows and describe the clusters.

    Parameters
    ----------
    table : path, pandas or Polars frame, or array
        A path may be a folder of Parquet files. A large table is read in blocks: the preparation,
        k and the profiles then come from a sample, and the centers and sizes from all rows.
    k : int, optional
        The number of clusters. By default it is chosen, from 2 to 10, or to 30 for plainly
        separate groups.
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
        Varies the random starts. The same table and seed give the same result.
    device : str, optional
        "cuda" fits k-means, or its spherical or geographic form, on a GPU.
    scheduler : str, optional
        The address of a Dask scheduler, on whose workers to fit k-means.
    progress : callable, optional
        Called with a stage's name, the steps done and their total (or None).
    **options
        The method's `trim`, `min_size`, `max_size`, `kernel`, `gamma`, `max_std` or `min_distance`.
        `sheet`, `header_row`, `separator`, `encoding`, `decimal` and `dates`, for a file whose
        form is not detected.

    Returns
    -------
    Segmentation
        With `labels`, `names` and `profiles`. Its `save` writes the command's three files.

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
    device = None if device == "cpu" else device
    check_machines(name, device, scheduler)
    scaling = {} if earlier else dict(METHODS[name].preparing)
    scaling |= {key: value for key, value in [("scale", scale), ("outliers", outliers)] if value}
    columns, ignore, categorical, text = (
        () if names is None else names for names in (columns, ignore, categorical, text)
    )
    choices = Choices(
        columns, ignore, categorical, text, weight, log=log, curves=curves, shape=shape, **scaling
    )
    given = {**(earlier.options if earlier else {}), **given}
    with connected(scheduler) as client:
        sample = Sample.of(table, reading, progress)
        progress("Preparing", 0, None)
        kept = earlier.preparation if earlier else None
        prepared = prepare(
            sample, choices, kept, METHODS[name].fits_all_rows, METHODS[name].streams
        )
        preparation = prepared.preparation
        if method is None and earlier is None and preparation.is_of_places:
            name = "geographic"
            check_machines(name, device, scheduler)
        n_fitted = count_fitted_rows(prepared, METHODS[name])
        rows = prepared.all_rows(progress)
        plan = Plan(METHODS[name], given, k, earlier, seed, progress, device, client)
        verdict, fit = fit_clusters(prepared, rows, plan)

    labels, distances = fit.labels, fit.distances
    for span in pieces(len(labels)) if preparation.is_of_places else ():
        labels[span], distances[span] = without_placeless(
            labels[span], distances[span], preparation, rows.is_wild[span]
        )
    found = describe(prepared, rows, fit, progress)
    model = Model(preparation, fit.centers, found.reach, found.names, name, given, fit.stored)
    flagged = allocate(len(labels), np.bool_)
    for span in pieces(len(labels)):
        flagged[span] = model.flag(labels[span], distances[span], rows.is_wild[span])
    labels = labels.astype(np.intp, copy=False)
    return Segmentation(
        model=model,
        assignment=Assignment(
            prepared.sample, model.k, labels, distances, flagged, sample.table.notes
        ),
        description=found,
        verdict=verdict,
        treatments=prepared.treatments(rows.findings),
        basis=_basis(prepared, verdict, n_fitted, is_refit=earlier is not None),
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


def _basis(prepared: Prepared, verdict: Verdict, n_fitted: int, is_refit: bool) -> str:
    """Say what rests on a sample."""
    sample = prepared.sample
    if sample.is_whole:
        return ""
    learned = [
        *([] if is_refit else ["the preparation of the columns"]),
        *(["the choice of k"] if verdict.scores else []),
        "the clusters' descriptions (averages, names, pictures and stability)",
    ]
    fitted = f"all {n_fitted:,} rows"
    if n_fitted < sample.n_rows:
        fitted = f"a sample of {n_fitted:,} rows, since this method holds its rows in memory"
    return (
        f"The centers were fitted on {fitted}. Every row was labeled, and the sizes and counts are "
        f"those of all rows. A random sample of {sample.table.n_records:,} rows from the whole "
        f"table gave {', '.join(learned)}, and the distance at which a row is an outlier."
    )
