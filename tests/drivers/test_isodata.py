"""ISODATA's thresholds, and its defaults."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture, nearest
from shared_data import benchmark, shared_file
from sklearn.metrics import adjusted_rand_score

from kentron import ISODATA, KMeans


def groups(sizes, centers, seed=0):
    truth, centers = np.repeat(np.arange(len(sizes)), sizes), np.array(centers, float)
    return centers[truth] + np.random.default_rng(seed).normal(size=centers[truth].shape), truth


ROW, _ = groups([100, 80, 60, 5], [[0], [10], [20], [60]])


@pytest.mark.parametrize("start", [5, 30])
@pytest.mark.parametrize("name", ["r15", "s1"])
def test_defaults_find_the_groups(name, start):
    X, truth = benchmark(name)
    for seed in range(3):
        model = ISODATA(start, random_state=seed).fit(X)
        assert model.n_clusters_ == 15
        assert adjusted_rand_score(truth, model.labels_) > 0.98


@pytest.mark.parametrize("name", ["s3", "s4"])
def test_defaults_find_groups_that_overlap(name):
    assert ISODATA(random_state=0).fit(benchmark(name)[0]).n_clusters_ == 15


def test_few_rows_pool_the_evidence_of_their_borders():
    X = np.loadtxt(
        shared_file("tables/mall_customers.csv"), delimiter=",", skiprows=1, usecols=(2, 3, 4)
    )
    assert ISODATA(random_state=0).fit(X[:, 1:]).n_clusters_ == 5
    assert 3 <= ISODATA(random_state=0).fit(X / X.std(axis=0)).n_clusters_ <= 6


def test_overlapping_groups_beside_a_far_one():
    grid = [[3.8 * x, 3.8 * y] for x in range(3) for y in range(3)]
    X, _ = groups([500] * 10, [*grid, [40, 0]])
    assert ISODATA(random_state=0).fit(X).n_clusters_ == 10


@pytest.mark.parametrize("start", [1, 3, 8])
def test_defaults_find_small_groups_beside_a_large_one(start):
    X, truth = groups([20_000, 200, 200], [[0, 0], [8, 0], [4, 6.93]])
    assert adjusted_rand_score(truth, KMeans(3, random_state=0).fit_predict(X)) < 0.2
    model = ISODATA(start, random_state=0).fit(X)
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(truth, model.labels_) > 0.99


def test_one_overlap_does_not_merge_everything():
    grid = [[6 * x, 6 * y] for x in range(5) for y in range(5)]
    X, _ = groups([150] * 26, [*grid, [-3, 0]])
    assert ISODATA(random_state=0).fit(X).n_clusters_ in (25, 26)


@pytest.mark.parametrize("d", [1, 2, 40])
@pytest.mark.parametrize("shape", ["normal", "uniform", "exponential"])
def test_one_cloud_is_one_cluster(shape, d):
    X = getattr(np.random.default_rng(0), shape)(size=(1000, d))
    assert ISODATA(random_state=0).fit(X).n_clusters_ == 1


def test_many_even_rows_and_rounded_ones_are_one_cluster():
    random = np.random.default_rng(0)
    for X in random.random((20_000, 10)), random.integers(1, 8, (2000, 2)):
        assert ISODATA(random_state=0).fit(X).n_clusters_ == 1


def test_a_sample_keeps_small_groups_and_no_outlier_drags_them():
    X, _ = groups([150_000, 300, 300], [[0, 0], [9, 0], [0, 9]])
    X[:3] *= 1e9
    centers = ISODATA(random_state=0).fit(X).cluster_centers_
    assert_allclose(sorted(centers.round().tolist()), [[0, 0], [0, 9], [9, 0]])


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"n_clusters": 1, "max_std": 2, "min_size": 1}, [100, 80, 60, 5]),
        ({"n_clusters": 1, "max_std": 7, "min_distance": 0, "min_size": 1}, None),
        ({"n_clusters": 9, "min_distance": 25, "min_size": 1}, [240, 5]),
        ({"n_clusters": 4, "min_size": 6}, [100, 80, 65]),
        ({"n_clusters": 1, "max_clusters": 2, "min_size": 1}, None),
    ],
)
def test_each_threshold(options, sizes):
    model = ISODATA(**options, random_state=0).fit(ROW)
    assert sizes in (None, np.bincount(model.labels_).tolist())
    assert 1 < model.n_clusters_ <= options.get("max_clusters", 4)
    for cluster in range(model.n_clusters_):
        assert ROW[model.labels_ == cluster].std() <= options.get("max_std", np.inf)


def test_it_ends_within_its_limits_whatever_the_thresholds():
    X, random = mixture(200, 2, 4), np.random.default_rng(0)
    for seed in range(40):
        size, std, distance = (random.choice([None, 0, 0.5, 3, 1e9]) for _ in range(3))
        limits = {"min_clusters": 2, "max_clusters": 9, "max_merges": random.choice([0, 1, 5])}
        model = ISODATA(4, min_size=size, max_std=std, min_distance=distance, **limits)
        model.set_params(max_iter=10**9, random_state=seed).fit(X)
        assert 2 <= model.n_clusters_ <= 9
        assert model.n_clusters_ == 2 or np.bincount(model.labels_).min() >= model.min_size_
        assert_array_equal(model.labels_, nearest(X, model.cluster_centers_))
        moves, counts = model.history_["move"], model.history_["count"]
        left = 4 + np.cumsum(np.where(moves == "split", counts, -counts))
        assert_array_equal(model.history_["n_clusters"], left)
        assert [4, *left][-1] == model.n_clusters_
        assert (counts[moves == "merge"] <= model.max_merges).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e160, 0), (1e-160, 0), (1, 1.7e9)])
def test_any_scale(scale, shift):
    for std in None, 2 * scale:
        model = ISODATA(2, max_std=std, random_state=0).fit(ROW * scale + shift)
        assert np.bincount(model.labels_).tolist() == [100, 80, 60, 5]


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_weights(scale):
    X, weights = np.vstack([ROW, np.full((50, 1), 1e6)]), np.repeat([scale, 0], [len(ROW), 50])
    model, plain = ISODATA(3).fit(X, sample_weight=weights), ISODATA(3).fit(ROW)
    assert_allclose(model.cluster_centers_, plain.cluster_centers_)
    assert_allclose(model.inertia_, plain.inertia_ * scale)


def test_duplicates_leave_no_empty_cluster():
    model = ISODATA(5).fit(np.repeat([[1.0], [4], [9]], 5, axis=0))
    assert model.cluster_centers_.tolist() == [[1], [4], [9]]


def test_threads_change_no_bit():
    X = mixture(20_000, 6, 5)
    assert_same_fit(*(ISODATA(random_state=0, n_jobs=n).fit(X) for n in (1, 2)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_clusters": 3}, "must lie from"),
        ({"max_std": -1}, "max_std"),
        ({"min_size": np.nan}, "min_size"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        ISODATA(**options).fit(ROW)


@pytest.mark.parametrize("far", [100, 1e9])
def test_outliers_neither_get_a_cluster_nor_drag_one(far):
    X, truth = groups([300, 200, 100], [[0, 0], [9, 0], [0, 9]])
    wild = np.random.default_rng(0).normal(size=(6, 2)) * far
    model = ISODATA(random_state=0).fit(np.vstack([X, wild]))
    assert_array_equal(model.labels_[:600], truth)
    assert_allclose(model.cluster_centers_, [[0, 0], [9, 0], [0, 9]], atol=0.3)
    assert_allclose(model.inertia_, (model.distances_**2).sum())
