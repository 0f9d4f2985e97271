"""K-means by cosine distance."""

from typing import Any, Self

from kentron.algorithms import spherical
from kentron.backends.points import Array, Nearest
from kentron.estimators.base import RuleClusterer


class SphericalKMeans(RuleClusterer):
    """Clustering by direction, for text and embeddings. The length of a row changes nothing.

    A row of zeros has no direction: it moves no center, and gets the label 0 at distance 1.

    Parameters
    ----------
    n_clusters : int, default=8
    init, n_init, max_iter, tol, random_state, search, n_jobs, device
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Of unit length.
    labels_ : ndarray of shape (n_samples,)
        Each row's center of largest cosine.
    distances_ : ndarray of shape (n_samples,)
        One minus that cosine.
    inertia_ : float
        The weighted sum of those distances.
    n_iter_, n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> from kentron import SphericalKMeans
    >>> SphericalKMeans(2).fit_predict([[1, 0], [90, 1], [5, 0], [0, 1], [1, 70]]).tolist()
    [0, 0, 0, 1, 1]
    """

    _runs_anywhere = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        search: str = "auto",
        n_jobs: int | None = None,
        device: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.search = search
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, which are given as for `KMeans`. `y` is ignored."""
        X = self._validate(X, reset=True)
        self._adopt(spherical.fit(X, sample_weight=sample_weight, **self.get_params()))
        return self

    def transform(self, X: Any) -> Array:
        """Return the cosine distance from each row to each center."""
        X = self._new_rows(X)
        return spherical.all_distances(X, self.cluster_centers_, self.n_jobs, self.device)

    def _nearest(self, X: Any, sample_weight: Any) -> Nearest:
        return spherical.predict(X, self.cluster_centers_, sample_weight, self.n_jobs, self.device)
