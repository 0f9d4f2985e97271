"""The search finds better optima, and keeps `KMeans` a drop-in."""

import csv
import itertools

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from scipy import sparse
from scipy.cluster import hierarchy
from shared_data import benchmark, shared_file

from kentron import KMeans
from kentron.algorithms.resize import merge
from kentron.algorithms.sample import sensitivity_sample
from kentron.backends.local import as_points
from kentron.kernels.jit import kernel


def finds_every_group(model, true_centers):
    """Each true center is the nearest to exactly one of the model's (a centroid index of 0)."""
    return len(set(reference.nearest(model.cluster_centers_, true_centers))) == len(true_centers)


def grid_of_groups(side, size, seed=0):
    centers = 8.0 * np.array(list(itertools.product(range(side), repeat=2)))
    noise = np.random.default_rng(seed).normal(size=(len(centers) * size, 2))
    return np.repeat(centers, size, axis=0) + noise, centers


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("side", "size"), [(10, 40), (10, 600)], ids=["all rows", "a sample"])
def test_it_finds_the_groups_that_plain_k_means_misses(side, size, store):
    X, centers = grid_of_groups(side, size)

    def successes(search):
        fits = (KMeans(side**2, search=search, random_state=s).fit(store(X)) for s in range(6))
        return sum(finds_every_group(model, centers) for model in fits)

    assert successes("auto") == 6
    assert successes("off") < 6


@pytest.mark.parametrize("seed", range(20))
def test_thorough_reaches_the_optimum_that_brute_force_finds(seed):
    random = np.random.default_rng(seed)
    X, weights = random.normal(size=(9, 2)), random.uniform(0.2, 2, 9)
    members = np.array(list(itertools.product(range(3), repeat=9)))[:, None] == np.c_[:3]
    mass, sums = members @ weights, members @ (X * weights[:, None])
    explained = ((sums**2).sum(axis=2) / np.maximum(mass, 1e-9)).sum(axis=1)
    optimum = weights @ (X**2).sum(axis=1) - explained.max()
    model = KMeans(3, search="thorough", random_state=seed).fit(X, sample_weight=weights)
    assert model.inertia_ == pytest.approx(optimum, rel=2e-4)


@pytest.mark.parametrize("seed", range(25))
def test_it_never_loses_and_ends_at_a_fixed_point(seed):
    random = np.random.default_rng(seed)
    n, d = random.integers(20, 900), random.integers(1, 30)
    X, k = mixture(n, d, 5, seed), random.integers(2, 20)
    weights = random.integers(0, 5, n) + (np.arange(n) < 20) if seed % 2 else np.ones(n)
    plain, model = (
        KMeans(k, tol=0, search=search, random_state=seed).fit(X, sample_weight=weights)
        for search in ("off", "auto")
    )
    assert model.inertia_ <= plain.inertia_
    assert model.n_iter_ == plain.n_iter_
    assert_allclose(reference.lloyd(X, model.cluster_centers_, 1, weights), model.cluster_centers_)
    assert (np.diff(np.bincount(model.labels_, weights)) <= 0).all()


def test_given_centers_keep_their_numbers_and_their_optimum():
    X, _ = grid_of_groups(3, 50)
    for init in X[:9], lambda X, k, random_state: X[:k]:
        model = KMeans(9, init=init, tol=0).fit(X)
        assert_allclose(model.cluster_centers_, reference.lloyd(X, X[:9], 300))


def test_a_run_cut_short_is_not_searched():
    X = mixture(2000, 3, 9)
    fits = (KMeans(20, max_iter=2, search=s, random_state=0).fit(X) for s in ("auto", "off"))
    assert_same_fit(*fits)


def test_one_partition_has_one_numbering():
    X, centers = grid_of_groups(3, 30)
    X = (X - np.repeat(centers, 30, axis=0)) / 4 + np.repeat(centers, 30, axis=0)
    first, *others = (KMeans(9, random_state=s).fit(X, sample_weight=0.1) for s in range(8))
    assert (np.diff(first.cluster_centers_[:, 0]) > 0).all()
    for other in others:
        assert_array_equal(other.labels_, first.labels_)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("seed", range(150))
