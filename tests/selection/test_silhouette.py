import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

from kentron import silhouette_samples, silhouette_score
from kentron.backends.local import as_points
from kentron.selection.silhouette import silhouettes


def by_definition(X, labels, weights=None):
    distances, values = cdist(X, X), np.zeros(len(X))
    weights = np.ones(len(X)) if weights is None else weights
    for row, label in enumerate(labels):
        peers = (labels == label) & (np.arange(len(X)) != row)
        if peers.any():
            others = [labels == other for other in set(labels) - {label}]
            a, *bs = (np.average(distances[row, m], weights=weights[m]) for m in [peers, *others])
            values[row] = (min(bs) - a) / (max(a, min(bs)) or 1)
    return values


def groups(n, d, k, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(k, size=n)
    spreads = random.uniform(0.1, 3, (k, 1))
    return random.normal(0, 4, (k, d))[labels] + random.normal(size=(n, d)) * spreads[
        labels
    ], labels


@pytest.mark.parametrize(
    "shape", [(5, 1, 2), (33, 3, 4), (700, 2, 40), (600, 17, 5), (300, 4, 250)]
)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_agrees_with_scikit_learn(shape, form):
    X, labels = groups(*shape)
    X[X < -1] = 0
    expected = metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    np.testing.assert_allclose(silhouette_samples(form(X), labels), expected, atol=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data())
def test_follows_the_definition_on_ties_and_duplicates(data):
    n, d = data.draw(st.integers(2, 45)), data.draw(st.integers(1, 4))
    X = data.draw(arrays(np.int8, (n, d), elements=st.integers(-3, 3)))
    labels = data.draw(arrays(np.int8, n, elements=st.integers(-1, 5)))
    labels[0] = labels[1] + 1
    for form in X, sparse.csr_array(X):
        found = silhouette_samples(form, labels)
        np.testing.assert_allclose(found, by_definition(X, labels), atol=1e-12)


@pytest.mark.parametrize("n", range(100, 2000, 170))
def test_labels_that_rule_no_cluster_out(n):
    """These take the path that measures each pair once, with odd and even numbers of blocks."""
    random = np.random.default_rng(n)
    X, labels = random.normal(size=(n, 3)), random.choice(3, n, p=[0.7, 0.27, 0.03])
    found = silhouette_samples(X, labels, n_jobs=1)
    np.testing.assert_allclose(found, metrics.silhouette_samples(X, labels), atol=1e-9)
    np.testing.assert_array_equal(found, silhouette_samples(X, labels, n_jobs=3))


@pytest.mark.parametrize("k", [2, 9])
def test_weighted_means(k):
    X, labels = groups(200, 2, k)
    weights = np.random.default_rng(1).lognormal(size=200)
    found = silhouettes(as_points(X, weights), labels)
    np.testing.assert_allclose(found, by_definition(X, labels, weights), atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(7, 64, 2), (70, 259, 30), (450, 131, 3), (1700, 65, 600)])
def test_wide_rows(shape, dtype):
    n, d, k = shape
    random = np.random.default_rng(0)
    X, labels = (random.normal(size=(n, d)) + 1e4).astype(dtype), random.permutation(n) % k
    expected = metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    found = silhouette_samples(X, labels, n_jobs=1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13)
    np.testing.assert_array_equal(found, silhouette_samples(X, labels, n_jobs=3))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("gap", [1, 30, 1e3, 1e9])
def test_products_that_cancel(form, gap):
    """Two clusters share each of two far places, and some rows are repeated."""
    random = np.random.default_rng(0)
    labels, weights = np.arange(90) % 4, random.lognormal(size=90)
    X = random.normal(size=(90, 140)) + gap * (labels[:, None] % 2)
    X[:20] = X[20:40]
    found = silhouettes(as_points(form(X), weights), labels)
    np.testing.assert_allclose(found, by_definition(X, labels, weights), rtol=0, atol=1e-13)


def test_wide_rows_whose_bounds_rule_clusters_out():
    labels, random = np.arange(900) % 15, np.random.default_rng(0)
    X = random.normal(0, 30, (15, 70))[labels] + random.normal(size=(900, 70))
    expected = metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    np.testing.assert_allclose(silhouette_samples(X, labels), expected, rtol=0, atol=1e-13)


def test_a_lone_member_and_labels_with_gaps():
    assert silhouette_samples([[0], [2], [10]], [0, 0, 5]).tolist() == [0.8, 0.75, 0]
    assert silhouette_samples([[0], [2], [10]], ["b", "b", "a"]).tolist() == [0.8, 0.75, 0]


def test_many_rows_need_little_memory():
    X, labels = np.repeat([[0], [1], [10], [11]], 3000, axis=0), np.repeat([0, 1], 6000)
    assert silhouette_score(X, labels) == pytest.approx(0.949866, abs=1e-6)
    tracemalloc.start()
    silhouette_score(X, labels, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1.7e9), (2.0**600, 0), (2.0**-700, 0)])
def test_shift_and_scale_change_nothing(form, scale, shift):
    X, labels = groups(300, 3, 12)
    X = X.round()
    moved = X * scale + [shift, 0, 0]
    found = silhouette_samples(form(moved), labels)
    np.testing.assert_allclose(found, by_definition(X, labels), atol=1e-9)


def test_float32_rows_are_measured_in_float64():
    X, labels = groups(200, 2, 3)
    X = (X + 5.4e6).astype(np.float32)
    np.testing.assert_allclose(silhouette_samples(X, labels), by_definition(X, labels), atol=1e-12)


def test_threads_change_no_bit():
    X, labels = groups(3000, 5, 7)
    alone, together = (silhouette_samples(X, labels, n_jobs=count) for count in (1, 3))
    np.testing.assert_array_equal(alone, together)


def test_a_sample_is_the_one_that_scikit_learn_draws():
    X, labels = groups(500, 3, 4)
    options = {"sample_size": 100, "random_state": 3}
    expected = metrics.silhouette_score(X, labels, **options)
    assert silhouette_score(X, labels, **options) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[0], [1]], [7, 7], "at least 2 clusters"),
        ([[0], [1]], [0, 1, 1], "needs one a row"),
        ([[0], [1], [2]], [0, 1, np.nan], "none missing"),
        ([[0], [1], [2]], ["a", None, "b"], "none missing"),
        ([[0], [np.nan]], [0, 1], "NaN in row 1"),
    ],
)
def test_bad_input(X, labels, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(X, labels)


def test_only_the_euclidean_metric_is_taken():
    X, labels = [[0], [1], [10], [11]], [0, 0, 1, 1]
    assert silhouette_score(X, labels, metric="euclidean") == pytest.approx(0.9, abs=0.01)
    with pytest.raises(ValueError, match="'metric' parameter must be one of 'euclidean'"):
        silhouette_score(X, labels, metric="cosine")
