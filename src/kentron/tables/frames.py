"""Tables whose columns already have names and types: frames, arrays, Parquet and JSON."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables import limits
from kentron.tables.table import Blocks, Table, frame_of, unique_names

Parts = Callable[[], Iterator[pl.DataFrame]]


def from_memory(source: Any) -> Blocks:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return _from_polars(source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source)
    if isinstance(source, dict) or (
        isinstance(source, list) and source and type(source[0]) is dict
    ):
        return _from_polars(pl.DataFrame(source, strict=False, infer_schema_length=None))
    if hasattr(source, "tocsr"):
        raise ValueError("A sparse matrix is not a table. Pass it to kentron.KMeans.")
    return from_array(partial(np.asarray, np.asarray(source)))


def _from_polars(frame: pl.DataFrame, headers: list[str] | None = None) -> Blocks:
    parts = partial(frame.iter_slices, rows_per_block(frame))
    return from_parts(parts, frame, frame.height, headers)


def from_parts(
    parts: Parts, like: pl.DataFrame, n_rows: int, headers: list[str] | None = None
) -> Blocks:
    """Give each field of a record, and each place in a vector, a column of its own."""
    if n_rows == 0 or not like.width:
        raise ValueError("The table has no rows.")
    limits.check_columns(like.width)
    is_flat = all(map(_is_flat, set(map(type, like.dtypes))))
    leaves = [] if is_flat else list(_leaves(like.clear()))
    lengths = _vector_lengths(parts, leaves)
    limits.check_columns(sum(lengths.get(leaf.name, 1) for leaf in leaves))

    def blocks() -> Iterator[Table]:
        n_read = 0
        for part in parts():
            cells, written = part, headers or part.columns
            if not is_flat or unique_names(written) != part.columns:
                columns = [flat for leaf in _leaves(part) for flat in _flattened(leaf, lengths)]
                written = [column.name for column in columns]
                cells = frame_of(written, columns)
            n_read += part.height
            yield Table(cells, written, original=part, done=n_read / n_rows)

    return blocks


def size_of(frame: pl.DataFrame) -> float:
    """Roughly the bytes that it takes, once its cells are read as numbers."""
    return max(frame.estimated_size(), 8 * frame.height * frame.width)


def rows_per_block(like: pl.DataFrame) -> int:
    return max(1, int(limits.BLOCK_BYTES * like.height / max(size_of(like), 1)))


def from_json(text: str) -> Blocks:
    """Read JSON Lines, or an array of objects."""
    is_array = text.lstrip().startswith("[")
    read = pl.read_json if is_array else pl.read_ndjson
    with suppress(pl.exceptions.PolarsError):
        return _from_polars(read(io.BytesIO(text.encode()), infer_schema_length=None))
    # Python's parser takes the NaN that Python writes, and can say where a fault is.
    records: list[Any] = []
    for start, part in enumerate([text] if is_array else re.split(r"\r\n?|\n", text)):
        try:
            parsed = json.loads(part) if part.strip() else []
        except json.JSONDecodeError as error:
            line = start + error.lineno
            raise ValueError(
                f"Line {line:,} is not valid JSON ({error.msg}). Correct it."
            ) from None
        records += parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("Each JSON record must be an object, with a key for each column.")
    return from_memory(records)


def from_array(load: Callable[[], NDArray[Any]]) -> Blocks:
    array = load()
    if array.ndim not in (1, 2):
        raise ValueError(
            f"A table has rows and columns, but this has the shape {array.shape}. "
            "Pass a path, a data frame or a two-dimensional array."
        )
    limits.check_columns(array[:1].size)
    first, n_rows = _array_frame(array[:1]), len(array)
    step = rows_per_block(first)

    def parts() -> Iterator[pl.DataFrame]:
        return (_array_frame(load()[start : start + step]) for start in range(0, n_rows, step))

    return from_parts(parts, first, n_rows)


def _array_frame(array: NDArray[Any]) -> pl.DataFrame:
    if array.dtype.names:
        return pl.DataFrame(np.array(array))
    columns = _columns_of(np.asarray(array[:, None] if array.ndim == 1 else array))
    return frame_of([""] * len(columns), columns)


def _from_pandas(frame: Any) -> Blocks:
    """Type by type, since Polars refuses repeated names and cells of mixed types."""
    limits.check_columns(frame.shape[1])
    by_type: dict[Any, list[int]] = {}
    for place, dtype in enumerate(frame.dtypes.tolist()):
        is_numpy = isinstance(dtype, np.dtype) and dtype.kind != "O"
        by_type.setdefault(dtype if is_numpy else None, []).append(place)
    columns: dict[int, pl.Series] = {}
    step = 1 + limits.BLOCK_BYTES // (8 * len(frame) + 1)  # pandas may copy what it takes.
    for dtype, places in by_type.items():
        for some in (places[start : start + step] for start in range(0, len(places), step)):
            part = frame.take(some, axis=1)
            found = (
                [_from_pandas_column(column) for _, column in part.items()]
                if dtype is None
                else _columns_of(part.to_numpy())
            )
            columns.update(zip(some, found, strict=True))
    headers = list(map(str, frame.columns.tolist()))
    return _from_polars(frame_of(headers, map(columns.__getitem__, sorted(columns))), headers)


def _from_pandas_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":  # A gap has the code -1.
        return _series(np.array([*dtype.categories, None], object))[column.cat.codes.to_numpy()]
    if hasattr(column.array, "__arrow_array__") and (dtype.type is str or dtype.kind in "iuf"):
        return pl.Series(column.array.__arrow_array__())
    return _series(column.to_numpy(dtype=object, na_value=None))


def _columns_of(array: NDArray[Any]) -> list[pl.Series]:
    """They are slices of one series, since making one takes many times longer than slicing it."""
    cells, n_rows = _series(array.T), len(array)
    return [cells.slice(place * n_rows, n_rows) for place in range(array.shape[1])]


def _series(values: NDArray[Any]) -> pl.Series:
    """A flat copy."""
    if values.dtype.kind == "c":
        raise ValueError("Complex numbers cannot be clustered. Give their parts as two columns.")
    if values.dtype.kind in "mM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]").ravel())
    if values.dtype.kind in "biuf":
        dtype = np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("=")
        return pl.Series(np.array(values, dtype, order="C").ravel(), nan_to_null=True)
    return pl.Series([None if cell is None else str(cell) for cell in values.flat], dtype=pl.String)


def _leaves(frame: pl.DataFrame, prefix: str = "") -> Iterator[pl.Series]:
    for column in frame:
        if isinstance(column.dtype, pl.Struct):
            yield from _leaves(column.struct.unnest(), f"{prefix}{column.name}.")
        else:
            yield column.alias(prefix + column.name) if prefix else column


def _vector_lengths(parts: Parts, leaves: list[pl.Series]) -> dict[str, int]:
    """A column of lists of numbers is a vector if they have one length all the way down."""
    seen: dict[str, set[int]] = {}
    undecided = set()
    for leaf in leaves:
        if isinstance(leaf.dtype, pl.Array) and leaf.dtype.inner.is_numeric():
            seen[leaf.name] = {leaf.dtype.size}
        elif isinstance(leaf.dtype, pl.List) and leaf.dtype.inner.is_numeric():
            undecided.add(leaf.name)
    unread = parts()
    while undecided and (part := next(unread, None)) is not None:
        for leaf in _leaves(part):
            if leaf.name in undecided:
                found = leaf.alias("").list.len().drop_nulls().unique()
                seen.setdefault(leaf.name, set()).update(found)
        undecided = {name for name in undecided if len(seen[name]) < 2}
    return {name: min(lengths) for name, lengths in seen.items() if len(lengths) == 1}


def _flattened(column: pl.Series, lengths: dict[str, int]) -> list[pl.Series]:
    if length := lengths.get(column.name):
        places = column.alias("")
        places = places.list.to_array(length) if isinstance(places.dtype, pl.List) else places
        names = [f"{column.name} {place}" for place in range(length)]
        return places.arr.to_struct(names).struct.unnest().get_columns()
    if not _is_flat(type(column.dtype)):
        return [_series(np.fromiter(column.to_list(), dtype=object)).alias(column.name)]
    return [column]


def _is_flat(dtype: type[pl.DataType]) -> bool:
    return not dtype.is_nested() and dtype not in (pl.Binary, pl.Object)
