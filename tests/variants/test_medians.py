import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture, refill
from scipy import sparse

from kentron import KMedians


def manhattan(X, centers):
    return np.abs(X[:, None].astype(float) - centers).sum(axis=2)


def textbook(X, centers, n_steps):
    centers = centers.astype(float)
    for _ in range(n_steps):
        labels = refill(manhattan(X, centers))
        for cluster in np.unique(labels):
            centers[cluster] = np.median(X[labels == cluster].astype(float), axis=0)
    return centers.astype(X.dtype)


SHAPES = {
    "plain": lambda X: X,
    "ties": np.round,
    "float32 far off": lambda X: (X + 1e5).astype(np.float32),
    "long tails": lambda X: X**9,
    "beyond float32": lambda X: np.vstack([X[:1] * 1e60, X[1:]]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n", "d", "k"), [(9, 1, 2), (2001, 2, 7), (700, 19, 13), (150, 35, 3)])
def test_equals_the_textbook(shape, n, d, k):
    X = SHAPES[shape](mixture(n, d, k, apart=1))
    start = np.vstack([X[: k - 1], np.full(d, -4e5, X.dtype)])  # the last one is left empty
    model = KMedians(k, init=start, max_iter=12).fit(X)
    assert_array_equal(model.cluster_centers_, textbook(X, start, 12))
    distances = manhattan(X, model.cluster_centers_)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_allclose(model.distances_, distances.min(axis=1), 1e-14)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_cluster_whose_sample_may_mislead(weighted):
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 35))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), np.arange(len(X)) % 2, 7
    X[::24, 20] += 100  # just the rows that are sampled
    times = random.integers(1, 5, len(X)) if weighted else None
    median = np.median(X.repeat(times, axis=0) if weighted else X, axis=0)
    assert_array_equal(KMedians(1).fit(X, sample_weight=times).cluster_centers_[0], median)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("apart", [0.2, 1])
def test_many_wide_centers_are_told_apart_exactly(shape, apart):
    """These are scored in 8 bits, where the processor can."""
    X = SHAPES[shape](mixture(700, 99, 50, apart=apart))
    X[100::12] = (X[:50] + X[49::-1]) / 2  # ties, but for rounding
    model = KMedians(50)
    model.cluster_centers_ = X[:50]
    assert_array_equal(model.predict(X), manhattan(X, X[:50]).argmin(axis=1))


def test_each_column_has_its_own_median():
    model = KMedians(1).fit([[0, 9], [1, 0], [2, 5]])
    assert (model.cluster_centers_.tolist(), model.inertia_) == ([[1, 5]], 11)


def test_an_outlier_does_not_end_the_run_early():
    X = np.vstack([np.random.default_rng(0).random((2000, 2)), [[1e9, 1e9]]])
    model = KMedians(6, init=X[:6]).fit(X)
    assert_array_equal(model.cluster_centers_, textbook(X, model.cluster_centers_, 1))
    assert model.n_iter_ > 5


def test_many_rows_that_overlap_settle_before_max_iter():
    X = np.random.default_rng(0).normal(size=(60_000, 6))
    calm, exact = (KMedians(10, init=X[:10], tol=tol, max_iter=2000).fit(X) for tol in (1e-3, 0))
    assert calm.n_iter_ < min(300, exact.n_iter_)
    assert calm.inertia_ < exact.inertia_ * 1.002
    assert_array_equal(calm.labels_, manhattan(X, calm.cluster_centers_).argmin(axis=1))


def test_outliers_that_are_not_worth_a_center_get_none():
    random = np.random.default_rng(0)
    truth = 10.0 * np.indices((3, 3)).reshape(2, -1).T
    X = np.vstack([truth.repeat(400, axis=0), random.normal(size=(10, 2)) * 300])
    X += random.normal(size=X.shape)
    for seed in range(5):
        centers = KMedians(9, random_state=seed).fit(X).cluster_centers_
        assert manhattan(truth, centers).min(axis=1).max() < 1


def test_sparse_input_is_refused():
    with pytest.raises(TypeError, match="toarray"):
        KMedians(2).fit(sparse.eye_array(4).tocsr())
