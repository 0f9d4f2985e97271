"""Numbers, dates and lists as a person would write them."""

import math
import re
from collections.abc import Sequence
from datetime import date

CURRENCIES = ("$", "£", "€", "¥", "₹")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def number(value: float, resolution: float = 0.0) -> str:
    """Write three significant digits, or more where a step of `resolution` would not show."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0:g}"
    if not 1e-5 <= abs(value) < 1e15:
        return f"{value:.3g}"
    step = min(abs(value) / 100, resolution or math.inf)
    decimals = min(max(0, -math.floor(math.log10(step))), 12)
    grouping = "," if abs(value) >= 10_000 else ""  # Years read better without.
    text = f"{value:{grouping}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def with_unit(text: str, unit: str) -> str:
    if unit in ("", "%"):
        return text + unit
    if unit not in CURRENCIES:
        return f"{text} {unit}"
    sign, amount = ("-", text[1:]) if text.startswith("-") else ("", text)
    amount = re.sub(r"^(\d)(\d{3})\b", r"\1,\2", amount)  # An amount is no year.
    return sign + unit + amount + "0" * (amount[-2:-1] == ".")


def day(days: float) -> str:
    """Write a count of days since 1970 as a date."""
    ordinal = date(1970, 1, 1).toordinal() + math.floor(days)
    return date.fromordinal(min(max(ordinal, 1), date.max.toordinal())).isoformat()


def clock(hours: float) -> str:
    return "{}:{:02}".format(*divmod(round(60 * hours), 60))


def km(length: float) -> str:
    return f"{number(length) if length < 100 else format(length, ',.0f')} km"


def bearing(degrees: float, sides: str, decimals: int = 2) -> str:
    """Write a latitude, with the `sides` NS, or a longitude, with EW."""
    degrees = round((degrees + 180) % 360 - 180, decimals)
    return f"{abs(degrees):.10g}°" + (sides[int(degrees < 0)] if degrees % 180 else "")


def shortened(text: str, length: int = 60) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def listing(items: Sequence[str], most: int = 5) -> str:
    rest = len(items) - most
    return ", ".join(map(shortened, items[:most])) + (f" and {rest:,} more" if rest > 0 else "")
