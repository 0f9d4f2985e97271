"""Write rows for a spreadsheet, and any file whole or not at all."""

import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO

import polars as pl

from kentron.tables.columns import as_text
from kentron.tables.table import Table, unique_names

Writer = Callable[[IO[bytes]], object]

_FORMULA = r"^(?:[\t\r]|\s*[-+=@\u{FF0B}\u{FF0D}\u{FF1D}\u{FF20}])"
_HARMLESS = r"^\s*(?:-+|[-+] ?\p{Sc}? ?[.,]?[0-9][0-9.,'\s]*(?:[eE][-+]?[0-9]+)? ?[%\p{Sc}]?)\s*$"


def with_results(table: Table, results: pl.DataFrame) -> pl.DataFrame:
    """Put each record's results beside its cells. Totals and footnotes get none."""
    if table.is_record is not None:
        positions = table.is_record.cum_sum().cast(pl.Int64) - 1
        results = results.select(pl.all().gather(positions.set(~table.is_record, None)))
    names = unique_names([*table.cells.columns, *results.columns])
    return table.cells.hstack(list(map(pl.Series.alias, results, names[table.cells.width :])))


def write_csv(table: Table, results: pl.DataFrame, file: IO[bytes]) -> None:
    """Write UTF-8 with a byte-order mark, by which Excel knows it."""
    frame = with_results(table, results)
    headers = pl.Series([*table.headers, *frame.columns[table.cells.width :]])
    pl.DataFrame([_as_data(headers).to_list()], orient="row").write_csv(
        file, include_header=False, include_bom=True
    )
    pl.DataFrame({column.name: _as_data(column) for column in frame}).write_csv(
        file, include_header=False
    )


def _as_data(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells
    text = as_text(cells)
    rows = text.str.contains(_FORMULA).arg_true()
    rows = rows.filter(~text[rows].str.contains(_HARMLESS))
    return text.clone().scatter(rows, "'" + text[rows]) if len(rows) else text


def check_targets(targets: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over an input, under whatever name or link."""
    kept = [path.stat() for path in inputs if path is not None and path.exists()]
    for target in targets:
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
    try:
        for path, write in writers.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("xb") as file:
                if path.exists():  # A file that was made private stays so.
                    drafts[path].chmod(path.stat().st_mode)
                write(file)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
