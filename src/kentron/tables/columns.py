"""From cells to typed columns: numbers, dates, ratings and labels."""

import math
import re
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables import dates, numbers, ratings
from kentron.tables.spelling import (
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

    def every(self, step: int) -> "Column":
        return replace(self, cells=self.cells[::step])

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
        return self._parsed[0]

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value. Both are NaN if there is a gap."""
        return self._parsed[1]

    @property
    def has_gaps(self) -> bool:
        return math.isnan(self.extremes[0])

    @cached_property
    def _parsed(self) -> tuple[Floats, tuple[float, float]]:
        if self.doubt:
            raise ValueError(self.doubt)
        values = self._numbers().cast(pl.Float64).to_numpy()
        low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
        if low > -_LARGEST and high < _LARGEST:
            return values, (low, high)
        is_vast = np.abs(values) >= _LARGEST
        return np.where(is_vast, np.nan, values) if is_vast.any() else values, (np.nan, np.nan)

    def _numbers(self) -> pl.Series:
        cells, spelling = self.cells, self.spelling
        if cells.dtype.is_numeric() and spelling.kind != "date":
            return cells
        if cells.dtype in (pl.Date, pl.Datetime):
            return cells.dt.epoch("ms") / 86_400_000
        if spelling.kind == "date":
            return dates.parse_dates(self.text, spelling.order or "day-first")
        if spelling.kind == "rating":
            return ratings.parse_ratings(self.text)
        return numbers.parse_numbers(self.text, spelling.decimal or "point", spelling.unit)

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
        cells = text.unique().sort()
        spelled = text.cast(pl.Enum(cells)).to_physical().to_numpy()
        # The rest is on lists, since a call to Polars takes longer than the work on a few levels.
        names, keys = map(pl.Series.to_list, cells.to_frame().select_seq(_NAME, _KEY))
        if self.spelling.kind == "number":
            keys = ["" if key in numbers.BLANKS else key for key in keys]
        places = {key: place for place, key in enumerate(sorted(dict.fromkeys(keys)))}
        by_key, counts = np.array([places[key] for key in keys], np.intp), np.bincount(spelled)
        totals = np.bincount(by_key, counts).astype(np.intp)
        order, by_count = np.argsort(-totals, kind="stable"), np.argsort(-counts, kind="stable")
        commonest = by_count[np.unique(by_key[by_count], return_index=True)[1][order]].tolist()
        return Levels(
            [keys[cell] for cell in commonest],
            [names[cell] if keys[cell] else _NO_LEVEL for cell in commonest],
            totals[order],
            order.argsort()[by_key].take(spelled),
        )


def are_whole(values: Floats) -> bool:
    return bool((values == np.floor(values)).all())  # Many times faster than a remainder.


def read_columns(table: Table, known: dict[str, Spelling] | None = None) -> dict[str, Column]:
    """Type every column or, given a model's `known` spellings, find and read just those."""
    cells = {name: _cells_of(table, name) for name in known or table.records.columns}
    return {
        name: Column(name, cells[name], spelling, doubt, table.positions, table.share)
        for name, (spelling, doubt) in detect_spellings(cells, table, known or {}).items()
    }


def read_alike(columns: dict[str, Column], table: Table) -> dict[str, Column]:
    """The same columns in other rows of the same file. One block never overrules the whole."""
    alike = {}
    for name, column in columns.items():
        cells, spelling, doubt = _cells_of(table, name), column.spelling, column.doubt
        if spelling.kind == "date" and spelling.order is None and cells.dtype == pl.String:
            spelling, new_doubt = date_spelling(name, cells, table, spelling)
            doubt = doubt or new_doubt
        alike[name] = Column(name, cells, spelling, doubt, table.positions, table.share)
    return alike


def _cells_of(table: Table, name: str) -> pl.Series:
    """Without their name, which Polars may take for a pattern."""
    return table.records.get_column(table.find(name)).alias("")
