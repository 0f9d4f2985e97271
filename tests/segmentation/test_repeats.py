"""Tables that say one thing twice, or in other words than last time."""

import re

import numpy as np
import pytest

import kentron

RNG = np.random.default_rng(0)
KINDS = RNG.integers(0, 2, 400)
MINUTES = RNG.normal(180, 50, 400).round(1)
CALLS = {"minutes": MINUTES, "visits": RNG.normal(20 + 6 * KINDS, 1)}


@pytest.mark.parametrize(
    "copy",
    [
        (0.17 * MINUTES).round(2),
        500 - MINUTES,
        MINUTES * 1e200,
        MINUTES**2,
        np.datetime64("2020-01-01") + MINUTES.astype(int),
    ],
    ids=["price", "rest", "vast", "square", "date"],
)
def test_a_number_in_other_units_changes_nothing(copy):
    plain, doubled = kentron.segment(CALLS, 2), kentron.segment(CALLS | {"again": copy}, 2)
    np.testing.assert_array_equal(doubled.distances, plain.distances)
    assert doubled.treatments[-1][:3] == ("again", "left out", "repeats minutes")
    assert "again" in doubled.profiles.columns


@pytest.mark.parametrize(
    "options", [{"columns": ["minutes", "visits", "again"]}, {"scale": "none"}]
)
def test_a_repeat_that_was_asked_for_stays(options):
    assert "again" in kentron.segment(CALLS | {"again": 2 * MINUTES}, 2, **options).features


@pytest.mark.parametrize(
    "pair",
    [
        RNG.normal(1000 * KINDS, 1, (2, 400)),
        RNG.lognormal(3, 1, (2, 2000)) * (np.arange(2000) < 60),
        [np.arange(5000.0) / 3, np.where(np.arange(5000) % 60 == 1, 0, np.arange(5000.0) / 3)],
    ],
    ids=["far groups", "shared zeros", "a few unpaid"],
)
def test_numbers_that_only_go_together_both_stay(pair):
    table = {"billed": pair[0], "paid": pair[1], "age": np.arange(len(pair[0])) % 50}
    assert kentron.segment(table, 2).features == list(table)


def test_repeats_are_found_across_a_wide_table():
    values = np.random.default_rng(2).normal(size=(100, 300))
    result = kentron.segment(np.hstack([values, 3 * values, -values]), 2, curves=False)
    assert len(result.features) == 300
    assert result.treatments[-1][:3] == ("column 900", "left out", "repeats column 300")


def test_a_repeat_stays_where_it_outweighs_nothing():
    assert kentron.segment({"x": MINUTES, "y": 2 * MINUTES}, 2).features == ["x", "y"]


@pytest.fixture(scope="module")
def subscribers():
    rng = np.random.default_rng(1)
    table = {f"score {letter}": rng.normal(size=400) for letter in "abcdefg"}
    table["internet"] = np.where(KINDS, "no", "fiber")
    for extra in ("backup", "tv", "movies", "security", "support", "music", "games", "mail"):
        table[extra] = np.where(KINDS, "no internet", rng.choice(["yes", "no"], 400))
    table["monthly_fee"] = rng.normal(80 - 50 * KINDS, 20)
    return kentron.segment(table, 2)


def test_a_name_states_each_fact_once(subscribers):
    name = subscribers.names[subscribers.labels[KINDS == 1][0]]
    assert name.startswith("internet = no, low monthly_fee")


def test_typical_rows_begin_with_what_sets_their_cluster_apart(subscribers, tmp_path):
    subscribers.save(tmp_path)
    cards = (tmp_path / "report.html").read_text(encoding="utf-8").split("<article")[1:]
    card = cards[subscribers.labels[KINDS == 1][0]].split("Typical rows")[1]
    assert re.findall("<th>(.*?)</th>", card)[:3] == ["score a", "internet", "monthly_fee"]
    assert re.findall("<td>(.*?)</td>", card)[1] == "no"


SPELLINGS = [(0, 1), (False, True), ("No", "Yes"), ("N", "Y"), ("FALSE", "TRUE"), (0.0, 1.0)]


@pytest.mark.parametrize("fitted", SPELLINGS[:3], ids=str)
def test_yes_and_no_are_known_in_any_spelling(fitted):
    result = kentron.segment(CALLS | {"member": np.array(fitted)[KINDS]}, 2)
    for spelling in SPELLINGS:
        assigned = result.assign(CALLS | {"member": np.array(spelling)[KINDS]})
        np.testing.assert_array_equal(assigned.distances, result.distances)
        assert not assigned.notes


def test_other_words_in_a_column_of_ones_and_zeros_are_refused():
    result = kentron.segment(CALLS | {"member": KINDS}, 2)
    with pytest.raises(ValueError, match="expects numbers in 'member'"):
        result.assign(CALLS | {"member": np.array(["gold", "basic"])[KINDS]})
