"""A Parquet file, or a folder of them, in blocks."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from kentron.tables import frames, limits
from kentron.tables.table import Blocks
from kentron.tables.unpacking import first_bytes
from kentron.tables.wording import listing


def begins(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def files_in(folder: Path) -> list[os.PathLike[str]]:
    """The Parquet files at any depth, part 2 before part 10, without their writers' side files."""
    files = [
        path
        for path in folder.rglob("*")
        if not any(re.match(r"\.|_[^=]*$", part) for part in path.relative_to(folder).parts)
        and path.is_file()
        and (path.suffix == ".parquet" or begins(first_bytes(path)))
    ]
    if not files:
        raise ValueError("The folder holds no Parquet file. Name a file instead.")
    return [*sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))]


def read(files: Sequence[os.PathLike[str]], is_folder: bool) -> Blocks:
    """In a folder, a subfolder such as year=2024 adds a column."""

    def scan(file: os.PathLike[str]) -> pl.LazyFrame:
        return pl.scan_parquet(Path(file).absolute(), glob=False, hive_partitioning=is_folder)

    lengths, empty = [], None
    for file in files:
        try:
            part = scan(file)
            lengths.append(part.select(pl.len()).collect().item())
            shape = pl.DataFrame(schema=part.collect_schema())
        except pl.exceptions.PolarsError as error:
            raise type(error)(f"{Path(file).name}: {error}" if is_folder else error) from None
        empty = shape if empty is None else _widened(empty, shape, Path(file).name)
    assert empty is not None
    schema = empty.schema

    def parts() -> Iterator[pl.DataFrame]:
        # A slice is decoded page by page, whereas Polars' own batches hold whole row groups.
        step = 1000
        for file, length in zip(files, lengths, strict=True):
            whole, start = scan(file), 0
            while start < length:
                part = whole.slice(start, step).collect()
                start, step = start + step, frames.rows_per_block(part)
                if part.schema != schema:
                    part = pl.concat([empty, part], how="diagonal_relaxed")
                yield part

    return frames.from_parts(lambda: _merged(parts()), schema, sum(lengths))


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
