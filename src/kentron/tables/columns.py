"""From cells to typed columns: numbers, dates, ratings and labels."""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables import dates, numbers, ratings
from kentron.tables.spelling import (
    Detected,
    Spelling,
    as_text,
    date_spelling,
    detect_spellings,
    sample_of,
)
from kentron.tables.table import Positions, Table

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_LARGEST = 1e300  # Beyond it lie only infinity and the codes that stand for it, such as 1.8e308.
_NO_LEVEL = "(empty)"
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_NAME = numbers.TIDIED.str.replace_all(r"\s+", " ").alias("name")
_KEY = _NAME.str.to_lowercase().str.replace(r"^(.+)\.$|^(-?[0-9]+)\.0+$", "${1}${2}").alias("key")


class Levels(NamedTuple):
    """A column's distinct values, the commonest first. Case and padding make no new one."""

    keys: list[str]
    names: list[str]
    counts: Indices
    codes: Indices


Parsed = tuple[Floats, bool]  # The values, and whether any is NaN.


@dataclass
class Column:
    name: str
    cells: pl.Series
    spelling: Spelling
    doubt: str | None = None  # Why the values cannot be trusted. An error only if they are used.
    positions: Positions = range(sys.maxsize)  # These two are its table's.
    share: float = 1.0
    parsed: Parsed | None = None  # Text is parsed only once its values are asked for.

    def record(self, row: int) -> str:
        """A row's number among all the file's records."""
        return f"{self.positions[row] + 1:,}"

    def every(self, step: int) -> "Column":
        return replace(self, cells=self.cells[::step], parsed=None)

    @cached_property
    def words(self) -> str:
        """The name as words in lower case, for patterns to match."""
        return _WORD_BREAK.sub(" ", self.name).casefold()

    @cached_property
    def text(self) -> pl.Series:
        return as_text(self.cells)

    @cached_property
    def sample(self) -> pl.Series:
        return sample_of(self.cells)

    @property
    def values(self) -> Floats:
        """The numbers, or the days since 1970, with NaN for gaps."""
        return (self.parsed or self._parse())[0]

    @property
    def has_gaps(self) -> bool:
        return (self.parsed or self._parse())[1]

    def _parse(self) -> Parsed:
        if self.doubt:
            raise ValueError(self.doubt)
        spelling = self.spelling
        if (typed := _typed_numbers(self.cells, spelling)) is not None:
            found = typed
        elif spelling.kind == "date":
            found = dates.parse_dates(self.text, spelling.order or "day-first")
        elif spelling.kind == "rating":
            found = ratings.parse_ratings(self.text)
        else:
            found = numbers.parse_numbers(self.text, spelling.decimal or "point", spelling.unit)
        (self.parsed,) = _as_floats([found])
        return self.parsed

    @cached_property
    def ordered(self) -> Floats:
        """The values that are present, in increasing order."""
        ordered = np.sort(self.values)
        return ordered[: ordered.searchsorted(np.nan)] if self.has_gaps else ordered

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
        text = self.text.fill_null("") if self.text.has_nulls() else self.text
        spellings = text.alias("cell").value_counts()
        cells, counts = spellings
        names, keys = (column.to_list() for column in spellings.select_seq(_NAME, _KEY))
        if self.spelling.kind == "number":
            keys = ["" if key in numbers.BLANKS else key for key in keys]
        totals, commonest = Counter[str](), dict[str, str]()
        tally = zip(counts.to_list(), cells.to_list(), keys, names, strict=True)
        for n, _, key, name in sorted(tally, key=lambda spelling: (-spelling[0], spelling[1])):
            totals[key] += n
            commonest.setdefault(key, name if key else _NO_LEVEL)
        found = sorted(sorted(totals), key=totals.__getitem__, reverse=True)
        code_of = {key: code for code, key in enumerate(found)}
        spelled = text.cast(pl.Enum(cells)).to_physical().to_numpy()
        return Levels(
            found,
            [commonest[key] for key in found],
            np.array([totals[key] for key in found], np.intp),
            np.array([code_of[key] for key in keys], np.intp).take(spelled),
        )


def are_whole(values: Floats) -> bool:
    return bool((values == np.floor(values)).all())  # Many times faster than a remainder.


def read_columns(table: Table, known: dict[str, Spelling] | None = None) -> dict[str, Column]:
    """Type every column or, given a model's `known` spellings, find and read just those."""
    cells = _cells_of(table, known or table.records.columns)
    return _columns(cells, detect_spellings(cells, table, known or {}), table)


def read_alike(columns: dict[str, Column], table: Table) -> dict[str, Column]:
    """The same columns in other rows of the same file. One block never overrules the whole."""
    cells, detected = _cells_of(table, columns), {}
    for name, column in columns.items():
        spelling, new_doubt = column.spelling, None
        if spelling.kind == "date" and spelling.order is None and cells[name].dtype == pl.String:
            spelling, new_doubt = date_spelling(name, cells[name], table, spelling)
        detected[name] = spelling, column.doubt or new_doubt
    return _columns(cells, detected, table)


def _cells_of(table: Table, names: Iterable[str]) -> dict[str, pl.Series]:
    """Without their names, which Polars may take for patterns."""
    return {name: table.records.get_column(table.find(name)).alias("") for name in names}


def _columns(
    cells: dict[str, pl.Series], detected: dict[str, Detected], table: Table
) -> dict[str, Column]:
    """Those that hold numbers already become floats together, which is quicker."""
    typed = {
        name: found
        for name, (spelling, _) in detected.items()
        if (found := _typed_numbers(cells[name], spelling)) is not None
    }
    parsed = dict(zip(typed, _as_floats(list(typed.values())), strict=True))
    return {
        name: Column(name, column, *detected[name], table.positions, table.share, parsed.get(name))
        for name, column in cells.items()
    }


def _typed_numbers(cells: pl.Series, spelling: Spelling) -> pl.Series | None:
    """None if the cells have to be read as text, as a date such as 20240131 has."""
    if (dtype := cells.dtype).is_numeric():
        return None if spelling.kind == "date" else cells
    return cells.dt.epoch("ms") / 86_400_000 if dtype in (pl.Date, pl.Datetime) else None


def _as_floats(columns: list[pl.Series]) -> list[Parsed]:
    if not columns:
        return []
    lines = np.array([column.cast(pl.Float64).to_numpy() for column in columns])
    has_gaps = ~(np.maximum(lines.max(1, initial=0), -lines.min(1, initial=0)) < _LARGEST)
    for line in compress(lines, has_gaps):
        line[np.abs(line) >= _LARGEST] = np.nan
    return list(zip(lines, has_gaps.tolist(), strict=True))
