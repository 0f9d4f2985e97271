"""Each example runs, writes what it says, and shows what it is meant to show."""

import os
import runpy
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(name, *files):
        names = runpy.run_path(EXAMPLES / f"{name}.py", run_name="__main__")
        assert set(os.listdir()) == set(files)
        return names

    yield run
    pyplot.close("all")


def test_tutorial(run):
    names = run("tutorial", "tutorial.png", "tutorial-steps.png")
    assert names["agreement"] > 0.9
    assert adjusted_rand_score(names["labels"], names["model"].labels_) == 1


def test_customer_segments(run):
    names = run("customer_segments", "customer_segments.png", "customer-segments")
    assert set(names["labeled"]["cluster"]) == {0, 1, 2, 3}


def test_text_topics(run):
    names = run("text_topics")
    assert adjusted_rand_score(names["topics"], names["found"].labels) > 0.95
    assert names["found"].assign({"message": names["new"]}).labels.tolist() == [0, 2]


def test_load_profiles(run):
    names = run("load_profiles", "load_profiles.png")
    assert adjusted_rand_score(names["kinds"], names["by_shape"].labels) == 1


def test_store_sites(run):
    names = run("store_sites", "store_sites.png", "store_sites.geojson")
    assert names["anywhere"].mean_km < names["on_lots"].mean_km


def test_image_colors(run):
    errors = run("image_colors", "image_colors.png")["errors"]
    assert errors[32] < errors[8] < errors[3] < 25


def test_recommendation(run):
    rates = run("recommendation")["rates"]
    assert rates["12 clusters"] > 2 * rates["popularity"]
