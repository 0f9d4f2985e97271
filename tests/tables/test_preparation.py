import calendar

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import skew, zscore
from sklearn import preprocessing

from kentron.tables.columns import read_columns
from kentron.tables.preparation import Preparation
from kentron.tables.reading import read_table
from kentron.tables.roles import Choices, choose_roles
from kentron.tables.scaling import fit_ruler
from kentron.tables.table import Reading

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def roles_of(data, **choices):
    table = read_table(data, Reading())
    roles = choose_roles(table, read_columns(table), Choices(**choices))
    return {name: role.reason or role.use for name, role in roles.items()}


def prepare(data, new=None, **choices):
    table = read_table(data, Reading())
    columns, choices = read_columns(table), Choices(**choices)
    preparation = Preparation.fit(columns, choose_roles(table, columns, choices), choices)
    if new is not None:
        columns = preparation.read(read_table(new, Reading()))
    return preparation.transform(columns)


def test_roles(rng):
    expected = {
        "CustomerID": (rng.permutation(10 * N)[:N], "identifier"),
        "Order No.": (rng.permutation(10 * N)[:N], "identifier"),
        "n": (rng.permutation(N) + 1000, "identifier"),
        "account": (rng.integers(10**11, 10**12, N), "identifier"),
        "email": ([f"u{i}@example.org" for i in range(N)], "identifier"),
        "amount paid": (rng.permutation(10 * N)[:N], "number"),
        "number of children": (rng.integers(0, 5, N), "number"),
        "unix time": (rng.integers(1.6e9, 1.7e9, N), "number"),
        "day": (np.datetime64("2024-01-01") + np.arange(N), "number"),
        "member": (rng.integers(0, 2, N), "category"),
        "Store Type": (rng.integers(1, 5, N), "category"),
        "region": (rng.choice(["north", "south", "east"], N), "category"),
        "town": ([f"t{i}" for i in rng.integers(0, 150, N)], "too many levels"),
        "remark": ([f"it was fine on day {i}" for i in range(N)], "free text; --text uses it"),
        "complaint": (["none" if i % 4 else f"box {i} torn" for i in range(N)], "too many levels"),
        "second email": (["" if i % 4 else f"{i}@x.org" for i in range(N)], "too many levels"),
        "studyid": (rng.permutation(10 * N)[:N], "identifier"),
        "version": (np.full(N, 3), "constant"),
        "country": (["US"] * (N - 1) + ["USA"], "nearly constant"),
        "blank": ([None] * N, "empty"),
        "sparse": (np.where(rng.random(N) < 0.1, rng.random(N), np.nan), "mostly empty"),
    }
    data = {name: values for name, (values, _) in expected.items()}
    assert roles_of(data) == {name: role for name, (_, role) in expected.items()}

    told = roles_of(data, columns="n,remark", categorical="number of children", weight="account")
    assert {name: role for name, role in told.items() if role != "as asked"} == {
        "n": "number",
        "remark": "text",
        "number of children": "category",
        "account": "weight",
    }
    assert roles_of({name: data[name] for name in ("CustomerID", "remark")})["remark"] == "text"
    with pytest.raises(ValueError, match=r"no column to cluster on: n \(identifier\), version"):
        roles_of({name: data[name] for name in ("n", "version")})


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [
        ("standard", preprocessing.StandardScaler),
        ("minmax", preprocessing.MinMaxScaler),
        ("robust", preprocessing.RobustScaler),
        ("none", preprocessing.FunctionTransformer),
    ],
)
def test_scales_match_scikit_learn(rng, scale, scaler):
    X = rng.normal([0, 50, -3e6], [1, 10, 1e4], (401, 3))
    np.testing.assert_allclose(prepare(X, scale=scale).X, scaler().fit_transform(X), atol=1e-9)


def test_only_skewed_amounts_get_a_logarithm(rng):
    amounts = np.sort(rng.lognormal(5, 1.2, N))
    ruler = fit_ruler(amounts)
    assert abs(skew(ruler.measure(amounts))) < 0.4
    assert not ruler.is_wild(amounts).any()
    assert not fit_ruler(amounts, log=False).log_unit
    with_typo = np.append(rng.normal(50, 10, N), 1e6)
    two_groups = np.append(rng.normal(10, 1, 340), rng.normal(100, 5, 60))
    for values in (with_typo, two_groups, rng.uniform(0, 1, N)):
        assert not fit_ruler(np.sort(values)).log_unit


@pytest.mark.parametrize("wild", [[1e6], [-999] * 12, [400, 500, -300]])
def test_wild_values_are_clipped_to_the_last_tame_one(rng, wild):
    tame = rng.normal(50, 10, N)
    features = prepare({"x": np.append(tame, wild)})
    assert features.is_wild.tolist() == [False] * N + [True] * len(wild)
    clipped = np.append(tame, np.clip(wild, tame.min(), tame.max()))
    np.testing.assert_allclose(features.X[:, 0], zscore(clipped), atol=1e-9)
    kept = prepare({"x": np.append(tame, wild)}, outliers="keep")
    np.testing.assert_allclose(kept.X[:, 0], zscore(np.append(tame, wild)), atol=1e-9)


def test_a_small_far_group_is_not_wild(rng):
    assert not prepare({"x": np.append(rng.normal(0, 1, N), rng.normal(40, 1, 12))}).is_wild.any()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(3, 300), st.sampled_from([-500, -20, 30, 500]))
