"""From the bytes of a CSV or TSV file to grids of text cells."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

import chardet
import polars as pl

from kentron.tables import limits
from kentron.tables.table import Grid

# A comma also stands inside numbers and sentences, so it loses a tie.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_SAMPLE_ROWS = 500
_SAMPLE_CHARACTERS = 1_000_000
_ENCODING_BYTES = 2**24


@dataclass(frozen=True)
class TextFile:
    path: os.PathLike[str]
    encoding: str

    @classmethod
    def detect(cls, path: os.PathLike[str], encoding: str | None) -> "TextFile":
        if encoding is None:
            with open(path, "rb") as file:  # ASCII says nothing about what comes after it.
                chunks = iter(partial(file.read, _ENCODING_BYTES), b"")
                first = next(chunks, b"")
                later = (chunk for chunk in chunks if not chunk.isascii())
                telling = next(later, first) if first.isascii() else first
            encoding = chardet.detect(
                telling,
                max_bytes=len(telling) + 1,
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                prefer_superset=True,
            ).get("encoding")
        if encoding is None:
            raise ValueError(
                "The file is not a table. "
                "Kentron reads CSV, TSV, Excel, Parquet, JSON Lines and .npy. If it is text with "
                "many control characters, name its encoding, as in --encoding utf-8."
            )
        return cls(path, encoding)

    @contextmanager
    def _opened(self) -> Iterator[io.TextIOWrapper]:
        try:
            with open(self.path, encoding=self.encoding, newline="") as stream:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
        except (LookupError, UnicodeError):
            raise ValueError(
                f"The file cannot be read as {self.encoding}. Name its encoding with --encoding."
            ) from None

    def read(self, n_characters: int = -1) -> str:
        with self._opened() as stream:
            return stream.read(n_characters)

    def stretches(self) -> Iterator[tuple[str, float]]:
        """Whole lines, and the share of the file up to their end. Only the last has 1."""
        size, n_bytes = limits.BLOCK_BYTES // 2, os.path.getsize(self.path)
        with self._opened() as stream:
            text = _whole_lines(stream, size)
            while True:
                done = os.lseek(stream.fileno(), 0, os.SEEK_CUR) / (n_bytes + 1)
                following = _whole_lines(stream, size)
                if len(following) < size:  # A footer is judged by the rows above it.
                    yield text + following, 1.0
                    return
                yield text, done
                text = following


def _whole_lines(stream: io.TextIOWrapper, size: int) -> str:
    """Read `size` characters, and on to the end of a line that leaves no quote open."""
    parts, n_more = [stream.read(size)], 0
    n_quotes = parts[0].count('"') if '"' in parts[0] else 0  # Finding is far quicker.
    while line := stream.readline(limits.MAX_LINE + 1):
        if len(line) > limits.MAX_LINE:
            raise ValueError(f"A line is longer than the limit of {limits.MAX_LINE:,} characters.")
        parts.append(line)
        n_quotes, n_more = n_quotes + line.count('"'), n_more + len(line)
        if n_quotes % 2 == 0 or n_more > size:  # An inch mark is never closed.
            break
    return "".join(parts)


@dataclass(frozen=True)
class Dialect:
    file: TextFile
    separator: str
    widths: set[int]  # Of the first rows.
    is_padded: bool  # Whether spaces stand before quoted cells.

    @classmethod
    def detect(cls, file: TextFile, separator: str | None) -> "Dialect":
        text = _with_plain_line_ends(file.read(_SAMPLE_CHARACTERS))
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
        separator = separator or _likeliest_separator(text)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ValueError(
                f"--separator takes one character, 'tab' or 'space', not '{separator}'."
            )
        widths = {len(row) for row in _first_rows(_trimmed(text, separator), separator)} or {1}
        limits.check_columns(max(widths))
        is_padded = re.search(rf'{re.escape(separator)} +"[^"]', text[:10_000])
        return cls(file, separator, widths, bool(is_padded))

    def grids(self) -> Iterator[Grid]:
        """Rows of cells, padded with nulls."""
        n_lines, rest = 0, ""
        for stretch, done in self.file.stretches():
            text = rest + _trimmed(_with_plain_line_ends(stretch), self.separator)
            cells, rest = self._read_quickly(text), ""
            if cells is None:
                cells, rest = self._read_leniently(text, n_lines, is_last=done == 1)
            n_lines += text.count("\n") - rest.count("\n") if '"' in text else cells.height
            yield Grid(cells, self.separator, self.widths != {cells.width}, done)

    def _read_quickly(self, text: str) -> pl.DataFrame | None:
        if self.is_padded or (self.separator == " " and "  " in text):
            return None
        if len(self.widths) > 1:  # One long row among many short ones pads them all.
            limits.check_shape(text.count("\n"), max(self.widths))
        try:
            # Without the empty first line, Polars would take a text that starts with x^ for zlib.
            return pl.read_csv(
                b"\n" + text.encode(),
                has_header=False,
                separator=self.separator,
                schema={str(position): pl.String for position in range(max(self.widths))},
                missing_columns="insert",
            )[1:]
        except pl.exceptions.PolarsError:
            return None

    def _read_leniently(self, text: str, n_above: int, is_last: bool) -> tuple[pl.DataFrame, str]:
        """Take what Polars refuses (inch marks, runs of spaces, long rows), or name the fault.

        Also return the start of a row that goes on in the next stretch.
        """
        lines = io.StringIO(text, newline="").readlines()
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows: list[list[str]] = []
        n_read = 0
        try:
            for row in reader:
                rows.append(row)
                n_read = reader.line_num
        except csv.Error:
            if reader.line_num == len(lines) and not is_last:
                return _padded(rows), "".join(lines[n_read:])
            if self.separator in ("\t", _NO_SEPARATOR):  # Such files often do no quoting at all.
                return _padded([line.rstrip("\r\n").split(self.separator) for line in lines]), ""
            raise ValueError(
                f"Line {n_above + n_read + 1:,} has a quoted cell that does not end properly, or "
                f"within {csv.field_size_limit():,} characters. "
                "Close the quote, and double any quote inside a cell."
            ) from None
        return _padded(rows), ""


def _with_plain_line_ends(text: str) -> str:
    has_lone_returns = "\r" in text and text.count("\r") != text.count("\r\n")
    return re.sub(r"\r+\n?", "\n", text) if has_lone_returns else text


def _trimmed(text: str, separator: str) -> str:
    """Spaces at the ends of a line separate nothing."""
    if separator != " ":
        return text
    return pl.Series([text]).str.replace_all(r"(?m)^ +| +\r?$", "").item()


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    for part in (text, text[: csv.field_size_limit()]):  # No cell of the second is too long.
        reader = csv.reader(
            io.StringIO(part, newline=""), delimiter=separator, skipinitialspace=True
        )
        with suppress(csv.Error):
            rows += islice((row for row in reader if "".join(row).strip()), _SAMPLE_ROWS)
        if rows:
            break
    return rows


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


def _padded(rows: list[list[str]]) -> pl.DataFrame:
    width = max(map(len, rows), default=1)
    limits.check_shape(len(rows), width)
    columns = {str(i): [row[i] if i < len(row) else None for row in rows] for i in range(width)}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
