"""Tell the header from the titles above it and the records below it."""

import re
from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables.dates import could_be_date
from kentron.tables.numbers import is_blank, readings, tidy

_BLANK, _WORD, _DATE, _NUMBER = "", "word", "date", "number"
_UNIT = re.compile(r"[(\[].*[)\]]|\W+|[kcm]?[gml]|k?wh?|years?|days?|usd|eur|units?", re.IGNORECASE)


class TopRows:
    """The first rows, with each cell known as blank, a word, a date or a number in some unit."""

    def __init__(self, grid: pl.DataFrame, row_numbers: NDArray[np.intp]) -> None:
        self.has_gap_below = np.append(np.diff(row_numbers) > 1, False)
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
        # One word among blanks or labels is a typo in a record, unless it is a known unit.
        return self.n_unfitting[row] > 1 or all(_UNIT.fullmatch(c) for c in self.text[row] if c)

    def _merit_as_header(self, row: int) -> tuple[int, bool]:
        return len(set(self.text[row]) - {""}), not self.has_gap_below[row]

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
