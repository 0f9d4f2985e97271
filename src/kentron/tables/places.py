"""Columns of latitude and longitude."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.algorithms.globe import EARTH_RADIUS_KM, to_vectors
from kentron.tables import wording
from kentron.tables.columns import Column, Floats
from kentron.tables.encoders import Columns, Mended
from kentron.tables.findings import Finding, first_of
from kentron.tables.numbers import is_blank, tidy

_NAMES = (
    re.compile(r"\blat\b|latitud|breitengrad|[纬緯]度|широта"),
    re.compile(r"\b(lon|long|lng)\b|longitud|längengrad|[经經経]度|долгота"),
)
_NUMBER = r"[0-9]*[.,]?[0-9]+"
_ANGLE = (
    rf"^(?<before>[-+(NSEW])? ?(?<degrees>{_NUMBER}(?:E-[0-9]+)?)"
    rf"(?:[°O: ]+(?:(?<minutes>{_NUMBER})[^\w.,]*(?:(?<seconds>{_NUMBER})[^\w.,]*)?)?)?"
    r"(?<after>[-)NSEW])?$"
)


def named_so(columns: Columns) -> list[list[str]]:
    """The columns that hold latitudes, and those that hold longitudes."""
    named = [[name for name, c in columns.items() if pattern.search(c.words)] for pattern in _NAMES]
    return [[name for name in names if _holds_angles(columns[name])] for names in named]


def _holds_angles(column: Column) -> bool:
    filled = column.sample.filter(~is_blank(column.sample))
    return bool(np.isfinite(_degrees(filled)).sum() > len(filled) / 2)


def _degrees(cells: pl.Series) -> Floats:
    """Read -73.99, 73,99 W and 73°59'24"W alike. No angle has thousands, so no mark is in doubt."""
    values = cells.cast(pl.Float64, strict=False).to_numpy().copy()
    if cells.dtype == pl.String and len(rows := np.flatnonzero(np.isnan(values))):
        text = tidy(cells[rows]).str.to_uppercase().str.replace("\N{MINUS SIGN}", "-")
        parts = text.str.extract_groups(_ANGLE).struct.unnest()
        degrees, minutes, seconds = (
            parts[name].str.replace(",", ".").cast(pl.Float64)
            for name in ("degrees", "minutes", "seconds")
        )
        side = parts["after"].fill_null("") + parts["before"].fill_null("")
        sign = 1 - 2 * side.str.contains("[-(SW]").cast(pl.Float64)
        angles = degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
        values[rows] = (sign * angles).to_numpy()
    return values


def read_places(latitude: Column, longitude: Column) -> Floats:
    """Degrees north and east, from -180 to 180. A row that has no place has two NaN."""
    north, east, is_valid = _angles(latitude, longitude)
    east = np.where(np.abs(east) > 180, east - 360 * np.sign(east), east)
    return np.where(is_valid[:, None], np.column_stack([north, east]), np.nan)


def check_degrees(latitude: Column, longitude: Column) -> None:
    north, east, is_valid = _angles(latitude, longitude)
    if is_valid.sum() < 0.9 * np.isfinite(north + east).sum():
        row = int(np.argmax(~is_valid & np.isfinite(north + east)))
        is_swapped = abs(east[row]) <= 90 and abs(north[row]) <= 360
        raise ValueError(
            f"'{latitude.name}' and '{longitude.name}' must hold degrees, but "
            f"{_cells(latitude, longitude, row)}. "
            + ("Are they swapped?" if is_swapped else "Convert them to degrees.")
        )


def _angles(latitude: Column, longitude: Column) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    north, east = (
        _degrees(c.cells if c.cells.dtype.is_numeric() else c.text) for c in (latitude, longitude)
    )
    return north, east, (np.abs(north) <= 90) & (np.abs(east) <= 360)


def placeless_findings(latitude: Column, longitude: Column, places: Floats) -> list[Finding]:
    if not len(rows := np.flatnonzero(np.isnan(places[:, 0]))):
        return []
    examples = first_of(_cells(latitude, longitude, int(row)) for row in rows)
    return [Finding(len(rows), "row", "with no valid place, labeled -1", examples)]


def _cells(latitude: Column, longitude: Column, row: int) -> str:
    cells = (f"'{wording.shortened(c.text[row] or '')}'" for c in (latitude, longitude))
    return f"record {latitude.record(row)} has {' and '.join(cells)}"


@dataclass(frozen=True)
class PlaceEncoder:
    """Kilometers from the Earth's center, which know no date line. A row with no place is wild."""

    role: ClassVar[str] = "place"
    names: list[str]  # Latitude, longitude.
    width = 3

    def places(self, columns: Columns) -> Floats:
        return read_places(*(columns[name] for name in self.names))

    def encode(self, columns: Columns, out: Floats) -> Mended:
        places = self.places(columns)
        out[:] = EARTH_RADIUS_KM * to_vectors(np.nan_to_num(places))
        latitude, longitude = (columns[name] for name in self.names)
        findings = placeless_findings(latitude, longitude, places)
        return Mended({self.names[0]: findings}, np.isnan(places[:, 0]))

    def method(self, name: str) -> str:
        return "points on the globe, with distances in km"

    def is_sound(self) -> bool:
        return len(self.names) == 2
