"""From cells to typed columns: numbers, dates, ratings and labels."""

import re
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables import dates, numbers, ratings
from kentron.tables.table import DateOrder, Decimal, Positions, Reading, Table, check_option

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Kind = Literal["number", "date", "rating", "label"]

_SAMPLE_CELLS = 1000
_LARGEST = 1e300  # Beyond it lie only infinity and the codes that stand for it, such as 1.8e308.
_NO_LEVEL = "(empty)"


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


class Levels(NamedTuple):
    """A column's distinct values, the commonest first. Case and padding make no new one."""

    keys: list[str]
    names: list[str]
    counts: Indices
    codes: Indices


@dataclass(frozen=True)
class Column:
    name: str
    cells: pl.Series
    spelling: Spelling
    doubt: str | None = None  # Why the values cannot be trusted. An error only if they are used.
    positions: Positions = range(sys.maxsize)  # These two are its table's.
    share: float = 1.0

    def record(self, row: int) -> str:
        """A row's number among all the file's records."""
        return f"{self.positions[row] + 1:,}"

    @property
    def words(self) -> str:
        """The name as words in lower case, for patterns to match."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self.name).casefold()

    @cached_property
    def text(self) -> pl.Series:
        return as_text(self.cells)

    @cached_property
    def sample(self) -> pl.Series:
        return _sample(self.cells)

    @cached_property
    def values(self) -> Floats:
        """The numbers, or the days since 1970, with NaN for gaps."""
        if self.doubt:
            raise ValueError(self.doubt)
        cells, spelling = self.cells, self.spelling
        if cells.dtype in (pl.Date, pl.Datetime):
            parsed = cells.dt.epoch("ms") / 86_400_000
        elif spelling.kind == "date":
            parsed = dates.parse_dates(self.text, spelling.order or "day-first")
        elif cells.dtype.is_numeric():
            parsed = cells
        elif spelling.kind == "rating":
            parsed = ratings.parse_ratings(self.text)
        else:
            parsed = numbers.parse_numbers(self.text, spelling.decimal or "point", spelling.unit)
        values = parsed.cast(pl.Float64).to_numpy()
        is_vast = np.abs(values) >= _LARGEST
        return np.where(is_vast, np.nan, values) if is_vast.any() else values

    @cached_property
    def ordered(self) -> Floats:
        """The values that are present, in increasing order."""
        ordered = np.sort(self.values)
        return ordered[: ordered.searchsorted(np.nan)]

    @cached_property
    def n_distinct(self) -> int:
        if self.spelling.kind == "label":
            return self.cells.n_unique()
        ordered = self.ordered
        return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + (len(ordered) > 0)

    @cached_property
    def unreadable(self) -> pl.Series:
        """The cells that hold something, but not a value."""
        is_gap = np.isnan(self.values)
        if np.count_nonzero(is_gap) == self.cells.null_count():  # Each call to Polars costs.
            return self.cells.clear()
        gaps = numbers.tidy(as_text(self.cells.filter(pl.Series(is_gap))))
        return gaps.filter(~numbers.is_blank(gaps))

    @cached_property
    def levels(self) -> Levels:
        text = self.text.fill_null("").alias("cell")
        spellings = text.value_counts().sort("count", "cell", descending=[True, False])
        tidied = numbers.tidy(spellings["cell"]).str.replace_all(r"\s+", " ")
        keys = tidied.str.to_lowercase().str.replace(r"^(.+)\.$|^(-?[0-9]+)\.0+$", "${1}${2}")
        if self.spelling.kind == "number":
            keys = keys.set(numbers.is_blank(keys), "")
        by_key = keys.rank("dense").to_numpy().astype(np.intp) - 1
        counts = np.bincount(by_key, spellings["count"].to_numpy()).astype(np.intp)
        order = np.argsort(-counts, kind="stable")
        commonest = np.unique(by_key, return_index=True)[1][order]  # Spelling of each level.
        found, names = keys[commonest].to_list(), tidied[commonest].to_list()
        names = [name if key else _NO_LEVEL for key, name in zip(found, names, strict=True)]
        spelled = text.cast(pl.Enum(spellings["cell"])).to_physical().to_numpy()
        return Levels(found, names, counts[order], order.argsort()[by_key].take(spelled))


def are_whole(values: Floats) -> bool:
    return bool((values == np.floor(values)).all())  # Many times faster than a remainder.


def as_text(cells: pl.Series) -> pl.Series:
    cells = cells.alias("")  # Polars would take a name such as ^a$ for a pattern.
    if cells.dtype == pl.Duration:
        return (cells.dt.total_microseconds() / 86_400e6).cast(pl.String) + " days"
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def read_columns(table: Table, known: dict[str, Spelling] | None = None) -> dict[str, Column]:
    """Type every column or, given a model's `known` spellings, find and read just those."""
    names = table.records.columns if known is None else list(known)
    cells = {name: table.records.get_column(table.find(name)).alias("") for name in names}
    texts = [name for name in names if not _is_typed(cells[name])]
    is_settled = known is not None and all(known[name].kind == "label" for name in texts)
    samples = {name: _sample(cells[name]) for name in ([] if is_settled else texts)}
    samples = {name: sample.filter(~numbers.is_blank(sample)) for name, sample in samples.items()}
    readings = _readings(samples)
    shown = [read for read in readings.values() if _is_mostly_numbers(read)]
    file_decimal = numbers.evident_decimal(pl.concat(shown)) if shown else None

    columns = {}
    for name in names:
        prior = None if known is None else known[name]
        if prior is not None and prior.kind == "label":
            spelling, doubt = prior, None
        elif name not in samples:
            spelling, doubt = _native_spelling(cells[name], prior), None
        elif prior.kind == "rating" if prior else ratings.are_ratings(samples[name]):
            spelling, doubt = Spelling("rating"), None
        elif prior.kind == "date" if prior else _is_mostly_dates(samples[name]):
            spelling, doubt = _date_spelling(name, cells[name], table, prior)
        elif prior or (_is_mostly_numbers(readings[name]) and not _are_codes(samples[name])):
            spelling, doubt = _number_spelling(name, readings[name], file_decimal, table, prior)
        else:
            spelling, doubt = Spelling("label"), None
        columns[name] = Column(name, cells[name], spelling, doubt, table.positions, table.share)
    return columns


