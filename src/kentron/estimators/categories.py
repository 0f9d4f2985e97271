"""A table of numbers and categories, as a matrix in which each category is a code."""

from collections import defaultdict
from itertools import count
from numbers import Integral, Real
from typing import Any

import numpy as np

from kentron.algorithms.inputs import refuse_sparse
from kentron.backends.checks import invalid
from kentron.backends.points import Array


def split_columns(X: Any) -> list[Any]:
    """Each as a pandas series or an array, so that none loses its type."""
    refuse_sparse(X, "K-prototypes", "Pass the categories as they are")
    if hasattr(X, "iloc") and X.ndim == 2:
        columns = [column for _, column in X.items()]
    elif hasattr(X, "get_columns"):
        columns = [column.to_numpy() for column in X.get_columns()]
        for at, kind in enumerate(X.dtypes):
            if kind.is_integer() and columns[at].dtype.kind == "f":  # nulls made floats of them
                columns[at] = np.array(X.to_series(at).to_list(), object)
    else:
        from sklearn.utils import check_array

        X = np.array(X, object) if isinstance(X, list | tuple) else X
        columns = list(check_array(X, dtype=None, ensure_all_finite=False).T)
    if not columns or not len(columns[0]):
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    return columns


def find_categorical(categorical: Any, columns: list[Any], names: Any) -> Array:
    """A mask of the columns, from the estimator's parameter."""
    d = len(columns)
    if categorical is None:
        return np.array([not _holds_numbers(column) for column in columns])
    if isinstance(categorical, str) and categorical == "all":
        return np.ones(d, bool)
    given = np.array(categorical, object).ravel().tolist()
    if len(given) == d and all(isinstance(flag, bool | np.bool_) for flag in given):
        return np.array(given)
    mask, places = np.zeros(d, bool), {name: at for at, name in enumerate(names)}
    for column in given:
        if isinstance(column, str) and column in places:
            mask[places[column]] = True
        elif type(column) is not bool and isinstance(column, Integral) and -d <= int(column) < d:
            mask[int(column)] = True
        else:
            wanted = f"None, 'all', a mask, or names or indices of the {d} columns of X"
            raise invalid("categorical", column, wanted)
    return mask


def encode(
    columns: list[Any], categories: dict[int, list[Any] | None], names: Any
) -> tuple[Array, dict[int, list[Any]]]:
    """The matrix, and each categorical column's categories: those given, or else those found.

    A category's code is its place in its list, or past the end if it is not there.
    """
    matrix, used = np.empty((len(columns), len(columns[0]))), {}
    for at, column in enumerate(columns):
        if at not in categories:
            matrix[at] = _numbers(column, repr(names[at]) if len(names) else str(at))
            continue
        codes, found = _factorize(column)
        used[at] = categories[at] or sorted(set(found), key=_rank)
        places = {category: place for place, category in enumerate(used[at])}
        matrix[at] = np.array([places.get(category, len(places)) for category in found])[codes]
    return matrix.T, used


def _holds_numbers(column: Any) -> bool:
    """Dates count, to be refused: one category for each would be of no use."""
    if column.dtype != object:
        return column.dtype.kind in "iufcmM"
    cells = (cell for cell in column if not _is_missing(cell))
    return not any(isinstance(cell, str | bytes | bool | np.bool_) for cell in cells)


def _numbers(column: Any, name: str) -> Array:
    problem = f"its type is {column.dtype}"
    if column.dtype.kind not in "cmM":
        try:
            if hasattr(column, "to_numpy"):
                return column.to_numpy(np.float64, na_value=np.nan)
            return column.astype(np.float64)
        except TypeError as error:
            raise TypeError(f"Column {name} holds neither numbers nor text: {error}.") from None
        except ValueError as error:
            problem = str(error)
    raise ValueError(
        f"Column {name} does not hold numbers: {problem}. Convert it, or list it in `categorical`."
    )


def _factorize(column: Any) -> tuple[Array, list[Any]]:
    """Each cell's place in a list of values, in which None stands for a missing one."""
    if hasattr(column, "factorize"):
        codes, values = column.factorize()
        values = values.tolist() + [None] * bool(codes.min() < 0)
    elif column.dtype.kind in "biuf":
        values = np.unique(column)
        codes, values = np.searchsorted(values, column), values.tolist()
    else:
        places: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, column.tolist()), np.intp, len(column))
        values = list(places)
    return codes, [None if _is_missing(value) else value for value in values]


def _is_missing(value: Any) -> bool:
    """None, NaN, and pandas' NA, which is not even unequal to itself."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _rank(category: Any) -> tuple[int, Any]:
    """An order for any mix of types, so that the order of the rows does not settle ties."""
    if isinstance(category, Real):
        return 0, category
    return (2, "") if category is None else (1, str(category))
