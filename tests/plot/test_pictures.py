import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.decomposition import PCA

from kentron import KMeans, choose_k, elbow, gap_statistic, plot

# Matplotlib 3.9 calls pyparsing by its old names.
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*'\\w+' (argument is )?deprecated")

LABELS = np.arange(120) % 3
X = np.eye(3, 5)[LABELS] * [9, 12, 15, 0, 0] + np.random.default_rng(0).normal(size=(120, 5))
FORMULAS = np.array(["$5 to $10", r"_$\frac{$", "$^"])


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(autouse=True)
def pyplot():
    matplotlib.use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def rendered_text(ax):
    """The picture as SVG, in which only plain text appears whole."""
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(out, format="svg")
    return out.getvalue()


def marks(ax):
    return {text.get_text(): text.get_position() for text in ax.texts}


def test_rows_have_their_clusters_color_and_means_are_marked(ax, pyplot):
    assert plot.clusters(pd.DataFrame(X[:, :2], columns=["a", "b"]), LABELS + 1, ax=ax) is ax
    dots = ax.collections[0]
    rows = cdist(dots.get_offsets(), X[:, :2]).argmin(axis=1)
    assert sorted(rows) == list(range(120))
    assert list(map(to_hex, dots.get_facecolors())) == [plot.PALETTE[c] for c in LABELS[rows]]
    assert marks(ax)["2"] == pytest.approx(X[LABELS == 1, :2].mean(axis=0))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_wide_rows_show_their_principal_components(ax, form):
    pca = PCA(2).fit(X)
    plot.clusters(form(X), LABELS, X[:3], ax=ax)
    assert f"{pca.explained_variance_ratio_[1]:.0%} of variance" in ax.get_ylabel()
    np.testing.assert_allclose(list(marks(ax).values()), pca.transform(X[:3]))


def test_three_dimensions():
    ax = plot.clusters(X, LABELS, dims=3)
    assert ax.name == "3d"
    assert "Component 3" in rendered_text(ax)


@pytest.mark.parametrize(
    "rows", [X[:, :1], X[:1], X * 1e160, np.ones((9, 4)), np.ones((30_000, 2)), np.eye(2, 300)]
)
def test_awkward_rows_are_drawn_without_labels(ax, rows):
    plot.clusters(rows, ax=ax)
    assert "nan" not in ax.get_xlabel()
    assert ax.get_xlabel() in rendered_text(ax)
    assert not ax.texts


def test_rows_in_no_cluster_and_unused_centers(ax):
    plot.clusters([[0, 0], [5, 5], [9, 0]], [-1, 0, 2], [[5, 5], [7, 7], [9, 0]], ax=ax)
    assert marks(ax) == {"0": (5, 5), "2": (9, 0)}


def test_many_rows_become_an_image_that_misses_none(ax):
    rows = np.random.default_rng(0).normal(size=(200_000, 2))
    rows[0] = 40, -30
    plot.clusters(rows, (rows[:, 0] > 0).astype(int), ax=ax)
    image, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    across, up = (40 - left) / (right - left), (-30 - bottom) / (top - bottom)
    pixel = image[int(up * len(image)), int(across * len(image))]
    assert pixel[3] > 0
    assert to_hex(pixel[:3]) == plot.PALETTE[1]
    assert [40, -30] in ax.collections[0].get_offsets().tolist()


def test_neighbors_among_a_hundred_clusters_differ_in_color(ax):
    grid = np.random.default_rng(0).permutation(np.mgrid[:10, :10].reshape(2, -1).T)
    dots = plot.clusters(grid, np.arange(100), ax=ax).collections[0]
    paints = np.array(list(map(to_hex, dots.get_facecolors())))
    first, second = np.nonzero(cdist(dots.get_offsets(), dots.get_offsets()) == 1)
    assert (paints[first] != paints[second]).all()
    assert len(ax.texts) == 100


def test_users_text_stays_text():
    drawn = rendered_text(plot.clusters(X[:, :2], FORMULAS[LABELS], columns=["$a$", r"$\b$"]))
    assert all(f">{text}<" in drawn for text in [*FORMULAS, "$a$", r"$\b$"])
    drawn = rendered_text(plot.silhouette(X, FORMULAS[LABELS]))
    assert all(f">{text}<" in drawn for text in FORMULAS)


def bar_lengths(ax, color):
    """From the top down, those of the bars in one of the palette's colors."""
    corners = ax.collections[color].get_paths()[0].vertices
    is_end = (np.diff(corners[:, 1]) != 0) & (corners[1:, 0] != 0)
    lengths, heights = corners[1:][is_end].T
    return lengths[heights.argsort()]


