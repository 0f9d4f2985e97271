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
    """Return the centers, labels and inertia of a `KMeans` fit, and `n_iter` if asked.

    `options` are the parameters of `KMeans`.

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

    Each center is the best of `n_local_trials` draws: by default 2 + log(n_clusters), and with 1
    this is the original k-means++. `x_squared_norms` is not needed, and only its length is checked.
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
