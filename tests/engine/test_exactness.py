"""The exactness contract, against textbook Lloyd."""

import itertools

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from scipy import sparse

from kentron import KMeans

pytestmark = pytest.mark.filterwarnings("ignore:Number of distinct clusters")

BOTH_TYPES = pytest.mark.parametrize("dtype", [np.float64, np.float32])
BOTH_STORAGES = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def check_against_textbook(X, start, n_steps=6, weights=None, store=np.asarray):
    model = KMeans(len(start), init=start, max_iter=n_steps, tol=0)
    model.fit(store(X), sample_weight=weights)
    reference.assert_textbook_fit(model, X, start, n_steps, weights)
    assert_array_equal(model.predict(store(X)), model.labels_)
    return model


def some_rows(X, k, seed=0):
    return X[np.random.default_rng(seed).choice(len(X), k, replace=False)]


@BOTH_TYPES
@BOTH_STORAGES
@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33])
def test_every_size_around_the_tiles(d, dtype, store):
    sizes = (1, 2, 15, 16, 17, 31, 33, 63, 64, 65, 129, 255, 256, 257, 1025)
    for n, k in itertools.product(sizes, (1, 2, 5, 6, 7, 13, 32, 33)):
        if k <= n:
            X = mixture(n, d, 4, seed=n + k).astype(dtype)
            check_against_textbook(X, some_rows(X, k), 3, store=store)


@BOTH_TYPES
@BOTH_STORAGES
@pytest.mark.parametrize("d", [44, 47, 48, 49, 64, 111, 257])
def test_every_size_around_the_strips(d, dtype, store):
    for n, k in itertools.product((1, 3, 4, 5, 63, 64, 66, 131), (1, 2, 6, 7, 12, 13, 16, 17, 37)):
        if k <= n:
            X = mixture(n, d, 4, seed=n + k).astype(dtype)
            model = check_against_textbook(X, some_rows(X, k), 3, store=store)
            expected = reference.squared_distances(X, model.cluster_centers_)
            assert_allclose(
                model.transform(store(X)) ** 2, expected, rtol=np.finfo(dtype).eps * 500
            )


@BOTH_TYPES
@pytest.mark.parametrize(("n", "d", "k"), [(70_001, 2, 20), (9000, 24, 40), (700, 300, 9)])
def test_many_steps_with_most_rows_skipped(n, d, k, dtype):
    X = mixture(n, d, k).astype(dtype)
    check_against_textbook(X, some_rows(X, k), 25)


@BOTH_TYPES
@pytest.mark.parametrize("seed", range(40))
def test_ties_and_duplicates_on_a_grid(seed, dtype):
    random = np.random.default_rng(seed)
    n, d, k = random.integers(30, 600), random.integers(1, 12), random.integers(2, 25)
    X = random.integers(-2, 3, (n, d)).astype(dtype)
    weights = random.integers(0, 4, n).astype(float) if seed % 2 else None
    check_against_textbook(X, some_rows(X, k, seed), weights=weights)


@BOTH_TYPES
@BOTH_STORAGES
@pytest.mark.parametrize("seed", range(12))
def test_offsets_scales_weights_and_far_starts(seed, dtype, store):
    random = np.random.default_rng(seed)
    X = mixture(800, random.integers(1, 20), 6, seed) + 10.0 ** random.integers(0, 5)
    X *= random.random(X.shape[1]) < 0.9
    X = (X * 10.0 ** random.integers(-25, 25)).astype(dtype)
    start = some_rows(X, 9, seed)
    start[:2] *= -50
    weights = random.random(len(X)) ** 8 * (random.random(len(X)) < 0.9)
    check_against_textbook(X, start, weights=weights, store=store)


@BOTH_STORAGES
@pytest.mark.parametrize("d", [1, 3, 16, 100, 1500])
@pytest.mark.parametrize("far", [0, 1e3, 1e6])
def test_rows_a_hair_from_the_boundary(d, far, store):
    """float32 cannot tell these apart, least of all far from the bulk of the rows."""
    random = np.random.default_rng(d)
    centers = random.normal(size=(7, d)) + far
    a, b = centers[random.integers(7, size=(2, 3000))]
    hair = random.choice([-1, 1], (3000, 1)) * 10.0 ** random.uniform(-8, -2, (3000, 1))
    X = np.vstack([(a + b) / 2 + hair * (a - b), random.normal(size=(7000, d))])
    model = KMeans(7)
    model.cluster_centers_ = centers
    assert_array_equal(model.predict(store(X)), reference.nearest(X, centers))


@BOTH_STORAGES
@pytest.mark.parametrize("wild", [1e9, 1e18, 1e30, 1e100])
def test_wild_rows_leave_no_trace_in_the_sums_that_they_pass_through(wild, store):
    X = np.vstack([[[wild, 0], [-wild, 0]], mixture(500, 2, 3)])
    start = np.vstack([X[2:5], [[0, 4 * wild], [0, -5 * wild]]])
    for n_steps in range(1, 6):
        model = KMeans(5, init=start, max_iter=n_steps, tol=0).fit(store(X))
        assert_allclose(model.cluster_centers_, reference.lloyd(X, start, n_steps), rtol=1e-9)


