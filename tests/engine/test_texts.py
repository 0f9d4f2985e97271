"""Default fits on rows that are sparse and wide, where the search comes before Lloyd's steps."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from kentron import KMeans, SphericalKMeans, kmeans_plusplus


def texts(n, n_topics, length=30, own_share=0.6, seed=0):
    """Unit rows and their topics. Each topic has 40 words of its own, and all share 200."""
    random = np.random.default_rng(seed)
    topics = np.sort(random.integers(n_topics, size=n))
    own = 200 + 40 * topics[:, None] + random.integers(40, size=(n, length))
    shared = (200 ** random.random((n, length))).astype(int)
    words = np.where(random.random((n, length)) < own_share, own, shared)
    cells = np.repeat(np.arange(n), length).astype(np.int32), words.ravel().astype(np.int32)
    return normalize(sparse.csr_array((np.ones(n * length), cells))), topics


def assert_settled(model, X, weights=None):
    """Each row is with its nearest center, and each center is its rows' mean."""
    X, labels = X.toarray(), model.labels_
    assert_array_equal(
        labels, reference.squared_distances(X, model.cluster_centers_).argmin(axis=1)
    )
    weights = np.ones(len(X)) if weights is None else weights
    for label, center in enumerate(model.cluster_centers_):
        mean = np.average(X[labels == label], axis=0, weights=weights[labels == label])
        assert_allclose(center, mean, rtol=1e-5, atol=1e-12)
    assert (np.diff(np.bincount(labels, weights)) <= 1e-9 * weights.sum()).all()


@pytest.mark.parametrize("estimator", [KMeans, SphericalKMeans])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n", "k"), [(300, 3), (1500, 20), (40_000, 9)])
def test_every_topic_is_found(n, k, seed, estimator):
    X, topics = texts(n, k, seed=seed)
    assert adjusted_rand_score(topics, estimator(k, random_state=seed).fit_predict(X)) > 0.999


@pytest.mark.parametrize("seed", range(6))
def test_short_texts_end_below_scikit_learns_best_of_ten(seed):
    random = np.random.default_rng(seed)
    k, weights = random.integers(5, 70), random.integers(0, 4, 800) if seed % 3 == 0 else None
    X = texts(800, 30, length=6, own_share=0.3, seed=seed)[0].astype(["f8", "f4"][seed % 2])
    model = KMeans(k, tol=0, random_state=seed).fit(X, sample_weight=weights)
    assert_settled(model, X, weights)
    theirs = cluster.KMeans(k, n_init=10, random_state=seed).fit(X, sample_weight=weights)
    assert model.inertia_ < theirs.inertia_


def test_threads_and_the_units_change_no_label():
    X = texts(6000, 30, own_share=0.2)[0]
    first = KMeans(25, random_state=0, n_jobs=1).fit(X)
    assert_array_equal(
        first.cluster_centers_, KMeans(25, random_state=0, n_jobs=3).fit(X).cluster_centers_
    )
    for factor in 2.0**-700, 2.0**-60, 2.0**700:
        assert_array_equal(first.labels_, KMeans(25, random_state=0).fit_predict(X * factor))


def test_more_starts_end_no_higher():
    X = texts(600, 30, length=6, own_share=0.3)[0]
    one, several = (KMeans(12, n_init=count, random_state=0).fit(X) for count in (1, 6))
    assert several.inertia_ < one.inertia_


@pytest.mark.parametrize("offset", [0.5, 5, 1e4, 1e9])
def test_a_column_far_from_zero_hides_no_topic(offset):
    X, topics = texts(600, 6)
    X = sparse.hstack([X, np.full((600, 1), offset)], format="csr")
    assert adjusted_rand_score(topics, KMeans(6, random_state=0).fit_predict(X)) == 1


@pytest.mark.parametrize("size", [30, 1e5, 1e30])
def test_a_far_row_gets_a_cluster_and_hides_no_topic(size):
    X, topics = texts(600, 6)
    X.data[: X.indptr[1]] *= size
    topics[0] = -1
    assert adjusted_rand_score(topics, KMeans(7, random_state=0).fit_predict(X)) == 1


def test_weights_of_any_range_give_a_settled_fit():
    X = texts(500, 8)[0]
    weights = 10.0 ** np.random.default_rng(0).uniform(-60, 0, 500)
    assert_settled(KMeans(8, tol=0, random_state=0).fit(X, sample_weight=weights), X, weights)


def test_fewer_distinct_texts_than_clusters_cost_nothing():
    X = texts(5, 5)[0][np.arange(200) % 5]
    X.resize(230, 1000)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(6\)"):
        assert KMeans(10, random_state=0).fit(X).inertia_ == 0


def test_a_run_cut_short_is_scikit_learns():
    X = texts(500, 8)[0]
    X.data *= np.random.default_rng(0).uniform(0.5, 2, X.nnz)  # no ties
    ours, theirs = (E(8, max_iter=1, random_state=0).fit(X) for E in (KMeans, cluster.KMeans))
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-9)


@pytest.mark.parametrize("n_trials", [None, 1, 19])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_seeds_are_those_of_the_same_rows_in_an_array(offset, n_trials):
    X = texts(700, 10, length=5)[0]
    X.data *= np.random.default_rng(0).uniform(0.5, 2, X.nnz)
    X.resize(710, X.shape[1])
    X = sparse.hstack([X, offset * (np.arange(710)[:, None] % 2)], format="csr")
    thin, full = (
        kmeans_plusplus(rows, 30, n_local_trials=n_trials, random_state=0)[1]
        for rows in (X, X.toarray())
    )
    assert_array_equal(thin, full)
