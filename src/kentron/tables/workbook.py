"""From a spreadsheet to a grid of text cells."""

import fastexcel
import polars as pl

from kentron.tables.limits import check_shape
from kentron.tables.wording import listing


def read_grid(data: bytes, wanted: str | None) -> tuple[pl.DataFrame, list[str]]:
    """Read the wanted sheet, or else the largest visible one. Also return notes for the user."""
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names if wanted is None else [_find(str(wanted), book.sheet_names)]
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names
        ]
        sheet = max(
            sheets, key=lambda s: (s.height > 0, s.visible == "visible", s.height * s.width)
        )
        check_shape(sheet.height, sheet.width)
        if sheet.height == 0:
            return pl.DataFrame(), []
        numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")
        grid = pl.DataFrame(map(_as_shown, sheet.to_polars(), numbers.to_polars()))
    except fastexcel.FastExcelError:
        raise ValueError(
            "The file cannot be opened as a spreadsheet. If it has a password, save it without."
        ) from None
    others = [f"'{other.name}'" for other in sheets if other.height and other is not sheet]
    note = f"Read the largest sheet, '{sheet.name}'. --sheet picks another: {listing(others)}."
    return grid, [note] if others else []


def _find(wanted: str, names: list[str]) -> str:
    known = {str(position): name for position, name in enumerate(names, start=1)}
    known |= {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        raise ValueError(f"There is no sheet '{wanted}'. The sheets are {listing(names, 12)}.")
    return known[wanted.casefold()]


def _as_shown(text: pl.Series, numbers: pl.Series) -> pl.Series:
    # fastexcel rounds a number to nine decimals when it makes text of it.
    was_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(was_rounded, text)
    date_or_time = r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 (\d\d:\d\d:\d\d)$"
    return exact.str.replace(r"^1899-12-31 00:00:00$", "00:00:00").str.replace(
        date_or_time, "${1}${2}"
    )
