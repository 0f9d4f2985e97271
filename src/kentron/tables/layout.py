"""Find the table in a grid: the header under any titles, and the rows that are not records."""

import re
from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables.columns import as_text
from kentron.tables.dates import could_be_date
from kentron.tables.numbers import is_blank, parse_numbers, readings, tidy
from kentron.tables.table import Table, unique_names
from kentron.tables.wording import count, listing

_SAMPLE_ROWS = 100
_BLANK, _WORD, _DATE, _NUMBER = "", "word", "date", "number"
_TOTAL = r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totale|итого|[合总總小][计計]):?$"
_UNIT = re.compile(r"[(\[].*[)\]]|\W+|[kcm]?[gml]|k?wh?|years?|days?|usd|eur|units?", re.IGNORECASE)


def find_table(grid: pl.DataFrame, header_row: int | None, separator: str | None) -> Table:
    """Cut the table out of a grid of text. Rows count from 1, as in a spreadsheet."""
    has_text = grid.select(pl.any_horizontal(False, pl.all().str.contains(r"\S"))).to_series()
    has_text = has_text.fill_null(False)
    if grid.is_empty() or not has_text.any():
        raise ValueError("The file has no rows. Check that it was saved in full.")
    row_numbers = has_text.arg_true().to_numpy() + 1
    grid = grid.filter(has_text)
    grid = pl.DataFrame([column for column in grid if _has_text(column)])

    sample = _Sample(grid.head(_SAMPLE_ROWS))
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
    if separator is not None and header_row != 0:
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


