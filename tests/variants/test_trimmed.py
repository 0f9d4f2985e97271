import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture, squared_distances
from scipy import sparse
from shared_data import benchmark

from kentron import KMeans, TrimmedKMeans


def with_wild_rows(X, share, reach, seed, clumped=False):
    random, span = np.random.default_rng(seed), np.ptp(X, axis=0)
    wild = random.uniform(-1, 1, (int(share * len(X)), X.shape[1]))
    return np.vstack([X, X.mean(axis=0) + (1 + wild / 1000 if clumped else wild) * span * reach])


def n_missed(truth, centers):
    """The groups that no center is nearest to."""
    return len(truth) - len(set(squared_distances(centers, truth).argmin(axis=1)))


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_steps_are_the_textbooks(storage):
    X = with_wild_rows(mixture(950, 3, 4), 0.053, 1e15, seed=0)
    centers = X[:4]
    for _ in range(6):
        squared = squared_distances(X, centers)
        labels = squared.argmin(axis=1)
        labels[squared.min(axis=1).argsort()[900:]] = -1
        used, centers = centers, np.array([X[labels == j].mean(axis=0) for j in range(4)])
    model = TrimmedKMeans(4, trim=0.1, init=X[:4], max_iter=5, tol=0).fit(storage(X))
    assert_allclose(model.cluster_centers_, used, atol=1e-12)
    assert_array_equal(model.labels_, labels)
    assert model.inertia_ == pytest.approx(squared.min(axis=1)[labels >= 0].sum())


@pytest.mark.parametrize("trim", [0.03, 0.05])
@pytest.mark.parametrize(("reach", "clumped"), [(0.5, False), (5, False), (1e9, False), (5, True)])
def test_finds_every_group_of_s1_among_wild_rows(reach, clumped, trim):
    X, groups = benchmark("s1")
    truth = np.array([X[groups == group].mean(axis=0) for group in np.unique(groups)])
    for seed in range(5):
        rows = with_wild_rows(X, 0.03, reach, seed, clumped)
        model = TrimmedKMeans(15, trim=trim, random_state=seed).fit(rows)
        assert n_missed(truth, model.cluster_centers_) == 0


@pytest.mark.parametrize(("size", "trim"), [(60, 0.05), (1000, 0.03)])
def test_finds_groups_that_are_smaller_than_the_trimmed_share(size, trim):
    truth = 10.0 * np.indices((7, 7)).reshape(2, -1).T
    X = truth.repeat(size, axis=0) + np.random.default_rng(0).normal(size=(49 * size, 2))
    for seed in range(3):
        model = TrimmedKMeans(49, trim=trim, random_state=seed)
        assert n_missed(truth, model.fit(with_wild_rows(X, 0.03, 100, seed)).cluster_centers_) == 0


def test_wild_rows_attract_no_seed():
    X = with_wild_rows(mixture(1000, 2, 5), 0.04, 1e6, seed=0)
    for seed in range(40):
        model = TrimmedKMeans(5, search="off", max_iter=1, random_state=seed).fit(X)
        assert (model.labels_[1000:] == -1).all()


def test_new_rows_beyond_the_radius_are_left_out():
    model = TrimmedKMeans(2, trim=0.2, random_state=0).fit([[0], [2], [10], [14], [900]])
    assert (model.radius_, model.inertia_) == (2, 10)
    assert model.predict([[3], [3.5], [13]]).tolist() == [0, -1, 1]


def test_no_trimming_is_k_means():
    X = mixture(300, 2, 4)
    model = TrimmedKMeans(4, trim=0, random_state=0).fit(X)
    assert_same_fit(model, KMeans(4, random_state=0).fit(X))
    assert model.predict([[1e9, 0]]) >= 0


@pytest.mark.parametrize("trim", [-0.1, 1, 5, np.nan, "5%"])
def test_trim_is_a_share(trim):
    with pytest.raises(ValueError, match="'trim' parameter must be a share"):
        TrimmedKMeans(2, trim=trim).fit(np.eye(3))
