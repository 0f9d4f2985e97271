"""Write rows for a spreadsheet, and any file whole or not at all."""

import errno
import io
import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import polars as pl

from kentron.tables.spelling import as_text
from kentron.tables.table import Table, unique_names

Writer = Callable[[IO[bytes]], object]
Labeled = tuple[Table, pl.DataFrame]  # A block, and the results of its records.

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A sign before nothing but digits and points is common, and is let through at once.
_FORMULA = r"^(?:[\t\r]|\s*(?:[-+][0-9.]*[^0-9.]|[=@\u{FF0B}\u{FF0D}\u{FF1D}\u{FF20}]))"
_HARMLESS = r"^\s*(?:-+|[-+] ?\p{Sc}? ?[.,]?[0-9][0-9.,'\s]*(?:[eE][-+]?[0-9]+)? ?[%\p{Sc}]?)\s*$"


def with_results(block: Labeled, cells: pl.DataFrame | None = None) -> pl.DataFrame:
    """Put each record's results beside its cells. Totals and footnotes get none."""
    table, results = block
    cells = table.cells if cells is None else cells
    if table.is_record is not None:
        positions = table.is_record.cum_sum().cast(pl.Int64) - 1
        results = results.select(pl.all().gather(positions.set(~table.is_record, None)))
    names = unique_names([*cells.columns, *results.columns])
    return cells.hstack(list(map(pl.Series.alias, results, names[cells.width :])))


def write_csv(blocks: Iterable[Labeled], file: IO[bytes]) -> None:
    """Write UTF-8 with a byte-order mark, by which Excel knows it."""
    for number, block in enumerate(blocks):
        frame, text = with_results(block), io.BytesIO()
        if number == 0:
            headers = pl.Series([*block[0].headers, *frame.columns[block[0].cells.width :]])
            pl.DataFrame([_as_data(headers).to_list()], orient="row").write_csv(
                text, include_header=False, include_bom=True
            )
        pl.DataFrame({column.name: _as_data(column) for column in frame}).write_csv(
            text, include_header=False
        )
        file.write(text.getbuffer())  # Unlike Polars, Python says which error the system gave.


def write_parquet(blocks: Iterable[Labeled], file: IO[bytes]) -> None:
    """Nested columns stay as they came."""
    from kentron.tables import parquet

    parquet.write((with_results(block, block[0].original) for block in blocks), file)


def _as_data(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells
    text = as_text(cells)
    rows = text.str.contains(_FORMULA).arg_true()
    if rows.is_empty():
        return text
    rows = rows.filter(~text[rows].str.contains(_HARMLESS))
    return text.clone().scatter(rows, "'" + text[rows]) if len(rows) else text


def check_targets(targets: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over an input, under whatever name or link."""
    kept = [path.stat() for path in inputs if path is not None and path.exists()]
    for target in targets:
        for folder in filter(Path.is_dir, target.resolve().parents):
            if any(os.path.samestat(folder.stat(), stat) for stat in kept):
                raise ValueError(
                    f"{target} would become part of the input. Choose another with -o."
                )
        if blocking := next(filter(Path.is_file, target.parents), None):
            raise ValueError(f"{blocking} is a file, not a folder. Choose another with -o.")
        if target.exists() and not target.is_file():
            raise ValueError(f"{target} is not a plain file. Choose another name with -o.")
        if target.exists() and any(os.path.samestat(target.stat(), stat) for stat in kept):
            raise ValueError(f"{target} is an input and would be lost. Choose another with -o.")


def write_whole(writers: Mapping[Path, Writer], inputs: Iterable[Path | None]) -> None:
    """Write every file under a temporary name, and move them into place once all are done."""
    check_targets(writers, inputs)
    writers = {path.resolve(): write for path, write in writers.items()}  # A link stays a link.
    drafts = {path: path.with_name(f".{path.name}.{secrets.token_hex(4)}") for path in writers}
    new_folders = {folder for path in writers for folder in path.parents if not folder.exists()}
    is_complete = False
    try:
        for path, write in writers.items():
            _write_draft(path, drafts[path], write)
        is_complete = True
        for path, draft in drafts.items():
            draft.replace(path)
    except BaseException as error:
        for path, draft in drafts.items():
            with suppress(OSError):  # Ctrl-C between two moves must not mix old and new files.
                if is_complete and not isinstance(error, Exception):
                    draft.replace(path)
                draft.unlink()
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise


def _write_draft(path: Path, draft: Path, write: Writer) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if path.exists():  # A file that was made private stays so.
                draft.chmod(path.stat().st_mode)
            write(file)
    except OSError as error:
        if not error.errno or error.filename not in (None, str(draft)):
            raise
        hint = ", so nothing was written. Make room, or choose another place"
        reason = f"{error.strerror}{hint if error.errno in _NO_ROOM else ''}"
        raise OSError(error.errno, reason, str(path)) from None
