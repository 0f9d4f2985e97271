"""From a table to named segments."""

import operator
import os
import warnings
from typing import Any

import numpy as np

from kentron.algorithms import kmeans
from kentron.report.content import Verdict
from kentron.segmentation.count import choose_count
from kentron.segmentation.model import Assignment, Model
from kentron.segmentation.model_file import load
from kentron.segmentation.prepared import Prepared, prepare
from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.result import Segmentation
from kentron.tables.columns import Floats
from kentron.tables.limits import MAX_CLUSTERS
from kentron.tables.naming import name_clusters
from kentron.tables.profiles import Groups, profile_columns
from kentron.tables.reading import read_table
from kentron.tables.roles import Choices, Names
from kentron.tables.scaling import Outliers, Scale
from kentron.tables.table import Reading
from kentron.tables.wording import count

_LONG_FIT = 1e8  # Rows times centers times features.


def segment(
    table: Any,
    k: int | None = None,
    *,
    columns: Names = (),
    ignore: Names = (),
    categorical: Names = (),
    text: Names = (),
    weight: str | None = None,
    scale: Scale = "standard",
    outliers: Outliers = "clip",
    log: bool = True,
    curves: bool | None = None,
    shape: bool = False,
    from_model: Model | str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Any,
) -> Segmentation:
    """Read a table, prepare its columns, cluster its rows and describe the clusters.

    Parameters
    ----------
    table : path, pandas or Polars frame, or array
    k : int, optional
        The number of clusters. By default it is chosen, from 2 to 10.
    columns, ignore : list of str
        Cluster on only these columns, or on all but these. Profiles still describe the others.
    categorical, text : list of str
        Treat these columns as categories, or as free text.
    weight : str, optional
        The column that says how much each row counts.
    scale : {"standard", "minmax", "robust", "none"}
    outliers : {"clip", "keep"}
        Wild values are flagged either way.
    log : bool
        Whether skewed amounts get a logarithm.
    curves : bool, optional
        Whether the numbers are points of one curve. By default, that is detected.
    shape : bool
        Compare curves by shape, whatever their level.
    from_model : Model or path, optional
        Start from this model: keep its preparation and its cluster numbers.
    seed : int
    progress : callable, optional
        Called with a stage's name, the steps done and their total (or None).
    **reading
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
    choices = Choices(
        columns, ignore, categorical, text, weight, scale, outliers, log, curves, shape
    )
    earlier = load(from_model) if isinstance(from_model, str | os.PathLike) else from_model
    _check_k(k, earlier)
    progress("Reading", 0, None)
    table = read_table(table, Reading(**reading))
    progress("Preparing", 0, None)
    prepared = prepare(table, choices, earlier.preparation if earlier else None)

    centers = None
    if earlier is not None:
        verdict = Verdict(earlier.k, "It is the earlier model's, whose cluster numbers are kept.")
    elif k is not None:
        verdict = Verdict(operator.index(k), "You asked for it.")
    else:
        verdict, centers = choose_count(prepared, seed, progress)
    if centers is None:
        centers = _fit_centers(prepared, verdict.k, earlier, seed, progress)

    progress("Describing", 0, None)
    nearest = kmeans.predict(prepared.X, centers)
    if earlier is None:
        # The wild rows, which the fit did not see, may have changed the order of sizes.
        order = np.argsort(-np.bincount(nearest.labels, prepared.weights, verdict.k), kind="stable")
        if (np.diff(order) < 0).any():
            centers = centers[order]
            nearest = kmeans.predict(prepared.X, centers)
    labels, distances = nearest.labels.astype(np.intp), nearest.distances
    groups = Groups(labels, verdict.k, prepared.weights)
    profiles = profile_columns(prepared.columns, prepared.roles, prepared.preparation, groups)
    names = name_clusters(profiles, groups)
    reach = _reach(distances, groups, centers)
    return Segmentation(
        model=Model(prepared.preparation, centers, reach, [name.short for name in names]),
        assignment=Assignment(
            table, labels, distances, prepared.is_wild | (distances > reach[labels]), table.notes
        ),
        prepared=prepared,
        verdict=verdict,
        groups=groups,
        column_profiles=profiles,
        descriptions=[name.full for name in names],
        seed=seed,
        earlier_path=earlier.path if earlier else None,
    )


def _check_k(k: int | None, earlier: Model | None) -> None:
    if k is None:
        return
    if not 1 <= operator.index(k) <= MAX_CLUSTERS:
        raise ValueError(f"k must be from 1 to {MAX_CLUSTERS:,}, not {k}.")
    if earlier is not None and k != earlier.k:
        raise ValueError(f"--from keeps its model's {earlier.k} clusters, so leave out -k.")


def _fit_centers(
    prepared: Prepared, k: int, earlier: Model | None, seed: int, progress: Progress
) -> Floats:
    X, weights = (
        prepared.X,
        prepared.fitting_weights if k <= prepared.n_fitted else prepared.weights,
    )
    if k > len(X):
        raise ValueError(f"{count(len(X), 'row')} cannot form {k} clusters. Choose a smaller -k.")
    progress("Clustering", 0, None)
    is_watched = progress is not silent and X.size * k > _LONG_FIT
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*distinct")  # Raised as an error below.
        fit = kmeans.fit(
            X,
            k,
            sample_weight=weights,
            init="k-means++" if earlier is None else earlier.centers,
            random_state=seed,
            on_step=(lambda step, *_: progress("Clustering", step, None)) if is_watched else None,
        )
    if (n_found := int(np.count_nonzero(np.bincount(fit.labels, weights)))) < k:
        raise ValueError(
            f"The columns in use tell apart only {count(n_found, 'kind')} of row, too few for "
            f"{k} clusters. Choose a smaller -k, or more --columns."
        )
    return fit.centers


def _reach(distances: Floats, groups: Groups, centers: Floats) -> Floats:
    """Tukey's far fence on the distances, of each cluster or of all, whichever is wider."""

    def fence(values: Floats) -> float:
        lower, upper = np.quantile(values, [0.25, 0.75]) if len(values) else (0, 0)
        return upper + 3 * (upper - lower)

    # Where most rows lie right on a center, a row halfway to the next one is still not far.
    least = max(fence(distances), 0.5 * float(np.linalg.norm(centers.std(axis=0))))
    return np.array([max(least, fence(distances[rows])) for rows in groups.members])
