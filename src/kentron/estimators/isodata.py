"""K-means that finds its own number of clusters."""

from typing import Any, Self

from kentron.algorithms import isodata
from kentron.estimators.base import CenterClusterer


class ISODATA(CenterClusterer):
    """K-means that drops small clusters, splits spread-out ones and merges close ones.

    With `max_std` and `min_distance` unset, it looks for groups between which the rows thin out.

    Parameters
    ----------
    n_clusters : int, default=8
        The number to start from.
    min_size : float or None, default=None
        A cluster with fewer rows, or less weight, is dropped. By default a quarter of the square
        root of the number of rows, or of an even starting cluster if that is less. Its rows join
        the nearest cluster, but those far outside it do not move its center.
    max_std : float or None, default=None
        A cluster with a larger standard deviation in any column is split, if it has twice
        `min_size`. By default, clusters are split on trial, and stay so where a gap shows.
    min_distance : float or None, default=None
        Centers that are closer are merged. By default, each pair has its own: about 4 deviations
        of its rows along the line between the two, and less if the density dips there.
    max_merges : int or None, default=None
        The most pairs to merge between two runs of Lloyd's algorithm. 0 turns merging off.
    min_clusters : int, default=1
        The fewest clusters in the result. Both limits outrank the three thresholds.
    max_clusters : int or None, default=None
        The most: by default 1,000, or twice `n_clusters` if that is more.
    init : {"k-means++", "random", "box"}, array or callable, default="k-means++"
        As in `KMeans`.
    max_iter : int, default=20
        The most rounds of splitting and merging.
    random_state : int, RandomState, Generator or None, default=None
        For the start. One integer gives the same bits on every run, with any number of threads.
    n_jobs : int or None, default=None
        The most threads to use. None and -1 are every usable core, -2 all but one.

    Attributes
    ----------
    n_clusters_ : int
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        The heaviest cluster comes first, unless you gave the starting centers.
    labels_, distances_ : ndarray of shape (n_samples,)
        Each row's nearest center, and its distance.
    inertia_ : float
        The weighted sum of the squared distances.
    history_ : structured ndarray
        For each step, its `round`, its `move` ("drop", "split" or "merge"), the `count` of such
        moves, and the `n_clusters` that they left.
    min_size_ : float
    n_iter_ : int
        The number of rounds.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Where `X` had string column names.

    Examples
    --------
    >>> from kentron import ISODATA
    >>> model = ISODATA(1, max_std=2, min_distance=3).fit([[0], [1], [2], [10], [11], [30]])
    >>> model.cluster_centers_.tolist()
    [[1.0], [10.5], [30.0]]
    >>> model.history_["move"].tolist()
    ['split', 'split']
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        min_size: float | None = None,
        max_std: float | None = None,
        min_distance: float | None = None,
        max_merges: int | None = None,
        min_clusters: int = 1,
        max_clusters: int | None = None,
        init: Any = "k-means++",
        max_iter: int = 20,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_size = min_size
        self.max_std = max_std
        self.min_distance = min_distance
        self.max_merges = max_merges
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, an array or data frame. `y` is ignored."""
        X = self._validate(X, reset=True)
        found = isodata.fit(X, sample_weight=sample_weight, **self.get_params(deep=False))
        self._adopt(found)
        self.n_clusters_ = len(found.centers)
        self.history_, self.min_size_ = found.history, found.min_size
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags
