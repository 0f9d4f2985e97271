"""K-means on numbers with categories."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from kentron.algorithms import inputs, prototypes
from kentron.backends.checks import refuse_elsewhere
from kentron.backends.points import Array, Nearest
from kentron.estimators.base import RuleClusterer
from kentron.estimators.categories import encode, find_categorical, split_columns


class KPrototypes(RuleClusterer):
    """Clustering of numbers with categories, or of categories alone (k-modes).

    A row costs its squared gaps to the center in the numeric columns, plus `gamma` for each
    category that differs. A missing category is a category of its own.

    Parameters
    ----------
    n_clusters : int, default=8
    categorical : list, mask, "all" or None, default=None
        The names or indices of the categorical columns. None finds those that hold text, truth
        values or a data frame's categories.
    gamma : float or None, default=None
        By default the mean variance of the numeric columns, so that another category counts like a
        gap of one standard deviation; or 1 if no numeric column varies.
    init, n_init, max_iter, tol, random_state, search, n_jobs
        As in `KMeans`. `init` may be a table, but no callable.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Means and modes. It holds objects unless every mode is a number.
    labels_ : ndarray of shape (n_samples,)
        Each row's cheapest center.
    distances_ : ndarray of shape (n_samples,)
        Each row's cost there.
    inertia_ : float
        The weighted sum of those costs.
    gamma_ : float
    categories_ : dict
        For the index of each categorical column, its categories. None is the missing one.
    n_iter_, n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> from kentron import KPrototypes
    >>> rows = [[20, "bus"], [24, "bus"], [22, "bike"], [60, "car"], [64, "car"]]
    >>> KPrototypes(2).fit(rows).cluster_centers_.tolist()
    [[22.0, 'bus'], [62.0, 'car']]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        categorical: Any = None,
        gamma: float | None = None,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        search: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical = categorical
        self.gamma = gamma
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.search = search
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, a data frame, array or list of rows. `y` is ignored."""
        columns, names = self._columns(X, reset=True)
        coded = np.flatnonzero(find_categorical(self.categorical, columns, names)).tolist()
        matrix, self.categories_ = encode(columns, dict.fromkeys(coded), names)
        options = {**self.get_params(), "categorical": coded}
        if inputs.is_array(self.init) and np.iterable(self.init):
            options["init"] = encode(split_columns(self.init), dict(self.categories_), ())[0]
        found = prototypes.fit(matrix, sample_weight=sample_weight, **options)
        self._model = found.centers, found.gamma, found.n_levels, found.levels
        self._adopt(found._replace(centers=self._decode(found.centers)))
        self.gamma_ = found.gamma
        return self

    def transform(self, X: Any) -> Array:
        """Return each row's cost at each center."""
        return prototypes.all_distances(self._new_rows(X), *self._model, self.n_jobs)

    def _nearest(self, X: Any, sample_weight: Any) -> Nearest:
        return prototypes.predict(X, *self._model, sample_weight, self.n_jobs)

    def _validate(self, X: Any, *, reset: bool) -> Array:
        columns, names = self._columns(X, reset=reset)
        return encode(columns, dict(self.categories_), names)[0]

    def _columns(self, X: Any, *, reset: bool) -> tuple[list[Any], Any]:
        refuse_elsewhere(X)
        columns = split_columns(X)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return columns, getattr(self, "feature_names_in_", ())

    def _decode(self, centers: Array) -> Array:
        table, numeric = centers.astype(object), True
        for column, categories in self.categories_.items():
            for cluster, code in enumerate(centers[:, column]):
                table[cluster, column] = mode = categories[int(code)]
                numeric &= type(mode) in (int, float) and abs(mode) <= 2**53
        return table.astype(np.float64) if numeric else table

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
