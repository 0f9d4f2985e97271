"""KernelKMeans against the definition on the whole kernel matrix."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture
from scipy.spatial.distance import cdist
from shared_data import benchmark
from sklearn.datasets import make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import laplacian_kernel, pairwise_kernels, rbf_kernel
from threadpoolctl import threadpool_limits

from kentron import KernelKMeans, KMeans
from kentron.algorithms import kernel

X = mixture(300, 3, 4)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X))
both = pytest.mark.parametrize("kind", ["rbf", "neighbors"])


def circles(n, seed=0):
    return make_circles(n, factor=0.35, noise=0.05, random_state=seed)


def separates(data, **options):
    rows, truth = data
    labels = KernelKMeans(len(set(truth)), random_state=0, **options).fit_predict(rows)
    return adjusted_rand_score(truth, labels) == 1


@pytest.mark.parametrize("kind", ["rbf", "poly", "precomputed", laplacian_kernel])
def test_small_fits_are_exact(kind):
    named = kind in ("rbf", "poly")
    gram = pairwise_kernels(X, metric=kind, gamma=0.1) if named else laplacian_kernel(X)
    given = gram if kind == "precomputed" else X
    model = KernelKMeans(4, kernel=kind, gamma=0.1, random_state=0)
    model.fit(given, sample_weight=WEIGHTS)
    shares = np.eye(4)[model.labels_] * WEIGHTS[:, None]
    assert (np.diff(shares.sum(axis=0)) <= 0).all()
    shares /= shares.sum(axis=0)
    squared = gram.diagonal()[:, None] - 2 * gram @ shares + (shares.T @ gram @ shares).diagonal()
    assert_array_equal(model.labels_, squared.argmin(axis=1))
    assert_allclose(model.inertia_, WEIGHTS @ squared.min(axis=1))
    assert_array_equal(model.predict(given[:50]), model.labels_[:50])
    if given is X:
        assert_allclose(model.means_, shares.T @ X)


@pytest.mark.parametrize("gamma", [1e-7, 0.1, 1e6])
@pytest.mark.parametrize("k", [2, 40])
def test_no_single_row_would_rather_move(gamma, k):
    weights = np.random.default_rng(0).lognormal(0, 2, len(X))
    model = KernelKMeans(k, gamma=gamma, random_state=0).fit(X, sample_weight=weights)
    members = (model.labels_[:, None] == np.arange(k)) * weights[:, None]
    sizes, gram = members.sum(axis=0), np.expm1(-gamma * cdist(X, X, "sqeuclidean"))
    shares = members / sizes
    squared = (shares.T @ gram @ shares).diagonal() - 2 * gram @ shares
    own, rest = squared[np.arange(len(X)), model.labels_], sizes[model.labels_] - weights
    joining = np.where(members > 0, np.inf, squared * sizes / (sizes + weights[:, None]))
    assert (joining.min(axis=1) * rest >= (own - 1e-12) * sizes[model.labels_]).all()
    assert_allclose(model.inertia_, weights @ own, rtol=1e-7)
    assert_array_equal(model.predict(X), model.labels_)


def test_the_linear_kernel_is_k_means():
    plain = KMeans(4, random_state=0).fit(X)
    model = KernelKMeans(4, kernel="linear", random_state=0).fit(X)
    assert_array_equal(model.predict(X), plain.labels_)
    assert model.inertia_ == plain.inertia_
    through_features = KernelKMeans(4, kernel="precomputed", random_state=0).fit(X @ X.T)
    assert_array_equal(through_features.labels_, plain.labels_)
    assert_allclose(through_features.inertia_, plain.inertia_)


@both
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e160, 0), (1e-160, 0), (1e3, 1.7e9)])
@pytest.mark.filterwarnings("error")
def test_circles_at_any_scale(kind, scale, shift):
    rows, truth = circles(400)
    assert separates((rows * scale + shift, truth), kernel=kind)


def test_the_default_separates_atom():
    assert separates(benchmark("atom"))


@pytest.mark.parametrize("name", ["chainlink", "jain", "spiral", "moons"])
def test_neighbors_follow_chains(name):
    data = make_moons(600, noise=0.05, random_state=0) if name == "moons" else benchmark(name)
    assert separates(data, kernel="neighbors")


def test_neighbors_in_many_columns_with_an_outlier_and_spare_parts():
    rows, truth = make_moons(400, noise=0.04, random_state=0)
    rows = np.vstack([rows, [[-30, 0]], rows[truth == 1][:20] / 100 + [5, 0]])
    truth = np.concatenate([truth, [0], [1] * 20])
    assert separates((np.tile(rows, 10), truth), kernel="neighbors")


@both
def test_many_rows_in_little_memory(kind):
    data = circles(200_000)
    assert separates(circles(3000), kernel=kind)
    tracemalloc.start()
    try:
        assert separates(data, kernel=kind)
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


def test_a_large_precomputed_kernel():
    rows, truth = circles(1200)
    assert separates((rbf_kernel(rows, gamma=3), truth), kernel="precomputed")


def test_a_kernel_that_is_not_positive_semidefinite():
    rows, truth = circles(200)
    assert separates((rbf_kernel(rows, gamma=3) - 1, truth), kernel="precomputed")


@both
@pytest.mark.parametrize("n_rows", [900, 3000])
def test_threads_change_no_bit(kind, n_rows):
    rows, fits = mixture(n_rows, 5, 4), []
    for n in 1, 2:
        with threadpool_limits(n):
            fits.append(kernel.fit(rows, 4, kernel=kind, random_state=0, n_jobs=n))
    assert_array_equal(fits[0].distances, fits[1].distances)


@pytest.mark.parametrize("kind", ["rbf", "poly", "linear", "neighbors"])
def test_the_record_predicts_from_a_file_without_pickles(kind, tmp_path):
    found = kernel.fit(X, 4, kernel=kind, random_state=0)
    np.savez(tmp_path / "model.npz", **found._asdict())
    with np.load(tmp_path / "model.npz") as stored:
        model = kernel.KernelSolution(**{name: stored[name][()] for name in stored})
    again = kernel.predict(X, model)
    assert_array_equal(again.labels, found.labels)
    assert_allclose(again.distances, found.distances)


@both
def test_rows_of_weight_zero_change_nothing(kind):
    model = KernelKMeans(4, kernel=kind, random_state=0)
    padded = model.fit_predict(np.vstack([X, X + 1e6]), sample_weight=np.arange(600) < 300)
    assert_array_equal(padded[:300], model.fit_predict(X))


@both
def test_fewer_distinct_rows_than_clusters(kind):
    with pytest.warns(ConvergenceWarning, match="Only 3 of 5"):
        model = KernelKMeans(5, kernel=kind).fit(np.repeat([[1.0], [4], [9]], 5, axis=0))
    assert model.inertia_ < 1e-12


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"kernel": "precomputed"}, X, "must be square"),
        ({"kernel": "precomputed"}, np.triu(np.ones((9, 9))), "symmetric"),
        ({"kernel": lambda a, b: 1.0}, X, "a value for each row"),
        ({"kernel": "poly", "gamma": 1}, X * 1e100, "NaN or infinity"),
        ({"gamma": 0}, X, "gamma"),
        ({"n_landmarks": 10**6}, np.zeros((10**5, 1)), "too much memory"),
    ],
)
def test_bad_input(options, rows, message):
    with pytest.raises(ValueError, match=message):
        KernelKMeans(2, **options).fit(rows)


@pytest.mark.parametrize("thin", [False, True])
def test_neighbors_in_many_columns_that_one_graph_links(thin):
    """Clouds take the filtered eigenvectors. For thin shapes those give way to the factors."""
    random, truth = np.random.default_rng(0), np.arange(1500) % 3
    X = random.normal(size=(1500, 8)) + 4.5 * np.eye(8)[truth]
    if thin:
        X, truth = make_moons(1500, noise=0.08, random_state=0)
        X = X @ np.linalg.qr(random.normal(size=(8, 2)))[0].T
    labels = KernelKMeans(len(set(truth)), kernel="neighbors", random_state=0).fit_predict(X)
    assert adjusted_rand_score(truth, labels) > 0.95
