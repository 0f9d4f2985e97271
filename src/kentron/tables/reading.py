"""Read a table from a file, standard input or memory. A file's content decides its format."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from kentron.tables import delimited, frames
from kentron.tables.layout import find_table
from kentron.tables.limits import MAX_BYTES, check_bytes, check_shape
from kentron.tables.table import Grid, Reading, Table
from kentron.tables.wording import listing

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError)


def read_table(source: Any, reading: Reading) -> Table:
    """Read a path, "-" for standard input, a pandas or Polars frame, or an array."""
    if not isinstance(source, str | os.PathLike):
        return replace(frames.from_memory(source), reading=reading)
    path = None if source == "-" else Path(source).expanduser()
    name = "standard input" if path is None else path.name
    try:
        table = _parse(_unpacked(_contents(path)), reading)
    except (*_DAMAGED, pl.exceptions.PolarsError) as error:
        if getattr(error, "errno", None):  # The system's own message says more.
            raise
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{name} is damaged or cut short ({cause}). Save it again.") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return replace(table, name=name, path=path, reading=reading)


def _contents(path: Path | None) -> bytes:
    if path is None:
        return _read_all(sys.stdin.buffer)
    check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        return _read_all(file)


def _read_all(stream: IO[bytes] | io.BufferedIOBase) -> bytes:
    contents = io.BytesIO()
    while contents.tell() <= MAX_BYTES and (block := stream.read(1 << 24)):
        contents.write(block)
    check_bytes(contents.tell())
    return contents.getvalue()


def _unpacked(data: bytes) -> bytes:
    packed = io.BytesIO(data)
    if data.startswith(b"\x1f\x8b"):
        return _read_all(gzip.open(packed))
    if re.match(rb"BZh[1-9]1AY", data):
        return _read_all(bz2.open(packed))
    if data.startswith(b"\xfd7zXZ"):
        return _read_all(lzma.open(packed))
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        raise ValueError("Zstandard files are not read. Use: zstd -dc FILE | kentron cluster -")
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(packed)
    check_bytes(sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return data
    if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
        raise ValueError(
            f"An archive must hold one file, with no password. Unpack one of {listing(names)}."
        )
    return archive.read(names[0])


def _parse(data: bytes, reading: Reading) -> Table:
    if data.startswith((_ZIP, _OLD_EXCEL)):
        from kentron.tables import workbook

        cells, notes = workbook.read_grid(data, reading.sheet)
        table = find_table(Grid(cells), reading.header_row)
        return replace(table, notes=(*notes, *table.notes))
    if reading.sheet is not None:
        raise ValueError("The file is not a spreadsheet, so leave out --sheet.")
    if data.startswith(b"PAR1") and b"\0" in data:
        scan = pl.scan_parquet(io.BytesIO(data))
        check_shape(scan.select(pl.len()).collect().item(), scan.collect_schema().len())
        return frames.from_polars(scan.collect())
    if data.startswith(b"\x93NUMPY"):
        return frames.from_array(np.load(io.BytesIO(data), allow_pickle=False))
    text = delimited.decode(data, reading.encoding)
    if re.match(r"""\s*(\[\s*|(?:(?:#|//|`).*\s+)*)\{\s*["']""", text[:10_000]):
        return frames.from_json(text)
    grid = delimited.read_grid(text, reading.separator)
    check_shape(*grid.cells.shape)
    return find_table(grid, reading.header_row)
