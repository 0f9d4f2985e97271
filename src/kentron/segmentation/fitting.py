"""Settle the number of clusters, fit them and label the rows, whatever the method."""

import operator
from typing import Any, NamedTuple

import numpy as np

from kentron.backends.scratch import allocate, pieces
from kentron.report.content import Verdict
from kentron.segmentation.count import MOST_SEGMENTS, choose_count, n_counted
from kentron.segmentation.methods import METHODS, Fit, Job, Method, Options
from kentron.segmentation.model import Model
from kentron.segmentation.prepared import Prepared
from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.rows import Rows, totals_of
from kentron.segmentation.scheduler import on_workers
from kentron.tables.columns import Floats
from kentron.tables.wording import count

_LONG_FIT = 1e8  # Rows times centers times features.
_ROWS_PER_TRIAL_CLUSTER = 10


class Plan(NamedTuple):
    """What was asked for."""

    method: Method
    options: Options
    k: int | None
    earlier: Model | None
    seed: int
    progress: Progress
    device: str | None
    client: Any  # Dask's, or None.


def count_fitted_rows(prepared: Prepared, method: Method) -> int:
    """How many rows the method can fit on."""
    n_rows, most = prepared.sample.n_rows, prepared.preparation.rows_in_memory
    if method.streams or n_rows <= most:
        return n_rows
    if method.needs_all_rows:
        raise ValueError(
            f"{method.title.capitalize()} holds all rows in memory, so it takes at most {most:,} "
            f"like these, not {n_rows:,}. Use fewer rows or --columns, or another --method."
        )
    return most


def fit_clusters(prepared: Prepared, rows: Rows, plan: Plan) -> tuple[Verdict, Fit]:
    """Choose k on the sample, and fit and label all `rows`."""
    method, earlier, preparation = plan.method, plan.earlier, prepared.preparation
    n_fitted = n_counted(rows.X, rows.fitting_weights)
    trial_k = min(method.first_k or MOST_SEGMENTS, 1 + n_fitted // _ROWS_PER_TRIAL_CLUSTER)
    job = Job(rows.X, trial_k, rows.fitting_weights, preparation, plan.options, plan.seed)
    centers = None
    if earlier is not None:
        verdict = Verdict(earlier.k, "It is the earlier model's, whose cluster numbers are kept.")
    elif plan.k is not None or method.first_k:
        verdict = Verdict(operator.index(plan.k or trial_k), "You asked for it.")
    else:
        sampled = job._replace(X=prepared.rows.X, weights=prepared.rows.fitting_weights)
        seen = method.for_choosing_k(sampled)
        verdict, centers = choose_count(seen.X, seen.weights, plan.seed, plan.progress)

    is_plain = method is METHODS["kmeans"] and not (plan.device or plan.client)
    if centers is not None and is_plain and prepared.sample.is_whole:  # Choosing k has fitted them.
        fit = _labeled(method, Fit(centers, None, None, {}), rows.X, plan.progress)
    else:
        if verdict.k > n_fitted and not preparation.is_of_places:
            job = job._replace(weights=rows.weights)
        job = job._replace(k=verdict.k, start=None if earlier is None else earlier.centers)
        fit = _fit(job, count_fitted_rows(prepared, method), plan)
        verdict = verdict._replace(k=len(fit.centers), reason=fit.reason or verdict.reason)
    if earlier is None and not method.fits_all_rows:
        # The wild rows, which the fit did not see, may have changed the order of sizes.
        weights = rows.fitting_weights if preparation.is_of_places else rows.weights
        order = np.argsort(-totals_of(fit.labels, verdict.k, weights)[:-1], kind="stable")
        if (np.diff(order) < 0).any():
            fit = _labeled(method, fit._replace(centers=fit.centers[order]), rows.X, plan.progress)
    return verdict, fit


def _fit(job: Job, n_rows: int, plan: Plan) -> Fit:
    method, progress, X, weights = plan.method, plan.progress, job.X, job.weights
    if job.k > n_rows:
        raise ValueError(
            f"{count(n_rows, 'row')} cannot form {job.k} clusters. Choose a smaller -k."
        )
    if progress is not silent and X.size * job.k > _LONG_FIT:
        job = job._replace(on_step=lambda step, *_: progress("Clustering", step, None))
    job = job._replace(device=plan.device) if n_rows == len(X) else _thinned(job, n_rows)

    def run(X: Any, weights: Any) -> Fit:
        progress("Clustering", 0, None)
        return method.fit(job._replace(X=X, weights=weights))

    fit = (
        on_workers(plan.client, X, weights, run, progress)
        if plan.client
        else run(job.X, job.weights)
    )
    if not method.fits_all_rows or n_rows < len(X):
        fit = _labeled(method, fit, X, progress)
    n_found = int(np.count_nonzero(totals_of(fit.labels, len(fit.centers), weights)[:-1]))
    if n_found < len(fit.centers):
        raise ValueError(
            f"The columns in use tell apart only {count(n_found, 'kind')} of row, too few for "
            f"{job.k} clusters. Choose a smaller -k, or more --columns."
        )
    return fit


def _thinned(job: Job, n_rows: int) -> Job:
    """One random row from each of `n_rows` equal stretches, with the weight of its stretch."""
    ends = np.linspace(0, len(job.X), n_rows + 1).astype(np.intp)
    rows = np.random.default_rng(job.random_state).integers(ends[:-1], ends[1:])
    weights = np.diff(ends) * (1.0 if job.weights is None else job.weights[rows])
    return job._replace(X=np.asarray(job.X[rows]), weights=weights)


def _labeled(method: Method, fit: Fit, X: Floats, progress: Progress) -> Fit:
    """Label the rows just as the saved model will."""
    labels, distances = allocate(len(X), np.intp), allocate(len(X), np.float64)
    for rows in pieces(len(X), 1 + X.shape[1] // 16):  # Long ones, since each call has a cost.
        labels[rows], distances[rows] = method.predict(np.asarray(X[rows]), fit.centers, fit.stored)
        progress("Labeling", min(rows.stop, len(X)), len(X))
    return fit._replace(labels=labels, distances=distances)
