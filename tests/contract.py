"""What every back end must do: give the answers of textbook Lloyd, and of a fit in memory."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture
from sklearn.exceptions import ConvergenceWarning

from kentron import KMeans, choose_k

A = np.array([[0.0], [2], [10], [14]])


class Contract:
    """A subclass says how rows get to its back end, and how results come back."""

    options = {}  # noqa: RUF012 (of the estimator)

    def place(self, X):
        raise NotImplementedError

    def fetch(self, result):
        return np.asarray(result)

    def fit(self, X, k, weights=None, **options):
        return KMeans(k, **options, **self.options).fit(self.place(X), sample_weight=weights)

    def check_against_textbook(self, X, start, n_steps=5, weights=None):
        model = self.fit(X, len(start), weights, init=start, max_iter=n_steps, tol=0)
        reference.assert_textbook_fit(model, X, start, n_steps, weights, self.fetch)

    def check_against_memory(self, X, k, weights=None, **options):
        model = self.fit(X, k, weights, random_state=0, **options)
        plain = KMeans(k, random_state=0, **options).fit(X, sample_weight=weights)
        assert_array_equal(self.fetch(model.labels_), plain.labels_)
        assert_allclose(model.cluster_centers_, plain.cluster_centers_, 1e-6)
        assert model.cluster_centers_.dtype == plain.cluster_centers_.dtype
        assert model.inertia_ == pytest.approx(plain.inertia_, rel=1e-6)
        assert model.n_iter_ == plain.n_iter_

    @pytest.mark.parametrize("dtype", [np.float64, np.float32])
    @pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (300, 3, 7), (257, 17, 33), (90, 70, 4)])
    def test_the_steps_are_the_textbooks(self, n, d, k, dtype):
        X = mixture(n, d, 5).astype(dtype)
        self.check_against_textbook(X, X[:k])

    def test_a_huge_value_leaves_the_others_their_digits_or_is_refused(self):
        near, start = mixture(90, 2, 3), np.array([[0.0, 0], [1, 1], [2, 2], [1e250, 0]])
        model = self.fit(np.r_[near, start[3:]], 4, init=start, max_iter=1)
        plain = KMeans(3, init=start[:3], max_iter=1).fit(near)
        assert_array_equal(self.fetch(model.labels_)[:-1], plain.labels_)
        assert model.inertia_ == pytest.approx(plain.inertia_)
        gaps = self.place(np.r_[near, np.full((60, 2), np.finfo(float).min)])
        for call in model.predict, model.transform, model.fit:
            with pytest.raises(ValueError, match="values over 1e307 beside ones as small as"):
                self.fetch(call(gaps))

    @pytest.mark.filterwarnings("ignore:Number of distinct clusters")
    @pytest.mark.parametrize("seed", range(6))
    def test_ties_duplicates_and_empty_clusters(self, seed):
        random = np.random.default_rng(seed)
        n, d, k = random.integers(30, 300), random.integers(1, 6), random.integers(2, 25)
        X = random.integers(-2, 3, (n, d)).astype(float)
        weights = random.integers(0, 4, n).astype(float) if seed % 2 else None
        self.check_against_textbook(X, X[:k], weights=weights)

    @pytest.mark.parametrize("seed", range(4))
    def test_offsets_scales_weights_and_far_starts(self, seed):
        random = np.random.default_rng(seed)
        X = (mixture(300, 5, 6, seed) + 100.0**seed) * 10.0 ** random.integers(-25, 25)
        X = X.astype(np.float32 if seed % 2 else np.float64)
        start = X[:9] * np.array([-50, -50, *[1] * 7], X.dtype)[:, None]
        weights = random.random(len(X)) ** 8 * (np.arange(len(X)) % 200 > 110)
        self.check_against_textbook(X, start, weights=weights)

    def test_a_wild_row_leaves_no_trace_in_the_sums(self):
        X = np.vstack([[[1e18, 0], [-1e18, 0]], mixture(200, 2, 3)])
        start = np.vstack([X[2:5], [[0, 4e18], [0, -5e18]]])
        model = self.fit(X, 5, init=start, max_iter=4, tol=0)
        assert_allclose(model.cluster_centers_, reference.lloyd(X, start, 4), rtol=1e-9)

    @pytest.mark.parametrize(("scale", "weight"), [(2.0**-700, 1e12), (2.0**600, 1e-300)])
    def test_extreme_magnitudes(self, scale, weight):
        model = self.fit(A * scale, 2, np.array([3, 1, 1, 3]) * weight, init=A[::2] * scale)
        assert_allclose(model.cluster_centers_.ravel() / scale, [0.5, 13], rtol=1e-15)
        assert_allclose(self.fetch(model.distances_) / scale, [0.5, 1.5, 3, 1], rtol=1e-14)
        assert self.fetch(model.predict(self.place(A * scale))).tolist() == [0, 0, 1, 1]

    def test_fewer_distinct_rows_than_clusters(self):
        with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
            model = self.fit(np.repeat([[0.1], [0.7], [1.3]], 7, axis=0), 5, tol=0)
        assert model.inertia_ == 0
        assert model.n_iter_ < 5

    @pytest.mark.parametrize(
        "options", [{}, {"search": "off"}, {"init": "random", "n_init": 3}, {"init": "box"}]
    )
    def test_a_small_fit_is_the_same_as_in_memory(self, options):
        self.check_against_memory(mixture(400, 3, 6), 6, **options)

    @pytest.mark.parametrize("weighted", [False, True])
    def test_a_fit_on_a_sample_is_the_same_as_in_memory(self, weighted):
        X = mixture(33_000, 2, 4, apart=30).astype(np.float32)
        X[5000:5020] += 3000
        weights = np.random.default_rng(0).integers(0, 3, len(X)) * 1.0 if weighted else None
        self.check_against_memory(X, 5, weights)

    def test_fewer_weighty_rows_than_clusters_among_many(self):
        X, weights = mixture(33_000, 1, 3), np.zeros(33_000)
        weights[[7, 20_000]] = 1
        with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
            assert self.fit(X, 3, weights, random_state=0).inertia_ == 0

    def test_predict_transform_and_score(self):
        X, new = mixture(200, 4, 3), mixture(150, 4, 3, seed=1)
        model, weights = self.fit(X, 3, random_state=0), np.arange(150.0) // 100
        squared = reference.squared_distances(new, model.cluster_centers_)
        assert_array_equal(self.fetch(model.predict(self.place(new))), squared.argmin(axis=1))
        assert_allclose(self.fetch(model.transform(self.place(new))) ** 2, squared, rtol=1e-12)
        assert model.score(self.place(new)) == pytest.approx(-squared.min(axis=1).sum())
        score = model.score(self.place(new), sample_weight=weights)
        assert score == pytest.approx(-squared.min(axis=1) @ weights)
        with pytest.raises(ValueError, match="3 features"):
            model.predict(self.place(new[:, :3]))

    def test_choose_k(self):
        X = mixture(500, 2, 3, apart=20)
        choice = choose_k(self.place(X), random_state=0, **self.options)
        assert choice.k == 3
        assert_array_equal(self.fetch(choice.labels), choose_k(X, random_state=0).labels)

    @pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
    def test_a_bad_value_is_named(self, value, name):
        X = mixture(100, 3, 2)
        X[2, 1] = value
        with pytest.raises(ValueError, match=f"contains {name} in row 2, column 1"):
            self.fit(X, 2)

    @pytest.mark.parametrize(
        ("k", "weights", "message"),
        [
            (5, None, "n_samples=4 should be >= n_clusters=5"),
            (2, np.zeros(4), "zero in every row"),
            (2, np.array([-1.0, 1, 1, 1]), "sample_weight is -1"),
            (2, np.ones(3), "one number a row"),
        ],
    )
    def test_other_bad_input(self, k, weights, message):
        with pytest.raises(ValueError, match=message):
            self.fit(A, k, weights)
