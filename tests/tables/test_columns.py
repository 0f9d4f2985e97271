from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kentron.tables.columns import read_columns
from kentron.tables.dates import parse_dates
from kentron.tables.numbers import parse_numbers
from kentron.tables.table import Reading, Table

SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%Y%m%d"),
    *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%Y年%m月%d日"),
    *("%Y-%m-%d 00:00:00", "%m/%d/%Y 12:00 AM"),
]


def column(cells, separator=",", beside=None, **options):
    frame = pl.DataFrame({"x": cells} | ({"y": beside} if beside else {}))
    table = Table(frame, frame.columns, separator=separator, reading=Reading(**options))
    return read_columns(table)["x"]


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1,200", "35", "1,000,000"], [1200, 35, 1e6], ""),
        (["1,200", "3,400"], [1200, 3400], ""),
        (["1,200", "3,5"], [1.2, 3.5], ""),
        (["1.200", "1.234,5"], [1200, 1234.5], ""),
        (["1.200", "0.5"], [1.2, 0.5], ""),
        (["1\xa0234,5", "1'200", "12,34,567.5"], [1234.5, 1200, 1234567.5], ""),
        (["$35", "-$1,200.50", "($40)", "$-2", "7"], [35, -1200.5, -40, -2, 7], "$"),
        (["3,5 €", "12 €"], [3.5, 12], "€"),
        (["8:30", "00:15:00", "26:00"], [8.5, 0.25, 26], "h:mm"),
        (["$1.5M", "$300K", "$45"], [1.5e6, 3e5, 45], "$"),
        (["12%", "0.5 %"], [12, 0.5], "%"),
        (["3 kg", "4kg", "5 kg", "6 kg", "7 lb"], [3, 4, 5, 6, np.nan], "kg"),
        (["900", "800", "700", "5k"], [900, 800, 700, np.nan], ""),
        (["\uff11\uff12", " 3 ", "\u22124", "5-", "1E+03"], [12, 3, -4, -5, 1000], ""),
        (["1", "n/a", "#DIV/0!", "-", "", None, "NaN"], [1] + [np.nan] * 6, ""),
        (["1", "2", "3", "4", "inf", "-1.79e308"], [1, 2, 3, 4, np.nan, np.nan], ""),
    ],
)
def test_numbers_as_people_type_them(cells, values, unit):
    read = column(cells)
    assert (read.spelling.kind, read.spelling.unit) == ("number", unit)
    np.testing.assert_array_equal(read.values, values)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_formatted_amounts_read_back(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert column(cells).values.tolist() == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    ("cells", "separator", "with_comma"),
    [(["58.138", "635"], ",", [58138, 635]), (["1,200", "3,400"], ";", [1.2, 3.4])],
)
def test_an_ambiguous_mark_is_never_guessed(cells, separator, with_comma):
    with pytest.raises(ValueError, match=f"{cells[0]}.*--decimal"):
        _ = column(cells, separator).values
    assert column(cells, separator, decimal="comma").values.tolist() == with_comma
    assert column(cells, separator, beside=["0,5", "2,25"]).values.tolist() == with_comma


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.dates(date(1971, 1, 1), date(2060, 1, 1)), max_size=5),
    st.sampled_from(SPELLINGS),
)
def test_formatted_dates_read_back(days, spelling):
    days = [*days, date(2024, 1, 31)]
    read = column([day.strftime(spelling) for day in days])
    assert read.spelling.kind == "date"
    assert read.values.tolist() == [(day - date(1970, 1, 1)).days for day in days]


def test_times_and_zones():
    cells = ["2024-03-01T06:30:15+05:30", "2024-03-01T23:00:00-08:00", "2024-03-01 18:00:00.5Z"]
    seconds = [datetime.fromisoformat(cell).astimezone(UTC).timestamp() for cell in cells]
    np.testing.assert_allclose(column(cells).values * 86400, seconds, rtol=0, atol=1e-3)


def test_an_ambiguous_date_is_never_guessed():
    cells = ["01/02/1970", "01/03/1970"]
    with pytest.raises(ValueError, match=r"01/02/1970.*--dates"):
        _ = column(cells).values
    assert column(cells, dates="day-first").values.tolist() == [31, 59]
    assert column(cells, dates="month-first").values.tolist() == [1, 2]


@pytest.mark.parametrize(
    "cells",
    [["00123", "04567"], ["1st", "2nd", "3rd"], ["1", "2", "3", "4+"] * 10, ["1.2.3", "1.2.4"]],
    ids=["leading zeros", "ordinals", "open-ended", "versions"],
)
def test_some_digits_are_labels(cells):
    assert column(cells).spelling.kind == "label"


def test_spellings_of_one_level_are_merged():
    levels = column(["Café", "café ", "Cafe\u0301", "CAFÉ.", "Café", "NA", None]).levels
    assert levels.names == ["Café", "(empty)", "NA"]
    assert levels.codes.tolist() == [0, 0, 0, 0, 0, 2, 1]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(-1e299, 1e299), min_size=1, max_size=8),
    st.sampled_from(["{!r}", "{:.17e}", "{:+.17E}", " {!r} ", "${!r}", "{!r} kg"]),
    st.sampled_from(["point", "comma"]),
)
def test_any_float_reads_back_exactly(values, form, decimal):
    cells = [form.format(value).replace(".", ".,"[decimal == "comma"]) for value in values]
    assert column(cells, decimal=decimal).values.tolist() == values


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2199, 1, 1)), min_size=1, max_size=5),
    st.integers(-14 * 60, 14 * 60),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%d %b %Y %I:%M:%S.%f %p %z"]),
)
def test_any_moment_in_any_zone_reads_back(moments, minutes, form):
    moments = [moment.replace(tzinfo=timezone(timedelta(minutes=minutes))) for moment in moments]
    read = column([moment.strftime(form) for moment in moments]).values * 86400
    np.testing.assert_allclose(read, [moment.timestamp() for moment in moments], rtol=0, atol=1e-3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 19), st.integers(0, 39), st.integers(0, 39), st.integers(0, 99))
def test_a_moment_that_never_was_is_missing(month, day, hour, minute):
    try:
        expected = datetime(2023, month, day, hour, minute, tzinfo=UTC).timestamp() / 86400
    except ValueError:
        expected = np.nan
    assume((hour, minute) != (24, 0))  # Meters write the end of a day so.
    cells = pl.Series([f"2023-{month:02}-{day:02} {hour:02}:{minute:02}"])
    np.testing.assert_allclose(parse_dates(cells, "day-first").to_numpy(), expected, rtol=1e-12)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789.,-+()$%eE:/ 'k年\u0663\x00") | st.text(), max_size=6))
def test_a_cell_is_read_alone_whatever_lies_beside_it(junk):
    for parse, good, value in [
        (lambda cells: parse_numbers(cells, "point", "$"), "$1,200.50", 1200.5),
        (lambda cells: parse_dates(cells, "day-first"), "02/01/1970 12:00", 1.5),
    ]:
        together = parse(pl.Series([*junk, good])).to_numpy()
        assert together[-1] == value
        alone = [parse(pl.Series([cell])).to_numpy()[0] for cell in junk[:2]]
        np.testing.assert_array_equal(together[: len(alone)], alone)
