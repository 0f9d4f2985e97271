"""From the bytes of a CSV or TSV file to a grid of text cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import chardet
import polars as pl

from kentron.tables.limits import check_shape
from kentron.tables.table import Grid

# A comma also stands inside numbers and sentences, so it loses a tie.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_SAMPLE_ROWS = 500
_SAMPLE_CHARACTERS = 1_000_000


def decode(data: bytes, encoding: str | None) -> str:
    encoding = encoding or chardet.detect(
        data,
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    ).get("encoding")
    if encoding is None:
        raise ValueError(
            "The file is not a table. Kentron reads CSV, TSV, Excel, Parquet, JSON Lines and .npy."
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise ValueError(
            f"The file cannot be read as {encoding}. Name its encoding with --encoding."
        ) from None


def read_grid(text: str, separator: str | None) -> Grid:
    """Split text into rows of cells, padded with nulls."""
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        text = re.sub(r"\r+\n?", "\n", text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    separator = separator or _likeliest_separator(text)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator takes one character, 'tab' or 'space', not '{separator}'.")
    if separator == " ":
        text = re.sub(r"(?m)^ +| +\r?$", "", text)
    widths = {len(row) for row in _first_rows(text, separator)} or {1}
    width = max(widths)
    if '"' not in text:  # Otherwise a line need not be a row.
        check_shape(text.count("\n"), width)
    is_padded = separator == " " or re.search(rf'{re.escape(separator)} +"[^"]', text[:10_000])
    cells = None if is_padded else _read_quickly(text, separator, width)
    if cells is None:
        cells = _read_leniently(text, separator)
    return Grid(cells, separator, is_ragged=widths != {cells.width})


def _read_quickly(text: str, separator: str, width: int) -> pl.DataFrame | None:
    schema = {str(position): pl.String for position in range(width)}
    try:
        return pl.read_csv(
            text.encode(),
            has_header=False,
            separator=separator,
            schema=schema,
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None


def _first_rows(text: str, separator: str) -> list[list[str]]:
    lines = io.StringIO(text[:_SAMPLE_CHARACTERS], newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return list(islice((row for row in rows if "".join(row).strip()), _SAMPLE_ROWS))


def _likeliest_separator(text: str) -> str:
    """Pick the separator that splits the most rows into the same number of cells."""

    def evenness(separator: str) -> float:
        rows = _first_rows(text, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths.total() < 0.6 * len(rows):
            return 0
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=evenness)
    if (
        best == ","
        and re.fullmatch(r"[^,\n]*\n(-?\d+(,\d+)?\s+)+[-\d,]*", text[:10_000])
        and evenness(best)
    ):
        raise ValueError(
            "The commas may separate two columns, or be decimal marks in one. "
            "Pass --separator ',' for two columns, or --separator ';' for one."
        )
    if evenness(best):
        return best
    # Spaces separate only columns of numbers: sentences have them too.
    words = [word for row in _first_rows(text, " ") for word in row if word]
    numbers = sum(bool(re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", word)) for word in words)
    return " " if numbers > 0.6 * len(words) and evenness(" ") else _NO_SEPARATOR


def _read_leniently(text: str, separator: str) -> pl.DataFrame:
    """Take what Polars refuses (inch marks, runs of spaces, long rows), or name the faulty line."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    rows: list[list[str]] = []
    last_line = 0
    try:
        for row in reader:
            rows.append(row)
            last_line = reader.line_num
    except csv.Error:
        if separator in ("\t", _NO_SEPARATOR):  # Such files often do no quoting at all.
            return _padded([line.split(separator) for line in re.split(r"\r?\n", text)])
        raise ValueError(
            f"Line {last_line + 1:,} has a quoted cell that does not end properly. "
            "Close the quote, and double any quote inside a cell."
        ) from None
    return _padded(rows)


def _padded(rows: list[list[str]]) -> pl.DataFrame:
    width = max(map(len, rows), default=1)
    check_shape(len(rows), width)
    columns = {str(i): [row[i] if i < len(row) else None for row in rows] for i in range(width)}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
