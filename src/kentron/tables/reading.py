"""Read a table in blocks, from files, standard input or memory. The content decides the format."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kentron.tables import delimited, frames
from kentron.tables.layout import Layout
from kentron.tables.limits import check_bytes, check_shape
from kentron.tables.table import Blocks, Grid, Reading, Table
from kentron.tables.unpacking import ZIP, first_bytes, is_parquet, plain_file

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_JSON = r"""\s*(\[\s*|(?:(?:#|//|`).*\s+)*)\{\s*["']"""
# The modules whose errors mean that a file's bytes are not what their format calls for.
_DECODERS = re.compile("gzip|isal|lzma|zlib|zstd|zipfile|polars|pyarrow")


@dataclass(frozen=True)
class Source:
    """A table that can be read from its start any number of times."""

    read: Blocks
    reading: Reading
    name: str = "table"
    path: Path | None = None
    is_parquet: bool = False
    stamps: dict[Path, object] = field(default_factory=dict)  # Of the files that `read` opens.

    def blocks(self) -> Iterator[Table]:
        self._check_unchanged()
        n_records = 0
        with _faults_of(self.name):
            for block in _ahead(self.read()):
                positions = range(n_records, n_records := n_records + block.n_records)
                yield replace(block, name=self.name, reading=self.reading, positions=positions)
        self._check_unchanged()

    def holding(self, table: Table) -> "Source":
        """This source, from memory."""
        return replace(self, read=[table].__iter__, stamps={})

    def _check_unchanged(self) -> None:
        if any(_stamp(path) != stamp for path, stamp in self.stamps.items()):
            raise ValueError(f"{self.name} has changed since it was first read. Start again.")


def open_table(source: Any, reading: Reading) -> Source:
    """Open a file or folder, "-" for standard input, a pandas or Polars frame, or an array."""
    if not isinstance(source, str | os.PathLike):
        return Source(frames.from_memory(source), reading)
    path = None if source == "-" else Path(source).expanduser()
    name = "standard input" if path is None else path.name or path.resolve().name
    with _faults_of(name):
        folder = path if path is not None and path.is_dir() else None
        files = _parquet().files_in(folder) if folder else [plain_file(path)]
        stamps = {file: _stamp(file) for file in files if isinstance(file, Path)}
        start = first_bytes(files[0])
        as_parquet = folder is not None or is_parquet(start)
        if reading.sheet is not None and not start.startswith((ZIP, _OLD_EXCEL)):
            raise ValueError("The file is not a spreadsheet, so leave out --sheet.")
        read = _parquet().read(files, folder) if as_parquet else _open(files[0], start, reading)
    return Source(read, reading, name, path, as_parquet, stamps)


def _parquet() -> Any:
    return import_module("kentron.tables.parquet")  # Other formats need not wait for PyArrow.


def read_table(source: Any, reading: Reading) -> Table:
    """Read all of a table into memory."""
    blocks = []
    for block in open_table(source, reading).blocks():
        check_shape(int(block.positions[-1]) + 1 if block.n_records else 0, block.cells.width)
        blocks.append(block)
    return Table.joined(blocks)


def _open(file: os.PathLike[str], start: bytes, reading: Reading) -> Blocks:
    if start.startswith((ZIP, _OLD_EXCEL)):
        from kentron.tables import workbook

        check_bytes(os.path.getsize(file))
        cells, notes = workbook.read_grid(Path(file).read_bytes(), reading.sheet)
        return Layout.find([Grid(cells)].__iter__, reading.header_row, notes).blocks
    if start.startswith(b"\x93NUMPY"):
        return frames.from_array(partial(_mapped, file))
    text = delimited.TextFile.detect(file, reading.encoding)
    if re.match(_JSON, text.read(10_000)):
        check_bytes(os.path.getsize(file))
        return frames.from_json(text.read())
    return Layout.find(
        delimited.Dialect.detect(text, reading.separator).grids, reading.header_row
    ).blocks


def _mapped(file: os.PathLike[str]) -> NDArray[Any]:
    """It is mapped anew for each block, so that the pages of earlier ones are let go."""
    try:
        return np.load(file, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise ValueError(
            f"The array is cut short, or holds Python objects ({error}). Save it again as numbers."
        ) from None


def _ahead(blocks: Iterator[Table]) -> Iterator[Table]:
    """Read the next block while this one is being worked on."""
    block = next(blocks, None)
    with ThreadPoolExecutor(1) as reader:
        while block is not None:
            following = reader.submit(next, blocks, None) if block.done < 1 else None
            yield block
            block = following.result() if following else None


def _stamp(path: Path) -> object:
    found = path.stat()
    return found.st_size, found.st_mtime_ns


@contextmanager
def _faults_of(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if getattr(error, "errno", None) or isinstance(error, MemoryError):
            raise  # The system's own message says more.
        if isinstance(error, EOFError | OSError) or _DECODERS.search(str(type(error))):
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{name} is damaged or cut short ({cause}). Save it again.") from None
        if isinstance(error, ValueError):
            raise ValueError(f"{name}: {error}") from None
        raise
