"""Settle the number of clusters, fit them and label the rows, whatever the method."""

import operator

import numpy as np

from kentron.report.content import Verdict
from kentron.segmentation.count import MOST_SEGMENTS, choose_count, n_counted
from kentron.segmentation.methods import METHODS, Fit, Job, Method, Options
from kentron.segmentation.model import Model
from kentron.segmentation.prepared import Prepared
from kentron.segmentation.progress import Progress, silent
from kentron.tables.columns import Floats
from kentron.tables.groups import Groups
from kentron.tables.wording import count

_LONG_FIT = 1e8  # Rows times centers times features.
_ROWS_PER_TRIAL_CLUSTER = 10


def fit_clusters(
    prepared: Prepared,
    method: Method,
    options: Options,
    k: int | None,
    earlier: Model | None,
    seed: int,
    progress: Progress,
) -> tuple[Verdict, Fit]:
    X, weights = prepared.X, prepared.fitting_weights
    n_fitted = n_counted(X, weights)
    trial_k = min(method.first_k or MOST_SEGMENTS, 1 + n_fitted // _ROWS_PER_TRIAL_CLUSTER)
    job, centers = Job(X, trial_k, weights, prepared.preparation, options, seed), None
    if earlier is not None:
        verdict = Verdict(earlier.k, "It is the earlier model's, whose cluster numbers are kept.")
    elif k is not None or method.first_k:
        verdict = Verdict(operator.index(k or trial_k), "You asked for it.")
    else:
        seen = method.for_choosing_k(job)
        verdict, centers = choose_count(seen.X, seen.weights, seed, progress)

    if centers is not None and method is METHODS["kmeans"]:  # Choosing k has fitted them.
        fit = Fit(centers, *method.predict(X, centers, {}), {})
    else:
        if verdict.k > n_fitted and not prepared.preparation.is_of_places:
            job = job._replace(weights=prepared.weights)
        job = job._replace(k=verdict.k, start=None if earlier is None else earlier.centers)
        fit = _fit(method, job, progress)
        verdict = verdict._replace(k=len(fit.centers), reason=fit.reason or verdict.reason)
    if earlier is None and not method.fits_all_rows:
        fit = _largest_first(method, fit, prepared)
    return verdict, fit


def _fit(method: Method, job: Job, progress: Progress) -> Fit:
    if job.k > len(job.X):
        rows = count(len(job.X), "row")
        raise ValueError(f"{rows} cannot form {job.k} clusters. Choose a smaller -k.")
    progress("Clustering", 0, None)
    if progress is not silent and job.X.size * job.k > _LONG_FIT:
        job = job._replace(on_step=lambda step, *_: progress("Clustering", step, None))
    fit = method.fit(job)
    n_found = int(np.count_nonzero(Groups(fit.labels, len(fit.centers), job.weights).totals))
    if n_found < len(fit.centers):
        raise ValueError(
            f"The columns in use tell apart only {count(n_found, 'kind')} of row, too few for "
            f"{job.k} clusters. Choose a smaller -k, or more --columns."
        )
    return fit if method.fits_all_rows else _relabeled(method, fit, job.X)


def _largest_first(method: Method, fit: Fit, prepared: Prepared) -> Fit:
    """The wild rows, which the fit did not see, may have changed the order of sizes."""
    weights = prepared.fitting_weights if prepared.preparation.is_of_places else prepared.weights
    order = np.argsort(-Groups(fit.labels, len(fit.centers), weights).totals, kind="stable")
    if (np.diff(order) > 0).all():
        return fit
    return _relabeled(method, fit._replace(centers=fit.centers[order]), prepared.X)


def _relabeled(method: Method, fit: Fit, X: Floats) -> Fit:
    """Label the rows just as the saved model will."""
    labels, distances = method.predict(X, fit.centers, fit.stored)
    return fit._replace(labels=labels, distances=distances)
