import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from shared_data import benchmark
from sklearn import datasets, metrics
from sklearn.preprocessing import scale

from kentron import choose_k

pytestmark = pytest.mark.filterwarnings("error")

CLOUDS = {
    "uniform": lambda random, shape: random.random(shape),
    "gaussian": lambda random, shape: random.normal(size=shape),
    "elongated": lambda random, shape: random.normal(size=shape) * np.geomspace(20, 1, shape[1]),
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "heavy tails": lambda random, shape: random.standard_t(3, shape),
    "ratings": lambda random, shape: random.integers(1, 6, shape),
    "counts": lambda random, shape: random.poisson(4, shape),
}


def groups(n, d, k, distance=8, seed=0):
    """Row i is in group i % k. The nearest two centers are `distance` deviations apart."""
    random = np.random.default_rng(seed)
    pool = random.random((50 * k, d))
    centers = pool[:1]
    while len(centers) < k:
        centers = np.vstack([centers, pool[cdist(pool, centers).min(axis=1).argmax()]])
    centers *= distance / np.sort(cdist(centers, centers))[:, 1].min()
    return centers[np.arange(n) % k] + random.normal(size=(n, d))


FOUR = groups(400, 3, 4)


@pytest.mark.parametrize(
    "name", ["s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "d31", "r15"]
)
def test_public_sets(name):
    X, labels = benchmark(name)
    assert choose_k(X, random_state=0).k == len(set(labels))


@pytest.mark.parametrize(
    "shape",
    [
        (20, 2, 3),
        (200, 1, 5),
        (90, 40, 3),
        (600, 8, 13),
        (3000, 2, 60),
        (2000, 5, 33),
        (400, 300, 6),
    ],
)
def test_generated_groups(shape):
    found = choose_k(groups(*shape, distance=8 if shape[1] < 100 else 20), random_state=0)
    assert found.k == shape[2] < found.table["k"][-1]
    assert metrics.adjusted_rand_score(found.labels, np.arange(shape[0]) % shape[2]) > 0.99


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("shape", [(40, 3), (1000, 1), (2000, 2), (500, 8), (150, 100)])
def test_one_cloud_is_one_cluster(cloud, shape):
    found = choose_k(CLOUDS[cloud](np.random.default_rng(0), shape), random_state=0)
    assert found.k == len(found.centers) == 1
    assert "one cloud" in found.reason


def test_copies_coins_and_uneven_weights_make_no_clusters():
    random = np.random.default_rng(0)
    cloud = random.normal(size=(300, 2))
    assert choose_k(cloud.repeat(10, axis=0), random_state=0).k == 1
    assert choose_k(cloud.repeat(random.geometric(0.2, 300), axis=0), random_state=0).k == 1
    assert choose_k(cloud, sample_weight=random.lognormal(0, 2, 300), random_state=0).k == 1
    assert choose_k(random.integers(2, size=(1000, 12)), random_state=0).k == 1
    assert choose_k(np.vstack([cloud, [1e3, 0]]), random_state=0).k == 1


def test_close_groups_in_many_dimensions():
    assert choose_k(groups(2400, 50, 12, distance=4.5), random_state=0).k == 12


@pytest.mark.parametrize("shape", [(1000, 1, 2), (600, 5, 5), (1500, 20, 2)])
def test_groups_that_overlap(shape):
    assert choose_k(groups(*shape, distance=3.6), random_state=0).k == shape[2]


def test_the_two_closest_groups_are_parted():
    X = groups(3000, 20, 6, distance=12)
    X[::12, 0] += 5
    assert choose_k(X, random_state=0).k == 7


def test_a_count_past_the_elbow_is_explained():
    X = groups(4000, 60, 3, distance=12)
    X[::6, 0] += 3.7
    found = choose_k(X, random_state=0)
    assert (found.k, found.table["k"][np.nanargmax(found.table["elbow"])]) == (4, 3)
    assert "levels off at 3" in found.reason


def test_groups_within_groups_give_the_finer_level():
    X = groups(3000, 2, 10) + np.array([[0, 0], [300, 0], [0, 400]])[np.arange(3000) % 3]
    assert choose_k(X, random_state=0).k == 30


def test_an_unrelated_category_does_not_multiply_the_groups():
    category = np.eye(3)[np.random.default_rng(0).integers(3, size=len(FOUR))]
    assert choose_k(np.hstack([scale(FOUR), category / 2]), random_state=0).k == 4


@pytest.mark.parametrize(
    ("X", "k"),
    [
        ([[1, 2]], 1),
        ([[1], [2], [50]], 1),
        (np.ones((40, 3)), 1),
        (sparse.csr_array((20, 100)), 1),
        (np.eye(8), 1),
        ([[0], [1], [10], [11]], 2),
        ([[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, 0]], 2),
        ([[1], [4], [9]] * 5, 3),
        (np.random.default_rng(0).normal(size=(20, 3)).repeat(50, axis=0), 20),
        (groups(60, 2, 3).repeat(10, axis=0), 3),
    ],
)
def test_tiny_tables_and_duplicates(X, k):
    found = choose_k(X, random_state=0)
    assert found.k == k
    assert not np.isnan([found.table[name] for name in ("inertia", "gap", "gap_se")]).any()


@pytest.mark.parametrize(
    "X",
    [
        FOUR * 1e160,
        FOUR * 1e-200,
        FOUR + 1.7e9,
        FOUR.round(),
        FOUR.astype("f4"),
        sparse.csr_array(FOUR),
    ],
)
def test_the_form_of_the_input_changes_nothing(X):
    found = choose_k(X, random_state=0)
    assert found.k == 4
    assert metrics.adjusted_rand_score(found.labels, np.arange(400) % 4) == 1
    expected = choose_k(FOUR, random_state=0).table
    for name in "silhouette", "calinski_harabasz", "davies_bouldin", "gap":
        assert found.table[name][3] == pytest.approx(expected[name][3], rel=0.1)


def test_sparse_documents():
    random, topics = np.random.default_rng(0), np.arange(900) % 6
    words = random.integers(3000, size=(900, 40))
    words[:, :20] = 100 * topics[:, None] + words[:, :20] % 100
    X = sparse.csr_array((np.ones(words.size), (np.arange(900).repeat(40), words.ravel())))
    X.sum_duplicates()
    found = choose_k(X, random_state=0)
    assert metrics.adjusted_rand_score(found.labels, topics) == 1
    assert found.table["silhouette"][5] == pytest.approx(metrics.silhouette_score(X, topics))
    assert choose_k(sparse.random(900, 2000, 0.01, random_state=0), random_state=0).k == 1


def test_large_data_is_sampled_and_keeps_a_small_far_group():
    X = groups(300_000, 2, 3)
    X[:50] += 500
    found = choose_k(X, random_state=0)
    assert np.bincount(found.labels)[3:].tolist() == [50]
    inertia = ((X - found.centers[found.labels]) ** 2).sum()
    assert found.table["inertia"][3] == pytest.approx(inertia, rel=0.05)
    assert choose_k(np.random.default_rng(0).lognormal(size=(300_000, 2)), random_state=0).k == 1


def test_the_table_and_the_fit_agree_with_scikit_learn():
    found = choose_k(FOUR, random_state=0)
    line = {name: column[found.k - 1] for name, column in found.table.items()}
    np.testing.assert_array_equal(found.labels, cdist(FOUR, found.centers).argmin(axis=1))
    assert line["inertia"] == pytest.approx(((FOUR - found.centers[found.labels]) ** 2).sum())
    for name in "silhouette", "calinski_harabasz", "davies_bouldin":
        assert line[name] == pytest.approx(getattr(metrics, f"{name}_score")(FOUR, found.labels))
        assert np.isnan(found.table[name][0])
    assert found.table["k"][found.table["gap"].argmax()] == 4
    assert (found.weak, found.runner_up) == (False, None)


def test_weak_evidence_and_close_calls_are_named():
    wine = choose_k(scale(datasets.load_wine().data), random_state=0)
    assert (wine.k, wine.weak) == (3, True)
    assert "evidence is weak" in wine.reason
    iris = choose_k(datasets.load_iris().data, random_state=0)
    assert (iris.k, iris.runner_up) == (2, 3)
    assert "runner-up is k = 3" in iris.reason


def test_groups_that_touch():
    random = np.random.default_rng(0)
    corners = np.array([[0, 0], [0, 0], [-2, -2], [-2, 2], [2, -2], [2, 2]]).repeat(40, axis=0)
    found = choose_k(corners + random.uniform(-1, 1, (240, 2)) * 1.05, random_state=0)
    assert (found.k, found.weak) == (5, False)


def test_rows_of_weight_zero_are_absent_but_labeled():
    weights = (np.arange(400) % 4 > 0) * 1e-200
    found = choose_k(FOUR, sample_weight=weights, random_state=0)
    assert (found.k, len(found.labels)) == (3, 400)


def test_the_answer_is_one_of_the_given_ks():
    seen = []
    found = choose_k(FOUR, np.array([8, 2, 4, 4]), random_state=0, on_k=seen.append)
    assert (found.k, found.table["k"].tolist(), seen) == (4, [2, 4, 8], [2, 4, 8])
    assert choose_k(FOUR, range(1, 5), random_state=0).k == 4
    noise = choose_k(np.random.default_rng(0).normal(size=(300, 2)), [2, 3], random_state=0)
    assert noise.k in (2, 3)
    assert noise.weak


def test_a_seed_gives_the_same_bits_on_any_threads():
    X = groups(6000, 4, 7)
    alone, together = (choose_k(X, random_state=1, n_jobs=count) for count in (1, 2))
    np.testing.assert_equal(tuple(alone), tuple(together))


def test_progress_shows_on_standard_error_only_when_asked(capsys):
    choose_k(FOUR, random_state=0)
    assert capsys.readouterr() == ("", "")
    choose_k(FOUR, range(1, 7), random_state=0, verbose=1)
    out, err = capsys.readouterr()
    assert not out
    assert "6/6" in err


def test_imports_nothing_heavy():
    code = (
        "import sys, kentron.selection;"
        "print({'sklearn', 'matplotlib', 'rich', 'scipy.sparse'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": 5}, r"such as range\(1, 11\)"),
        ({"ks": []}, "ks"),
        ({"ks": [0, 1]}, "at least 1"),
        ({"ks": [2.5]}, "integers"),
        ({"ks": [2, 401]}, "only 400 rows"),
        ({"X": [[1], [np.nan]]}, "NaN in row 1"),
        ({"sample_weight": [1, 2]}, "one number a row"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        choose_k(**{"X": FOUR, **options})
