"""K-means that leaves out the farthest rows."""

from typing import Any, Self

from kentron.algorithms import trimmed
from kentron.backends.points import Nearest
from kentron.estimators.base import RuleClusterer


class TrimmedKMeans(RuleClusterer):
    """K-means on all but the farthest rows, which get the label -1.

    Parameters
    ----------
    n_clusters : int, default=8
    trim : float, default=0.05
        The largest share of the weight to leave out. Rows at equal distances stay or go together.
    init, n_init, max_iter, tol, random_state, search, n_jobs
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The means of the rows that are kept.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest center, or -1.
    distances_ : ndarray of shape (n_samples,)
        Each row's distance to its nearest center, whether it is kept or not.
    radius_ : float
        The distance of the farthest row that is kept. `predict` gives -1 beyond it.
    inertia_ : float
        The weighted sum of the squared distances of the rows that are kept.
    n_iter_, n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> from kentron import TrimmedKMeans
    >>> TrimmedKMeans(2, trim=0.2).fit_predict([[0], [1], [2], [10], [11], [500]]).tolist()
    [0, 0, 0, 1, 1, -1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        trim: float = 0.05,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        search: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.trim = trim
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
        found = trimmed.fit(X, sample_weight=sample_weight, **self.get_params())
        self._adopt(found)
        self.radius_ = found.radius
        return self

    def _nearest(self, X: Any, sample_weight: Any) -> Nearest:
        radius = getattr(self, "radius_", float("inf"))  # a model may be built from centers alone
        return trimmed.predict(X, self.cluster_centers_, radius, sample_weight, self.n_jobs)
