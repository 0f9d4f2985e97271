"""How well each cluster survives resampling: Hennig's clusterwise bootstrap."""

import numpy as np

from kentron.algorithms import kmeans
from kentron.report.content import Stability
from kentron.segmentation.progress import Progress
from kentron.tables.columns import Floats, Indices

_ROWS = 2000
_ROWS_PER_CLUSTER = 30
_MOST_ROUNDS, _FEWEST_ROUNDS = 20, 5
_BUDGET = 4e7  # Rounds times rows times centers times features. Seconds would not repeat.


def measure_stability(
    X: Floats, weights: Floats | None, centers: Floats, seed: int, progress: Progress
) -> Stability:
    """Cluster resampled rows afresh, and average each cluster's best Jaccard overlap."""
    rng = np.random.default_rng(seed)
    k = len(centers)
    size = min(len(X), max(_ROWS, _ROWS_PER_CLUSTER * k))
    chances = None if weights is None else weights / weights.sum()
    n_rounds = int(np.clip(_BUDGET / (size * centers.size), _FEWEST_ROUNDS, _MOST_ROUNDS))
    overlaps = np.empty((n_rounds, k))
    for round_ in range(n_rounds):
        rows, repeats = np.unique(rng.choice(len(X), size, p=chances), return_counts=True)
        sample = X[rows]
        n_clusters = min(k, len(np.unique(sample @ rng.random(X.shape[1]))))
        refit = kmeans.fit(sample, n_clusters, sample_weight=repeats, random_state=rng)
        overlaps[round_] = best_overlaps(kmeans.predict(sample, centers).labels, refit.labels, k)
        progress("Testing stability", round_ + 1, n_rounds)
    n_seen = np.maximum(np.isfinite(overlaps).sum(axis=0), 1)
    return Stability(np.nansum(overlaps, axis=0) / n_seen, n_rounds, size)


def best_overlaps(labels: Indices, others: Indices, k: int) -> Floats:
    """Each cluster's Jaccard index with the most like it among `others`; NaN if it has no rows."""
    shared = np.bincount(labels.astype(np.intp) * k + others, minlength=k * k).reshape(k, k)
    sizes = shared.sum(axis=1)
    either = sizes[:, None] + shared.sum(axis=0) - shared
    return np.where(sizes > 0, (shared / np.maximum(either, 1)).max(axis=1), np.nan)
