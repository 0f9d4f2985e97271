"""K-means for clusters that are not round."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from kentron.algorithms import kernel as kernel_kmeans
from kentron.backends.checks import FLOAT_TYPES, refuse_elsewhere
from kentron.backends.points import Array
from kentron.backends.tensors import to_host


class KernelKMeans(ClusterMixin, BaseEstimator):
    """K-means in the space of a kernel, for rings, shells and chains.

    Parameters
    ----------
    n_clusters : int, default=8
    kernel : {"rbf", "neighbors", "poly", "linear", "precomputed"} or callable, default="rbf"
        "rbf" is `exp(-gamma * |x - y|^2)`, and tells a core from its shell. "neighbors" is a graph
        of ten nearest neighbors, and follows chains of any shape. "poly" is
        `(gamma * x.y + coef0)^degree`. "linear" is `KMeans`. With "precomputed", `fit` takes the
        square matrix of kernel values, and `predict` those between the new rows and the fitted
        ones. `kernel(A, B)` returns the values between all rows of two arrays.
    gamma : float or None, default=None
        By default, for "rbf", 1.5 over the sum of the columns' variances; for "poly", 1 over the
        rows' mean squared length. Either makes the result independent of the data's scale.
    degree : int, default=3
        For "poly".
    coef0 : float, default=1.0
        For "poly".
    n_landmarks : int or None, default=None
        The rows that the kernel is evaluated against; with all of them, the fit is exact. By
        default all of up to 1,000 rows, and else 256. For "neighbors", 5,000 nodes at most. Each
        default is at least 4 a cluster.
    random_state : int, RandomState, Generator or None, default=None
        One integer gives the same bits on every run, with any number of threads.
    n_jobs : int or None, default=None
        The most threads to use. None and -1 are every usable core, -2 all but one.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The heaviest cluster comes first.
    distances_ : ndarray of shape (n_samples,)
        From each row to its center, in the kernel's space.
    inertia_ : float
        The weighted sum of their squares.
    means_ : ndarray of shape (n_clusters, n_features)
        Each cluster's mean. It describes the cluster, and may lie outside it. For "precomputed" it
        has no columns.
    gamma_ : float
        For "rbf" and "poly".
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Where `X` had string column names.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from kentron import KernelKMeans
    >>> X, _ = make_circles((210, 200), factor=0.35, noise=0.05, random_state=0)
    >>> KernelKMeans(2, random_state=0).fit(X).predict([[1, 0], [-1, 0], [0.3, 0]]).tolist()
    [0, 0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, an array or data frame. `y` is ignored."""
        X = self._validate(X, reset=True)
        found = kernel_kmeans.fit(X, sample_weight=sample_weight, **self.get_params(deep=False))
        self.means_, self.labels_, self.distances_, self.inertia_, self.n_iter_ = found[:5]
        self._model = found
        if self.kernel in ("rbf", "poly"):
            self.gamma_ = self.gamma or 1 / found.width / found.width
        if (n_used := np.count_nonzero(np.bincount(found.labels))) < self.n_clusters:
            message = (
                f"Only {n_used} of {self.n_clusters} clusters have rows: the kernel tells no more "
                "rows apart."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Return each row's cluster: that of its nearest center, or nearest node of the graph."""
        check_is_fitted(self, "labels_")
        function = self.kernel if self._model.kernel == "callable" else None
        X = self._validate(X, reset=False)
        return kernel_kmeans.predict(X, self._model, function, self.n_jobs).labels

    def _validate(self, X: Any, *, reset: bool) -> Any:
        refuse_elsewhere(X)
        X = to_host(X)
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=FLOAT_TYPES, ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel == "linear"
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
