"""Find numbers that say the same twice, such as minutes and their price."""

import numpy as np

from kentron.tables.columns import Column, Floats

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
    ranks = np.array([_ranks(_filled(column, step)) for column in varied])
    repeats: dict[str, str] = {}
    for start in range(1, len(varied), _COLUMNS_AT_ONCE):
        end = start + _COLUMNS_AT_ONCE
        for place, likeness in enumerate(np.abs(ranks[start:end] @ ranks[:end].T), start):
            # Only the closest is tried, or columns with shared zeros would each try all others.
            closest = likeness[:place].round(9).argmax()
            first, column = varied[closest], varied[place]
            if likeness[closest] >= _LEAST_CORRELATION and _agree(first, column):
                repeats[column.name] = repeats.get(first.name, first.name)
    return repeats


def _agree(first: Column, second: Column) -> bool:
    """In all rows, and in one row for each value: shared zeros alone make the ranks correlate."""
    one, other = _filled(first), _filled(second)
    distinct = np.unique(one, return_index=True)[1]
    return all(
        abs((_ranks(one[rows]) * _ranks(other[rows])).sum()) >= _LEAST_CORRELATION
        for rows in (distinct, slice(None))
    )


def _filled(column: Column, step: int = 1) -> Floats:
    values = column.values[::step]
    return np.where(np.isnan(values), column.ordered[len(column.ordered) // 2], values)


def _ranks(values: Floats) -> Floats:
    """Centered and of unit length, so that a dot product is a correlation."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    centered = (counts.cumsum() - (counts + len(values)) / 2).take(places)
    return centered / (np.sqrt((centered**2).sum()) or 1)