def test_renumbering_keeps_the_contract_on_ties(seed):
    X = np.random.default_rng(seed).integers(0, 7, (8, 1)).astype(float)
    model = KMeans(3, init="random", n_init=1, tol=0, search="off", random_state=seed).fit(X)
    assert_array_equal(model.labels_, reference.nearest(X, model.cluster_centers_))
    assert_allclose(reference.lloyd(X, model.cluster_centers_, 1), model.cluster_centers_)


@pytest.mark.parametrize("seed", range(5))
def test_fifty_far_rows_among_a_million_get_their_cluster(seed):
    X = mixture(1_000_000, 2, 9, seed).astype(np.float32)
    X[-50:] += 400
    labels = KMeans(10, random_state=seed).fit(X).labels_
    assert_array_equal(np.flatnonzero(labels == 9), np.arange(999_950, 1_000_000))


def test_a_sample_stands_in_for_the_weighted_rows():
    X = mixture(100_000, 4, 8)
    weights = np.random.default_rng(0).integers(0, 3, len(X)) ** 4.0
    sample = sensitivity_sample(as_points(X, weights), 4000, np.random.RandomState(0))
    assert sample.shape[0] <= 4000
    for centers in X[:3], X[:30], X[:300]:
        cost = weights @ reference.squared_distances(X, centers).min(axis=1)
        assert sample.nearest(centers).inertia == pytest.approx(cost, rel=0.05)


@pytest.mark.parametrize("n_heavy", [3, 12])
@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_large_data_with_few_rows_that_weigh_anything(n_heavy):
    X, weights = mixture(50_000, 2, 4), np.arange(50_000) < n_heavy
    model = KMeans(8, random_state=0).fit(X, sample_weight=weights)
    assert len(set(model.labels_[:n_heavy])) == min(n_heavy, 8)


@pytest.mark.parametrize("name", ["s1", "s2", "s3", "s4", "a3", "unbalance"])
def test_twenty_seeds_find_every_true_group(name):
    X, groups = benchmark(name)
    centers = np.array([X[groups == group].mean(axis=0) for group in np.unique(groups)])
    for seed in range(20):
        assert finds_every_group(KMeans(len(centers), random_state=seed).fit(X), centers)


def test_thorough_comes_close_to_the_best_known_optima():
    excesses = []
    with open(shared_file("best_known.csv")) as file:
        for case in csv.DictReader(file):
            model = KMeans(int(case["k"]), search="thorough", random_state=0)
            inertia = model.fit(benchmark(case["dataset"])[0]).inertia_
            excesses.append(inertia / float(case["objective"]) - 1)
    assert np.quantile(excesses, 0.9) <= 0.001
    assert max(excesses) <= 0.003


def test_equal_clusters_are_ordered_by_a_late_column():
    X = np.zeros((3, 400))
    X[:, 300] = 5, -5, 0
    assert KMeans(3).fit(X).labels_.tolist() == [2, 0, 1]


@kernel
def merged(crew, totals, count):
    return merge(crew, totals, count, 0.0, totals.counts)


@pytest.mark.parametrize("d", [2, 9, 300])
@pytest.mark.parametrize("seed", range(8))
def test_merges_among_a_few_clusters_are_wards(seed, d):
    random = np.random.default_rng(seed)
    k = random.integers(3, 17)
    means, count = mixture(k, d, 3, seed), random.integers(1, k)
    X = means.repeat(random.integers(1, 6, k), axis=0)
    labels = hierarchy.cut_tree(hierarchy.ward(X), k - count).ravel()
    expected = np.array([X[labels == label].mean(axis=0) for label in range(k - count)])
    rows = as_points(X)
    found = merged(rows.data.crew, rows.points(k).assign(means), count)
    assert_allclose(found[found[:, 0].argsort()], expected[expected[:, 0].argsort()], atol=1e-12)
