"""K-means by Manhattan distance."""

from typing import Any, Self

from kentron.algorithms import medians
from kentron.backends.points import Array, Nearest
from kentron.estimators.base import RuleClusterer


class KMedians(RuleClusterer):
    """Clustering by Manhattan distance, around medians, which a long tail does not pull.

    Parameters
    ----------
    n_clusters : int, default=8
    init, n_init, max_iter, random_state, search, n_jobs
        As in `KMeans`.
    tol : float, default=1e-3
        A run ends once few rows move, and the centers by at most `tol` times the median distance
        from a row to its center, on average. With 0 it ends once no row moves.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Each column's weighted median: midway between two values that halve the weight exactly.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest center.
    distances_ : ndarray of shape (n_samples,)
        Each row's Manhattan distance to that center.
    inertia_ : float
        The weighted sum of those distances.
    n_iter_, n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> from kentron import KMedians
    >>> KMedians(1).fit([[0, 9], [1, 0], [200, 5]]).cluster_centers_.tolist()
    [[1.0, 5.0]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Any = None,
        search: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.search = search
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, an array or data frame. `y` is ignored."""
        X = self._validate(X, reset=True)
        self._adopt(medians.fit(X, sample_weight=sample_weight, **self.get_params()))
        return self

    def transform(self, X: Any) -> Array:
        """Return the Manhattan distance from each row to each center."""
        return medians.all_distances(self._new_rows(X), self.cluster_centers_, self.n_jobs)

    def _nearest(self, X: Any, sample_weight: Any) -> Nearest:
        return medians.predict(X, self.cluster_centers_, sample_weight, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags
