"""Find the table in a grid: the header under any titles, and the rows that are not records."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables.header import TopRows
from kentron.tables.numbers import parse_numbers, readings, tidy
from kentron.tables.spelling import as_text
from kentron.tables.table import Grid, Table, unique_names
from kentron.tables.wording import count, listing

Grids = Callable[[], Iterator[Grid]]
RowNumbers = NDArray[np.intp]  # They count from 1, as in a spreadsheet.

_SAMPLE_ROWS = 100
_TOTAL = r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totale|итого|[合总總小][计計]):?$"


@dataclass(frozen=True)
class Layout:
    """Where the table lies in a file's grids of text."""

    grids: Grids
    first_row: int  # The number of the first row under the header.
    headers: dict[int, str]  # By the position of each column in use. Empty where it has none.
    has_header: bool
    has_units: bool
    n_named: int  # The columns up to the last that the header names.
    notes: list[str]

    @classmethod
    def find(cls, grids: Grids, header_row: int | None, notes: Sequence[str] = ()) -> "Layout":
        filled = _filled(grids())
        if (first := next(filled, None)) is None:
            raise ValueError("The file has no rows. Check that it was saved in full.")
        grid, numbers = first
        positions = _with_text(grid.cells)
        top = TopRows(grid.cells[:_SAMPLE_ROWS, positions], numbers[:_SAMPLE_ROWS])
        header, start = _find_header(top, numbers, header_row)
        cells = grid.cells[start:]
        if cells.is_empty():
            raise ValueError("The file has a header but no rows. Check that it was saved in full.")

        written = [] if header is None else grid.cells.row(header)
        names = {i: name for i, name in enumerate(written) if name and name.strip()}
        if grid.is_ragged and _has_row_names(cells, names, positions):
            names = {positions[positions.index(i) + 1]: name for i, name in names.items()}
        used = {*names, *_with_text(cells)}
        if len(used) < cells.width:  # A column with no name may hold something further down.
            used = used.union(*(_with_text(later.cells, used) for later, _ in filled))

        notes = list(notes)
        if header is None and header_row is None:
            notes.append("Found no header, so the columns are numbered. --header-row names one.")
        if n_titles := (start if header is None else header):
            title = next(cell for cell in grid.cells.row(0) if cell and cell.strip())
            notes.append(f"Skipped {count(n_titles, 'row')} above the table: {listing([title])}")
        return cls(
            grids,
            first_row=int(numbers[start]),
            headers={position: names.get(position, "") for position in sorted(used)},
            has_header=header is not None,
            has_units=header is not None and top.is_units_row(start),
            n_named=max(names or used) + 1,
            notes=notes,
        )

    def blocks(self) -> Iterator[Table]:
        headers = list(self.headers.values())
        names = unique_names(headers)
        n_rows, rows_aside = 0, dict[str, list[str]]()
        for grid, numbers in _filled(self.grids()):
            start = int(np.searchsorted(numbers, self.first_row))
            numbers = numbers[start:]
            cells = self._columns_of(grid._replace(cells=grid.cells[start:]), numbers, names)
            aside = {0: "a row of units"} if self.has_units and n_rows == 0 else {}
            aside |= dict.fromkeys(_repeats(cells, headers), "the header again")
            aside |= _footer(cells, is_whole=n_rows == 0) if grid.done == 1 else {}
            for row in sorted(aside):
                rows_aside.setdefault(aside[row], []).append(f"{numbers[row]:,}")
            n_rows += cells.height
            n_empty = int(numbers[-1]) - self.first_row + 1 - n_rows
            notes = [
                *self.notes,
                *([f"Skipped {count(n_empty, 'empty row')}."] if n_empty else []),
                *(
                    f"Row {listing(rows)}: {kind}, which gets no cluster."
                    for kind, rows in rows_aside.items()
                ),
            ]
            is_record = pl.repeat(True, cells.height, eager=True).scatter(sorted(aside), False)
            yield Table(
                cells,
                headers if self.has_header else names,
                is_record if aside else None,
                tuple(notes),
                separator=grid.separator,
                done=grid.done,
            )

    def _columns_of(self, grid: Grid, numbers: RowNumbers, names: list[str]) -> pl.DataFrame:
        """Refuse rows that a stray separator has shifted."""
        cells = grid.cells
        if grid.is_ragged and (is_long := _has_text(cells[:, self.n_named :])).any():
            n_cells = sum(position < self.n_named for position in self.headers)
            raise ValueError(
                f"Row {numbers[is_long.argmax()]:,} has more cells than "
                f"{'the header' if self.has_header else 'the first row'}'s {n_cells}. Quote the "
                f"cells that hold {grid.separator!r}, name every column, or pass --separator."
            )
        columns = cells.get_columns()
        columns += [columns[0].clear(cells.height)] * (max(self.headers) + 1 - len(columns))
        return pl.DataFrame({name: columns[i] for name, i in zip(names, self.headers, strict=True)})