def test_a_heavy_row_leaves_no_trace_in_the_weights():
    X = np.array([[4.0], [0], [1], [-30], [6], [7], [8], [9], [10], [11], [12], [13]])
    weights = np.array([1e18, 1, 1, 1e18, *[1] * 8])
    check_against_textbook(X, np.array([[0.0], [10]]), weights=weights)


@BOTH_TYPES
@BOTH_STORAGES
@pytest.mark.parametrize("weighted", [False, True])
def test_any_number_of_threads_and_no_cache_give_the_same_bits(weighted, dtype, store):
    X = store(mixture(40_000, 6, 12).astype(dtype))
    weights = np.random.default_rng(0).random(40_000) if weighted else None

    def fit(**options):
        return KMeans(12, random_state=0, **options).fit(X, sample_weight=weights)

    alone = fit(n_jobs=1)
    for n_jobs in range(2, 9):
        assert_same_fit(fit(n_jobs=n_jobs), alone)
    for precompute in True, False:
        assert_same_fit(fit(precompute_distances=precompute), alone)


@BOTH_STORAGES
@pytest.mark.parametrize(("n", "d", "k"), [(150, 3000, 5), (3000, 400, 40)])
def test_threads_that_share_out_the_clusters_give_the_same_bits(n, d, k, store):
    X = mixture(n, d, k, apart=0.3)
    X = store(X * (X > 1))
    alone = KMeans(k, random_state=0, n_jobs=1).fit(X)
    for n_jobs in 2, 3, 7:
        assert_same_fit(KMeans(k, random_state=0, n_jobs=n_jobs).fit(X), alone)


def test_sparse_distances_are_accurate_however_much_cancels():
    random = np.random.default_rng(0)
    centers = random.normal(size=(11, 60)) * (random.random((11, 60)) < 0.3)
    X = centers[random.integers(11, size=2000)]
    X *= 1 + random.normal(size=X.shape) * 10.0 ** random.uniform(-6, 1, (2000, 1))
    X[:11] = centers
    model = KMeans(11)
    model.cluster_centers_ = centers
    expected = reference.squared_distances(X, centers)
    assert_allclose(model.transform(sparse.csr_array(X)) ** 2, expected, rtol=1e-13)


@BOTH_STORAGES
@pytest.mark.parametrize("exponent", [-1000, -540, -200, -70, 70, 200, 540, 1000])
def test_scaling_by_a_power_of_two_changes_nothing(exponent, store):
    X = mixture(1500, 3, 8)
    plain, scaled = (KMeans(8, random_state=0).fit(store(np.ldexp(X, by))) for by in (0, exponent))
    assert_array_equal(scaled.labels_, plain.labels_)
    assert_array_equal(scaled.cluster_centers_, np.ldexp(plain.cluster_centers_, exponent))
    assert_array_equal(scaled.distances_, np.ldexp(plain.distances_, exponent))
    big = store(np.ldexp(X, exponent))
    assert_array_equal(scaled.predict(big), plain.labels_)
    assert_allclose(scaled.transform(big).min(axis=1), scaled.distances_, rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-42, 1e-30, 1e20, 2e37])
def test_float32_at_the_ends_of_its_range(scale):
    X = (mixture(500, 3, 5) * scale).astype(np.float32)
    model = KMeans(5, random_state=0).fit(X)
    assert_array_equal(model.labels_, reference.nearest(X, model.cluster_centers_))
    assert len(set(model.labels_)) == 5


@pytest.mark.parametrize("offset", [2.0**10, 2.0**20, -(2.0**30)])
def test_a_shift_changes_no_label(offset):
    X = np.round(mixture(3000, 4, 7) * 1024) / 1024
    plain, shifted = (KMeans(7, random_state=0).fit(X + by) for by in (0, offset))
    assert_array_equal(shifted.labels_, plain.labels_)


def test_means_are_accurate_at_a_huge_offset():
    steps = np.random.default_rng(0).integers(0, 10, (200_000, 1))
    center = KMeans(1).fit(steps + 1e15).cluster_centers_.item()
    assert center - 1e15 == pytest.approx(steps.mean(), abs=0.25)


def test_tiny_values_beside_a_constant_column():
    X = np.column_stack([np.ones(4), np.array([0, 2, 10, 14]) * 1e-200])
    assert KMeans(2, random_state=0).fit(X).labels_.tolist() == [0, 0, 1, 1]


@BOTH_STORAGES
def test_the_loop_gives_the_same_bits_in_python_as_compiled(store):
    X = mixture(3000, 4, 7)
    start = np.vstack([X[:8], X[:2] * 100])
    assert_same_fit(*(KMeans(10, init=start, verbose=verbose).fit(store(X)) for verbose in (0, 1)))
