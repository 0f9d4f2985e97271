import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import kentron
from kentron.segmentation.stability import best_overlaps

EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "examples" / "make_customers.py")
CUSTOMERS, KINDS = EXAMPLE["make_customers"](800)


@pytest.fixture(scope="module")
def result():
    return kentron.segment(CUSTOMERS)


def messages(topics, joiner):
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, len(topics), 150)
    texts = [joiner.join(rng.choice(topics[kind].split(), 5)) for kind in kinds]
    return {"message": texts}, kinds


ENGLISH = ["card lost stolen block replace", "parcel late courier track deliver"]
CHINESE = ["快递 物流 包装 发货 配送", "屏幕 电池 充电 相机 内存", "客服 态度 退款 售后 回复"]


def test_the_kinds_of_customer_are_found_and_the_typos_flagged(result):
    assert result.k == 4
    assert not result.verdict.is_continuum
    assert adjusted_rand_score(KINDS, result.labels) > 0.97
    assert result.outliers[[800 // 3, 800 // 2]].all()
    assert result.outliers.sum() < 8
    assert {"high basket", "high income"} <= set(result.names[3].split(", "))
    assert (result.stability().overlaps > 0.9).all()


def test_profiles_are_the_means_in_the_users_units(result):
    frame = pd.DataFrame(CUSTOMERS.to_dict(as_series=False))
    frame["discount"] = frame["discount"].str.rstrip("%").astype(float)
    groups = frame.groupby(result.labels)
    np.testing.assert_allclose(result.profiles["discount"], groups["discount"].mean())
    assert result.profiles["rows"].to_list() == groups.size().tolist()
    modes = groups["channel"].agg(lambda cells: cells.mode()[0])
    assert result.profiles["channel"].to_list() == modes.tolist()


def test_ignored_columns_are_still_described():
    result = kentron.segment(CUSTOMERS, 4, ignore=["orders", "channel"])
    assert {"orders", "channel"} <= set(result.profiles.columns) - set(result.features)
    assert not any("orders" in name for name in result.names)


@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_noise_is_called_a_continuum(draw):
    result = kentron.segment(getattr(np.random.default_rng(0), draw)(size=(500, 3)))
    assert result.verdict.is_continuum
    assert "continuum" in result.reason
    assert result.sizes.min() >= 25


def test_a_featureless_table_gets_few_parts():
    assert kentron.segment(np.random.default_rng(0).integers(1, 6, (200, 8))).k <= 4


def test_an_arbitrary_split_is_unstable():
    result = kentron.segment(np.random.default_rng(0).normal(size=(500, 6)), 5)
    assert (result.stability().overlaps < 0.6).all()


def test_a_small_clear_cluster_of_a_large_table_is_stable():
    X = np.random.default_rng(0).normal(size=(50_000, 2))
    X[:5] += 1000
    result = kentron.segment(X, 2, outliers="keep")
    assert result.sizes[1] == 5
    np.testing.assert_allclose(result.stability().overlaps, 1)


def test_overlaps_are_jaccard_indices():
    overlaps = best_overlaps(np.array([0, 0, 0, 1, 1]), np.array([2, 2, 0, 0, 0]), np.ones(5), 3)
    np.testing.assert_allclose(overlaps, [2 / 3, 2 / 3, 0])


@pytest.mark.parametrize("k", range(2, 9))
def test_a_typo_never_becomes_a_cluster(k):
    X = np.random.default_rng(k).normal(50, 10, (120, 4))
    X[7] *= 1000
    result = kentron.segment(X, k)
    assert result.outliers[7]
    assert result.sizes.min() > 3


def test_weights_act_like_repeated_rows():
    data = {"x": [0.0, 2, 10, 14], "w": [3, 1, 1, 3]}
    assert kentron.segment(data, 2, weight="w").profiles["x"].sort().to_list() == [0.5, 13]
    with pytest.raises(ValueError, match="Record 2 has the weight '-1'"):
        kentron.segment(data | {"w": [1, -1, 1, 2]}, 2, weight="w")


@pytest.mark.parametrize(("topics", "joiner"), [(ENGLISH, " "), (CHINESE, "")])
def test_text_is_clustered_by_topic(topics, joiner):
    data, kinds = messages(topics, joiner)
    result = kentron.segment(data, len(topics))
    assert adjusted_rand_score(kinds, result.labels) == 1
    for cluster, name in enumerate(result.names):
        assert set(name.split(", ")) <= set(topics[kinds[result.labels == cluster][0]].split())


def test_curves_by_level_and_by_shape():
    rng = np.random.default_rng(0)
    levels, peaks = rng.choice([1, 10], (200, 1)), rng.choice([8, 19], (200, 1))
    curves = levels * (3 + np.exp(-((np.arange(24) - peaks) ** 2) / 8) + rng.random((200, 24)) / 9)
    data = {f"{hour}h": curves[:, hour] for hour in range(24)}
    assert adjusted_rand_score(levels[:, 0], kentron.segment(data, 2).labels) == 1
    by_shape = kentron.segment(data, 2, shape=True)
    assert adjusted_rand_score(peaks[:, 0], by_shape.labels) == 1
    assert {name.split(",")[0] for name in by_shape.names} == {"peak at 8h", "peak at 19h"}


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (CUSTOMERS, {}),
        (CUSTOMERS, {"scale": "robust", "outliers": "keep", "categorical": "orders"}),
        (messages(CHINESE, "")[0], {}),
        (np.random.default_rng(0).normal(size=(90, 12)).cumsum(axis=1), {"shape": True}),
        (np.random.default_rng(0).lognormal(size=(90, 12)).cumsum(axis=1), {}),
    ],
    ids=["mixed", "options", "text", "shapes", "levels"],
)
def test_a_saved_model_gives_the_training_rows_their_labels_back(tmp_path, table, options):
    result = kentron.segment(table, 3, **options)
    result.save(tmp_path)
    model = kentron.load(tmp_path / "model.npz")
    for source in (table, tmp_path / "labels.csv"):
        again = model.assign(source)
        np.testing.assert_array_equal(again.labels, result.labels)
        np.testing.assert_array_equal(again.outliers, result.outliers)
        np.testing.assert_allclose(again.distances, result.distances)
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        assert arrays["format_version"] == 1
        assert json.loads(str(arrays["description"]))["names"] == result.names


