import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from shared_data import benchmark

from kentron import gap_statistic
from kentron.selection.gap_rules import RULES, pick

TRUE_LABELS = np.arange(90) % 3
THREE = np.array([[0, 0], [12, 0], [5, 9]])[TRUE_LABELS] + np.random.default_rng(0).normal(
    size=(90, 2)
)


def test_ruspini_as_in_r():
    found = gap_statistic(benchmark("ruspini")[0], range(1, 9), power=1, random_state=0)
    assert found.log_w[[0, 1, 3]] == pytest.approx([7.187997, 6.628498, 5.692736], abs=1e-6)
    assert found.k == 4


@pytest.mark.parametrize(
    ("options", "dispersion"),
    [
        ({}, lambda rows: (pdist(rows) ** 2).sum() / len(rows)),
        ({"power": 1}, lambda rows: pdist(rows).sum() / len(rows) / 2),
        ({"dispersion": "centers"}, lambda rows: np.hypot(*(rows - rows.mean(axis=0)).T).sum()),
    ],
)
def test_dispersion_gap_and_error_follow_their_definitions(options, dispersion):
    found = gap_statistic(THREE, [1, 3, 4], n_refs=7, random_state=0, **options)
    within = sum(dispersion(THREE[label == TRUE_LABELS]) for label in range(3))
    assert np.exp(found.log_w[:2]) == pytest.approx([dispersion(THREE), within])
    logs = found.reference_log_w
    expected = np.log(np.exp(logs).mean(axis=0)) if "dispersion" in options else logs.mean(axis=0)
    assert found.gap == pytest.approx(expected - found.log_w)
    assert found.se == pytest.approx(logs.std(axis=0, ddof=1) * np.sqrt(1 + 1 / 7))
    assert found.k == 3


@pytest.mark.parametrize(("reference", "left"), [("box", 5 / 8), ("pca", 1 / 4)])
def test_references_fill_their_box(reference, left):
    """Both boxes of a diagonal have the same variance, but halving a line gains more."""
    X = np.linspace([0, 0], [100, 100], 500)
    found = gap_statistic(X, [1, 2], reference=reference, random_state=0)
    whole, halved = np.exp(found.reference_log_w).mean(axis=0)
    assert whole == pytest.approx(500 * 2 * 100**2 / 12, rel=0.03)
    assert halved / whole == pytest.approx(left, rel=0.04)


@pytest.mark.parametrize(
    ("rule", "k"),
    [
        ("Tibs2001SEmax", 2),
        ("firstSEmax", 3),
        ("firstmax", 4),
        ("localmax", 6),
        ("globalSEmax", 8),
        ("globalmax", 9),
    ],
)
def test_each_rule_on_a_curve_where_all_differ(rule, k):
    gap = np.array([0, 3.0, 3.8, 4.4, 4.2, 6.0, 4.0, 8.5, 9.0, 1.0])
    assert pick(rule, gap, np.ones(10)) + 1 == k


@pytest.mark.parametrize("rule", RULES)
def test_a_rising_curve_gives_the_last_k(rule):
    assert pick(rule, np.arange(5.0), np.full(5, 0.1)) == 4
    assert pick(rule, np.ones(1), np.ones(1)) == 0


def test_the_local_maximum_rule_takes_a_quarter_of_the_deviation():
    X = np.random.default_rng(1).random((80, 2))
    found = gap_statistic(X, range(1, 9), dispersion="centers", rule="localmax", random_state=0)
    drops = -np.diff(found.gap) > 0.25 * found.sd[1:]
    assert found.k == np.flatnonzero(drops)[0] + 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_zero_dispersion(rule, seed):
    found = gap_statistic([[1], [4], [9]] * 5, range(1, 5), rule=rule, random_state=seed)
    assert np.exp(found.log_w) == pytest.approx([163.33, 22.5, 0, 0], abs=0.01)
    assert not np.isnan([found.gap, found.se]).any()
    assert found.k == 3


@pytest.mark.filterwarnings("error")
def test_identical_rows_have_no_gap():
    found = gap_statistic(np.ones((9, 2)), range(1, 4), random_state=0)
    assert (found.k, found.gap.tolist()) == (1, [0, 0, 0])


@pytest.mark.parametrize("reference", ["pca", "box"])
@pytest.mark.parametrize("X", [THREE * 2.0**600, THREE * 2.0**-600, sparse.csr_array(THREE)])
def test_scale_and_sparseness_change_no_gap(X, reference):
    options = {"ks": range(1, 4), "n_refs": 3, "reference": reference, "random_state": 0}
    expected = gap_statistic(THREE, **options).gap
    assert gap_statistic(X, **options).gap == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_refs": 1}, "n_refs"),
        ({"reference": "normal"}, "'pca', 'box'"),
        ({"dispersion": "medoids"}, "'pairs', 'centers'"),
        ({"power": 3}, "power"),
        ({"rule": "best"}, "Tibs2001SEmax"),
        ({"se_factor": -1}, "se_factor"),
        ({"ks": [1, 90]}, "below the number of rows"),
        ({"X": sparse.eye_array(20_000, format="csr")}, "Reduce the columns"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        gap_statistic(**{"X": THREE, **options})
