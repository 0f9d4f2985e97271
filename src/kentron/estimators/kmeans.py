"""The drop-in for `sklearn.cluster.KMeans`."""

import warnings
from typing import Any, Self

import numpy as np

from kentron.algorithms import inputs, kmeans
from kentron.backends.checks import check_choice, check_count
from kentron.estimators.base import CenterClusterer


class KMeans(CenterClusterer):
    """Exact k-means clustering.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random", "box"}, array or callable, default="k-means++"
        The starting centers: greedy k-means++, random rows, random points in the data's bounding
        box, an array of shape (n_clusters, n_features), or a function that returns one when called
        as `init(X, n_clusters, random_state=...)`.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. "auto" is 1 for k-means++ and for an
        array, and 10 otherwise.
    max_iter : int, default=300
        The most steps in one run of Lloyd's algorithm.
    tol : float, default=1e-4
        A run ends once the centers' squared moves add up to no more than `tol` times the mean
        weighted variance of the columns, or once no row changes its cluster.
    verbose : int, default=0
        Print each step.
    random_state : int, RandomState, Generator or None, default=None
        One integer gives the same bits on every run, with any number of threads.
    copy_x : bool, default=True
        Has no effect: `X` is never written to.
    algorithm : {"auto", "lloyd", "elkan"}, default="auto"
        Has no effect: all three name the same exact steps.
    search : {"auto", "thorough", "off"}, default="auto"
        Look for a better optimum than Lloyd's algorithm finds, by moving badly placed centers.
        "thorough" looks much longer. There is no search from centers that you gave, nor after a
        run that `max_iter` cut short.
    precompute_distances : bool or "auto", default="auto"
        Keep 4 bytes a row, so that most rows can be skipped in most steps. "auto" does unless
        that is more than half the size of a large `X`. The result is the same either way.
    n_jobs : int or None, default=None
        The most threads to use. None and -1 are every usable core, -2 all but one.
    device : {"cpu", "cuda", "cuda:N"} or None, default=None
        Where to run. None is where `X` is: a CUDA tensor or other DLPack array stays on its GPU,
        as do `labels_`, `distances_` and the results of `predict` and `transform` for it.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The heaviest cluster comes first, unless you gave the starting centers.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest center.
    distances_ : ndarray of shape (n_samples,)
        Each row's distance to that center.
    inertia_ : float
        The weighted sum of the squared distances.
    n_iter_ : int
        The steps in the first run on all rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Where `X` had string column names.

    Examples
    --------
    >>> from kentron import KMeans
    >>> model = KMeans(2).fit([[0, 2], [0, 0], [1, 0], [5, 0], [5, 2]])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.predict([[4, 4]]).tolist()
    [1]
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
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        search: str = "auto",
        precompute_distances: bool | str = "auto",
        n_jobs: int | None = None,
        device: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.search = search
        self.precompute_distances = precompute_distances
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, an array, tensor, data frame or sparse matrix. `y` is ignored.

        A row with a `sample_weight` of 2 counts as two rows, and one with 0 as none.
        """
        self._check_parameters()
        solution = kmeans.fit(
            self._validate(X, reset=True),
            self.n_clusters,
            sample_weight=sample_weight,
            init=self.init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            random_state=self.random_state,
            search=self.search,
            precompute_distances=self.precompute_distances,
            n_jobs=self.n_jobs,
            device=self.device,
            verbose=self.verbose,
        )
        self._adopt(solution)
        return self

    def _check_parameters(self) -> None:
        """Those that the engine never sees, and scikit-learn's warnings, which users filter."""
        check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan"))
        check_choice("copy_x", self.copy_x, (True, False))
        if not isinstance(self.verbose, np.bool_):
            check_count("verbose", self.verbose, least=0)
        self._n_init = inputs.count_starts(self.init, self.n_init)
        if self.n_init not in ("auto", self._n_init):
            message = (
                "Explicit initial center position passed: performing only one init in KMeans "
                f"instead of n_init={self.n_init}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        if self.algorithm == "elkan" and self.n_clusters == 1:
            message = "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd'."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
