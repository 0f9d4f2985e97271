"""What all the variants that are rules over the one loop have in common."""

import pickle
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentron import ConstrainedKMeans, KMedians, KPrototypes, SphericalKMeans, TrimmedKMeans

A = np.array([[0.0], [2], [10], [14]])
RANDOM_START = "a random start depends on the order of the rows, as in scikit-learn's own class"

# On A and its like, each of these has k-means' own answer.
LIKE_KMEANS = [
    KMedians,
    partial(TrimmedKMeans, trim=1e-9),
    partial(ConstrainedKMeans, size_min=1),
]
ALL = [
    SphericalKMeans,
    KMedians,
    TrimmedKMeans,
    partial(KPrototypes, categorical=[0]),
    partial(ConstrainedKMeans, size_min=40),
]


def table(n, seed=0):
    X = mixture(n, 3, 5, seed)
    X[:, 0] = X[:, 0].round()
    return X


@parametrize_with_checks(
    [
        SphericalKMeans(3),
        KMedians(3),
        TrimmedKMeans(3),
        KPrototypes(3),
        ConstrainedKMeans(3, size_min=1),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": RANDOM_START,
        "check_sample_weight_equivalence_on_sparse_data": RANDOM_START,
    },
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("variant", ALL)
@pytest.mark.parametrize("weighted", [False, True])
def test_one_seed_gives_the_same_bits_on_any_threads(variant, weighted):
    X = table(40_000)  # enough for a sample to stand in
    weights = np.random.default_rng(0).random(len(X)) if weighted else None
    one, three = (variant(5, random_state=0, n_jobs=n).fit(X, None, weights) for n in (1, 3))
    assert_same_fit(one, three)
    kept = one.labels_ >= 0
    sizes = np.bincount(one.labels_[kept], weights[kept] if weighted else None)
    assert (np.diff(sizes) <= 0).all()


@pytest.mark.parametrize("variant", ALL[:-1])
@pytest.mark.parametrize("max_iter", [1, 300])
def test_labels_and_cost_are_those_of_the_returned_centers(variant, max_iter):
    X = table(600)
    model = variant(7, n_init=3, max_iter=max_iter, random_state=0).fit(X)
    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.inertia_)
    assert_allclose(model.transform(X).min(axis=1), model.distances_, atol=1e-12)


@pytest.mark.parametrize("variant", ALL[:-1])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_weights_are_repeats(variant, scale):
    X, times = table(300), np.random.default_rng(0).integers(0, 4, 300)
    start = X[times > 0][:4]
    weighted = variant(4, init=start).fit(X, sample_weight=times * scale)
    repeated = variant(4, init=start).fit(X.repeat(times, axis=0))
    assert_array_equal(weighted.labels_.repeat(times), repeated.labels_)
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_ * scale, rel=1e-9, abs=0)


@pytest.mark.parametrize("variant", ALL)
def test_the_search_never_makes_it_worse(variant):
    X = mixture(1500, 3, 20, apart=8)
    X[:, 0] = X[:, 0] // 8
    costs = np.array(
        [
            [variant(20, search=search, random_state=seed).fit(X).inertia_ for seed in range(3)]
            for search in ("auto", "off")
        ]
    )
    assert (costs[0] <= costs[1] * (1 + 1e-9)).all()
    assert costs[0].sum() < costs[1].sum()


@pytest.mark.parametrize("variant", ALL)
def test_input_is_never_written_to(variant):
    X = table(300)
    arrays = X, X[:3].copy(), np.linspace(1, 2, 300)
    for array in arrays:
        array.flags.writeable = False
    model = variant(3, init=arrays[1]).fit(X, sample_weight=arrays[2])
    model.cluster_centers_.flags.writeable = False
    assert set(model.predict(X)) >= {0, 1, 2}


@pytest.mark.parametrize("variant", ALL)
def test_bad_input_is_named(variant):
    X = table(300)
    frame = pd.DataFrame(X, columns=list("abc"))
    with pytest.raises(ValueError, match="same order"):
        variant(2).fit(frame).predict(frame[["b", "a", "c"]])
    X[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 7, column 2"):
        variant(2).fit(X)


@pytest.mark.parametrize("variant", LIKE_KMEANS)
@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1e160, 0, float), (1e-170, 0, float), (1, 1.7e9, float), (1, 5.4e6, "f4"), (18, 0, "u1")],
)
def test_any_scale_and_offset(variant, scale, offset, dtype):
    X = (A * scale + offset).astype(dtype)
    for init in "k-means++", X[[0, 2]]:
        model = variant(2, init=init, random_state=0).fit(X)
        assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1, 1]
        assert_allclose(model.cluster_centers_[:, 0], np.array([1, 12]) * scale + offset, 1e-15)


@pytest.mark.parametrize("variant", [*LIKE_KMEANS, KPrototypes])
def test_rows_of_weight_zero_get_no_center(variant):
    for seed in range(10):
        model = variant(2, random_state=seed).fit([[0], [3], [500], [900]], None, [1, 1, 0, 0])
        assert model.cluster_centers_.ravel().tolist() == [0, 3]


@pytest.mark.parametrize("variant", [*LIKE_KMEANS, KPrototypes])
def test_a_start_that_leaves_a_cluster_empty(variant):
    model = variant(3, init=[[0], [11], [-500]]).fit([[0], [1], [10], [13]])
    assert len(set(model.labels_)) == 3


@pytest.mark.parametrize("variant", ALL[:-1])
def test_fewer_distinct_rows_than_clusters(variant):
    X = np.repeat([[1, 0.1], [4, 0.7], [9, 1.3]], 7, axis=0)
    for seed in range(3):
        with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
            model = variant(5, random_state=seed).fit(X)
        assert np.isfinite(model.cluster_centers_).all()
        assert model.inertia_ < 1e-28
        assert model.n_iter_ < 5


@pytest.mark.parametrize("variant", LIKE_KMEANS)
def test_a_model_built_from_saved_centers_predicts(variant):
    model = variant(2)
    model.cluster_centers_ = np.array([[1.0], [12]])
    assert model.predict(A).tolist() == [0, 0, 1, 1]


def test_the_example_draws_its_pictures(tmp_path, monkeypatch):
    examples = Path(__file__).parents[2] / "examples"
    monkeypatch.syspath_prepend(examples)
    runpy.run_path(examples / "variants.py")["main"](tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 5
