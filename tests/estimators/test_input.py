"""Every form of good input gives one result, and bad input an error that says where."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from scipy import sparse

from kentron import KMeans, MiniBatchKMeans, SphericalKMeans, kmeans_plusplus
from kentron.backends.checks import is_narrow

X = np.round(mixture(700, 5, 4) * 4 + 60)


def fit(rows, sample_weight=None, **options):
    model = KMeans(**{"n_clusters": 4, "random_state": 0, **options})
    return model.fit(rows, sample_weight=sample_weight)


FORMS = {
    "list": X.tolist(),
    "Fortran order": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": X[::-1].copy()[::-1],
    "unaligned": np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "pandas": pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
    "Polars": pl.DataFrame(X).cast({"column_0": pl.UInt8}),
    **{name: X.astype(name) for name in ("int8", "uint16", "int64", "float16", ">f8", "g", "O")},
}


@pytest.mark.parametrize("form", FORMS)
def test_dense_forms(form):
    assert_same_fit(fit(FORMS[form]), fit(X))


def test_a_read_only_memory_map(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    assert_same_fit(fit(np.load(tmp_path / "rows.npy", mmap_mode="r")), fit(X))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_sparse_forms(form):
    thin = X * (X > 60)
    model = fit(sparse.csr_matrix(thin).asformat(form))
    assert_array_equal(model.labels_, fit(thin).labels_)
    expected = np.sqrt(reference.squared_distances(thin, model.cluster_centers_))
    assert_allclose(model.transform(sparse.csr_matrix(thin).asformat(form)), expected, rtol=1e-12)


def test_unsorted_and_repeated_sparse_entries_are_summed_in_a_copy():
    messy = sparse.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 0], [0, 3, 3, 4]), shape=(3, 2))
    assert fit(messy, n_clusters=1).cluster_centers_.tolist() == [[2, 4 / 3]]
    assert messy.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_a_sparse_matrix_of_zeros():
    assert fit(sparse.csr_array((5, 3)), n_clusters=2).inertia_ == 0


@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize("asked", [np.float32, np.float64])
def test_predict_and_transform_take_either_float_type(fitted, asked):
    model = fit(X.astype(fitted))
    assert model.cluster_centers_.dtype == fitted
    assert_array_equal(model.predict(X.astype(asked)), model.labels_)
    distances = model.transform(X.astype(asked))
    assert distances.dtype == asked
    assert_allclose(distances**2, reference.squared_distances(X, model.cluster_centers_), rtol=1e-6)


@pytest.mark.parametrize("store", [np.asarray, np.float32, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (333, 2), (699, 4)])
def test_a_value_that_is_not_finite_is_located(row, column, value, name, store):
    bad = X.copy()
    bad[row, column] = value
    model = fit(store(X))
    for call in fit, model.predict, model.transform, model.score, lambda A: kmeans_plusplus(A, 2):
        with pytest.raises(ValueError, match=f"{name} in row {row}, column {column}"):
            call(store(bad))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.r_[np.ones(699), -1], "-1.0 in row 699"),
        (np.r_[1, np.nan, np.ones(698)], "nan in row 1 "),
        (np.zeros(700), "zero in every row"),
        (np.ones(3), r"sample_weight has shape \(3,\)"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        fit(X, weights)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_clusters", 2.5),
        ("n_clusters", 701),
        ("init", "best"),
        ("init", 3),
        ("init", np.full((4, 5), np.nan)),
        ("n_init", 0),
        ("n_init", "many"),
        ("max_iter", 0),
        ("tol", -1),
        ("tol", np.nan),
        ("verbose", "yes"),
        ("random_state", -1),
        ("copy_x", None),
        ("algorithm", "full"),
        ("search", True),
        ("precompute_distances", "yes"),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        fit(X, **{name: value})


def test_wrong_shapes():
    with pytest.raises(ValueError, match="Reshape your data"):
        fit(X[:, 0])
    with pytest.raises(ValueError, match="X has 4 features, but KMeans is expecting 5"):
        fit(X).predict(X[:, :4])
    rebuilt = KMeans(4)
    rebuilt.cluster_centers_ = X[:4]
    with pytest.raises(ValueError, match="number of features"):
        rebuilt.predict(X[:, :4])


def test_a_sparse_matrix_with_a_column_out_of_range():
    damaged = sparse.csr_array(X)
    damaged.indices[7] = 10**6
    with pytest.raises(ValueError, match="column index is out of range"):
        fit(damaged)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16])
def test_large_narrow_input_is_not_copied(dtype, tmp_path):
    np.save(tmp_path / "rows.npy", np.clip(mixture(70_001, 67, 9) * 9 + 99, 0, 255).astype(dtype))
    narrow = np.load(tmp_path / "rows.npy", mmap_mode="r")
    wide = narrow.astype(float)
    model = fit(narrow, n_clusters=80)
    assert_same_fit(model, fit(wide, n_clusters=80))
    if is_narrow(narrow):  # float16 needs the processor's help
        tracemalloc.start()
        assert_array_equal(fit(narrow, n_clusters=80).predict(narrow), model.labels_)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < wide.nbytes / 4
    for variant in SphericalKMeans, MiniBatchKMeans:
        fits = (variant(3, max_iter=2, random_state=0).fit(rows) for rows in (narrow, wide))
        assert_array_equal(*(one.cluster_centers_ for one in fits))
