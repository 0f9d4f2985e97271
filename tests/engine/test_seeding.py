import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture
from scipy import sparse
from sklearn import cluster

from kentron import KMeans, kmeans_plusplus
from kentron.algorithms import kmeans


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(10))
def test_one_seed_picks_the_rows_that_scikit_learn_picks(seed, store):
    random = np.random.default_rng(seed)
    n, d, k = random.integers(500, 6000), random.integers(1, 40), random.integers(1, 30)
    X = mixture(n, d, 8, seed)
    options = {
        "sample_weight": random.random(n) if seed % 2 else None,
        "n_local_trials": [None, 1, 9][seed % 3],
        "random_state": seed,
    }
    centers, rows = kmeans_plusplus(store(X), k, **options)
    assert_array_equal(rows, cluster.kmeans_plusplus(X, k, **options)[1])
    assert_array_equal(centers, X[rows])


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("seed", range(5))
def test_without_the_search_the_fit_is_scikit_learns(init, seed):
    X = mixture(3000, 5, 9, seed)
    ours = KMeans(9, init=init, n_init=3, random_state=seed, search="off").fit(X)
    theirs = cluster.KMeans(9, init=init, n_init=3, random_state=seed).fit(X)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-9)
    assert_allclose(np.sort(ours.cluster_centers_, 0), np.sort(theirs.cluster_centers_, 0))


def test_fine_structure_far_from_the_rest_gets_its_seeds():
    groups = np.repeat([0.0, 10, 1e13, 1e13 + 10], 200)
    X = (groups + np.random.default_rng(0).normal(0, 0.1, 800))[:, None]
    for seed in range(10):
        assert len(set(groups[kmeans_plusplus(X, 4, random_state=seed)[1]])) == 4


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_box_starts_fill_the_box_of_the_rows_that_weigh_something(store):
    X = np.vstack([np.random.default_rng(0).uniform([0, -5], [1, 5], (400, 2)), [[1e3, 1e3]]])
    starts = []
    kmeans.fit(
        store(X),
        200,
        sample_weight=[1] * 400 + [0],
        init="box",
        n_init=1,
        max_iter=1,
        random_state=0,
        on_step=lambda step, centers, inertia: starts.append(centers),
    )
    assert_allclose(starts[0].min(axis=0) / [1, 5], [0, -1], atol=0.06)
    assert_allclose(starts[0].max(axis=0) / [1, 5], [1, 1], atol=0.06)


def test_a_callable_may_change_the_rows_that_it_is_given():
    def shuffled(X, k, random_state):
        random_state.shuffle(X)
        return X[:k]

    X = mixture(300, 2, 3)
    model = KMeans(3, init=shuffled, random_state=0).fit(X)
    assert_array_equal(X, mixture(300, 2, 3))
    assert_array_equal(model.labels_, model.predict(X))