def test_the_unit_of_measure_changes_no_feature(seed, n, power):
    values = np.sort(np.random.default_rng(seed).lognormal(0, seed % 3 + 0.1, n))
    scaled = values * 2.0**power
    np.testing.assert_allclose(
        fit_ruler(scaled).measure(scaled), fit_ruler(values).measure(values), atol=1e-9
    )


def test_a_gap_takes_the_median():
    assert prepare({"x": [1, 2, 10, None]}, scale="none").X[:, 0].tolist() == [1, 2, 10, 2]


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
@pytest.mark.parametrize("n_levels", [2, 5, 20])
def test_a_category_weighs_less_than_one_number(rng, scale, n_levels):
    data = {"x": rng.normal(0, 30, N), "kind": [f"k{i}" for i in rng.integers(0, n_levels, N)]}
    variances = prepare(data, scale=scale).X.var(axis=0)
    assert 0 < variances[1:].sum() < variances[0] / 4


def test_rare_and_unseen_levels_are_pooled():
    data = {"kind": ["a"] * 150 + ["b"] * 47 + ["x", "y", "z"]}
    a, b, x, y, unseen = prepare(data, new={"kind": [" A", "b", "x", "y", "new"]}).X
    np.testing.assert_allclose(pdist([a, b, x]), 1)
    np.testing.assert_array_equal([y, unseen], [x, x])


def test_without_a_pool_an_unseen_level_is_average():
    data = {"kind": ["a"] * 100 + ["b"] * 60 + ["c"] * 40}
    (unseen,) = prepare(data, new={"kind": ["new"]}).X
    np.testing.assert_allclose(unseen, prepare(data).X.mean(axis=0))


def load_curves(rng, names):
    hours = np.linspace(0, 1, len(names))
    curves = rng.uniform(1, 2, (N, 1)) * (2 + np.sin(6 * hours + rng.uniform(0, 6, (N, 1))))
    return curves, dict(zip(names, curves.T, strict=True))


@pytest.mark.parametrize(
    "names",
    [
        [f"h{hour}" for hour in range(24)],
        [f"{hour:02}:{minute}" for hour in range(12) for minute in ("00", "30")],
        [f"sales_{month}" for month in calendar.month_abbr[1:]],
    ],
)
def test_curves_are_scaled_as_one(rng, names):
    curves, data = load_curves(rng, names)
    ratios = pdist(prepare(data).X[:20]) / pdist(curves[:20])
    np.testing.assert_allclose(ratios, ratios[0])
    np.testing.assert_allclose(prepare(data, curves=False).X, zscore(curves), atol=1e-9)
    shapes = prepare(data, shape=True).X
    np.testing.assert_allclose(shapes / shapes[0].std(), zscore(curves, axis=1), atol=1e-9)


def test_a_gap_in_a_curve_is_bridged_and_a_flat_curve_has_no_shape():
    data = {"a": [1, 5, 0], "b": [None, 5, 2], "c": [3, 5, 9]}
    assert prepare(data, curves=True, scale="none").X[0].tolist() == [1, 2, 3]
    assert prepare(data, shape=True).X[1].tolist() == [0, 0, 0]


def test_numbered_questions_are_not_a_curve(rng):
    answers = rng.normal(size=(N, 1)) + rng.normal(size=(N, 12))
    assert set(roles_of({f"Q{i}": answers[:, i] for i in range(12)}).values()) == {"number"}


AGREEMENT = np.array(["Strongly disagree", "disagree", "Neither agree nor disagree", "Agree "])


@pytest.mark.parametrize(
    ("answers", "scores"),
    [
        ([*AGREEMENT, "5 - STRONGLY AGREE"], [1, 2, 3, 4, 5]),
        (["Never", "Sometimes", "Always"], [1, 3, 5]),
        (["Very dissatisfied", "Somewhat satisfied", "Very satisfied"], [1, 3.5, 5]),
        (["low", "medium", "high"], [2, 3, 4]),
    ],
)
def test_answers_in_words_keep_their_order(answers, scores):
    table = {"answer": list(map(str, answers)) * 5}
    assert prepare(table, scale="none").X[: len(scores), 0].tolist() == scores
    assert prepare(table, {"answer": [answers[2]]}, scale="none").X.tolist() == [[scores[2]]]
    assert roles_of(table, categorical="answer") == {"answer": "category"}


def test_a_scale_with_an_unknown_step_is_a_category():
    assert roles_of({"priority": ["low", "medium", "high", "urgent"] * 9})["priority"] == "category"


def test_a_rare_answer_on_a_short_scale_is_not_wild():
    assert not prepare({"stars": [5] * 200 + [4] * 190 + [3] * 8 + [1] * 2}).is_wild.any()


def test_the_time_of_logging_is_left_out_but_other_dates_are_not(rng):
    minutes = np.datetime64("2024-05-01", "ms") + 60_000 * np.arange(N)
    days = np.datetime64("2024-05-01") + np.arange(N)
    table = {"at": minutes, "Timestamp": rng.permutation(minutes), "seen": rng.permutation(minutes)}
    roles = roles_of(table | {"signup": days})
    assert list(roles.values()) == ["time stamp", "time stamp", "number", "number"]
    assert roles_of({"at": minutes}) == {"at": "number"}


def test_one_number_does_not_outweigh_many_categories(rng):
    kinds = np.array(["a", "b", "c"])[rng.integers(0, 3, N)]
    X = prepare({"noise": rng.normal(size=N), **dict.fromkeys("pqrstu", kinds)}).X
    assert X[:, 1:].var(axis=0).sum() > 1.5 * X[:, 0].var()
