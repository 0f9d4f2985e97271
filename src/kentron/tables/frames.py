"""Tables whose columns already have names and types: frames, arrays, Parquet and JSON."""

import io
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables.limits import check_shape
from kentron.tables.table import Table, unique_names


def from_memory(source: Any) -> Table:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return from_polars(source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source)
    if isinstance(source, dict) or (
        isinstance(source, list) and source and type(source[0]) is dict
    ):
        return from_polars(pl.DataFrame(source, strict=False, infer_schema_length=None))
    if hasattr(source, "tocsr"):
        raise ValueError("A sparse matrix is not a table. Pass it to kentron.KMeans.")
    return from_array(np.asarray(source))


def from_polars(frame: pl.DataFrame) -> Table:
    check_shape(*frame.shape)
    columns = [leaf for column in frame for leaf in _flattened(column)]
    return _table(columns, [column.name for column in columns])


def from_json(text: str) -> Table:
    """Read JSON Lines, or an array of objects."""
    is_array = text.lstrip().startswith("[")
    read = pl.read_json if is_array else pl.read_ndjson
    with suppress(pl.exceptions.PolarsError):
        return from_polars(read(io.BytesIO(text.encode()), infer_schema_length=None))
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


def from_array(array: NDArray[Any]) -> Table:
    if array.dtype.names:
        return from_polars(pl.DataFrame(array))
    if array.ndim not in (1, 2):
        raise ValueError(
            f"A table has rows and columns, but this has the shape {array.shape}. "
            "Pass a path, a data frame or a two-dimensional array."
        )
    array = array[:, None] if array.ndim == 1 else array
    check_shape(*array.shape)
    names = unique_names([""] * array.shape[1])
    return _table([_series(column) for column in array.T], names)


def _from_pandas(frame: Any) -> Table:
    """Convert column by column, since Polars would need PyArrow for the text."""
    check_shape(*frame.shape)
    columns = []
    for _, column in frame.items():
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
        values = column.to_numpy() if is_plain else column.to_numpy(dtype=object, na_value=None)
        columns.append(_series(values))
    return _table(columns, [str(name) for name in frame.columns])


def _series(values: NDArray[Any]) -> pl.Series:
    if values.dtype.kind == "c":
        raise ValueError("Complex numbers cannot be clustered. Give their parts as two columns.")
    if values.dtype.kind in "mM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind in "biuf":
        dtype = np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("=")
        return pl.Series(np.array(values, dtype=dtype), nan_to_null=True)
    return pl.Series([None if cell is None else str(cell) for cell in values], dtype=pl.String)


def _flattened(column: pl.Series) -> list[pl.Series]:
    """Give each field of a record, and each place in a vector, a column of its own."""
    dtype = column.dtype
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
        lists = column.cast(pl.List(dtype.inner))
        lengths = lists.list.len().drop_nulls().unique()
        if len(lengths) == 1:
            check_shape(len(column), lengths[0])
            return [lists.list.get(i).alias(f"{column.name} {i}") for i in range(lengths[0])]
    if isinstance(dtype, pl.Struct):
        fields = column.struct.unnest()
        return [leaf for f in fields for leaf in _flattened(f.alias(f"{column.name}.{f.name}"))]
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return [_series(np.fromiter(column.to_list(), dtype=object)).alias(column.name)]
    return [column]


def _table(columns: list[pl.Series], headers: list[str]) -> Table:
    cells = pl.DataFrame(dict(zip(unique_names(headers), columns, strict=True)))
    if cells.is_empty():
        raise ValueError("The table has no rows.")
    return Table(cells, headers)
