"""KMeans as a scikit-learn estimator."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentron import KMeans

X = mixture(400, 3, 4)
RANDOM_START = "a random start depends on the order of the rows, as in scikit-learn's own class"


@parametrize_with_checks(
    [KMeans(3)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": RANDOM_START,
        "check_sample_weight_equivalence_on_sparse_data": RANDOM_START,
    },
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_tests(tmp_path):
    theirs = Path(sklearn.__file__).parent / "cluster" / "tests" / "test_k_means.py"
    options = ["-q", "-p", "scikit_learn_swap", "-p", "no:cacheprovider", "-c", os.devnull]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, str(theirs)],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parent)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 150


@pytest.mark.parametrize(("library", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_frames_in_and_out(library, frame):
    table = frame(dict(zip("abc", X.T, strict=True)))
    model = KMeans(2, random_state=0).set_output(transform=library)
    out = model.fit_transform(table)
    assert isinstance(out, frame)
    assert list(out.columns) == ["kmeans0", "kmeans1"]
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert_array_equal(model.labels_, KMeans(2, random_state=0).fit_predict(X))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 2, 4]}, cv=3).fit(X)
    assert search.best_params_ == {"kmeans__n_clusters": 4}


def test_parameters_survive_a_clone():
    given = {"n_jobs": -2, "precompute_distances": False, "search": "off", "init": "box"}
    assert given.items() <= clone(KMeans().set_params(**given)).get_params().items()


def test_verbose_prints_the_inertia_of_each_step(capsys):
    printed = []
    for estimator in KMeans, sklearn.cluster.KMeans:
        estimator(4, init=X[:4], verbose=1).fit(X)
        printed.append(np.float64(re.findall(r"inertia (\d+\.\d+)", capsys.readouterr().out)))
    assert len(printed[0]) > 2
    assert_allclose(*printed)
