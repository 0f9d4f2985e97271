import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import zscore

import kentron
from kentron import plot


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_cells_show_the_means_and_colors_their_standard_scores(ax):
    labels = np.repeat(["new", "old"], 50)
    X = np.random.default_rng(0).normal(np.where(labels == "old", 60, 30)[:, None], 5, (100, 2))
    assert plot.profiles({"$age$": X[:, 0], "years": X[:, 1]}, labels, ax=ax) is ax
    means = np.array([X[:50].mean(axis=0), X[50:].mean(axis=0)]).T
    np.testing.assert_allclose([float(t.get_text()) for t in ax.texts], means.ravel(), atol=0.05)
    np.testing.assert_allclose(ax.collections[0].get_array()[:, 1], zscore(X)[50:].mean(axis=0))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["new", "old"]


def test_a_segmentation_of_curves_is_drawn_as_curves(ax):
    curves = np.random.default_rng(0).normal(size=(60, 12)).cumsum(axis=1)
    result = kentron.segment(curves, 2, outliers="keep")
    line = plot.profiles(result, ax=ax).lines[1]
    np.testing.assert_allclose(line.get_ydata(), curves[result.labels == 1].mean(axis=0))


def test_labels_must_fit_the_table(ax):
    with pytest.raises(ValueError, match="2 labels for 3 rows"):
        plot.profiles({"x": [1, 5, 9]}, [0, 1], ax=ax)
