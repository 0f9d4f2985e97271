"""Faults that users have reported against other k-means libraries."""

import pickle

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from kentron import KMeans, kmeans_plusplus


def column(*values, dtype=float):
    return np.array(values, dtype).reshape(-1, 1)


def centers_of(model):
    return model.cluster_centers_.ravel().tolist()


A, START = column(0, 2, 10, 14), column(0, 10)
UNIFORM = np.random.default_rng(0).random((2000, 2))


def test_five_textbook_points():
    model = KMeans(2, random_state=0).fit([[0, 2], [0, 0], [1, 0], [5, 0], [5, 2]])
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]
    assert model.inertia_ == pytest.approx(16 / 3)


def test_nine_textbook_points():
    X = [(3, 3), (4, 3), (5, 5), (4, 5), (5, 4), (3, 5), (21, 22), (18, 23), (20, 23)]
    assert centers_of(KMeans(2, random_state=0).fit(X)) == [4, 25 / 6, 59 / 3, 68 / 3]


def test_inertia_does_not_drift():
    X = np.tile(column(-0.3, 0.3, dtype=np.float32), (1_000_000, 1))
    assert KMeans(1).fit(X).inertia_ == pytest.approx(180000.01, abs=0.005)


def test_inertia_of_tight_clusters_does_not_cancel():
    X = column(*(big + tiny for big in (-64, 64) for tiny in (-(2**-10), 2**-10)), dtype=np.float32)
    assert KMeans(2, random_state=0).fit(X).inertia_ == 2**-18


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "X",
    [
        1.7e9 + column(0, 1, 2, 8, 9, 10),
        np.float32([[430000, 5400000 + north] for north in (0, 10, 20, 200, 210, 220)]),
    ],
    ids=["Unix times", "map coordinates"],
)
def test_large_offsets(X, store):
    model = KMeans(2, random_state=0).fit(store(X))
    assert model.labels_.tolist() == model.predict(store(X)).tolist() == [0, 0, 0, 1, 1, 1]


def test_values_whose_squares_overflow():
    model = KMeans(2, init=START * 1e160).fit(A * 1e160)
    assert model.labels_.tolist() == [0, 0, 1, 1]
    assert centers_of(model) == pytest.approx([1e160, 12e160])


def test_float16_sums_do_not_overflow():
    X = np.repeat(column(100, 102, 900, 904, dtype=np.float16), 1000, axis=0)
    assert centers_of(KMeans(2, random_state=0).fit(X)) == [101, 902]


def test_uint8_does_not_wrap_around():
    model = KMeans(2, random_state=0).fit(column(0, 3, 250, 255, dtype=np.uint8))
    assert (centers_of(model), model.inertia_) == ([1.5, 252.5], 17)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("init", ["k-means++", "random", "box"])
@pytest.mark.parametrize(("values", "times"), [((1, 4, 9), 5), ((0.1, 0.7, 1.3), 7)])
def test_fewer_distinct_rows_than_clusters(values, times, init, store):
    X = np.repeat(column(*values), times, axis=0)
    for seed in range(5):
        with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
            model = KMeans(5, init=init, tol=0, random_state=seed).fit(store(X))
        assert np.isfinite(model.cluster_centers_).all()
        assert_array_equal(model.cluster_centers_[model.labels_], X)
        assert model.n_iter_ <= 5


def test_elkan_and_lloyd_agree_when_clusters_run_empty():
    X = np.random.default_rng(0).standard_cauchy((300, 2))
    start = np.vstack([X[:10], [[1e4, 1e4], [-1e4, 1e4]]])
    lloyd, elkan = (KMeans(12, init=start, tol=0, algorithm=a).fit(X) for a in ("lloyd", "elkan"))
    assert_same_fit(lloyd, elkan)
    assert_allclose(lloyd.cluster_centers_, reference.lloyd(X, start, 100))


def test_a_row_of_weight_zero_is_as_good_as_absent():
    X = column(*np.arange(101) ** 1.1)
    without = KMeans(2, init=column(0, 1)).fit(X)
    model = KMeans(2, init=column(0, 1)).fit(np.vstack([X, [[1e6]]]), sample_weight=[1] * 101 + [0])
    assert centers_of(model) == centers_of(without) == pytest.approx([36.02, 117.42], abs=0.005)
    assert model.n_iter_ == without.n_iter_


def test_seeding_passes_over_rows_of_weight_zero():
    X, weights = column(0, 3, 500, 900), [1, 1, 0, 0]
    for seed in range(20):
        assert set(kmeans_plusplus(X, 2, sample_weight=weights, random_state=seed)[1]) == {0, 1}


@pytest.mark.parametrize("scale", [1e-300, 1e-12, 1, 1e12, 1e300])
def test_inertia_and_score_reflect_the_weights_as_given(scale):
    weights = np.array([3, 1, 1, 3]) * scale
    model = KMeans(2, init=START).fit(A, sample_weight=weights)
    assert centers_of(model) == pytest.approx([0.5, 13])
    assert model.inertia_ / scale == pytest.approx(15)
    assert model.score(A, sample_weight=weights) / scale == pytest.approx(-15)


