"""The gap statistic (Tibshirani, Walther and Hastie, 2001)."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.components import principal_components
from kentron.algorithms.inputs import check_amount
from kentron.backends.blas import serial_blas
from kentron.backends.checks import (
    as_random_state,
    check_choice,
    check_count,
    is_sparse,
)
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.selection.gap_rules import RULES, pick
from kentron.selection.progress import progress_bar
from kentron.selection.silhouette import mean_pair_distances
from kentron.selection.sweep import USUAL_KS, Sweep, check_ks, outward_log, prepare

_MOST_FILLED_VALUES = 2**27  # a gibibyte


class Gap(NamedTuple):
    """What `gap_statistic` found.

    Attributes
    ----------
    k : int
        The rule's choice.
    ks, log_w, gap : ndarray
        The numbers of clusters that were tried, and log W and the gap at each. Where W is 0, the
        gap is infinite.
    sd, se : ndarray
        The standard deviation of the references' log W, and that times sqrt(1 + 1 / `n_refs`).
    reference_log_w : ndarray of shape (n_refs, len(ks))
    """

    k: int
    ks: Array
    log_w: Array
    gap: Array
    se: Array
    sd: Array
    reference_log_w: Array


@serial_blas
def gap_statistic(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    n_refs: int = 20,
    reference: str = "pca",
    dispersion: str = "pairs",
    power: int | None = None,
    rule: str = "Tibs2001SEmax",
    se_factor: float | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Gap:
    """Compare the clusters' dispersion W with that of uniform noise, at each k.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The rows.
    ks : sequence of int, optional
        The numbers of clusters to try, each below the number of rows. By default 1 to 10.
    n_refs : int, default=20
        The number of reference sets.
    reference : {"pca", "box"}, default="pca"
        The references fill the data's bounding box, along its principal axes or its columns.
    dispersion : {"pairs", "centers"}, default="pairs"
        With "pairs", W sums the distances between the rows of each cluster, each pair once, over
        the cluster's size; the gap is mean(log W*) - log W. With "centers", W sums the distances
        to the centers, and the gap is log(mean W*) - log W.
    power : {1, 2}, optional
        The power of those distances: by default 2 for "pairs" and 1 for "centers". With 2, W is
        the inertia. With 1, "pairs" halves W as R's ``clusGap`` does, which changes no gap.
    rule : str, default="Tibs2001SEmax"
        How k is chosen. With s = `se_factor` x `se`, it is

        - "Tibs2001SEmax": the smallest k with gap(k) >= gap(k+1) - s(k+1);
        - "firstmax", "globalmax": the first local maximum, or the global one;
        - "firstSEmax", "globalSEmax": the smallest k within s of that maximum;
        - "localmax": the smallest k with gap(k) - gap(k+1) > `se_factor` x sd(k+1).

        Where no k qualifies, it is the largest of `ks`.
    se_factor : float, optional
        By default 1, or 0.25 for "localmax".
    random_state : int or NumPy generator, optional
        Makes the result repeat.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.
    verbose : int, default=0
        Show a progress bar on standard error.

    Returns
    -------
    Gap
        The chosen `k`, and for each of `ks`: `log_w`, `gap` and its standard error `se`.

    Examples
    --------
    >>> from kentron import gap_statistic
    >>> gap_statistic([[1], [4], [9]] * 5, range(1, 5), random_state=0).k
    3
    """
    check_count("n_refs", n_refs, least=2)
    check_choice("reference", reference, ("pca", "box"))
    check_choice("dispersion", dispersion, ("pairs", "centers"))
    check_choice("rule", rule, RULES)
    power = (2 if dispersion == "pairs" else 1) if power is None else power
    check_choice("power", power, (1, 2))
    se_factor = (0.25 if rule == "localmax" else 1.0) if se_factor is None else se_factor
    check_amount("se_factor", se_factor)
    rows, random = prepare(X, None, n_jobs), as_random_state(random_state)
    n = rows.shape[0]
    ks = check_ks(range(1, max(2, min(USUAL_KS + 1, n))) if ks is None else ks, n)
    if ks[-1] == n:
        raise ValueError(
            f"With {n} rows in {n} clusters, noise fits as perfectly as the data. "
            "The gap statistic needs each k to be below the number of rows."
        )

    _check_room(rows)
    sides, logs = principal_sides(rows) if reference == "pca" else _column_sides(rows), []
    with progress_bar("Reference sets", n_refs + 1, verbose) as bar:
        for turn in range(n_refs + 1):
            sweep = Sweep(uniform_rows(rows, sides, random, n_jobs) if turn else rows, random)
            logs.append([_log_dispersion(sweep, k, dispersion, power) for k in ks])
            bar.advance()
    log_w, references = np.array(logs[0]), np.array(logs[1:])
    gap, sd, se = compare(log_w, references, log_of_mean=dispersion == "centers")
    k = ks[pick(rule, gap, se_factor * (sd if rule == "localmax" else se))]
    return Gap(k, np.array(ks), log_w, gap, se, sd, references)


def compare(log_w: Array, references: Array, log_of_mean: bool) -> tuple[Array, Array, Array]:
    """The gap, and the standard deviation and standard error of the references' log W."""
    # Only the references of identical rows have no dispersion, and then there is no gap.
    flat = np.isinf(references).any(axis=0)
    log_w, references = np.where(flat, 0, log_w), np.where(flat, 0, references)
    expected, sd = references.mean(axis=0), references.std(axis=0, ddof=1)
    if log_of_mean:
        expected += np.log(np.exp(references - expected).mean(axis=0))
    return expected - log_w, sd, sd * math.sqrt(1 + 1 / len(references))


def uniform_rows(
    like: LocalRows, sides: Array, random: np.random.RandomState, n_jobs: int | None
) -> LocalRows:
    """Noise in a box with these sides. Its position and rotation would change no distance."""
    weights = like.data.weights
    noise = random.random_sample((like.shape[0], len(sides))) * sides
    return prepare(
        noise, np.ldexp(weights, -like.weight_exponent) if len(weights) else None, n_jobs
    )


def principal_sides(rows: LocalRows) -> Array:
    X = rows.inward(rows.matrix.toarray() if is_sparse(rows.matrix) else rows.matrix)
    scores = principal_components(X, min(X.shape), rows.weights).project(X)
    return rows.outward(np.ptp(np.asfortranarray(scores), axis=0))


def _column_sides(rows: LocalRows) -> Array:
    low, high = rows.box()
    return np.subtract(high, low, dtype=np.float64)


def _check_room(rows: LocalRows) -> None:
    n, d = rows.shape
    if is_sparse(rows.matrix) and n * d > _MOST_FILLED_VALUES:
        raise ValueError(
            f"Uniform references for this sparse matrix would be dense, with {n:,} x {d:,} "
            "values each. Reduce the columns first, or use choose_k, which does."
        )


def _log_dispersion(sweep: Sweep, k: int, dispersion: str, power: int) -> float:
    rows, found = sweep.rows, sweep.fit(k)
    if power == 2:
        total = found.cost
    elif dispersion == "pairs":
        total = mean_pair_distances(rows, rows.labels(found.centers)) / 2
    else:
        total = rows.inward(rows.nearest(found.centers).distances).sum()
    return outward_log(rows, total, power)
