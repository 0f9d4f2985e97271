"""The drop-ins for scikit-learn's `k_means` and `kmeans_plusplus`."""

from typing import Any

from kentron.algorithms.inputs import check_n_clusters
from kentron.algorithms.seeding import plus_plus
from kentron.backends.checks import as_random_state, check_count
from kentron.backends.local import as_points
from kentron.backends.points import Array
from kentron.estimators.kmeans import KMeans


def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    return_n_iter: bool = False,
    **options: Any,
) -> tuple[Any, ...]:
    """Fit `KMeans(n_clusters, **options)` on `X`, with any `sample_weight`.

    Return the centers, the labels and the inertia, and with `return_n_iter` the number of steps.

    Examples
    --------
    >>> centers, labels, inertia = k_means([[0], [2], [10], [14]], 2)
    >>> centers.ravel().tolist(), inertia
    ([1.0, 12.0], 10.0)
    """
    model = KMeans(n_clusters, **options).fit(X, sample_weight=sample_weight)
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
) -> tuple[Array, Array]:
    """Choose starting centers by greedy k-means++. Return them, and their row numbers in `X`.

    Parameters
    ----------
    X, n_clusters, sample_weight, random_state
        As for `KMeans`.
    x_squared_norms : array-like, optional
        Not needed. Only its length is checked.
    n_local_trials : int, optional
        Each center is the best of this many draws: by default 2 + log(n_clusters). With 1, this is
        the original k-means++.
    """
    rows = as_points(
        X, sample_weight, n_clusters=check_count("n_clusters", n_clusters), narrow=True
    )
    k = check_n_clusters(n_clusters, rows.shape[0])
    if x_squared_norms is not None and len(x_squared_norms) != rows.shape[0]:
        raise ValueError(
            f"The length of x_squared_norms {len(x_squared_norms)} should be equal to the length "
            f"of n_samples {rows.shape[0]}."
        )
    if n_local_trials is not None:
        n_local_trials = check_count("n_local_trials", n_local_trials)
    indices = plus_plus(rows, k, as_random_state(random_state), n_local_trials)
    return rows.take(indices), indices