def test_repeated_rows_act_as_weights():
    model = KMeans(2, init=START).fit(np.repeat(A, [3, 1, 1, 3], axis=0))
    assert (centers_of(model), model.inertia_) == ([0.5, 13], 15)


def test_the_callers_arrays_stay_as_they_were():
    given = mixture(600, 2, 3), np.random.default_rng(0).random(600), mixture(3, 2, 3, seed=1)
    X, weights, start = (array.copy() for array in given)
    KMeans(3, init=start, copy_x=False).fit(X, sample_weight=weights)
    for array, original in zip((X, weights, start), given, strict=True):
        assert_array_equal(array, original)


@pytest.mark.parametrize("copy_x", [True, False])
def test_read_only_arrays(copy_x):
    X, start = (np.frombuffer(array.tobytes()).reshape(-1, 1) for array in (A, START))
    model = KMeans(2, init=start, copy_x=copy_x).fit(X)
    model.cluster_centers_.flags.writeable = False
    assert model.predict(X).tolist() == [0, 0, 1, 1]


def test_one_seed_gives_the_same_numbers():
    X = mixture(1500, 2, 3)
    first, *others = (KMeans(3, n_init=10, random_state=0).fit(X) for _ in range(8))
    for other in others:
        assert_same_fit(other, first)


def test_one_and_two_threads_give_the_same_bits():
    X = np.random.default_rng(0).random((5000, 3), np.float32)
    assert_same_fit(*(KMeans(8, init=X[:8], n_jobs=n_jobs).fit(X) for n_jobs in (1, 2)))


def test_sparse_input_with_64_bit_indices():
    X = sparse.csr_array(A)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    assert centers_of(KMeans(2, init=START).fit(X)) == [1, 12]


def test_sparse_inertia_counts_the_zeros():
    assert KMeans(1).fit(sparse.csr_array([[4, 0], [0, 6]])).inertia_ == 26


def test_centers_are_the_means_of_the_labels():
    model = KMeans(6, tol=0, random_state=0).fit(UNIFORM)
    means = [UNIFORM[model.labels_ == cluster].mean(axis=0) for cluster in range(6)]
    assert_allclose(model.cluster_centers_, means, rtol=1e-13)
    assert_array_equal(model.labels_, reference.nearest(UNIFORM, model.cluster_centers_))


@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])
def test_tol_is_relative_to_the_variance(scale):
    plain, scaled = (KMeans(6, random_state=0).fit(UNIFORM * by) for by in (1, scale))
    assert_array_equal(scaled.labels_, plain.labels_)
    assert scaled.n_iter_ == plain.n_iter_


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(UNIFORM, columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        KMeans(2).fit(frame).predict(frame[["b", "a"]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "k"), [(1, 2), (3, 5), (100, 60)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_predict_finds_one_bad_value_anywhere(value, d, k, dtype):
    X = np.random.default_rng(0).normal(size=(700, d)).astype(dtype)
    model = KMeans(k, init=X[:k], max_iter=1).fit(X)
    for row in 0, 23, 64, 350, 699:
        bad = X.copy()
        bad[row, -1] = value
        for ask in model.predict, model.score:
            with pytest.raises(ValueError, match=f"row {row}, column {d - 1}"):
                ask(bad)


def test_predict_rescales_for_one_huge_row_and_for_tiny_centers():
    model = KMeans(2)
    model.cluster_centers_ = np.array([[0.0], [1e150]])
    X = np.vstack([np.arange(99.0)[:, None], [[1e160]]])
    assert model.predict(X).tolist() == [0] * 99 + [1]
    model.cluster_centers_ = np.array([[2e-200], [1e-200]])
    assert model.predict([[0.0]]).tolist() == [1]


def test_a_model_rebuilt_from_its_centers_predicts():
    model = KMeans(2)
    model.cluster_centers_ = column(1, 12)
    assert model.predict(A).tolist() == [0, 0, 1, 1]
    assert pickle.loads(pickle.dumps(KMeans(2).fit(A))).predict(A).tolist() == [0, 0, 1, 1]


def test_the_inertia_belongs_to_the_returned_centers():
    X = UNIFORM[:200]
    model = KMeans(7, n_init=5, max_iter=2, random_state=0).fit(X)
    cost = reference.squared_distances(X, model.cluster_centers_).min(axis=1).sum()
    assert model.inertia_ == pytest.approx(cost, rel=1e-12)


def test_an_empty_cluster_takes_the_farthest_row():
    model = KMeans(3, init=column(0, 11, -500)).fit(column(0, 1, 10, 13))
    assert (centers_of(model), model.inertia_) == ([0.5, 10, 13], 0.5)
