"""Draw a fair sample of a table in one pass. A small table is its own sample."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from kentron.tables import limits
from kentron.tables.columns import Indices
from kentron.tables.spelling import as_text
from kentron.tables.table import Table

_FEWEST_ROWS, _MOST_ROWS = 2_000, 250_000
_MOST_LEVELS = 64  # More than a category keeps apart, so any further ones have a pool to join.


def draw_sample(blocks: Iterable[Table]) -> tuple[Table, int]:
    """Return some records in the file's order, or all its rows; and the count of all records."""
    unread, held, n_cells, n_bytes = iter(blocks), [], 0, 0.0
    for block in unread:
        held.append(block)
        n_cells += block.cells.height * block.cells.width
        n_bytes += block.cells.estimated_size()
        if n_cells > limits.WHOLE_CELLS or n_bytes > limits.WHOLE_BYTES:
            break
    else:
        table = Table.joined(held)
        return table, table.n_records

    size = int(np.clip(limits.SAMPLE_CELLS // block.cells.width, _FEWEST_ROWS, _MOST_ROWS))
    lottery, levels, n_rows = _Lottery(size), _Levels(size), 0
    for block in chain((held.pop(0) for _ in range(len(held))), unread):
        lottery.enter(block.records, n_rows)
        levels.note(block.records, n_rows)
        n_rows += block.n_records
    drawn = lottery.draw()
    rows = _Rows.joined([drawn, levels.lacking_in(drawn.records)])
    rows = rows.take(np.argsort(rows.positions))
    table = block.with_records(rows.records.rechunk(), rows.positions)
    return replace(table, share=len(drawn.positions) / n_rows), n_rows


def gather(blocks: Iterable[Table], positions: Indices) -> pl.DataFrame:
    """The records at these positions, which are in order."""
    parts, n_above = [], 0
    for block in blocks:
        start, stop = np.searchsorted(positions, [n_above, n_above + block.n_records])
        parts.append(block.records[positions[start:stop] - n_above])
        n_above += block.n_records
    return pl.concat(parts, rechunk=True)


class _Rows(NamedTuple):
    records: pl.DataFrame
    positions: Indices

    @classmethod
    def joined(cls, parts: list["_Rows"]) -> "_Rows":
        records, positions = zip(*parts, strict=True)
        return cls(pl.concat(records), np.concatenate(positions))

    def take(self, rows: Indices) -> "_Rows":
        return _Rows(self.records[rows], self.positions[rows])


class _Lottery:
    """Each record gets a random ticket, and the lowest win. So where blocks end does not matter."""

    def __init__(self, size: int) -> None:
        self._size, self._bar, self._random = size, 1.0, np.random.default_rng(0)
        self._parts: list[_Rows] = []
        self._tickets = np.zeros(0)

    def enter(self, records: pl.DataFrame, start: int) -> None:
        tickets = self._random.random(records.height)
        rows = np.flatnonzero(tickets < self._bar)
        self._parts.append(_Rows(records[rows], start + rows))
        self._tickets = np.append(self._tickets, tickets[rows])
        n_bytes = sum(part.records.estimated_size() for part in self._parts)
        if n_bytes > limits.WHOLE_BYTES:  # The rows hold long texts.
            self._size = min(self._size, 1 + len(self._tickets) // 2)
        if len(self._tickets) > 1.5 * self._size or len(self._parts) > 100:
            self.draw()

    def draw(self) -> _Rows:
        if len(self._tickets) > self._size:
            self._bar = np.partition(self._tickets, self._size)[self._size]
        kept = np.flatnonzero(self._tickets < self._bar)
        self._parts, self._tickets = [_Rows.joined(self._parts).take(kept)], self._tickets[kept]
        return self._parts[0]


class _Levels:
    """The first record with each value of a column that has few, however rare the value is."""

    def __init__(self, most_rows: int) -> None:
        self._room = self._most_rows = most_rows
        self._firsts: dict[str, dict[str | None, int]] = {}
        self._parts: list[_Rows] = []

    def note(self, records: pl.DataFrame, start: int) -> None:
        new = set()
        for column in records if self._room > 0 else ():
            firsts = self._firsts.setdefault(column.name, {})
            column = column.alias("")  # Polars would take a name such as ^a$ for a pattern.
            for cells in column.head(4 * _MOST_LEVELS), column:  # The head settles most columns.
                if len(firsts) <= _MOST_LEVELS:
                    rows = cells.arg_unique().head(_MOST_LEVELS + 1)
                    for value, row in zip(as_text(cells[rows]), rows, strict=True):
                        if value not in firsts:
                            firsts[value] = start + row
                            new.add(row)
        if new or not self._parts:
            kept = np.array(sorted(new), np.intp)
            self._parts.append(_Rows(records[kept], start + kept))
            self._room -= len(kept)

    def lacking_in(self, sample: pl.DataFrame) -> _Rows:
        """Without them, a rare level would be unknown, and its column perhaps called constant."""
        lacking = set()
        for name, firsts in self._firsts.items():
            column = sample[name].alias("")
            if all(part.n_unique() <= _MOST_LEVELS for part in (column.head(1000), column)):
                lacking |= {
                    firsts[value] for value in firsts.keys() - set(as_text(column.unique()))
                }
        rows = _Rows.joined(self._parts)
        found = np.flatnonzero(np.isin(rows.positions, sorted(lacking)))
        return rows.take(found[: self._most_rows // 10])  # More would tilt the sample.