def _filled(grids: Iterator[Grid]) -> Iterator[tuple[Grid, RowNumbers]]:
    """The grids without their empty rows."""
    n_above = 0
    for grid in grids:
        has_text = _has_text(grid.cells)
        if has_text.any():
            cells = grid.cells if has_text.all() else grid.cells.filter(has_text)
            yield grid._replace(cells=cells), n_above + 1 + np.flatnonzero(has_text)
        n_above += grid.cells.height


def _has_text(cells: pl.DataFrame) -> NDArray[np.bool_]:
    """Row by row. Most are settled by their first cell."""
    found = np.zeros(cells.height, bool)
    for column in cells:
        if not found.all() and column.count():
            found |= column.str.contains(r"\S").fill_null(False).to_numpy()
    return found


def _with_text(cells: pl.DataFrame, known: set[int] | None = None) -> list[int]:
    """The positions of the columns that hold something, beside those `known` to."""
    return [
        position
        for position, column in enumerate(cells)
        if position not in (known or ())
        and any(part.str.contains(r"\S").any() for part in (column.head(100), column))
    ]


def _find_header(top: TopRows, numbers: RowNumbers, given: int | None) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row of the table."""
    if given is None:
        header = top.find_header()
        return header, top.count_titles() if header is None else header + 1
    if given == 0:
        return None, 0
    if given not in numbers:
        raise ValueError(f"Row {given} is empty or too far down, so it cannot be the header.")
    header = int(np.searchsorted(numbers, given))
    return header, header + 1


def _has_row_names(cells: pl.DataFrame, names: dict[int, str], positions: list[int]) -> bool:
    """R writes no header over them, so its header is one cell short."""
    return (
        len(positions) > 2
        and max(names, default=None) == positions[-2]
        and bool(_has_text(cells[:, positions[-1:]]).all())
        and cells[:, positions[0]].n_unique() == cells.height
    )


def _repeats(cells: pl.DataFrame, headers: list[str]) -> list[int]:
    """The rows that say the header again."""
    named = [(c.alias(""), header) for c, header in zip(cells, headers, strict=True) if header]
    if cells.width == 1 or not named:
        return []
    rows = (named[0][0] == named[0][1]).arg_true()
    for column, header in named[1:] if len(rows) else ():
        rows = rows.filter(column[rows] == header)
    return rows.to_list()


def _footer(cells: pl.DataFrame, is_whole: bool) -> dict[int, str]:
    """Find the last rows that are not records, and say what each is."""
    footer: dict[int, str] = {}
    for row in range(cells.height - 1, max(1, cells.height - 20), -1) if cells.width > 1 else ():
        if _is_footnote(cells, row):
            footer[row] = "a footnote"
        elif _is_total(cells, row, is_whole):
            footer[row] = "a row of totals"
        else:
            break
    return footer


def _is_footnote(cells: pl.DataFrame, row: int) -> bool:
    first, *rest = ((cell or "").strip() for cell in cells.row(row))
    if any(rest) or not readings(pl.Series([first]))["digits"].is_null().all():
        return False
    above = cells[max(0, row - 100) : row].rows()
    if sum(not any(other[1:]) for other in above) > 0.2 * len(above):
        return False  # Here, records too may have nothing but their first cell.
    # Among short names, a name with nothing beside it is a record with gaps.
    usual_length = np.quantile([len(other[0] or "") for other in above], 0.9)
    return len(first) > 1.5 * usual_length or not first[0].isalnum() or ":" in first


def _is_total(cells: pl.DataFrame, row: int, is_whole: bool) -> bool:
    """Judge by the figures too, since Total is also a company, and some totals have no label."""
    text = tidy(pl.Series(cells.row(row), dtype=pl.String))
    is_called_total = text.str.contains(_TOTAL).any()
    if not is_called_total and (row < 5 or text[0]):
        return False
    for column, unit in zip(cells, readings(text)["unit"], strict=True):
        values = parse_numbers(as_text(column[: row + 1]), "point", unit)
        total, rest = values[-1], values[:-1].drop_nulls()
        if not total or (rest != 0).sum() < 2:
            continue
        # Of a long file only the last block is at hand, all of which no record outweighs.
        is_sum = math.isclose(total, rest.sum(), rel_tol=1e-6) or (
            not is_whole and abs(total) > rest.abs().sum()
        )
        if is_sum or (is_called_total and (rest < total).all()):
            return True
    return False