def read_alike(columns: dict[str, Column], table: Table) -> dict[str, Column]:
    """The same columns in other rows of the same file. One block never overrules the whole."""
    alike = {}
    for name, column in columns.items():
        cells, spelling, doubt = table.records[table.find(name)], column.spelling, column.doubt
        if spelling.kind == "date" and spelling.order is None and cells.dtype == pl.String:
            spelling, new_doubt = _date_spelling(name, cells, table, spelling)
            doubt = doubt or new_doubt
        alike[name] = Column(name, cells.alias(""), spelling, doubt, table.positions, table.share)
    return alike


def _is_typed(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype in (pl.Date, pl.Datetime)


def _sample(cells: pl.Series) -> pl.Series:
    present = cells.drop_nulls()
    if len(present) > _SAMPLE_CELLS:
        present = present[np.linspace(0, len(present) - 1, _SAMPLE_CELLS).astype(np.intp)]
    return numbers.tidy(as_text(present))


def _readings(samples: dict[str, pl.Series]) -> dict[str, pl.DataFrame]:
    """Read all samples in one call: compiling the patterns costs more than matching them."""
    if not samples:
        return {}
    read = numbers.readings(pl.concat(samples.values()))
    ends = np.cumsum([len(sample) for sample in samples.values()])
    return {
        name: read[end - len(samples[name]) : end] for name, end in zip(samples, ends, strict=True)
    }


def _native_spelling(cells: pl.Series, prior: Spelling | None) -> Spelling:
    if cells.dtype in (pl.Date, pl.Datetime):
        return Spelling("date")
    if prior is None and cells.dtype.is_integer() and _is_mostly_dates(_sample(cells)):
        return Spelling("date")
    return prior or Spelling("number")


def _usual_unit(read: pl.DataFrame) -> str:
    """The commonest unit. Bare numbers pass beside a symbol, but 5k among 900s is no 5."""
    units = read["unit"].filter(read["unit"] != "")
    unit = "" if units.is_empty() else units.mode().sort()[0]
    return unit if len(units) > len(read) / 2 or re.search(r"[^\w%]", unit) else ""


def _is_mostly_numbers(read: pl.DataFrame) -> bool:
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
) -> tuple[Spelling, str | None]:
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


def _date_spelling(
    name: str, cells: pl.Series, table: Table, prior: Spelling | None
) -> tuple[Spelling, str | None]:
    spelling = prior or Spelling("date")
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
