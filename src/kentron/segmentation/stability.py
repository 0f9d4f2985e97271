"""How well each cluster survives resampling: Hennig's clusterwise bootstrap."""

import numpy as np

from kentron.report.content import Stability
from kentron.segmentation.describing import Description
from kentron.segmentation.methods import METHODS, Job
from kentron.segmentation.model import Model
from kentron.segmentation.progress import Progress
from kentron.tables.columns import Floats, Indices

_ROWS = 2000
_ROWS_PER_CLUSTER = 30
_MOST_ROUNDS, _FEWEST_ROUNDS = 20, 5
_BUDGET = 4e7  # Rounds times rows times centers times features. Seconds would not repeat.


def measure_stability(
    model: Model, description: Description, seed: int, progress: Progress
) -> Stability:
    """Cluster resampled rows afresh, and average each cluster's best Jaccard overlap."""
    rng = np.random.default_rng(seed)
    sampled, groups = description.prepared.rows, description.groups
    X, weights, k = sampled.X, sampled.fitting_weights, groups.k
    strata = [rows if weights is None else rows[weights[rows] > 0] for rows in groups.members]
    # Rows are drawn cluster by cluster, so that a sample of a large table misses no small one.
    sizes = np.array([len(rows) for rows in strata])
    n_drawn = np.minimum(sizes, np.maximum(sizes * _ROWS // sizes.sum(), _ROWS_PER_CLUSTER))
    stands_for = description.stands_for * sizes / np.maximum(n_drawn, 1)
    work = n_drawn.sum() * k * X.shape[1]
    n_rounds = int(np.clip(_BUDGET / work, _FEWEST_ROUNDS, _MOST_ROUNDS))
    method, total = METHODS[model.method], np.zeros(k)
    for done in range(1, n_rounds + 1):
        drawn = np.concatenate(list(map(rng.choice, strata, n_drawn)))
        rows, repeats = np.unique(drawn, return_counts=True)
        labels = groups.labels[rows]
        counts = repeats * stands_for[labels]
        weight = counts if weights is None else counts * weights[rows]
        job = Job(X[rows], min(k, len(rows)), weight, model.preparation, model.options, rng)
        refit = method.fit(job._replace(share=len(rows) / (description.stands_for @ sizes)))
        total += best_overlaps(labels, refit.labels, counts, k)
        progress("Testing stability", done, n_rounds)
    return Stability(total / n_rounds, n_rounds, int(n_drawn.sum()))


def best_overlaps(labels: Indices, others: Indices, counts: Floats, k: int) -> Floats:
    """Each cluster's Jaccard index with the most like it among `others`. -1 is no cluster."""
    width, labels, others = int(others.max()) + 2, labels + 1, others + 1
    # Only the pairs that occur, since a table of all takes gigabytes at the most clusters.
    pairs, places = np.unique(labels * width + others, return_inverse=True)
    shared, (ours, theirs) = np.bincount(places, counts), np.divmod(pairs, width)
    either = np.bincount(labels, counts)[ours] + np.bincount(others, counts)[theirs] - shared
    best = np.zeros(k + 1)
    np.maximum.at(best, ours, (theirs > 0) * shared / np.maximum(either, 1))
    return best[1:]
