"""Wide rows, which are scored in strips or in 8 bits. The result is the same."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from scipy import sparse
from sklearn import cluster

from kentron import KMeans, kmeans_plusplus


def awkward(kind, n, d, random):
    X = mixture(n, d, 30, random.integers(100), apart=0.7)
    if kind == "one huge column":
        X[:, 1] *= 1000
    elif kind == "two far halves":
        X[::2] += 300
    elif kind == "heavy tails":
        X = random.standard_cauchy((n, d))
    elif kind == "lengths of every size":
        X *= 10.0 ** random.uniform(-25, 25, (n, 1))
    elif kind == "few bits":
        X = (X > 1.8).astype(float)
    elif kind == "wild rows":
        X[:3] *= [[1e15], [-1e30], [1e-30]]
    return X


KINDS = pytest.mark.parametrize(
    "kind",
    [
        "groups",
        "one huge column",
        "two far halves",
        "heavy tails",
        "lengths of every size",
        "few bits",
        "wild rows",
    ],
)


@KINDS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "k"), [(25, 200), (63, 97), (102, 48), (75, 2), (127, 13)])
def test_the_steps_are_the_textbook_ones(kind, d, k, dtype):
    X = awkward(kind, 900, d, np.random.default_rng(d)).astype(dtype)
    start = X[2 : k + 2].astype(float)
    model = KMeans(k, init=start, max_iter=4, tol=0).fit(X)
    assert_array_equal(model.labels_, reference.nearest(X, model.cluster_centers_))
    expected = reference.lloyd(X, start, 4)
    size = abs(expected).max(axis=1, keepdims=True) + 1e-30
    assert_allclose(model.cluster_centers_ / size, expected / size, atol=1e-6)


def test_rounding_errors_that_all_point_one_way():
    """Cauchy-Schwarz is tight here: each row loses 0.49 a column, along the centers' difference."""
    random = np.random.default_rng(0)
    signs = random.choice([-1.0, 1.0], (32, 128))
    centers = np.vstack([signs, -signs]) * 50
    mine = signs[random.integers(32, size=2000)]
    X = 0.49 * mine
    X[:, 0] = 127 * mine[:, 0]
    X[:, 1] = -127 * mine[:, 1]
    X[:, 2] = -random.integers(0, 100, 2000) * mine[:, 2]
    X = np.vstack([X, np.zeros((4000, 128))])
    model = KMeans(64)
    model.cluster_centers_ = centers
    assert_array_equal(model.predict(X), reference.nearest(X, centers))


@KINDS
def test_seeding_skips_no_row_that_matters(kind):
    random = np.random.default_rng(0)
    X, weights = awkward(kind, 30_001, 70, random), random.integers(0, 3, 30_001)
    options = {"max_iter": 1, "search": "off", "random_state": 0}
    fits = (KMeans(50, precompute_distances=keep, **options) for keep in (True, False))
    assert_same_fit(*(model.fit(X, sample_weight=weights) for model in fits))


def test_seeding_picks_the_rows_that_scikit_learn_picks():
    X = mixture(30_000, 70, 20)
    ours, theirs = (f(X, 50, random_state=0)[1] for f in (kmeans_plusplus, cluster.kmeans_plusplus))
    assert_array_equal(ours, theirs)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["groups", "grid", "heavy tails", "two far halves"])
@pytest.mark.parametrize("d", [2, 30])
def test_centers_that_stand_still_are_skipped_with_no_effect(d, kind, store):
    random = np.random.default_rng(d)
    X = awkward(kind, 12_000, d, random)
    if kind == "grid":
        X = random.integers(0, 2 + 120 // d**2 * 2, X.shape).astype(float)
    start = np.vstack([X[:690], X[:10] * 50])
    weights = random.integers(0, 4, len(X))
    fits = (KMeans(700, init=start, tol=0, precompute_distances=keep) for keep in (True, False))
    assert_same_fit(*(model.fit(store(X), sample_weight=weights) for model in fits))
