import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from scipy import sparse

from kentron import SphericalKMeans

X = mixture(800, 11, 5, apart=0.7)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_steps_are_the_textbooks(storage):
    rows = X * (np.abs(X) > 0.5)
    centers = unit(rows[:5])
    for _ in range(6):
        labels = (rows @ centers.T).argmax(axis=1)
        centers = unit(np.array([unit(rows)[labels == j].sum(axis=0) for j in range(5)]))
    model = SphericalKMeans(5, init=rows[:5], max_iter=6, tol=0).fit(storage(rows))
    assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    assert_allclose(model.transform(storage(rows)), 1 - unit(rows) @ centers.T, atol=1e-12)
    assert model.inertia_ == pytest.approx((1 - (unit(rows) @ centers.T).max(axis=1)).sum())


def test_row_lengths_change_nothing():
    random, model = np.random.default_rng(0), SphericalKMeans(5, random_state=0).fit(X)
    doubled = np.ldexp(X, random.integers(-900, 900, (len(X), 1)))
    assert_same_fit(SphericalKMeans(5, random_state=0).fit(doubled), model)
    stretched = X * 10 ** random.uniform(-300, 300, (len(X), 1))
    assert_array_equal(SphericalKMeans(5, random_state=0).fit_predict(stretched), model.labels_)


def test_float32_stays_float32():
    model = SphericalKMeans(5, random_state=0).fit(rows := X.astype(np.float32) * 1e30)
    assert model.cluster_centers_.dtype == np.float32
    assert_array_equal(model.predict(rows), model.labels_)
    assert model.score(rows) == -model.inertia_


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_row_of_zeros_moves_no_center(storage):
    rows = np.array([[1, 0], [2, 0.1], [0, 1], [0.1, 3], [0, 0]])
    model = SphericalKMeans(2, random_state=0).fit(storage(rows))
    without = SphericalKMeans(2, random_state=0).fit(rows[:4])
    assert_allclose(model.cluster_centers_, without.cluster_centers_)
    assert (model.labels_[4], model.distances_[4]) == (0, 1)
    assert_array_equal(model.predict(storage(rows)), model.labels_)


def test_rows_that_cancel_out():
    model = SphericalKMeans(1).fit([[0, 1], [0, -1]])
    assert np.linalg.norm(model.cluster_centers_) == 1
    assert model.inertia_ == pytest.approx(2)


def test_what_has_no_direction_is_refused():
    with pytest.raises(ValueError, match="No row has a direction"):
        SphericalKMeans(2).fit(np.zeros((4, 2)))
    with pytest.raises(ValueError, match="Row 1 of the initial centers is all zeros"):
        SphericalKMeans(2, init=[[1, 0], [0, 0]]).fit(np.eye(2))


def test_a_model_from_centers_of_any_length():
    model = SphericalKMeans(2)
    model.cluster_centers_ = np.array([[100.0, 0], [0, 0.1]])
    assert model.predict([[2, 1], [1, 2]]).tolist() == [0, 1]
