"""A table as it was read, and how its columns are found by name."""

import difflib
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables.wording import listing

Decimal = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]
Positions = range | NDArray[np.intp]


@dataclass(frozen=True)
class Reading:
    """What the user says about a file. Whatever is left at None is detected."""

    sheet: str | None = None
    header_row: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    dates: DateOrder | None = None

    def __post_init__(self) -> None:
        check_option("decimal", self.decimal or "point", Decimal)
        check_option("dates", self.dates or "day-first", DateOrder)


def check_option(name: str, value: object, literal: Any) -> None:
    if value not in get_args(literal):
        raise ValueError(f"{name} must be one of {', '.join(get_args(literal))}, not {value!r}.")


class Grid(NamedTuple):
    """A stretch of a file's cells as text, before the header is known."""

    cells: pl.DataFrame
    separator: str | None = None  # None for a spreadsheet.
    is_ragged: bool = False  # Whether the rows came in several lengths.
    done: float = 1.0  # The share of the file up to its end.


@dataclass(frozen=True)
class Table:
    """Rows under the header, with their cells untouched: all of them, a block or a sample."""

    cells: pl.DataFrame
    headers: list[str]  # As written: they may repeat, unlike the names of `cells`.
    is_record: pl.Series | None = None  # False for totals, units and footnotes; None if all are.
    notes: tuple[str, ...] = ()  # Of a block: on the file up to its end.
    name: str = "table"
    separator: str | None = None
    reading: Reading = Reading()
    original: pl.DataFrame | None = None  # The cells before nested ones were flattened.
    done: float = 1.0  # Of a block: the share of the file up to its end.
    positions: Positions = range(sys.maxsize)  # Of its records among all the file's.
    share: float = 1.0  # Of a sample: how much of the file it holds.

    @classmethod
    def joined(cls, blocks: list["Table"]) -> "Table":
        """All the blocks of a file as one."""
        if len(blocks) == 1:
            return blocks[0]
        is_record = pl.concat(
            pl.repeat(True, len(b.cells), eager=True) if b.is_record is None else b.is_record
            for b in blocks
        )
        originals = [block.original for block in blocks if block.original is not None]
        return replace(
            blocks[-1],
            cells=pl.concat(block.cells for block in blocks),
            is_record=None if is_record.all() else is_record,
            original=pl.concat(originals) if originals else None,
            positions=range(int(is_record.sum())),
        )

    def with_records(self, records: pl.DataFrame, positions: Positions) -> "Table":
        """Other records of the same file."""
        return replace(self, cells=records, is_record=None, original=None, positions=positions)

    @cached_property
    def records(self) -> pl.DataFrame:
        return self.cells if self.is_record is None else self.cells.filter(self.is_record)

    @property
    def n_records(self) -> int:
        return self.cells.height if self.is_record is None else int(self.is_record.sum())

    @cached_property
    def _names(self) -> set[str]:
        return set(self.cells.columns)

    @cached_property
    def _by_loose_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.cells.columns:
            found.setdefault(loose_name(name), []).append(name)
        return found

    def match(self, name: str) -> str | None:
        """Find a column by its name or, failing that, whatever its case and punctuation."""
        if name in self._names:
            return name
        alike = self._by_loose_name.get(loose_name(name), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        if (found := self.match(name)) is not None:
            return found
        columns = self.cells.columns
        close = [column for column in columns if loose_name(name) in loose_name(column)]
        close = close or difflib.get_close_matches(name, columns, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"It has {listing(columns, 12)}."
        raise ValueError(f"{self.name} has no column '{name}'. {hint}")

    def find_all(self, names: str | Iterable[str]) -> list[str]:
        """Find columns given one by one, or joined by commas (which a name may hold too)."""
        found = []
        for joined in [names] if isinstance(names, str | int) else names:
            parts = [part for part in str(joined).split(",") if part.strip()]
            while parts:
                sizes = range(2, min(len(parts), 5) + 1)
                longer = (n for n in sizes if self.match(",".join(parts[:n])))
                size = 1 if self.match(parts[0]) else next(longer, 1)
                found.append(self.find(",".join(parts[:size]).strip()))
                del parts[:size]
        return list(dict.fromkeys(found))


Blocks = Callable[[], Iterator[Table]]


def loose_name(name: str) -> str:
    return re.sub(r"[\s_,.()\[\]-]+", "", unicodedata.normalize("NFKC", name).casefold())


def unique_names(headers: Iterable[str]) -> list[str]:
    """Tidy the headers, name the empty ones by position and number the repeats."""
    names: dict[str, None] = {}
    for position, header in enumerate(headers, start=1):
        name = stem = unicodedata.normalize("NFC", " ".join(header.split())) or f"column {position}"
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{stem} ({repeat})"
        names[name] = None
    return list(names)


def frame_of(headers: Iterable[str], columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Polars makes a frame from a list several times faster than from a dict."""
    return pl.DataFrame(list(map(pl.Series.alias, columns, unique_names(headers))))
