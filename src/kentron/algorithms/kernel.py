"""Kernel k-means: plain k-means on coordinates in which the kernel is the dot product.

Up to `n_landmarks` rows those coordinates are exact, and the RBF kernel needs none. Above, they are
Nystroem's, and the centers are fitted on a sample. A center is kept as a weighted sum of the
landmarks, so that labeling needs only a block of kernel values at a time.
"""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import inputs, kmeans
from kentron.algorithms.inputs import refuse_sparse
from kentron.algorithms.kernel_features import (
    Kernel,
    basis,
    cluster_features,
    cluster_gram,
    count_cuts,
)
from kentron.algorithms.lloyd import mean_variance
from kentron.algorithms.outlines import totals_of
from kentron.algorithms.sample import sensitivity_sample
from kentron.backends.blas import for_blocks, serial_blas
from kentron.backends.checks import (
    as_matrix,
    as_random_state,
    as_weights,
    check_choice,
    check_count,
    invalid,
    refuse_non_finite,
)
from kentron.backends.local import LocalRows, as_points
from kentron.backends.points import Array, Nearest

KERNELS = ("rbf", "poly", "linear", "precomputed", "neighbors")

_MOST_EXACT, _LANDMARKS, _LANDMARKS_PER_CLUSTER, _NODES = 1000, 256, 4, 5000
_MOST_LANDMARKS = 20_000
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 32_768, 128
_BLOCK_VALUES = 2**17
_RBF_SHARPNESS = 1.5  # gamma times the total variance: a typical pair of rows has a value of e^-3


class KernelSolution(NamedTuple):
    centers: Array  # each cluster's mean in the input's columns, to describe it
    labels: Array
    distances: Array  # in the kernel's space
    inertia: float
    n_iter: int
    # The rest is all that `predict` needs.
    kernel: str  # or "callable"
    width: float  # 1 / sqrt(gamma)
    degree: int
    coef0: float
    landmarks: Array  # rows; or the centers of a linear kernel, or a precomputed one's columns
    coefficients: Array  # of each landmark in each center; or the label of each node of a graph
    offsets: Array  # each center's squared length; or each node's distance


