"""Describe the clusters from a sample, in which none is too small to be seen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kentron.backends.scratch import pieces
from kentron.segmentation.methods import Fit
from kentron.segmentation.prepared import Prepared
from kentron.segmentation.progress import Progress
from kentron.segmentation.rows import Rows, totals_of
from kentron.tables.columns import Floats, Indices
from kentron.tables.groups import Groups
from kentron.tables.naming import name_clusters
from kentron.tables.profiles import Profile, profile_columns

_ROWS_PER_CLUSTER = 200


@dataclass(frozen=True)
class Description:
    prepared: Prepared  # With the sample that is described.
    groups: Groups  # Of the sample. Each row also weighs for those that it stands for.
    stands_for: Floats  # By cluster, and last for the label -1.
    weight_shares: Floats | None  # Of all rows, likewise.
    profiles: list[Profile]
    names: list[str]
    sentences: list[str]
    reach: Floats


def describe(prepared: Prepared, rows: Rows, fit: Fit, progress: Progress) -> Description:
    k = len(fit.centers)
    counts = totals_of(fit.labels, k)
    if len(more := _of_thin_clusters(fit.labels, counts, prepared.sample.positions)):
        prepared = prepared.at(np.union1d(prepared.sample.positions, more), progress)
    progress("Describing", 0, None)
    positions = prepared.sample.positions
    labels = np.asarray(fit.labels[positions], np.intp)
    stands_for = counts / np.maximum(totals_of(labels, k), 1)
    weights = None if rows.weights is None else np.asarray(rows.weights[positions])
    if not prepared.sample.is_whole:
        weights = stands_for[labels] * (1 if weights is None else weights)
    groups = Groups(labels, k, weights)
    profiles = profile_columns(prepared.columns, prepared.roles, prepared.preparation, groups)
    names, sentences = map(list, zip(*name_clusters(profiles, groups), strict=True))
    totals = None if rows.weights is None else totals_of(fit.labels, k, rows.weights)
    shares = None if totals is None else totals / totals.sum()
    reach = _reach(np.asarray(fit.distances[positions]), groups, fit.centers)
    return Description(prepared, groups, stands_for, shares, profiles, names, sentences, reach)


def _of_thin_clusters(labels: Indices, counts: Indices, sampled: Indices) -> Indices:
    """Evenly spaced rows of each cluster that has too few in the sample."""
    k = len(counts) - 1
    wanted = np.minimum(counts, np.clip(len(sampled) // k, 1, _ROWS_PER_CLUSTER))
    is_thin = 2 * totals_of(labels[sampled], k) < wanted
    steps, n_seen = -(-counts // np.maximum(wanted, 1)), np.zeros_like(counts)
    found = [np.zeros(0, np.intp)]
    for span in pieces(len(labels)) if is_thin.any() else ():
        rows = span.start + np.flatnonzero(is_thin[labels[span]])
        thin = np.asarray(labels[rows])
        ranks = pl.DataFrame({"of": thin}).select(pl.int_range(pl.len()).over("of")).to_series()
        found.append(rows[(n_seen[thin] + ranks.to_numpy()) % steps[thin] == 0])
        np.add.at(n_seen, thin, 1)
    return np.concatenate(found)


def _reach(distances: Floats, groups: Groups, centers: Floats) -> Floats:
    """Tukey's far fence on the distances, of each cluster or of all, whichever is wider."""

    def fence(values: Floats) -> float:
        ordered = np.sort(values) if len(values) else np.zeros(1)  # Quicker than np.quantile.
        ranks = np.arange(float(len(ordered)))
        lower, upper = np.interp([ranks[-1] / 4, ranks[-1] * 3 / 4], ranks, ordered)
        return upper + 3 * (upper - lower)

    # Where most rows lie right on a center, a row halfway to the next one is still not far.
    halfway = 0.5 * float(np.linalg.norm(centers.std(axis=0, dtype=np.float64)))
    least = max(fence(distances[groups.labels >= 0]), halfway)
    return np.array([max(least, fence(distances[rows])) for rows in groups.members[:-1]])
