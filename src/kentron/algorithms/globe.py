"""Latitudes and longitudes as unit vectors, which know no date line and no poles."""

from typing import Any

import numpy as np

from kentron.backends.points import Array

EARTH_RADIUS_KM = 6371.0088  # the mean radius


def as_places(latitude: Any, longitude: Any, owner: str = "") -> Array:
    """Checked degrees, of shape (n, 2). Longitudes past 180 become negative."""
    north = _as_degrees(latitude, f"{owner}latitude", -90, 90)
    east = _as_degrees(longitude, f"{owner}longitude", -360, 360)
    if len(north) != len(east):
        raise ValueError(f"There are {len(north)} latitudes but {len(east)} longitudes.")
    return np.column_stack([north, np.where(np.abs(east) > 180, east - 360 * np.sign(east), east)])


def _as_degrees(values: Any, name: str, low: int, high: int) -> Array:
    try:
        degrees = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {name} must be in decimal degrees: {error}.") from None
    if degrees.ndim != 1 or len(degrees) == 0:
        raise ValueError(f"The {name} needs one number a place, but its shape is {degrees.shape}.")
    valid = (low <= degrees) & (degrees <= high)
    if not valid.all():
        row = int(valid.argmin())
        advice = f"It must be in degrees from {low} to {high}."
        if np.isnan(degrees[row]):
            advice = "Drop such rows, or fill in their values."
        elif high < abs(degrees[row]) <= 360:
            advice += " Are latitude and longitude swapped?"
        raise ValueError(f"The {name} is {degrees[row]} in row {row} (counting from 0). {advice}")
    return degrees


def to_vectors(places: Array) -> Array:
    """One place has one vector: at a pole whatever its longitude, and at 180 as at -180."""
    north, east = np.radians(places[:, 0]), np.radians(places[:, 1])
    east[places[:, 1] == -180] = np.pi
    radius = np.where(np.abs(places[:, 0]) == 90, 0, np.cos(north))
    return np.column_stack([radius * np.cos(east), radius * np.sin(east), np.sin(north)])


def to_places(vectors: Array) -> Array:
    """The vectors may have any length."""
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))


def kilometers(vectors: Array, others: Array) -> Array:
    """The great-circle distance between each pair, accurate from neighbors to antipodes."""
    both = vectors - others, vectors + others
    apart, along = (np.sqrt(np.einsum("...j,...j", side, side)) for side in both)
    return 2 * EARTH_RADIUS_KM * np.arctan2(apart, along)
