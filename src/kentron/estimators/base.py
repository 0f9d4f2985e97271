"""What every estimator with centers shares: input checks, and all that follows a fit."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from kentron.algorithms import kmeans
from kentron.backends import scratch
from kentron.backends.checks import FLOAT_TYPES, is_narrow, is_sparse, refuse_elsewhere
from kentron.backends.opening import is_elsewhere, outline
from kentron.backends.points import Array, Nearest
from kentron.backends.rows import Queries
from kentron.backends.tensors import to_host


class CenterClusterer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """A subclass has `n_jobs`, and a `fit` that sets `cluster_centers_` and `labels_`."""

    _runs_anywhere = False  # or only on rows in this process
    n_jobs: int | None
    cluster_centers_: Array
    labels_: Array

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return the distance from each row to each center."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Array:
        """Return the index of each row's nearest center; the lowest on a tie."""
        rows, centers = self._prepare(X)
        return rows.labels(centers)

    def transform(self, X: Any) -> Array:
        """Return the Euclidean distance from each row to each center."""
        rows, centers = self._prepare(X)
        return rows.all_distances(centers)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the weighted sum of squared distances to the nearest centers."""
        rows, centers = self._prepare(X, sample_weight)
        return -rows.nearest(centers).inertia

    def _adopt(self, solution: Any) -> None:
        """Set the fitted attributes from a record with the fields of a `Solution`."""
        self.cluster_centers_ = solution.centers
        self.labels_ = solution.labels
        self.distances_ = solution.distances
        self.inertia_ = solution.inertia
        self.n_iter_ = solution.n_iter
        if (n_used := np.count_nonzero(solution.weights)) < len(solution.weights):
            warnings.warn(
                f"Number of distinct clusters ({n_used}) found smaller than n_clusters "
                f"({len(solution.weights)}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _prepare(self, X: Any, sample_weight: Any = None) -> tuple[Queries, Array]:
        X, device = self._new_rows(X), getattr(self, "device", None)
        return kmeans.prepare_anywhere(X, self.cluster_centers_, sample_weight, self.n_jobs, device)

    def _new_rows(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._validate(X, reset=False)

    def _validate(self, X: Any, *, reset: bool) -> Any:
        """scikit-learn's checks of type, shape and feature names. The engine checks the values."""
        plain = type(X) is np.ndarray or (is_sparse(X) and X.format == "csr")
        plain = plain and X.ndim == 2 and X.size and X.dtype in FLOAT_TYPES
        if plain and not hasattr(self, "feature_names_in_"):
            # `validate_data` would find nothing here, and takes longer than a small fit.
            if reset:
                self.n_features_in_ = X.shape[1]
            if getattr(self, "n_features_in_", None) == X.shape[1]:
                return X
        if self._runs_anywhere and is_elsewhere(X):
            validate_data(self, outline(X), reset=reset, skip_check_array=True)
            return X
        refuse_elsewhere(X)
        X = to_host(X)
        # The engine converts these if it must, in bounded memory.
        is_kept = is_narrow(X) or (scratch.is_mapped(X) and X.dtype.kind in "biuf")
        dtype = X.dtype if is_kept else FLOAT_TYPES
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=dtype, ensure_all_finite=False
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RuleClusterer(CenterClusterer):
    """For a variant with its own rule of which center a row gets, and at what cost."""

    def predict(self, X: Any) -> Array:
        """Return each row's cluster, by the rule that gave `labels_`."""
        return self._nearest(self._new_rows(X), None).labels

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the cost of the rows, as `inertia_` counts it."""
        return -self._nearest(self._new_rows(X), sample_weight).inertia

    def _nearest(self, X: Any, sample_weight: Any) -> Nearest:
        raise NotImplementedError
