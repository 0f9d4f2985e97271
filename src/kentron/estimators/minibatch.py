"""The drop-in for `sklearn.cluster.MiniBatchKMeans`."""

import warnings
from typing import Any, Self

import numpy as np

from kentron.algorithms import inputs, minibatch
from kentron.algorithms.stream import Stream, learn
from kentron.backends.checks import check_choice, check_count
from kentron.estimators.base import CenterClusterer


class MiniBatchKMeans(CenterClusterer):
    """K-means from small random batches, or from a stream of them.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random", "box"}, array or callable, default="k-means++"
        As in `KMeans`. A named start is improved by a short search on `init_size` rows.
    max_iter : int, default=100
        The most passes over the data that the batches may add up to.
    batch_size : int, default=1024
        The rows in each batch of `fit`.
    verbose : int, default=0
        Print each step.
    compute_labels : bool, default=True
        Keep `labels_` and `distances_`. It does not change the centers.
    random_state : int, RandomState, Generator or None, default=None
        One integer gives the same bits on every run, with any number of threads.
    tol : float, default=0.0
        Stop once a batch's squared moves of the centers add up to no more than `tol` times the
        mean variance of the columns. 0 turns this test off.
    max_no_improvement : int or None, default=10
        Stop after this many batches in a row that do not lower the smoothed inertia.
    init_size : int or None, default=None
        The rows to start on. By default three batches, or 3 a cluster if that is too few.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. "auto" is 1 for k-means++ and for an
        array, and 3 otherwise.
    reassignment_ratio : float, default=0.01
        A center with less than this share of the heaviest one's weight moves to a batch's farthest
        row, if that gains more than it loses. 0 also keeps `partial_fit` from moving centers to
        regions that the stream reaches late.
    n_jobs : int or None, default=None
        The most threads to use. None and -1 are every usable core, -2 all but one.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The heaviest comes first, unless you gave the start. `partial_fit` never renumbers them.
    labels_, distances_ : ndarray of shape (n_samples,)
        Each row's nearest center and its distance; after `partial_fit`, for the last batch.
    inertia_ : float
        The weighted sum of the squared distances.
    n_iter_ : int
        The passes over the data that the batches of `fit` added up to, rounded up.
    n_steps_ : int
        The number of batches.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Where `X` had string column names.

    Examples
    --------
    >>> from kentron import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, random_state=0)
    >>> for batch in [[0], [2], [10]], [[1], [14]]:
    ...     model = model.partial_fit(batch)
    >>> model.cluster_centers_.tolist()
    [[1.0], [12.0]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, an array, data frame or sparse matrix. `y` is ignored."""
        X = self._validate(X, reset=True)
        self._check_parameters(X.shape[0])
        found = minibatch.fit(
            X,
            self.n_clusters,
            sample_weight=sample_weight,
            init=self.init,
            n_init=self.n_init,
            init_size=self._init_size,
            batch_size=self.batch_size,
            max_iter=self.max_iter,
            tol=self.tol,
            max_no_improvement=self.max_no_improvement,
            reassignment_ratio=self.reassignment_ratio,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        self._stream = Stream(found.centers.astype(np.float64), found.weights)
        self._adopt(found)
        self.n_steps_ = found.n_steps
        if not self.compute_labels:
            del self.labels_, self.distances_
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's nearest center."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Absorb one batch. The first must have at least `n_clusters` rows. `y` is ignored."""
        begun = self.__sklearn_is_fitted__()
        X = self._validate(X, reset=not begun)
        if begun:
            stream, dtype = self._resume()
        else:
            self._check_parameters(X.shape[0])
            stream, dtype = self._begin(X, sample_weight), _result_type(X)
        label_by = dtype if self.compute_labels else None
        self._stream, found = learn(
            stream, X, sample_weight, self.reassignment_ratio, self.n_jobs, label_by
        )
        self.cluster_centers_ = self._stream.centers.astype(dtype)
        self.n_steps_ = getattr(self, "n_steps_", 0) + 1
        if found is not None:
            self.labels_, self.distances_, self.inertia_ = found
        return self

    def _begin(self, X: Any, sample_weight: Any) -> Stream:
        return minibatch.begin(
            X,
            self.n_clusters,
            sample_weight=sample_weight,
            init=self.init,
            n_init=self.n_init,
            init_size=self._init_size,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )

    def _resume(self) -> tuple[Stream, Any]:
        """The stream so far, with any centers that the user has set since, and their type."""
        centers = np.asarray(self.cluster_centers_)
        dtype = _result_type(centers)
        stream = getattr(self, "_stream", None)
        if stream is None or stream.centers.shape != centers.shape:
            return Stream(centers, np.zeros(len(centers))), dtype
        kept = stream.centers.astype(dtype) == centers
        return stream._replace(centers=np.where(kept, stream.centers, centers)), dtype

    def _check_parameters(self, n_rows: int) -> None:
        """With scikit-learn's warnings, which users filter."""
        k = inputs.check_n_clusters(self.n_clusters, n_rows)
        check_choice("compute_labels", self.compute_labels, (True, False))
        minibatch.check_limits(
            self.max_iter, self.tol, self.max_no_improvement, self.reassignment_ratio
        )
        batch_size = check_count("batch_size", self.batch_size)
        self._init_size = minibatch.count_init_rows(self.init_size, batch_size, k, n_rows)
        self._n_init = minibatch.count_starts(self.init, self.n_init)
        if self.n_init not in ("auto", self._n_init):
            message = (
                "Explicit initial center position passed: performing only one init in "
                f"MiniBatchKMeans instead of n_init={self.n_init}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        if self.init_size is not None and self.init_size < k:
            message = (
                f"init_size={self.init_size} should be larger than n_clusters={k}. "
                f"Using {self._init_size}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def _result_type(values: Any) -> Any:
    return np.float32 if values.dtype == np.float32 else np.float64