def fit(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    kernel: str | Callable[[Array, Array], Any] = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1.0,
    n_landmarks: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> KernelSolution:
    """Cluster the rows of `X`. The parameters are those of `kentron.KernelKMeans`."""
    _check_kernel(kernel, gamma, degree, coef0)
    X, random = _as_rows(X, kernel), as_random_state(random_state)
    n, none = X.shape[0], np.zeros(0)
    k = inputs.check_n_clusters(n_clusters, n)
    size = _count_landmarks(n_landmarks, kernel, n, k)
    if kernel == "linear":
        found = kmeans.fit(X, k, sample_weight=sample_weight, random_state=random, n_jobs=n_jobs)
        return KernelSolution(*found[:5], "linear", 1.0, 1, 0.0, found.centers, none, none)
    if kernel == "precomputed" and X.shape != (n, n):
        raise ValueError(f"A precomputed kernel must be square, but its shape is {X.shape}.")

    rows = as_points(X, sample_weight, n_clusters=k, n_jobs=n_jobs)
    weights = as_weights(1.0 if sample_weight is None else sample_weight, n)
    width = gamma**-0.5 if gamma else _usual_width(rows, kernel)
    function, name = (
        Kernel(kernel, width, degree, coef0),
        "callable" if callable(kernel) else kernel,
    )
    import scipy.linalg  # noqa: F401  (slow to import, but its BLAS must be there to be limited)

    gram = None
    with serial_blas:
        if kernel == "neighbors":
            n_iter, *rest = _fit_graph(rows, k, size, random, n_jobs)
        elif kernel == "rbf" and size == n and count_cuts(k) and rows.count_weighty() >= k:
            gram, n_iter, *rest = _fit_gram(rows, function, k, random, n_jobs)
        else:
            n_iter, *rest = _fit_features(rows, function, k, size, random, n_jobs)
    model = KernelSolution(none, none, none, 0, n_iter, name, width, degree, coef0, *rest)

    own = X.diagonal() if kernel == "precomputed" else None
    labels, distances = _assign(X, model, function, n_jobs, own, gram)
    sizes = np.bincount(labels, weights, k)
    if (np.diff(sizes) > 0).any():
        # Label again, since a row that lies exactly between two centers goes to the lower number.
        model = _renumber(model, np.argsort(-sizes, kind="stable"))
        labels, distances = _assign(X, model, function, n_jobs, own, gram)
    centers = np.zeros((k, 0)) if own is not None else _means(rows, labels, k)
    inertia = float((weights * distances**2).sum())
    return model._replace(centers=centers, labels=labels, distances=distances, inertia=inertia)


def predict(
    X: Any,
    model: KernelSolution,
    function: Callable[[Array, Array], Any] | None = None,
    n_jobs: int | None = None,
) -> Nearest:
    """Each row's cluster and its distance in the kernel's space, which is NaN if precomputed.

    `function` is the kernel of a model that was fitted with a callable.
    """
    if model.kernel == "linear":
        return kmeans.predict(X, model.landmarks, n_jobs=n_jobs)
    if model.kernel == "callable" and function is None:
        raise ValueError("This model was fitted with a callable kernel. Pass it as `function`.")
    X = _as_rows(X, model.kernel)
    refuse_non_finite(X)
    kernel = Kernel(function or model.kernel, model.width, model.degree, model.coef0)
    labels, distances = _assign(X, model, kernel, n_jobs)
    return Nearest(labels, distances, float((distances**2).sum()))


def _check_kernel(kernel: Any, gamma: Any, degree: int, coef0: Any) -> None:
    if not callable(kernel):
        check_choice("kernel", kernel, KERNELS)
    if gamma is not None and not (isinstance(gamma, Real) and 0 < float(gamma) < math.inf):
        raise invalid("gamma", gamma, "None or a finite number above 0")
    check_count("degree", degree)
    if not (isinstance(coef0, Real) and math.isfinite(coef0)):
        raise invalid("coef0", coef0, "a finite number")


def _as_rows(X: Any, kernel: Any) -> Any:
    return as_matrix(X if kernel == "linear" else refuse_sparse(X, "A kernel other than 'linear'"))


def _count_landmarks(n_landmarks: int | None, kernel: Any, n: int, k: int) -> int:
    if n_landmarks is None:
        usual = _NODES if kernel == "neighbors" else n if n <= _MOST_EXACT else _LANDMARKS
        n_landmarks = max(usual, _LANDMARKS_PER_CLUSTER * k)
    size = min(check_count("n_landmarks", n_landmarks, least=k if kernel == "neighbors" else 1), n)
    if size > _MOST_LANDMARKS and kernel != "linear":
        raise ValueError(
            f"{size} landmarks would need too much memory. Set n_landmarks to {_MOST_LANDMARKS} "
            "or fewer."
        )
    return size


def _usual_width(rows: LocalRows, kernel: Any) -> float:
    if kernel not in ("rbf", "poly"):
        return 1.0
    totals = totals_of(rows, 0, 1)
    squared = mean_variance(totals) * rows.shape[1]
    # A polynomial sees the rows' lengths, not only their differences.
    squared = squared + (totals.means**2).sum() if kernel == "poly" else squared / _RBF_SHARPNESS
    return float(rows.outward(np.sqrt(squared))) or 1.0


def _sample(rows: LocalRows, size: int, random: np.random.RandomState) -> tuple[Array, Array]:
    """The numbers of up to `size` rows, all with the same chance, and their weights."""
    weights = rows.weights
    numbers = np.flatnonzero(weights)
    if len(numbers) > size:
        numbers = np.sort(random.choice(numbers, size, replace=False))
    return numbers, weights[numbers]


def _stand_in(
    rows: LocalRows, k: int, size: int, random: np.random.RandomState
) -> tuple[Array, Array]:
    """Up to `size` rows and their weights, among which small far groups still count."""
    sample = sensitivity_sample(rows, size, random, k + 1)
    numbers, weights = _sample(sample, size, random)
    return sample.matrix[numbers].astype(np.float64, copy=False), weights


def _fit_features(
    rows: LocalRows,
    kernel: Kernel,
    k: int,
    size: int,
    random: np.random.RandomState,
    n_jobs: int | None,
) -> tuple[int, Array, Array, Array]:
    most = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * k, size)
    if kernel.kind == "precomputed":
        landmarks = _sample(rows, size, random)[0]
        numbers, weights = _sample(rows, rows.shape[0], random)
        X, gram = rows.matrix, kernel.between(rows.matrix[landmarks], landmarks)
    else:
        landmarks = _stand_in(rows, k, size, random)[0]
        X, weights = _stand_in(rows, k, most, random)
        numbers, gram = np.arange(len(X)), kernel.between(landmarks, landmarks, n_jobs)
    kept, features, coefficients = basis(gram, kernel.kind not in ("rbf", "poly"))
    landmarks = landmarks[kept]
    if size < rows.shape[0]:  # or else the landmarks are the rows
        to_features = coefficients(np.eye(features.shape[1]))
        features = np.empty((len(numbers), features.shape[1]))

        def fill(block: slice) -> None:
            values = kernel.between(X[numbers[block]], landmarks)
            np.matmul(values, to_features, out=features[block])

        for_blocks(fill, len(features), _block_size(landmarks), _threads(kernel, n_jobs))
    found = cluster_features(features, weights, min(k, len(features)), random, n_jobs)
    centers = np.resize(found.centers, (k, features.shape[1]))
    return found.n_iter, landmarks, coefficients(centers.T), (centers**2).sum(axis=1)