@pytest.mark.parametrize("labels", [LABELS, np.arange(120) % 23])
def test_silhouette_bars(ax, labels):
    assert plot.silhouette(X, labels, ax=ax) is ax
    values = metrics.silhouette_samples(X, labels)
    order = np.lexsort((-values, labels))
    for color in range(3):
        assert bar_lengths(ax, color) == pytest.approx(values[order][labels[order] % 10 == color])
        assert to_hex(ax.collections[color].get_facecolor()) == plot.PALETTE[color]
    assert ax.lines[0].get_xdata()[0] == pytest.approx(values.mean())


def test_a_sampled_silhouette_keeps_small_clusters_and_says_so(ax):
    labels = np.r_[np.arange(60_000) % 9, [9] * 3]
    plot.silhouette(labels[:, None] * 10.0, labels, ax=ax)
    assert len(bar_lengths(ax, 9)) == 3
    assert "of 60,003 rows" in ax.get_title()


def test_steps_are_those_of_lloyds_algorithm():
    rows, centers = X[:, :2], X[[0, 3, 6], :2]
    axes = plot.steps(rows, 3, init=centers, max_panels=None)
    assert axes[0].get_title() == "Start"
    for panel in axes[1:]:
        labels = cdist(rows, centers).argmin(axis=1)
        if panel.get_title().startswith("Move"):
            centers = np.array([rows[labels == cluster].mean(axis=0) for cluster in range(3)])
        dots, crosses = panel.collections
        np.testing.assert_allclose(crosses.get_offsets(), centers)
        shown = labels[cdist(dots.get_offsets(), rows).argmin(axis=1)]
        assert list(map(to_hex, dots.get_facecolors())) == [plot.PALETTE[c] for c in shown]
    assert len(axes) > 4


@pytest.mark.parametrize("max_iter", [1, 300])
def test_a_shortened_run_still_ends_where_the_fit_does(max_iter):
    options = {"init": "random", "max_iter": max_iter, "random_state": 2}
    axes = plot.steps(X, 6, ax=Figure().subplots(1, 3), **options)
    model = KMeans(6, n_init=1, search="off", **options).fit(X)
    assert len(axes) == 3
    assert axes[-1].get_title().endswith(f"inertia {model.inertia_:.4g}")


def test_the_gif_has_a_frame_for_each_panel(tmp_path):
    options = {"init": X[[0, 3, 6]], "max_iter": 2}
    with Image.open(plot.steps(X, 3, gif=tmp_path / "run.gif", **options)) as gif:
        assert gif.n_frames == len(plot.steps(X, 3, max_panels=None, **options))


def test_choice_marks_k_on_each_curve(ax):
    found = choose_k(X, random_state=0)
    axes = plot.choice(found, ax=ax)
    for panel, name in zip(axes, ["inertia", "gap", "silhouette"], strict=True):
        column = found.table[name]
        np.testing.assert_array_equal(panel.lines[0].get_ydata(), column[np.isfinite(column)])
        assert panel.lines[-1].get_xydata().tolist() == [[3, column[2]]]
    bars = np.array(axes[1].collections[0].get_segments())[..., 1]
    assert np.diff(bars).ravel() == pytest.approx(2 * found.table["gap_se"])
    assert axes[0].figure.axes == list(axes)


@pytest.mark.parametrize(
    ("make", "verdict"),
    [
        (lambda: elbow(np.eye(8), range(1, 7)), "no elbow"),
        (lambda: elbow(X, curve="variance_ratio", random_state=0), "k = 3"),
        (lambda: gap_statistic([[1], [4], [9]] * 5, range(1, 5), random_state=0), "k = 3"),
        (lambda: choose_k([[1, 2]]), "k = 1"),
    ],
)
def test_choice_draws_any_result(make, verdict):
    assert verdict in rendered_text(np.ravel(plot.choice(make()))[0])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.clusters(X, LABELS[:5]), "needs one a row"),
        (lambda ax: plot.clusters(X, LABELS, X[:2]), "2 centers for 3 different labels"),
        (lambda ax: plot.clusters(X, columns=["a"]), "1 names"),
        (lambda ax: plot.clusters(X[:, :2], dims=3), "at least 3 columns"),
        (lambda ax: plot.clusters(X, dims=3, ax=ax), "projection='3d'"),
        (lambda ax: plot.clusters([[0, np.inf]]), "infinity in row 0"),
        (lambda ax: plot.steps(X, 3, gif="run.png"), "ends in .gif"),
        (lambda ax: plot.steps(X, 3, gif="run.gif", ax=ax), "either gif or ax"),
        (lambda ax: plot.choice(choose_k(X), ax=[ax, ax]), "3 panels"),
        (lambda ax: plot.choice(X), r"Try plot.choice\(choose_k\(X\)\)"),
    ],
)
def test_bad_input(ax, draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(ax)
