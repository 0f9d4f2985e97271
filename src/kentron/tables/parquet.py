"""Parquet files in blocks, through PyArrow.

Polars' batches hold whole row groups, and each of its slices of a column of lists decodes one.
"""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from kentron.tables import frames, limits
from kentron.tables.table import Blocks, unique_names
from kentron.tables.unpacking import first_bytes, is_parquet
from kentron.tables.wording import listing

_NULL_IN_A_PATH = "__HIVE_DEFAULT_PARTITION__"


def files_in(folder: Path) -> list[os.PathLike[str]]:
    """The Parquet files at any depth, part 2 before part 10, without their writers' side files."""
    files = [
        path
        for path in folder.rglob("*")
        if not any(re.match(r"\.|_[^=]*$", part) for part in path.relative_to(folder).parts)
        and path.is_file()
        and (path.suffix == ".parquet" or is_parquet(first_bytes(path)))
    ]
    if not files:
        raise ValueError("The folder holds no Parquet file. Name a file instead.")
    return [*sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))]


def read(files: list[os.PathLike[str]], folder: Path | None) -> Blocks:
    empty, n_rows, step = None, 0, limits.BLOCK_BYTES
    for file in files:
        try:
            with _opened(file) as opened:
                first = _with_keys(_first_rows(opened), file, folder)
                n_rows += opened.metadata.num_rows
                step = min(step, _rows_per_block(opened.metadata, first))
        except pa.ArrowInvalid as error:
            raise type(error)(f"{Path(file).name}: {error}" if folder else error) from None
        empty = first.clear() if empty is None else _widened(empty, first.clear(), Path(file).name)
    assert empty is not None

    def parts() -> Iterator[pl.DataFrame]:
        for file in files:
            with _opened(file) as opened:
                for batch in opened.iter_batches(step):
                    part = _with_keys(_as_frame(batch), file, folder)
                    is_alike = part.schema == empty.schema
                    yield part if is_alike else pl.concat([empty, part], how="diagonal_relaxed")

    return frames.from_parts(lambda: _merged(parts()), empty, n_rows)


def write(parts: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first = next(parts)
    repeating = [c.name for c in first if not c.dtype.is_float() and not c.dtype.is_nested()]
    with pq.ParquetWriter(file, first[:0].to_arrow().schema, use_dictionary=repeating) as writer:
        for part in chain([first], parts):
            writer.write_table(part.to_arrow())


def _opened(file: os.PathLike[str]) -> Any:
    """With these two options, a row group of any size is read a page at a time."""
    return pq.ParquetFile(Path(file).absolute(), buffer_size=2**14, pre_buffer=False)


def _first_rows(opened: Any) -> pl.DataFrame:
    return _as_frame(next(opened.iter_batches(100), None) or opened.schema_arrow.empty_table())


def _as_frame(batch: Any) -> pl.DataFrame:
    names = batch.schema.names
    has_repeats = len(set(names)) < len(names)
    return pl.DataFrame(batch.rename_columns(unique_names(names)) if has_repeats else batch)


def _rows_per_block(metadata: Any, first: pl.DataFrame) -> int:
    """The first rows show how cells grow when decoded, and the metadata where they are longest."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    longest = max((g.total_byte_size / g.num_rows for g in groups if g.num_rows >= 100), default=1)
    longest = max(longest, frames.size_of(first) / max(first.height, 1))
    return max(1, int(limits.BLOCK_BYTES / longest))


def _with_keys(part: pl.DataFrame, file: os.PathLike[str], folder: Path | None) -> pl.DataFrame:
    """A subfolder such as year=2024 adds a column."""
    for name in Path(file).relative_to(folder).parent.parts if folder else ():
        key, is_pair, value = map(unquote, name.partition("="))
        if is_pair and key not in part.columns:
            cell = None if value == _NULL_IN_A_PATH else value
            part = part.with_columns(pl.lit(cell, pl.String).alias(key))
    return part


def _widened(empty: pl.DataFrame, shape: pl.DataFrame, name: str) -> pl.DataFrame:
    """The types that hold both files' columns."""
    if odd := sorted(set(empty.columns) ^ set(shape.columns)):
        raise ValueError(
            f"{name} differs from the files before it in its columns ({listing(odd)}). "
            "Move it out of the folder."
        )
    try:
        return pl.concat([empty, shape], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(
            f"{name} has other types than the files before it ({error}). Move it out of the folder."
        ) from None


def _merged(parts: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small files, since each block has a fixed cost."""
    waiting, n_bytes = [], 0.0
    for part in parts:
        waiting.append(part)
        n_bytes += frames.size_of(part)
        if n_bytes > limits.BLOCK_BYTES / 2:
            yield pl.concat(waiting)
            waiting, n_bytes = [], 0.0
    if waiting:
        yield pl.concat(waiting)
