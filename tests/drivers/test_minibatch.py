"""MiniBatchKMeans. scikit-learn's own cases run in estimators/test_scikit_learn.py."""

import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture, nearest, squared_distances
from sklearn.exceptions import ConvergenceWarning

from kentron import MiniBatchKMeans

A, START = np.array([[0.0], [2], [10], [14]]), np.array([[0.0], [10]])


def test_a_center_is_the_mean_of_the_rows_that_chose_it():
    X, weights = mixture(600, 3, 4), np.random.default_rng(0).uniform(0.1, 5, 600)
    model = MiniBatchKMeans(4, init=X[:4], reassignment_ratio=0)
    centers, sums, totals = X[:4], np.zeros((4, 3)), np.zeros(4)
    for batch in np.split(np.arange(600), 12):
        labels = nearest(X[batch], centers)
        np.add.at(sums, labels, X[batch] * weights[batch, None])
        np.add.at(totals, labels, weights[batch])
        centers = sums / totals[:, None]
        model.partial_fit(X[batch], sample_weight=weights[batch])
        assert_allclose(model.cluster_centers_, centers)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_weights_keep_their_size_across_batches(first, scale):
    model = getattr(MiniBatchKMeans(1), first)([[0], [2]], sample_weight=scale)
    assert_allclose(model.partial_fit([[10], [12]], sample_weight=9 * scale).cluster_centers_, 10)


@pytest.mark.parametrize("batch_size", [2, 1024])
def test_small_data_uses_every_cluster(batch_size):
    X = np.arange(15.0)[:, None] ** 2
    for seed in range(10):
        model = MiniBatchKMeans(12, batch_size=batch_size, random_state=seed)
        assert len(set(model.fit_predict(X))) == 12


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        assert MiniBatchKMeans(5).fit(np.repeat([[1.0], [4], [9]], 5, axis=0)).inertia_ == 0


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(("scale", "shift"), [(1e160, 0), (1e-160, 0), (1, 1.7e9)])
def test_any_scale(method, scale, shift):
    model = getattr(MiniBatchKMeans(2, init=START * scale + shift), method)(A * scale + shift)
    assert_allclose((model.cluster_centers_ - shift) / scale, [[1], [12]])


def test_rows_of_weight_zero_get_no_center():
    X = np.vstack([mixture(5000, 2, 3), np.full((5000, 2), 1e6)])
    model = MiniBatchKMeans(3, random_state=0).fit(X, sample_weight=np.arange(10000) < 5000)
    assert np.abs(model.cluster_centers_).max() < 20


def test_a_stream_keeps_a_small_far_group_and_revives_an_unused_center():
    random = np.random.default_rng(0)
    model = MiniBatchKMeans(3, init=[[0], [1000], [-5000]])
    model.partial_fit([[0], [1], [1000]])
    for _ in range(5):
        model.partial_fit(random.normal(size=(500, 1)))
    assert model.cluster_centers_[1] == 1000
    assert np.abs(model.cluster_centers_[[0, 2]]).max() < 2


def test_a_stream_goes_on_from_centers_that_were_set():
    model = MiniBatchKMeans(2)
    model.cluster_centers_ = START
    assert model.partial_fit(A).cluster_centers_.tolist() == [[1], [12]]


def test_the_result_is_exact_repeats_and_beats_scikit_learns():
    X = mixture(30_000, 4, 12)
    model = MiniBatchKMeans(12, random_state=0, n_jobs=1).fit(X)
    assert_same_fit(model, MiniBatchKMeans(12, random_state=0, n_jobs=2).fit(X))
    assert_array_equal(model.labels_, nearest(X, model.cluster_centers_))
    assert_allclose(model.inertia_, squared_distances(X, model.cluster_centers_).min(axis=1).sum())
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert model.inertia_ <= sklearn.cluster.MiniBatchKMeans(12, random_state=0).fit(X).inertia_


def test_few_rows_need_no_batches_unless_asked():
    X = mixture(2000, 4, 12)
    model = MiniBatchKMeans(12, random_state=0).fit(X)
    asked = MiniBatchKMeans(12, random_state=0, max_no_improvement=None, max_iter=20).fit(X)
    assert (model.n_steps_, asked.n_steps_) == (1, 39)
    assert model.inertia_ <= 1.001 * asked.inertia_


def test_a_step_allocates_for_its_batch_only(monkeypatch):
    X, peaks = mixture(400_000, 2, 3), []

    def note(line):
        now, peak = tracemalloc.get_traced_memory()
        peaks.append(peak - now)
        tracemalloc.reset_peak()

    model = MiniBatchKMeans(3, random_state=0).fit(X[:5000]).set_params(verbose=1)
    monkeypatch.setattr("builtins.print", note)
    tracemalloc.start()
    try:
        model.fit(X, sample_weight=np.linspace(1, 2, len(X)))
    finally:
        tracemalloc.stop()
    assert max(peaks[1:]) < len(X)


@pytest.mark.parametrize("d", [2, 20])
def test_a_sorted_stream_finds_every_group(d):
    random = np.random.default_rng(0)
    truth = np.pad(10.0 * np.indices((3, 3)).reshape(2, -1).T, ((0, 0), (0, d - 2)))
    X = truth.repeat(2100, axis=0) + random.normal(size=(9 * 2100, d))
    model = MiniBatchKMeans(9, random_state=0)
    for batch in np.array_split(X, 40):
        model.partial_fit(batch)
    assert -model.score(X) < 1.05 * d * len(X)
