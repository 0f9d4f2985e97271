"""Dates in their common spellings, as days since 1970."""

import polars as pl

from kentron.tables.numbers import CELL, evaluate, once_each, tidy
from kentron.tables.table import DateOrder

LEAST_AS_INTEGER = 1900_01_01

_TIME = (
    r"(?i)[T, ]+(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)?"
    r" ?(?:Z|UTC|(?<zone_sign>[-+])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?$"
)
_SMALL, _YEAR, _SHORT_YEAR, _NAME = "[0-9]{1,2}", "[0-9]{4}", "[0-9]{2}", "[A-Za-z]{3,9}"
COULD_BE_DATE = CELL.str.contains(
    r"^(?:[0-9]{1,4}[-./ 年]+\w{1,9}[-./, 月]+[0-9]"
    r"|[A-Za-z]{3,9}[-. ]+(?:[0-9]{1,2},? )?[0-9]{4}"
    r"|(?:19|20)[0-9]{2}(?:[-/年][01]?[0-9]月?|[01][0-9][0-3][0-9])$)"
).fill_null(False)


def _formats(order: DateOrder) -> dict[str, str]:
    day_and_month = "%d-%m" if order == "day-first" else "%m-%d"
    return {
        f"^{_YEAR}-{_SMALL}-{_SMALL}$": "%Y-%m-%d",
        f"^{_SMALL}-{_SMALL}-{_YEAR}$": f"{day_and_month}-%Y",
        f"^{_SMALL}-{_SMALL}-{_SHORT_YEAR}$": f"{day_and_month}-%y",
        f"^{_SMALL}-{_NAME}-{_YEAR}$": "%d-%B-%Y",
        f"^{_SMALL}-{_NAME}-{_SHORT_YEAR}$": "%d-%B-%y",
        f"^{_NAME}-{_SMALL}-{_YEAR}$": "%B-%d-%Y",
    }


def parse_dates(cells: pl.Series, order: DateOrder) -> pl.Series:
    """Parse text. The time of day becomes a fraction, in UTC where a zone is given."""
    return once_each(lambda distinct: _days(tidy(distinct), order), cells)


def _days(text: pl.Series, order: DateOrder) -> pl.Series:
    date = (
        text.str.replace(_TIME, "")
        .str.replace(r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$", "${1}-${2}-${3}")
        .str.replace(r"^((?:19|20)[0-9]{2})[-/年]([01]?[0-9])月?$", "${1}-${2}-1")
        .str.replace(r"^([A-Za-z]{3,9})[- ]([0-9]{4})$", "1-${1}-${2}")
        .str.replace_all(r"[-./, 年月日]+", "-")
        .str.strip_suffix("-")
    )
    days = pl.repeat(None, len(date), dtype=pl.Float64, eager=True)
    for shape, spelling in _formats(order).items():
        if (fits := date.str.contains(shape)).any():
            parsed = date.filter(fits).str.to_date(spelling, strict=False, cache=False)
            days.scatter(fits.arg_true(), parsed.cast(pl.Float64))
    if text.str.contains(":", literal=True).any():
        days += _time_of_day(text)
    return days


def _time_of_day(text: pl.Series) -> pl.Series:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null())
        .then(part("hour"))
        .otherwise(part("hour") % 12 + 12 * (half == "pm"))
    )
    side = pl.when(pl.col("zone_sign") == "-").then(-1).otherwise(1)
    zone = side * (60 * part("zone_hour") + part("zone_minute"))
    minutes = 60 * hour + part("minute") + part("second") / 60
    is_real = (minutes <= 1440) & (part("minute") < 60) & (part("second") < 61)
    parts = text.str.extract_groups(_TIME).struct.unnest()
    return parts.select(pl.when(is_real).then((minutes - zone) / 1440)).to_series()


def could_be_date(tidied: pl.Series) -> pl.Series:
    """A quick test of shape, which spares most columns the parsing."""
    return evaluate(COULD_BE_DATE, tidied)