def test_assign_matches_columns_by_name_one_row_at_a_time(result):
    shuffled = CUSTOMERS.select(CUSTOMERS.columns[:0:-1]).rename(str.upper)
    for row in range(5):
        alone = result.assign(shuffled[row])
        assert (alone.labels[0], alone.distances[0]) == (result.labels[row], result.distances[row])
    with pytest.raises(ValueError, match="lacks columns that the model needs: age"):
        result.assign(CUSTOMERS.drop("age"))
    with pytest.raises(ValueError, match="expects numbers in 'age'"):
        result.assign(CUSTOMERS.with_columns(age=pl.lit("old")))


def test_assign_copes_with_gaps_and_new_levels(result):
    assigned = result.assign(CUSTOMERS.with_columns(channel=pl.lit("fax"), income=None))
    assert (assigned.labels == result.labels).mean() > 0.97
    note = "channel: 800 rows with a level that the model has not seen, counted as average (fax)."
    assert note in assigned.notes


def test_an_ambiguous_new_date_is_read_like_the_old_ones_or_not_at_all(result):
    with pytest.raises(ValueError, match="--dates"):
        result.assign(CUSTOMERS[0].with_columns(signup=pl.lit("01/12/2020")))
    american = kentron.segment({"day": ["01/10/2020", "01/20/2020", "12/01/2020"]}, 2)
    assert american.assign({"day": ["01/12/2020"]}).labels.tolist() == [0]


def test_a_row_between_the_clusters_is_flagged_though_no_value_is_wild():
    rng = np.random.default_rng(0)
    result = kentron.segment(rng.normal(size=(200, 2)) + rng.choice([0, 30], (200, 1)), 2)
    assert result.assign([[0, 30], [30, 30]]).outliers.tolist() == [True, False]


def test_a_refit_keeps_the_cluster_numbers(result):
    later, kinds = EXAMPLE["make_customers"](800, seed=1)
    later = later.filter((kinds == 3) | (np.arange(800) % 4 == 0))
    refit = kentron.segment(later, from_model=result.model)
    assert refit.sizes.argmax() == 3
    assert (refit.labels == result.assign(later).labels).mean() > 0.97
    assert not np.allclose(refit.model.centers, result.model.centers)


@pytest.mark.parametrize(
    ("values", "k", "message"),
    [
        ([1.5, 2, 3], 4, "3 rows cannot form 4 clusters"),
        ([1, 4, 9] * 5, 5, "only 3 kinds of row"),
        ([1.5, 2, 3], 0, "k must be from 1"),
        ([1.5, 2], None, "too few to choose k"),
    ],
)
def test_an_impossible_k(values, k, message):
    with pytest.raises(ValueError, match=message):
        kentron.segment({"x": values}, k)


@pytest.mark.parametrize("seed", range(25))
def test_any_small_odd_table_gets_a_report(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([4, 9, 25, 60]))
    makers = [
        lambda: rng.normal(size=n) * 10.0 ** rng.integers(-30, 30),
        lambda: np.where(rng.random(n) < 0.4, np.nan, rng.lognormal(0, 3, n)),
        lambda: np.where(rng.random(n) < 0.9, 0, rng.lognormal(5, 1, n)),
        lambda: rng.choice(["a", "b", ""], n),
        lambda: rng.random(n) < 0.5,
        lambda: np.datetime64("2020-01-01") + rng.integers(0, 999, n),
    ]
    data = {f"^{i}*$": makers[i]() for i in rng.permutation(6)[: rng.integers(0, 4)]}
    result = kentron.segment(data | {"x": np.arange(n) % 3 * 2.5})
    assert result.sizes.sum() == n
    assert result.sizes.min() > 0
    assert "nan" not in result.to_html()


def test_a_cluster_between_the_others_is_named_for_being_so():
    rng = np.random.default_rng(0)
    size = np.repeat([0, 10, 20], [50, 40, 30])
    table = {"staff": rng.normal(size), "sales": rng.normal(size), "noise": rng.normal(size * 0)}
    names = kentron.segment(table, 3).names
    assert set(names[1].split(", ")) == {"middling staff", "middling sales"}


def test_none_names_no_columns():
    table = {"spend": [1, 2, 3, 51, 52], "visits": [9, 8, 9, 1, 2]}
    found = kentron.segment(table, 2, columns=None, ignore=None)
    assert found.features == ["spend", "visits"]


@pytest.mark.parametrize("k", [12, 15, 24])
def test_more_than_ten_plain_groups_are_all_found(k):
    groups = np.arange(1200) % k
    noise = np.random.default_rng(k).normal(0, 0.08, (1200, 2))
    found = kentron.segment(np.column_stack(divmod(groups, 5)) + noise)
    assert found.k == k
    assert len(set(zip(found.labels, groups, strict=True))) == k
