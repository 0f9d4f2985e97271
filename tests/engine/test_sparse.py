"""Sparse rows of far more columns than entries give what the same dense rows give."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture
from scipy import sparse

from kentron import KMeans, SphericalKMeans


def scattered(n, d, n_columns, seed=0):
    """Groups in `d` of the columns, with all the others empty."""
    X, values = np.zeros((n, n_columns)), mixture(n, d, 6, seed)
    X[:, np.random.default_rng(seed).choice(n_columns, d, replace=False)] = values * (values > 0)
    return X


@pytest.mark.parametrize("estimator", [KMeans, SphericalKMeans])
@pytest.mark.parametrize("init", ["k-means++", "random", "box"])
@pytest.mark.parametrize("tol", [0, 10, 1000])
def test_empty_columns_change_no_fit(tol, init, estimator):
    X, weights = scattered(300, 12, 2000), np.random.default_rng(0).integers(0, 3, 300)
    options = {"init": init, "n_init": 1, "tol": tol, "search": "off", "random_state": 0}
    thin, full = (
        estimator(6, **options).fit(rows, sample_weight=weights)
        for rows in (sparse.csr_array(X), X)
    )
    assert thin.n_iter_ == full.n_iter_
    assert_array_equal(thin.labels_, full.labels_)
    assert_allclose(thin.cluster_centers_, full.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_given_centers_count_in_columns_that_no_row_uses(dtype):
    X = scattered(300, 12, 2000).astype(dtype)
    start = X[:7].copy()
    start[:3, np.flatnonzero(~X.any(axis=0))[-3:]] = np.diag([1, 2, 50])
    model = KMeans(7, init=start, max_iter=2, tol=0).fit(sparse.csr_matrix(X))
    assert model.cluster_centers_.dtype == dtype
    reference.assert_textbook_fit(model, X, start, 2, None)


def test_an_error_names_the_column_among_all():
    X = sparse.csr_array(([1.0, 2.0, np.nan], ([0, 1, 2], [5, 900, 4000])), (3, 5000))
    with pytest.raises(ValueError, match="row 2, column 4000"):
        KMeans(2).fit(X)


def test_large_centers_are_checked_like_small_ones():
    model, X = KMeans(3), sparse.eye_array(4, 50_000, format="csr")
    model.cluster_centers_ = np.full((3, 50_000), 1e200) * [[3], [-1], [2]]
    assert_array_equal(model.predict(X), [1] * 4)
    model.cluster_centers_[2, 49_999] = np.nan
    with pytest.raises(ValueError, match="NaN in row 2, column 49999"):
        model.predict(X)


@pytest.mark.parametrize("n", [1, 3, 70, 2000])
@pytest.mark.parametrize("k", [2, 8, 9, 20, 40, 150])
def test_a_few_texts_and_many_get_their_nearest_centers(k, n):
    random = np.random.default_rng(k)
    model = KMeans(k)
    model.cluster_centers_ = centers = random.integers(0, 3, (k, 503)).astype(float)
    X = random.integers(1, 4, (n, 503)) * (random.random((n, 503)) < 0.01) * 9.0
    X[1:2] = 0
    expected = reference.squared_distances(X, centers)
    assert_array_equal(model.predict(sparse.csr_array(X)), expected.argmin(axis=1))
    assert_allclose(model.transform(sparse.csr_array(X)), np.sqrt(expected))
    assert model.score(sparse.csr_array(X)) == -expected.min(axis=1).sum()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predict_finds_one_odd_entry_among_many(dtype):
    X = sparse.random_array((4000, 200), density=0.1, format="csr", dtype=dtype, rng=0)
    model = KMeans(4, random_state=0).fit(X)
    for odd in np.nan, -np.inf:
        X.data[X.indptr[3001]] = odd
        with pytest.raises(ValueError, match="in row 3001"):
            model.predict(X)
    X.data[X.indptr[3001]] = 1e38 if dtype == np.float32 else 1e200
    assert_array_equal(np.delete(model.predict(X), 3001), np.delete(model.labels_, 3001))
    assert model.score(X) < -1e70
