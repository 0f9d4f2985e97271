"""How many clusters the rows form, and why."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans
from kentron.backends.checks import as_random_state
from kentron.backends.local import as_points
from kentron.backends.points import Array
from kentron.selection.indices import calinski_harabasz, davies_bouldin
from kentron.selection.silhouette import silhouettes
from kentron.selection.sweep import AUTO, QUICK, Sweep, check_ks

_SAMPLE, _N_REFERENCES = 5000, 5


class Choice(NamedTuple):
    k: int
    reason: str
    table: dict[str, Array]
    centers: Array
    labels: Array


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    on_k: Callable[[int], None] | None = None,
) -> Choice:
    """Choose the number of clusters by the gap statistic, and fit it."""
    matrix, random = as_points(X, sample_weight).matrix, as_random_state(random_state)
    n = matrix.shape[0]
    weights = np.ones(n) if sample_weight is None else np.asarray(sample_weight, float)
    kept = random.permutation(np.flatnonzero(weights))[:_SAMPLE]
    ks = check_ks(range(1, min(13, len(kept) // 2 + 2)) if ks is None else ks, len(kept))
    rows = as_points(matrix[kept], weights[kept], n_clusters=ks[-1], n_jobs=n_jobs)
    sweep, (low, high) = Sweep(rows, random, AUTO), rows.box()
    references = [
        Sweep(as_points(random.uniform(low, high, rows.shape), weights[kept]), random, QUICK)
        for _ in range(_N_REFERENCES)
    ]
    lines = []
    for k in ks:
        found = sweep[k]
        labels, distances, inertia = rows.nearest(found.centers)
        used = found.totals.weights > 0
        radii = np.bincount(labels, distances * weights[kept], k)[used] / found.totals.weights[used]
        means = found.centers[used]
        logs = np.log([reference[k].cost + 1e-300 for reference in references])
        lines.append(
            {
                "k": k,
                "inertia": inertia * n / len(kept),
                "silhouette": silhouettes(rows, labels).mean() if used.sum() > 1 else np.nan,
                "calinski_harabasz": calinski_harabasz(found.totals, n),
                "davies_bouldin": davies_bouldin(radii, as_points(means).all_distances(means)),
                "gap": logs.mean() - np.log(found.cost + 1e-300),
                "gap_se": logs.std(ddof=1) * np.sqrt(1 + 1 / _N_REFERENCES),
            }
        )
        if on_k:
            on_k(k)
    table = {name: np.array([line[name] for line in lines]) for name in lines[0]}
    top = table["gap"].argmax()
    k = ks[np.argmax(table["gap"] >= table["gap"][top] - 2 * table["gap_se"][top])]
    reason = f"The gap statistic is at its highest from k = {k}."
    best = kmeans.fit(matrix, k, sample_weight=sample_weight, n_init=10, random_state=random)
    return Choice(k, reason, table, best.centers, best.labels)
