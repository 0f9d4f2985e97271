"""Public tables on which a careful analyst's result is known."""

import numpy as np
import pandas as pd
import pytest
from shared_data import shared_file
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import kentron


def left_out(result):
    return {done.columns for done in result.treatments if done.role == "left out"}


def test_mall_customers_on_income_and_score():
    columns = ["Annual Income (k$)", "Spending Score (1-100)"]
    result = kentron.segment(shared_file("tables/mall_customers.csv"), columns=columns)
    assert result.sizes.tolist() == [81, 39, 35, 23, 22]
    assert result.descriptions[2] == "high Annual Income (88.2 k$), low Spending Score (17.1)"


@pytest.mark.parametrize("k", [None, 2, 4, 6, 8])
def test_gender_does_not_decide_the_mall_customers(k):
    path = shared_file("tables/mall_customers.csv")
    result = kentron.segment(path, k)
    assert left_out(result) == {"CustomerID"}
    assert normalized_mutual_info_score(pd.read_csv(path)["Gender"], result.labels) < 0.05


def test_wholesale_customers():
    path = shared_file("tables/wholesale_customers.csv")
    result = kentron.segment(path, ignore="Channel,Region")
    assert all("logarithm" in done.method for done in result.treatments[:6])
    np.testing.assert_allclose(result.sizes, [252, 188], atol=3)
    assert adjusted_rand_score(pd.read_csv(path)["Channel"], result.labels) >= 0.5


def test_marketing_campaign():
    path = shared_file("tables/marketing_campaign.csv")
    result, frame = kentron.segment(path), pd.read_csv(path, sep=";")
    assert left_out(result) == {"ID", "Z_CostContact", "Z_Revenue"}
    income = next(done for done in result.treatments if done.columns == "Income")
    assert income.findings[0].startswith("24 missing values")
    assert result.outliers[(frame["Income"] == 666666) | (frame["Year_Birth"] <= 1900)].all()
    assert result.outliers.mean() < 0.015
    assert 2 <= result.k <= 5
    assert result.sizes.min() >= 0.05 * len(frame)
    assert kentron.segment(path, 8).sizes.min() >= 0.05 * len(frame)


def test_water_color_in_gbk():
    path = shared_file("tables/water_colour_gbk.csv")
    result = kentron.segment(path, ignore="类别")
    assert left_out(result) == {"类别", "序号"}
    assert result.features == list(pd.read_csv(path, encoding="gbk").columns[2:])
    assert all(name in result.to_html() for name in result.features)


def test_load_profiles():
    result = kentron.segment(shared_file("tables/load_profiles_jan.xlsx"))
    assert [done[:2] for done in result.treatments] == [("1 to 24", "curve"), ("Id", "left out")]
    assert len(result.labels) == 31


def test_banking_questions():
    path = shared_file("tables/banking77_test.csv")
    result = kentron.segment(path, 77, text="text", ignore="category")
    assert normalized_mutual_info_score(pd.read_csv(path)["category"], result.labels) >= 0.62
    assert result.sizes.max() <= 0.06 * 3080
