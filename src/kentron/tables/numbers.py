"""Numbers as people type them: 1,200, 1.234,5, $35, 12%, (40), 3 kg and 8:30."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

import polars as pl

from kentron.tables.table import Decimal

Found = TypeVar("Found", pl.Series, pl.DataFrame)

CLOCK = "h:mm"  # The unit of times of day and durations, which are read as hours.

BLANKS = {
    *("", "-", "--", "?", ".", "\N{EN DASH}", "\N{EM DASH}", "\\n"),
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "missing", "unknown"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|Rs\.?|kr\.?"
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}  # As in $45K.
_PARTS = (
    rf"^(?<open>\()?(?<sign>[-+])? ?(?<prefix>{_CURRENCY})? ?(?<inner_sign>[-(])?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?<exponent>[eE][-+]?[0-9]+)?"
    r" ?(?<suffix>%|\p{Sc}|[°\p{L}][\p{L}/]{0,7}[23]?)?(?<close>[-)])?$"
)
_CLOCK_PARTS = (
    r"^(?<hours>[0-9]{1,3}):(?<minutes>[0-5][0-9])"
    r"(?::(?<seconds>[0-5][0-9](?:\.[0-9]+)?))?$"
)
_GROUPED = r"[1-9][0-9]{0,2}(?:[%s' ][0-9]{2,3})*[%s' ][0-9]{3}"
_WITH_POINT = rf"^(?:[0-9]*|{_GROUPED % (',', ',')})(?:\.[0-9]*)?$"
_WITH_COMMA = rf"^(?:[0-9]*|{_GROUPED % ('.', '.')})(?:,[0-9]+)?$"


# Building an expression takes longer than running it on a short column, so each is built once.
CELL = pl.first()
TIDIED = CELL.str.normalize("NFKC").str.strip_chars(' \t\r\n\0"')
IS_BLANK = CELL.str.to_lowercase().is_in(sorted(BLANKS)).fill_null(True)
_PLAIN = CELL.str.replace("\N{MINUS SIGN}", "-", literal=True).str.replace_all("\u2019", "'")
COULD_BE_NUMBER = _PLAIN.str.contains(_PARTS) | CELL.str.contains(_CLOCK_PARTS)


def evaluate(expression: pl.Expr, cells: pl.Series) -> pl.Series:
    """The value of an expression of `CELL`."""
    return cells.to_frame().select_seq(expression).to_series()


def once_each(function: Callable[[pl.Series], Found], cells: pl.Series) -> Found:
    """Apply a function to the distinct cells, and give each cell its result. Nulls stay null."""
    distinct = cells.drop_nulls().unique()
    return function(distinct).gather(cells.cast(pl.Enum(distinct)).to_physical())


def tidy(cells: pl.Series) -> pl.Series:
    """Undo what does not change a cell's meaning: padding, full-width forms, split accents."""
    return evaluate(TIDIED, cells)


def is_blank(tidied: pl.Series) -> pl.Series:
    return evaluate(IS_BLANK, tidied)


def readings(tidied: pl.Series) -> pl.DataFrame:
    """Read each cell with a decimal `point` and with a decimal `comma`, and find its `unit`.

    A reading is null where the cell is no number under it. Only cells such as 1,200 have two.
    """
    plain = evaluate(_PLAIN, tidied)
    parts, clock = (plain.str.extract_groups(p).struct.unnest() for p in (_PARTS, _CLOCK_PARTS))
    return parts.hstack(clock).select(_readings_of_parts())


@cache
def _readings_of_parts() -> list[pl.Expr]:
    digits, exponent = pl.col("digits"), pl.col("exponent").fill_null("")
    marks = pl.concat_str("open", "sign", "inner_sign", "close", ignore_nulls=True)
    sign = pl.when(marks.is_in(["", "+"])).then(1).when(marks.is_in(["-", "()"])).then(-1)

    suffix = pl.col("suffix")
    in_money = pl.when(pl.col("prefix").is_not_null()).then(suffix.str.to_lowercase())
    multiple = in_money.replace_strict(_MULTIPLES, default=1.0)
    unit = pl.concat_str("prefix", pl.when(multiple == 1).then(suffix), ignore_nulls=True)

    hours, minutes, seconds = (pl.col(n).cast(pl.Float64) for n in ("hours", "minutes", "seconds"))
    clock = hours + minutes / 60 + seconds.fill_null(0) / 3600

    def read(pattern: str, bare: pl.Expr) -> pl.Expr:
        value = (bare + exponent).cast(pl.Float64, strict=False)
        return pl.when(digits.str.contains(pattern)).then(sign * multiple * value).otherwise(clock)

    return [
        read(_WITH_POINT, digits.str.replace_all("[,' ]", "")).alias("point"),
        read(_WITH_COMMA, digits.str.replace_all("[.' ]", "").str.replace(",", ".")).alias("comma"),
        pl.when(hours.is_null()).then(unit).otherwise(pl.lit(CLOCK)).alias("unit"),
        digits,
    ]


def evident_decimal(read: pl.DataFrame) -> Decimal | None:
    """The decimal mark shown by the cells that can be read in one way only."""
    lead = read["point"].count() - read["comma"].count()
    return "point" if lead > 0 else "comma" if lead < 0 else None


def doubtful_cell(read: pl.DataFrame, separator: str | None) -> str | None:
    """In a column that shows no decimal mark, find a cell for which a point is no safe default."""
    twofold = read.filter(pl.col("point") != pl.col("comma"))["digits"]
    if twofold.is_empty():
        return None
    # Decimals are written to a fixed length or to any length, so 635 beside 58.138 is suspect.
    has_bare_hundreds = read["digits"].str.contains("^[0-9]{3}$").any()
    if "." in twofold[0]:
        in_doubt = has_bare_hundreds and separator is not None
    else:
        in_doubt = not has_bare_hundreds and separator == ";"
    return twofold[0] if in_doubt else None


def parse_numbers(cells: pl.Series, decimal: Decimal, unit: str) -> pl.Series:
    """Parse text. A cell in another unit than `unit` is null, like one that is no number."""
    values = cells.cast(pl.Float64, strict=False)
    is_left = values.is_null() & cells.is_not_null()
    if decimal == "comma":
        is_left |= cells.str.contains(".", literal=True)
    left = cells.filter(is_left)
    if left.is_empty():
        return values
    other = "point" if decimal == "comma" else "comma"
    value = pl.when(pl.col("unit").is_in(["", unit])).then(pl.coalesce(decimal, other))
    parsed = once_each(lambda distinct: readings(tidy(distinct)).select(value).to_series(), left)
    return values.scatter(is_left.arg_true(), parsed)
