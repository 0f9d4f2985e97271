"""K-means with size limits."""

from typing import Any, Self

from kentron.algorithms import constrained
from kentron.estimators.base import CenterClusterer


class ConstrainedKMeans(CenterClusterer):
    """K-means with a least and a most number of rows in each cluster.

    Each step finds the cheapest labeling within the limits. They bind only the rows of the fit:
    `predict` and `score` use the nearest centers.

    Parameters
    ----------
    n_clusters : int, default=8
    size_min, size_max : int or None, default=None
        The fewest and the most rows in a cluster; None sets no limit. They count rows, whatever
        those weigh. Only a row of weight zero does not count.
    init, n_init, max_iter, tol, random_state, search, n_jobs
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, which need not be the nearest.
    distances_ : ndarray of shape (n_samples,)
        Each row's distance to the center of that cluster.
    inertia_ : float
        The weighted sum of the squared distances.
    n_iter_, n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> from kentron import ConstrainedKMeans
    >>> ConstrainedKMeans(2, size_max=2).fit_predict([[0], [1], [2], [10]]).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        size_min: int | None = None,
        size_max: int | None = None,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        search: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.size_min = size_min
        self.size_max = size_max
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.search = search
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, an array, data frame or sparse matrix. `y` is ignored."""
        X = self._validate(X, reset=True)
        self._adopt(constrained.fit(X, sample_weight=sample_weight, **self.get_params()))
        return self
