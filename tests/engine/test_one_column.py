"""Default and thorough fits on one column, where the best clusters can be found."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from kentron import KMeans

DRAWS = {
    "normal": lambda random, n: random.normal(size=n),
    "skewed": lambda random, n: random.lognormal(0, 2, n),
    "repeats": lambda random, n: random.integers(n // 2, size=n),
    "evenly spaced": lambda random, n: np.arange(n),  # many splits tie
    "equal pairs": lambda random, n: np.arange(n) // 2 * 10 + np.arange(n) % 2,
    "tight groups": lambda random, n: random.integers(7, size=n) * 100 + random.random(n),
    "far from zero": lambda random, n: 1e9 + random.random(n),
}


def least_inertia(values, k, weights=None):
    """By trying every start for the last of 1, 2, ... k intervals."""
    order, n = np.argsort(values), len(values)
    values, weights = values[order], np.ones(n) if weights is None else weights[order]
    costs = np.full((n + 1, n + 1), np.inf)
    for start in range(n):
        x, w = values[start:] - values[start], weights[start:]
        costs[start, start + 1 :] = np.cumsum(w * x * x) - np.cumsum(w * x) ** 2 / np.cumsum(w)
    least = costs[0]
    for _ in range(k - 1):
        least = (least[:, None] + costs).min(axis=0)
    return least[-1]


@pytest.mark.parametrize("kind", DRAWS)
def test_a_default_fit_on_few_values_is_the_best_there_is(kind):
    random = np.random.default_rng(0)
    for trial in range(20):
        n = int(random.integers(12, 120))
        values = random.permutation(DRAWS[kind](random, n)).astype(float)
        k = int(random.integers(2, len(np.unique(values))))
        weights = random.lognormal(size=n) if trial % 2 else None
        model = KMeans(k).fit(values[:, None], sample_weight=weights)
        assert_allclose(model.inertia_, least_inertia(values, k, weights), rtol=1e-6)


@pytest.mark.parametrize("kind", DRAWS)
@pytest.mark.parametrize("k", [3, 20])
def test_on_many_values_the_default_is_close_and_the_thorough_fit_is_the_best(kind, k):
    values = DRAWS[kind](np.random.default_rng(k), 1500).astype(float)
    X, least = values[:, None], least_inertia(values, k)
    model = KMeans(k).fit(X)
    assert model.inertia_ <= least * 1.003
    assert_array_equal(model.labels_, reference.nearest(X, model.cluster_centers_))
    assert_allclose(KMeans(k, search="thorough").fit(X).inertia_, least, rtol=1e-6)


@pytest.mark.parametrize("far", [1e3, 1e9, 1e18, 1e140])
def test_far_values_get_clusters_of_their_own_and_leave_the_rest_well_split(far):
    near = np.random.default_rng(0).normal(size=1500)
    model = KMeans(7, random_state=0).fit(np.r_[near, far, -far][:, None])
    assert_array_equal(np.bincount(model.labels_)[-2:], [1, 1])
    assert model.inertia_ <= least_inertia(near, 5) * 1.01


def test_weights_count_as_repeats_and_zero_as_absence():
    random = np.random.default_rng(0)
    X, counts = random.normal(size=(3000, 1)), random.integers(4, size=3000)
    X[counts == 0] *= 1e6
    weighted, repeated = KMeans(9).fit(X, sample_weight=counts), KMeans(9).fit(X.repeat(counts, 0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, rtol=1e-12)


@pytest.mark.parametrize(
    ("convert", "scale"),
    [(np.float32, 1), (np.uint8, 1), (sparse.csr_array, 1), (np.array, 1e300), (np.array, 1e-300)],
)
def test_type_and_scale_change_no_label(convert, scale):
    X = np.random.default_rng(0).binomial(255, 0.3, (500, 1)).astype(float)
    assert_array_equal(KMeans(6).fit(convert(X * scale)).labels_, KMeans(6).fit(X).labels_)


def test_a_sample_keeps_a_small_far_group():
    random = np.random.default_rng(0)
    X = np.r_[random.normal(size=100_000), 1000 + random.normal(size=5)][:, None]
    assert np.bincount(KMeans(4, random_state=0).fit(X).labels_)[-1] == 5
