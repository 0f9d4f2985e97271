"""How a column is written: as numbers in some unit, as dates, as ratings or as labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal, cast

import numpy as np
import polars as pl

from kentron.tables import dates, numbers, ratings
from kentron.tables.numbers import Found
from kentron.tables.table import DateOrder, Decimal, Reading, Table, check_option

Kind = Literal["number", "date", "rating", "label"]

_SAMPLE_CELLS = 1000
_COULD_BE_VALUE = numbers.COULD_BE_NUMBER | dates.COULD_BE_DATE | ratings.IS_RATING


@dataclass(frozen=True)
class Spelling:
    """How a column is written. A model keeps it, for new files too small to show theirs."""

    kind: Kind
    unit: str = ""
    decimal: Decimal | None = None  # None while no cell has shown it, and so for `order`.
    order: DateOrder | None = None

    def __post_init__(self) -> None:
        check_option("kind", self.kind, Kind)
        Reading(decimal=self.decimal, dates=self.order)


Detected = tuple[Spelling, str | None]  # With the doubt about it, if any.

NUMBER, DATE, LABEL = Spelling("number"), Spelling("date"), Spelling("label")


def as_text(cells: pl.Series) -> pl.Series:
    cells = cells.alias("")  # Polars would take a name such as ^a$ for a pattern.
    if cells.dtype == pl.Duration:
        return (cells.dt.total_microseconds() / 86_400e6).cast(pl.String) + " days"
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def sample_of(cells: pl.Series) -> pl.Series:
    return numbers.tidy(_spaced(cells))


def _spaced(cells: pl.Series) -> pl.Series:
    present = cells.drop_nulls() if cells.has_nulls() else cells
    if len(present) > _SAMPLE_CELLS:
        present = present[np.linspace(0, len(present) - 1, _SAMPLE_CELLS).astype(np.intp)]
    return as_text(present)


def detect_spellings(
    cells: dict[str, pl.Series], table: Table, known: dict[str, Spelling]
) -> dict[str, Detected]:
    """A column that is `known` keeps its kind, and whatever else its cells do not show."""
    typed = {name: _typed_spelling(column, known.get(name)) for name, column in cells.items()}
    detected: dict[str, Detected] = {name: (how or LABEL, None) for name, how in typed.items()}
    texts = {name: cells[name] for name, how in typed.items() if how is None}
    if all(known.get(name) == LABEL for name in texts):
        return detected

    samples = _samples_of_values(texts, known)
    readings = _at_once(numbers.readings, samples)
    shown = {name: read for name, read in readings.items() if _is_mostly_numbers(read)}
    file_decimal = numbers.evident_decimal(pl.concat(shown.values())) if shown else None
    for name, sample in samples.items():
        prior = known.get(name)
        kind = prior.kind if prior else _kind_of(sample, name in shown)
        if kind == "date":
            detected[name] = date_spelling(name, cells[name], table, prior)
        elif kind == "number":
            detected[name] = _number_spelling(name, readings[name], file_decimal, table, prior)
        else:
            detected[name] = Spelling(kind), None
    return detected


def _typed_spelling(cells: pl.Series, prior: Spelling | None) -> Spelling | None:
    """None unless the cells are numbers or dates already."""
    if (dtype := cells.dtype).is_numeric():
        is_large = prior is None and dtype.is_integer() and _top(cells) >= dates.LEAST_AS_INTEGER
        return DATE if is_large and _is_mostly_dates(sample_of(cells)) else prior or NUMBER
    if dtype in (pl.Date, pl.Datetime):
        return prior if prior == LABEL else DATE
    return None


def _top(integers: pl.Series) -> int:
    return cast(int, integers.max() or 0)


def _kind_of(sample: pl.Series, is_mostly_numbers: bool) -> Kind:
    if ratings.are_ratings(sample):
        return "rating"
    if _is_mostly_dates(sample):
        return "date"
    return "number" if is_mostly_numbers and not _are_codes(sample) else "label"


def _samples_of_values(
    texts: dict[str, pl.Series], known: dict[str, Spelling]
) -> dict[str, pl.Series]:
    """Samples without blanks. A column in which no cell could be a value needs no closer look."""
    screened = _at_once(_screened, {name: _spaced(cells) for name, cells in texts.items()})
    return {
        name: sample["tidied"].filter(sample["is_filled"])
        for name, sample in screened.items()
        if sample["could_be_value"].any() or known.get(name, LABEL) != LABEL
    }


def _screened(cells: pl.Series) -> pl.DataFrame:
    return (
        numbers.tidy(cells)
        .to_frame("tidied")
        .with_columns(could_be_value=_COULD_BE_VALUE, is_filled=~numbers.IS_BLANK)
    )


def _at_once(
    function: Callable[[pl.Series], Found], samples: dict[str, pl.Series]
) -> dict[str, Found]:
    """Treat all samples in one call, since its patterns cost more to prepare than to match."""
    if not samples:
        return {}
    found = numbers.once_each(function, pl.concat(samples.values()))
    ends = accumulate(map(len, samples.values()))
    return {
        name: found.slice(end - len(sample), len(sample))
        for (name, sample), end in zip(samples.items(), ends, strict=True)
    }


def _usual_unit(read: pl.DataFrame) -> str:
    """The commonest unit. Bare numbers pass beside a symbol, but 5k among 900s is no 5."""
    units = read["unit"].filter(read["unit"] != "")
    unit = "" if units.is_empty() else units.mode().sort()[0]
    return unit if len(units) > len(read) / 2 or re.search(r"[^\w%]", unit) else ""


def _is_mostly_numbers(read: pl.DataFrame) -> bool:
    if not read["point"].count() + read["comma"].count():
        return False
    is_number = read["point"].is_not_null() | read["comma"].is_not_null()
    is_number &= read["unit"].is_in(["", _usual_unit(read)])
    # In a short list such as 1, 2, 3, "4+", the odd one is a level and no typo.
    is_short_list = (
        read["point"].n_unique() <= 12 and read["comma"].n_unique() <= 12 and len(read) >= 30
    )
    return is_number.sum() > (0.95 if is_short_list else 0.7) * len(read)


def _are_codes(sample: pl.Series) -> bool:
    return sample.str.contains("^0[0-9]+$").sum() > 0.02 * len(sample)


def _is_mostly_dates(sample: pl.Series) -> bool:
    enough = 0.7 * len(sample)
    orders: tuple[DateOrder, ...] = ("day-first", "month-first")
    return dates.could_be_date(sample).sum() > enough and any(
        dates.parse_dates(sample, order).count() > enough for order in orders
    )


def _number_spelling(
    name: str,
    read: pl.DataFrame,
    file_decimal: Decimal | None,
    table: Table,
    prior: Spelling | None,
) -> Detected:
    unit = _usual_unit(read)
    if prior is not None and (prior.unit or unit.isalpha()):
        unit = prior.unit
    decimal = table.reading.decimal or numbers.evident_decimal(read)
    # A spreadsheet's own numbers come with a point, whatever its typed ones have.
    if decimal is None and (table.separator or read["digits"].str.contains(",").any()):
        decimal = (file_decimal if table.separator else None) or (prior.decimal if prior else None)
    cell = None if decimal else numbers.doubtful_cell(read, table.separator)
    doubt = cell and (
        f"In column '{name}', the mark in {cell} may be a decimal mark or set off thousands. "
        "Say which with --decimal point or --decimal comma."
    )
    return Spelling("number", unit, decimal), doubt


def date_spelling(name: str, cells: pl.Series, table: Table, prior: Spelling | None) -> Detected:
    spelling = prior or DATE
    if table.reading.dates:
        return replace(spelling, order=table.reading.dates), None
    text = as_text(cells)
    text = text.filter(text.str.contains(r"^\s*\d{1,2}\D+\d{1,2}\D")).unique().sort()
    if text.is_empty():
        return spelling, None
    day_first, month_first = (dates.parse_dates(text, o) for o in ("day-first", "month-first"))
    if lead := day_first.count() - month_first.count():
        return replace(spelling, order="day-first" if lead > 0 else "month-first"), None
    twofold = text.filter(day_first != month_first)
    if not twofold.is_empty() and "." in twofold[0][:3]:
        return replace(spelling, order="day-first"), None
    if spelling.order or twofold.is_empty():
        return spelling, None
    return spelling, (
        f"In column '{name}', {twofold[0]} may have the day or the month first. "
        "Say which with --dates day-first or --dates month-first."
    )
