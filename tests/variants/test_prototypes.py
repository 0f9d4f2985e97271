import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture

from kentron import KPrototypes
from kentron.algorithms import prototypes

PEOPLE = {
    "age": [20, 24, 22, 60, 64],
    "ride": ["bus", "bus", "bike", None, None],
    "member": [True, True, False, False, False],
}


def costs(X, centers, n_numeric, gamma):
    gaps = X[:, None] - centers
    return (gaps[..., :n_numeric] ** 2).sum(axis=2) + gamma * (gaps[..., n_numeric:] != 0).sum(
        axis=2
    )


@pytest.mark.parametrize("n_numeric", [0, 2])
@pytest.mark.parametrize("fineness", [0.5, 6])  # the second makes the one-hot rows sparse
def test_steps_are_the_textbooks(n_numeric, fineness):
    X = mixture(500, 6, 4, apart=1)
    X[:, n_numeric:] = (X[:, n_numeric:] * fineness).round()
    centers = X[:4].copy()
    for _ in range(5):
        labels = costs(X, centers, n_numeric, 3).argmin(axis=1)
        for cluster, column in np.ndindex(centers.shape):
            values, counts = np.unique(cells := X[labels == cluster, column], return_counts=True)
            centers[cluster, column] = (
                cells.mean() if column < n_numeric else values[counts.argmax()]
            )
    model = KPrototypes(4, categorical=range(n_numeric, 6), gamma=3, init=X[:4], max_iter=5).fit(X)
    assert_allclose(model.cluster_centers_, centers)
    assert_array_equal(model.labels_, costs(X, centers, n_numeric, 3).argmin(axis=1))
    assert model.inertia_ == pytest.approx(costs(X, centers, n_numeric, 3).min(axis=1).sum())
    X[::2, -1] = 99  # never seen
    assert_allclose(model.transform(X), costs(X, centers, n_numeric, 3))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(PEOPLE),
        pd.DataFrame(PEOPLE).astype({"ride": "category"}),
        pd.DataFrame(PEOPLE).convert_dtypes(),
        pd.DataFrame(PEOPLE).convert_dtypes().to_numpy(),
        pl.DataFrame(PEOPLE),
        pl.DataFrame(PEOPLE).cast({"ride": pl.Categorical}),
        list(zip(*PEOPLE.values(), strict=True)),
    ],
)
def test_straight_from_any_table(table):
    model = KPrototypes(2, random_state=0).fit(table)
    assert model.cluster_centers_.tolist() == [[22, "bus", True], [62, None, False]]
    assert model.categories_ == {1: ["bike", "bus", None], 2: [False, True]}
    assert model.gamma_ == pytest.approx(np.var(PEOPLE["age"]))
    assert model.inertia_ == pytest.approx(16 + 2 * model.gamma_)
    assert model.predict(table[2:]).tolist() == model.labels_[2:].tolist()


@pytest.mark.parametrize("categorical", ["all", ["age", "ride", 2], [0, 1, -1], [True] * 3])
def test_ways_to_name_the_categorical_columns(categorical):
    model = KPrototypes(2, categorical=categorical, random_state=0).fit(pd.DataFrame(PEOPLE))
    assert (list(model.categories_), model.gamma_, model.inertia_) == ([0, 1, 2], 1, 4)


@pytest.mark.parametrize("seed", range(3))
def test_no_other_category_would_improve_a_center(seed):
    X = np.random.default_rng(seed).integers(4, size=(300, 6))
    model = KPrototypes(5, categorical="all", random_state=seed).fit(X)
    for cluster, column, category in np.ndindex(5, 6, 4):
        centers = model.cluster_centers_.copy()
        centers[cluster, column] = category
        assert costs(X, centers, 0, 1).min(axis=1).sum() >= model.inertia_


def test_the_unit_of_the_numbers_changes_no_label():
    X = mixture(400, 4, 5, apart=1)
    X[:, 2:] = X[:, 2:].round()
    model = KPrototypes(5, categorical=[2, 3], random_state=0)
    assert_array_equal(model.fit_predict(X), model.fit_predict(X * [2.0**-70, 2.0**-70, 1, 1]))
    with pytest.raises(ValueError, match="Standardize"):
        model.fit(X * 1e160)


@pytest.mark.parametrize("seed", range(5))
def test_no_cluster_stays_empty(seed):
    rows = [(number, "abc"[at % 3]) for at, number in enumerate([*range(9), 10_000])]
    assert len(set(KPrototypes(6, random_state=seed).fit_predict(rows))) == 6


def test_a_missing_category_is_a_category():
    rows = [(0, "a"), (1, None), (10, "b"), (11, "b")]
    assert KPrototypes(2, random_state=0).fit_predict(rows).tolist() == [0, 0, 1, 1]


def test_the_record_alone_predicts():
    X = np.array([[0, 0.5], [1, np.nan], [1, np.nan], [10, -7], [11, -7]])
    found = prototypes.fit(X, 2, categorical=[1], random_state=0)
    assert_array_equal(found.centers, [[2 / 3, np.nan], [10.5, -7]])
    again = prototypes.predict(X, found.centers, found.gamma, found.n_levels, found.levels)
    assert (again.labels.tolist(), again.inertia) == ([0, 0, 0, 1, 1], found.inertia)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"categorical": ["rider"]}, {}, "'categorical' parameter .* Got 'rider'"),
        ({"categorical": [3]}, {}, "indices of the 3 columns"),
        ({"categorical": ["member"]}, {}, "Column 'ride' does not hold numbers"),
        ({"gamma": 0}, {}, "'gamma' parameter"),
        ({}, {"age": [1, None, 3, 4, 5]}, "NaN in row 1, column 0"),
        ({}, {"age": pd.date_range("2020", periods=5)}, "Column 'age' does not hold numbers"),
    ],
)
def test_bad_input_is_named(options, change, message):
    with pytest.raises(ValueError, match=message):
        KPrototypes(2, **options).fit(pd.DataFrame(PEOPLE | change))