def _fit_gram(
    rows: LocalRows, kernel: Kernel, k: int, random: np.random.RandomState, n_jobs: int | None
) -> tuple[Array, int, Array, Array, Array]:
    """First come the values between all rows and the landmarks, which are the weighty rows."""
    numbers, weights = _sample(rows, rows.shape[0], random)
    landmarks = rows.matrix[numbers].astype(np.float64, copy=False)
    values = kernel.between(rows.matrix, landmarks, n_jobs)
    gram = values if len(numbers) == len(values) else values[numbers]
    n_iter, shares = cluster_gram(gram, weights, k, random, n_jobs)
    return values, n_iter, landmarks, shares, (shares * (gram @ shares)).sum(axis=0)


def _fit_graph(
    rows: LocalRows, k: int, size: int, random: np.random.RandomState, n_jobs: int | None
) -> tuple[int, Array, Array, Array]:
    from kentron.algorithms.neighbor_graph import cut  # SciPy's parts are slow to import

    X, weights = _stand_in(rows, k, size, random)
    nodes, numbers = np.unique(X, axis=0, return_inverse=True)
    return 1, nodes, *cut(nodes, np.bincount(numbers.ravel(), weights), k, random, n_jobs)


def _block_size(landmarks: Array) -> int:
    return max(_BLOCK_VALUES // len(landmarks), 64)


def _threads(kernel: Kernel, n_jobs: int | None) -> int | None:
    """A user's function may not be safe in threads."""
    return 1 if callable(kernel.kind) else n_jobs


def _assign(
    X: Array,
    model: KernelSolution,
    kernel: Kernel,
    n_jobs: int | None,
    own: Array | None = None,
    gram: Array | None = None,
) -> tuple[Array, Array]:
    """The rows' values with themselves, and with the landmarks, may be known already."""
    if model.kernel == "neighbors":
        nodes = kmeans.predict(X, model.landmarks, n_jobs=n_jobs).labels
        return model.coefficients[nodes].astype(np.int32), model.offsets[nodes]
    labels, distances = np.empty(len(X), np.int32), np.empty(len(X))

    def fill(block: slice) -> None:
        values = kernel.between(X[block], model.landmarks) if gram is None else gram[block]
        scores = model.offsets - 2 * (values @ model.coefficients)
        labels[block] = scores.argmin(axis=1)
        lengths = kernel.own(X[block]) if own is None else own[block]
        distances[block] = np.sqrt(np.maximum(lengths + scores.min(axis=1), 0))

    n_jobs = _threads(kernel, n_jobs) if gram is None else 1
    for_blocks(fill, len(X), _block_size(model.landmarks), n_jobs)
    return labels, distances


def _renumber(model: KernelSolution, order: Array) -> KernelSolution:
    if model.kernel == "neighbors":
        return model._replace(coefficients=np.argsort(order)[model.coefficients])
    coefficients = np.ascontiguousarray(model.coefficients[:, order])
    return model._replace(coefficients=coefficients, offsets=model.offsets[order])


def _means(rows: LocalRows, labels: Array, k: int) -> Array:
    return rows.outward(totals_of(rows, labels, k).means).astype(rows.dtype)
