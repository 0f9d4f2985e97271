"""Find numbers that say the same twice, such as minutes and their price."""

import numpy as np

from kentron.tables.columns import Column, Floats
from kentron.tables.lines import ranks_of

_LEAST_CORRELATION = 0.999
_FEWEST_VALUES = 30  # A few values agree by chance, or because they mark the same groups.
_SCREENED_ROWS, _COLUMNS_AT_ONCE = 1000, 256


def find_repeats(columns: list[Column]) -> dict[str, str]:
    """For each column that puts the rows in the order of an earlier one, the name of that one.

    Groups that lie far apart make the values of any two columns correlate, but not their ranks.
    """
    varied = [column for column in columns if column.n_distinct >= _FEWEST_VALUES]
    if len(varied) < 2:
        return {}
    step = 1 + len(varied[0].cells) // _SCREENED_ROWS
    ranks = ranks_of(_filled(varied, step))
    repeats: dict[str, str] = {}
    for start in range(1, len(varied), _COLUMNS_AT_ONCE):
        end = start + _COLUMNS_AT_ONCE
        likeness = np.tril(np.abs(ranks[start:end] @ ranks[:end].T), start - 1)
        for row in np.flatnonzero(likeness.max(axis=1) >= _LEAST_CORRELATION):
            # Only the closest is tried, or columns with shared zeros would each try all others.
            first, column = varied[likeness[row].round(9).argmax()], varied[start + row]
            if _agree(first, column):
                repeats[column.name] = repeats.get(first.name, first.name)
    return repeats


def _agree(first: Column, second: Column) -> bool:
    """In all rows, and in one row for each value: shared zeros alone make the ranks correlate."""
    pair = _filled([first, second])
    distinct = np.unique(pair[0], return_index=True)[1]
    return all(
        abs(ranks_of(pair[:, rows]).prod(axis=0).sum()) >= _LEAST_CORRELATION
        for rows in (distinct, slice(None))
    )


def _filled(columns: list[Column], step: int = 1) -> Floats:
    lines = np.array([column.values[::step] for column in columns])
    for line, column in zip(lines, columns, strict=True):
        if column.has_gaps:
            line[np.isnan(line)] = column.ordered[len(column.ordered) // 2]
    return lines
