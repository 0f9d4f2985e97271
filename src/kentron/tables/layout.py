"""Find the table in a grid: the header under any titles, and the rows that are not records."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables.columns import as_text
from kentron.tables.header import TopRows
from kentron.tables.numbers import parse_numbers, readings, tidy
from kentron.tables.table import Grid, Table, unique_names
from kentron.tables.wording import count, listing

_SAMPLE_ROWS = 100
_TOTAL = r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totale|итого|[合总總小][计計]):?$"


def find_table(read: Grid, header_row: int | None) -> Table:
    """Cut the table out of a grid of text. Rows count from 1, as in a spreadsheet."""
    grid, separator, is_ragged = read
    has_text = grid.select(pl.any_horizontal(False, pl.all().str.contains(r"\S"))).to_series()
    has_text = has_text.fill_null(False)
    if grid.is_empty() or not has_text.any():
        raise ValueError("The file has no rows. Check that it was saved in full.")
    row_numbers = has_text.arg_true().to_numpy() + 1
    grid = grid.filter(has_text)
    grid = pl.DataFrame([column for column in grid if _has_text(column)])

    sample = TopRows(grid.head(_SAMPLE_ROWS), row_numbers[:_SAMPLE_ROWS])
    if header_row is None:
        header = sample.find_header()
        start = sample.count_titles() if header is None else header + 1
    elif header_row == 0:
        header, start = None, 0
    elif header_row in row_numbers:
        header = int(np.searchsorted(row_numbers, header_row))
        start = header + 1
    else:
        raise ValueError(f"Row {header_row} is empty, so it cannot be the header.")

    cells, numbers = grid[start:], row_numbers[start:]
    if cells.is_empty():
        raise ValueError("The file has a header but no rows. Check that it was saved in full.")
    headers = [""] * grid.width if header is None else [cell or "" for cell in grid.row(header)]
    if separator is not None and is_ragged:
        headers = _check_row_lengths(cells, headers, numbers, separator)
    is_used = [bool(name.strip()) or _has_text(c) for name, c in zip(headers, cells, strict=True)]
    cells = pl.DataFrame([column for column, used in zip(cells, is_used, strict=True) if used])
    headers = [name for name, used in zip(headers, is_used, strict=True) if used]
    cells.columns = unique_names(headers)

    notes = []
    if header is None and header_row is None:
        notes.append("Found no header, so the columns are numbered. --header-row names one.")
    if n_titles := (start if header is None else header):
        title = next(cell for cell in grid.row(0) if cell and cell.strip())
        notes.append(f"Skipped {count(n_titles, 'row')} above the table: {listing([title])}")
    if n_empty := int(numbers[-1] - numbers[0] + 1 - len(numbers)):
        notes.append(f"Skipped {count(n_empty, 'empty row')}.")
    aside = _rows_aside(cells, headers, sample.is_units_row(start) and header is not None)
    for kind in dict.fromkeys(aside.values()):
        where = listing([f"{numbers[row]:,}" for row in sorted(aside) if aside[row] == kind])
        notes.append(f"Row {where}: {kind}, which gets no cluster.")
    is_record = pl.repeat(True, cells.height, eager=True).scatter(sorted(aside), False)
    return Table(
        cells,
        cells.columns if header is None else headers,
        is_record if aside else None,
        tuple(notes),
        separator=separator,
    )


def _has_text(column: pl.Series) -> bool:
    return any(part.str.contains(r"\S").any() for part in (column.head(100), column))


def _check_row_lengths(
    cells: pl.DataFrame, headers: list[str], numbers: NDArray[np.uint32], separator: str
) -> list[str]:
    """Refuse rows that a stray separator has shifted. Return the headers, lined up."""
    n_named = max((i + 1 for i, name in enumerate(headers) if name.strip()), default=cells.width)
    if n_named == cells.width:
        return headers
    is_long = cells[:, n_named:].select(pl.any_horizontal(pl.all().str.contains(r"\S")))
    long_rows = is_long.to_series().fill_null(False).arg_true()
    is_one_short = len(long_rows) == cells.height and 1 < n_named == cells.width - 1
    if is_one_short and cells[:, 0].n_unique() == cells.height:
        return ["", *headers[:-1]]  # R writes no header over its row names.
    if len(long_rows):
        raise ValueError(
            f"Row {numbers[long_rows[0]]:,} has more cells than the header's {n_named}. "
            f"Quote the cells that hold {separator!r}, name every column, or pass --separator."
        )
    return headers


def _rows_aside(cells: pl.DataFrame, headers: list[str], has_units: bool) -> dict[int, str]:
    """Find the rows under the header that are not records, and say what each is."""
    aside = {0: "a row of units"} if has_units else {}
    if cells.width == 1:
        return aside
    if same := [pl.nth(i) == header for i, header in enumerate(headers) if header]:
        repeats = cells.select(is_repeat=pl.all_horizontal(same))
        aside |= dict.fromkeys(repeats.to_series().fill_null(False).arg_true(), "the header again")
    last = cells.height - 1
    while last > max(1, cells.height - 20):
        if _is_footnote(cells, last):
            aside[last] = "a footnote"
        elif _is_total(cells, last):
            aside[last] = "a row of totals"
        else:
            break
        last -= 1
    return aside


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


def _is_total(cells: pl.DataFrame, row: int) -> bool:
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
        if math.isclose(total, rest.sum(), rel_tol=1e-6) or (
            is_called_total and (rest < total).all()
        ):
            return True
    return False
