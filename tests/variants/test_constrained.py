import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import mixture, squared_distances
from scipy import sparse
from scipy.optimize import linprog

from kentron import ConstrainedKMeans


def least_cost(X, centers, weights, size_min, size_max):
    costs = (squared_distances(X, centers) * weights[:, None])[weights > 0]
    n, k = costs.shape
    rows = sparse.kron(sparse.eye(n), np.ones((1, k)))
    sizes = sparse.kron(np.ones((1, n)), sparse.eye(k))
    limits = np.repeat([size_max, -size_min], k)
    return linprog(costs.ravel(), sparse.vstack([sizes, -sizes]), limits, rows, np.ones(n)).fun


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(120))
def test_the_labels_are_those_of_the_linear_program(seed):
    random = np.random.default_rng(seed)
    n, k = random.integers(20, 400 if seed % 5 == 0 else 70), random.integers(2, 10)
    X = mixture(n, random.integers(1, 10), 3, seed)
    X = (X / 3).round() if seed % 3 == 0 else X
    weights = random.choice([0, 0.3, 1, 1, 7], n) if seed % 4 == 0 else np.ones(n)
    m = np.count_nonzero(weights)
    size_min = random.choice([0, m // k, random.integers(m // k + 1)])
    size_max = random.choice([m, -(-m // k), -(-m // k) + random.integers(5)])
    model = ConstrainedKMeans(k, size_min=size_min, size_max=size_max, random_state=seed)
    model.set_params(max_iter=random.choice([1, 2, 300]), init=random.choice(["box", "k-means++"]))
    model.fit(sparse.csr_array(X) if seed % 7 == 0 else X, sample_weight=weights)

    sizes = np.bincount(model.labels_[weights > 0], minlength=k)
    assert size_min <= sizes.min() <= sizes.max() <= size_max
    squared = squared_distances(X, model.cluster_centers_)[np.arange(n), model.labels_]
    assert model.inertia_ == pytest.approx(squared @ weights)
    best = least_cost(X, model.cluster_centers_, weights, size_min, size_max)
    assert model.inertia_ == pytest.approx(best, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_late_steps_on_more_rows_are_optimal_too(seed):
    """By then only the rows near a border are looked at."""
    X, weights = mixture(1500, 2, 4, seed), np.random.default_rng(seed).integers(1, 2 + seed, 1500)
    model = ConstrainedKMeans(6, size_min=240, size_max=255, max_iter=6, random_state=seed)
    model.fit(X, sample_weight=weights)
    best = least_cost(X, model.cluster_centers_, weights, 240, 255)
    assert model.inertia_ == pytest.approx(best, rel=1e-9)


def test_a_very_far_start_leaves_no_trace_in_the_prices():
    X = mixture(90, 2, 3)
    start = np.vstack([X[:2], [[1e15, 0]]])
    model = ConstrainedKMeans(3, size_min=25, init=start, max_iter=1).fit(X)
    assert model.inertia_ == pytest.approx(
        least_cost(X, model.cluster_centers_, np.ones(90), 25, 90)
    )


def test_equal_sizes_on_a_line_are_its_quantiles():
    X = np.random.default_rng(0).exponential(size=(20_000, 1))
    model = ConstrainedKMeans(10, size_max=2000, tol=0, random_state=0).fit(X)
    assert_allclose(model.cluster_centers_[:, 0], np.sort(X[:, 0]).reshape(10, -1).mean(axis=1))


def test_equal_rows_are_shared_out():
    model = ConstrainedKMeans(4, size_max=250, random_state=0).fit(np.ones((1000, 2)))
    assert np.bincount(model.labels_).tolist() == [250] * 4
    assert model.n_iter_ < 4


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"size_max": 2}, "2 x 2 < 5. Raise size_max to at least 3"),
        ({"size_min": 3}, "2 x 3 > 5. Lower size_min to at most 2"),
        ({"size_min": -1}, "'size_min' parameter must be an integer"),
        ({"size_max": 0.5}, "'size_max' parameter must be an integer"),
    ],
)
def test_limits_that_cannot_be_met(limits, message):
    with pytest.raises(ValueError, match=message):
        ConstrainedKMeans(2, **limits).fit(np.eye(5))


def test_new_rows_get_the_nearest_centers():
    model = ConstrainedKMeans(2, size_min=2, random_state=0).fit([[0], [2], [10], [14]])
    assert model.predict([[0], [1], [3]]).tolist() == [0, 0, 0]