class _Sample:
    """The first rows, with each cell known as blank, a word, a date or a number in some unit."""

    def __init__(self, grid: pl.DataFrame) -> None:
        text = tidy(pl.concat([column.alias("") for column in grid])).fill_null("")
        read = readings(text)
        values = read["point"].fill_null(read["comma"])
        kind = (
            pl.when(is_blank(text))
            .then(pl.lit(_BLANK))
            .when(values.is_not_null())
            .then(_NUMBER + read["unit"].str.replace_all(r"\P{L}", ""))
            .when(could_be_date(text))
            .then(pl.lit(_DATE))
            .otherwise(pl.lit(_WORD))
        )
        self.text, self.values, self.kinds = (
            flat.to_numpy().reshape(grid.width, grid.height).T
            for flat in (text, values, pl.select(kind).to_series())
        )
        self.is_filled = self.text != ""
        body = slice(grid.height // 2, None)  # Titles are at the top.
        usual_kinds = np.array([_commonest(kinds) for kinds in self.kinds[body].T], dtype=object)
        self.holds_values = (usual_kinds != _WORD) & (usual_kinds != _BLANK)
        in_value_column = self.holds_values & (self.kinds != _BLANK)
        self.n_fitting = (in_value_column & (self.kinds == usual_kinds)).sum(axis=1)
        self.n_unfitting = in_value_column.sum(axis=1) - self.n_fitting
        is_usual = self.is_filled[body].mean(axis=0) >= 0.5
        covered = self.is_filled.copy()
        covered[:, 0] |= self.n_fitting == 0  # An index column often has no name.
        is_caption = np.array([bool(re.match(r"# \S.*:|.*:$", cell)) for cell in self.text[:, 0]])
        self.is_wide = (covered[:, is_usual].sum(axis=1) >= 0.75 * is_usual.sum()) & ~is_caption

    def find_header(self) -> int | None:
        if not self.holds_values.any():
            return self._header_among_words()
        first = _first(self.is_wide & (self.n_fitting > self.n_unfitting), len(self.text))
        above = [row for row in range(first) if self.n_unfitting[row]]
        if wide := [row for row in above if self.is_wide[row]]:
            return max(wide, key=self._merit_as_header)
        if first < len(self.text) - 1 and self._is_numeric_header(first):
            return first
        partial = (
            row for row in above if self.is_filled[row].sum() > max(1, 2 * self.n_fitting[row])
        )
        return max(partial, default=None)

    def count_titles(self) -> int:
        """Count the rows above a table that has no header."""
        is_data = (self.n_fitting > 0) & (self.n_unfitting == 0)
        return _first(is_data | self.is_wide, 0)

    def is_units_row(self, row: int) -> bool:
        if row >= len(self.text) - 1 or self.n_fitting[row] or not self.holds_values.any():
            return False
        return self.n_unfitting[row] > 0 or self._has_only_units(row)

    def _has_only_units(self, row: int) -> bool:
        return all(_UNIT.fullmatch(cell) for cell in self.text[row] if cell)

    def _merit_as_header(self, row: int) -> tuple[bool, int, int]:
        return not self._has_only_units(row), len(set(self.text[row]) - {""}), row

    def _header_among_words(self) -> int | None:
        row = _first(self.is_wide, 0)
        cells = self.text[row]
        recurs = (self.text[row + 1 :] == cells).any(axis=0) & self.is_filled[row]
        is_sentence = len(cells) == 1 and len(cells[0].split()) > 3
        return None if is_sentence or recurs.mean() > 0.5 else row

    def _is_numeric_header(self, row: int) -> bool:
        """Tell hours, years or positions that name columns from a first record."""
        if self.n_unfitting[row] and self.n_unfitting[row + 1 :].mean() < 0.05:
            return True
        values, below = (
            part[..., self.holds_values] for part in (self.values[row], self.values[row + 1 :])
        )
        steps = np.diff(values)
        if len(values) < 2 or not (steps > 0).all():
            return False
        if values[0] >= 1900 and values[-1] <= 2100 and (values % 1 == 0).all():
            return not ((below >= 1900) & (below <= 2100)).all(axis=1).any()
        if not np.allclose(steps, steps[0]) or np.allclose(np.diff(below[0]), steps):
            return False
        is_count = values[0] in (0, 1) and steps[0] == 1
        return len(values) >= 6 or (is_count and len(below) > 3 and (below % 1 > 0).mean() > 0.5)


def _commonest(kinds: NDArray[np.str_]) -> str:
    counts = Counter(kind for kind in kinds if kind != _BLANK)
    return max(counts, key=lambda kind: (counts[kind], kind != _WORD), default=_BLANK)


def _first(mask: NDArray[np.bool_], default: int) -> int:
    return int(mask.argmax()) if mask.any() else default


def _check_row_lengths(
    cells: pl.DataFrame, headers: list[str], numbers: NDArray[np.uint32], separator: str
) -> list[str]:
    """Refuse rows that a stray separator has shifted. Return the headers, lined up."""
    n_named = max((i + 1 for i, name in enumerate(headers) if name.strip()), default=cells.width)
    if n_named == cells.width:
        return headers
    is_long = cells[:, n_named:].select(pl.any_horizontal(pl.all().str.contains(r"\S")))
    long_rows = is_long.to_series().fill_null(False).arg_true()
    if len(long_rows) == cells.height and n_named > 1:
        has_row_names = n_named == cells.width - 1 and cells[:, 0].is_unique().all()
        return ["", *headers[:-1]] if has_row_names else headers  # R names no row names.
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
        repeats = cells.select(pl.all_horizontal(same))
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
    # Among short names, a name with nothing beside it is a record with gaps.
    usual_length = np.quantile(as_text(cells[:row, 0].tail(100)).str.len_chars().fill_null(0), 0.9)
    return len(first) > 1.5 * usual_length or not first[0].isalnum() or ":" in first


def _is_total(cells: pl.DataFrame, row: int) -> bool:
    """Judge by the figures too, since Total is also a company, and some totals have no label."""
    text = tidy(pl.Series(cells.row(row), dtype=pl.String))
    is_called_total = text.str.contains(_TOTAL).any()
    if not is_called_total and (row < 5 or text[0]):
        return False
    for column, unit in zip(cells, readings(text)["unit"], strict=True):
        values = parse_numbers(as_text(column[: row + 1]), "point", unit)
        total, rest = values[-1], values[:-1].drop_nulls().to_numpy()
        if not total or np.count_nonzero(rest) < 2:
            continue
        if np.isclose(total, rest.sum(), rtol=1e-6) or (is_called_total and total > rest.max()):
            return True
    return False
