"""Every method, through `segment` and the model file."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import kentron
from kentron.segmentation.methods import METHODS, find_method

RNG = np.random.default_rng(0)
KINDS = np.repeat([0, 1, 2], 60)
POINTS = RNG.normal(np.array([[20, 2], [2, 20], [20, 20]])[KINDS])
TABLE = {
    "x": POINTS[:, 0],
    "y": POINTS[:, 1],
    "plan": np.array(["free", "pro", "team"])[np.where(RNG.random(180) < 0.8, KINDS, 0)],
    "paid": np.array(["no", "yes", "yes"])[KINDS],
}


def saved(result, folder):
    result.save(folder)
    return kentron.load(folder)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"geographic"}))
def test_a_method_finds_the_groups_and_its_model_gives_the_same_labels(method, tmp_path):
    result = kentron.segment(TABLE, 3, method=method)
    kept = result.labels >= 0
    assert adjusted_rand_score(KINDS[kept], result.labels[kept]) == 1
    model = saved(result, tmp_path)
    again = model.assign(TABLE)
    assert model.method == method
    assert np.array_equal(again.labels, result.labels)
    assert np.allclose(again.distances, result.distances)
    assert np.array_equal(again.outliers, result.outliers)
    assert METHODS[method].title in (tmp_path / "report.html").read_text(encoding="utf-8")
    if METHODS[method].takes_start:
        assert np.array_equal(kentron.segment(TABLE, from_model=model).labels, result.labels)
    else:
        with pytest.raises(ValueError, match="cannot keep the cluster numbers"):
            kentron.segment(TABLE, from_model=model)


def test_trimmed_rows_are_in_no_cluster_and_no_average(tmp_path):
    wild = RNG.uniform(200, 900, (8, 2)) * RNG.choice([-1, 1], (8, 2))
    result = kentron.segment(np.vstack([POINTS, wild]), method="trimmed", trim=8.5 / 188)
    assert np.flatnonzero(result.labels < 0).tolist() == list(range(180, 188))
    assert result.sizes.tolist() == [60, 60, 60]
    means = [POINTS[result.labels[:180] == cluster, 0].mean() for cluster in range(3)]
    assert np.allclose(result.profiles["column 1"], means)
    assert saved(result, tmp_path).assign(np.array([[11.0, 11.0]])).labels.tolist() == [-1]
    written = pl.read_csv(tmp_path / "labels.csv")[180:]
    assert (written["cluster"] == -1).all()
    assert written["outlier"].all()
    assert "in no cluster" in result.to_html()


def test_spherical_ignores_the_lengths_of_rows():
    stretched = POINTS * RNG.lognormal(0, 2, (180, 1))
    result = kentron.segment(stretched, method="spherical")
    assert adjusted_rand_score(KINDS, result.labels) == 1


def test_spherical_scales_columns_of_several_kinds():
    table = TABLE | {"income": [f"${value:.0f}" for value in RNG.normal(5e4, 1e4, 180)]}
    assert adjusted_rand_score(KINDS, kentron.segment(table, 3, method="spherical").labels) > 0.9


def test_prototypes_have_modes_for_centers():
    result = kentron.segment(TABLE, 3, method="kprototypes", columns=["plan", "paid"])
    expected = {"plan = free, paid = no", "plan = pro, paid = yes", "plan = team, paid = yes"}
    assert set(result.modes) == expected
    mismatches = (TABLE["plan"] == "free") & (KINDS > 0)
    assert np.allclose(result.distances, mismatches)


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        (None, make_circles(300, factor=0.35, noise=0.05, random_state=0)),
        ("neighbors", make_moons(500, noise=0.05, random_state=0)),
    ],
)
def test_kernels_follow_curved_shapes(kernel, data, tmp_path):
    X, shapes = data
    result = kentron.segment(X[:-50], 2, method="kernel", kernel=kernel)
    assert adjusted_rand_score(shapes, saved(result, tmp_path).assign(X).labels) == 1


def test_a_ring_and_its_core_have_different_names():
    X, is_core = make_circles(300, factor=0.35, noise=0.05, random_state=0)
    result = kentron.segment(X, 2, method="kernel")
    assert result.names[result.labels[is_core.argmax()]].endswith("compact")
    assert result.names[result.labels[is_core.argmin()]].endswith("spread out")


def test_isodata_decides_on_its_own_k():
    result = kentron.segment(TABLE, 7, method="isodata")
    assert result.features == ["x", "y"]
    assert (result.k, len(result.names)) == (3, 3)
    assert "starting from 7" in result.reason
    assert (result.stability().overlaps > 0.9).all()


def test_size_limits_count_wild_rows_too():
    X = np.vstack([POINTS[:130], [[1e6, 20]]])
    assert kentron.segment(X, 3, method="constrained", max_size=45).sizes.max() == 45
    assert kentron.segment(X, 3, method="constrained", min_size=30).sizes.min() == 30
    assert kentron.segment(X, 3, method="constrained").sizes.tolist() == [44, 44, 43]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dbscan"}, "Choose one of kmeans, minibatch"),
        ({"trim": 0.1}, "--trim goes with --method trimmed"),
        ({"method": "trimmed", "trim": 5}, "--trim must be a share"),
        ({"method": "kernel"}, "Give it with -k"),
        ({"method": "kernel", "k": 2, "kernel": "precomputed"}, "rbf, poly"),
        ({"method": "constrained", "k": 2, "max_size": 9}, "Raise --max-size to at least 90"),
        ({"method": "spherical", "k": 2, "columns": "x"}, "no direction"),
        ({"method": "geographic", "k": 2}, "a latitude and a longitude"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        kentron.segment(TABLE, **options)


def test_other_spellings_of_a_method():
    spellings = ["KMedians", "medians", "k-modes", "TrimmedKMeans", "mini-batch", "k-means"]
    keys = ["kmedians", "kmedians", "kprototypes", "trimmed", "minibatch", "kmeans"]
    assert list(map(find_method, spellings)) == keys
