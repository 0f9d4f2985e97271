import numpy as np
import pytest
from shared_data import benchmark

from kentron import elbow

CURVES = "inertia", "distance", "variance_ratio"
A = [[0], [2], [10], [14]]


@pytest.mark.parametrize(
    ("curve", "values"),
    [("inertia", [131, 10]), ("distance", [22, 6]), ("variance_ratio", [np.inf, 10 / 121])],
)
def test_values(curve, values):
    assert elbow(A, [1, 2], curve=curve).values == pytest.approx(values)


@pytest.mark.parametrize("curve", CURVES)
def test_weights_act_like_repeats(curve):
    weighted = elbow(A, [1, 2, 3], curve=curve, sample_weight=[3, 1, 1, 3], random_state=0)
    repeated = elbow(np.repeat(A, [3, 1, 1, 3], axis=0), [1, 2, 3], curve=curve, random_state=0)
    assert weighted.values == pytest.approx(repeated.values)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("scale", [1, 1e160])
def test_finds_the_groups(curve, scale):
    random = np.random.default_rng(0)
    X = random.normal(0, 8, (6, 4)).repeat(50, axis=0) + random.normal(size=(300, 4))
    assert elbow(X * scale, curve=curve, random_state=0).k == 6
    assert elbow(X * scale, [8, 2, 4, 6, 10], curve=curve, random_state=0).k == 6


@pytest.mark.parametrize(("name", "k"), [("s1", 15), ("s3", 15), ("unbalance", 8), ("r15", 15)])
def test_public_sets(name, k):
    assert elbow(benchmark(name)[0], random_state=0).k == k


def test_a_straight_line_has_no_elbow():
    found = elbow(np.eye(8), range(1, 7), random_state=0)
    assert found.values == pytest.approx(8 - found.ks)
    assert found.k is None
    assert "no elbow" in found.reason
    assert elbow(np.eye(8), range(1, 9), random_state=0).k is None


@pytest.mark.parametrize("d", [1, 2, 10])
def test_gaussian_noise_has_no_elbow(d):
    assert elbow(np.random.default_rng(d).normal(size=(2000, d)), random_state=0).k is None


@pytest.mark.filterwarnings("error")
def test_curves_that_reach_zero():
    assert elbow([[1], [4], [9]] * 5, range(1, 6)).k == 3
    assert elbow(np.ones((9, 2))).k is None
    assert elbow([[5]]).k is None


def test_an_unknown_curve():
    with pytest.raises(ValueError, match="'inertia', 'distance', 'variance_ratio'"):
        elbow(A, curve="sse")
