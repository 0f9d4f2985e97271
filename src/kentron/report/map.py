"""The report's map of the rows."""

import math

import numpy as np

from kentron.algorithms.components import principal_components
from kentron.report.charts import Axis, Chart, Marker, Path, spots
from kentron.report.content import Content
from kentron.tables import wording
from kentron.tables.columns import Floats, Indices
from kentron.tables.preparation import title
from kentron.tables.profiles import NumberProfile, PlaceProfile

_MAP_ROWS = 3000
_MOST_MARKED = 30
_ASPECT = 2  # The width of a map of places over its height, which the style sheet holds.


def cluster_map(content: Content) -> Chart:
    """Places, or two numbers, in their own units; other rows along two main directions."""
    groups, first = content.groups, content.profiles[0]
    clusters, least = range(-1, groups.k), min(20, _MAP_ROWS // groups.k + 1)
    samples = [
        groups.sample(c, max(_MAP_ROWS * len(groups.members[c]) // len(groups.labels), least))
        for c in clusters
    ]
    samples[0] = samples[0][np.isfinite(content.distances[samples[0]])]
    rows = np.concatenate(samples)
    numbers = [p for p in content.profiles if p.is_used and isinstance(p, NumberProfile)]
    heading = "Each dot is a row."
    if isinstance(first, PlaceProfile):
        points, x, y = _on_the_globe(first.places[rows])
    elif len(numbers) == content.X.shape[1] == 2 and not any(p.ruler.log_unit for p in numbers):
        spreads, centers = np.array([(p.ruler.spread, p.ruler.center) for p in numbers]).T
        points = content.X[rows] * spreads + centers
        x, y = (Axis.around(points[:, i], p.name, p.show) for i, p in enumerate(numbers))
    else:
        points, labels, heading = _project(content, rows)
        x, y = map(Axis.around, points.T, labels)
    if len(samples[0]):
        heading += " Gray rows are in no cluster."
    if content.basis or len(rows) < np.isfinite(content.distances).sum():
        heading += f" {len(rows):,} rows are drawn."
    parts = dict(zip(clusters, np.split(points, np.cumsum(list(map(len, samples)))), strict=False))
    paths = [
        Path("dots", cluster, "".join(f"M{spot}h.01" for spot in spots(x, y, *part.T)))
        for cluster, part in parts.items()
    ]
    markers = [
        _marker(cluster, np.column_stack([x.place(part[:, 0]), y.place(part[:, 1])]))
        for cluster, part in parts.items()
        if cluster >= 0 and len(part) and groups.k <= _MOST_MARKED
    ]
    return Chart(heading, x, y, paths, markers)


def _marker(cluster: int, dots: Floats) -> Marker:
    """On the dot nearest the middle, since the middle of a ring is in another cluster."""
    across, up = dots[((dots - dots.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    return Marker(float(across), float(up), cluster)


def _on_the_globe(places: Floats) -> tuple[Floats, Axis, Axis]:
    """Cut the globe where the places leave the widest gap, and keep its middle in proportion."""
    north, east = places.T
    ordered = np.sort(east)
    west_end = ordered[np.diff(ordered, prepend=ordered[-1] - 360).argmax()]
    east = np.where(east < west_end, east + 360, east)
    points = np.column_stack([east, north])
    middle, reach = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) / 2
    stretch = _ASPECT / max(math.cos(math.radians(middle[1])), 0.1)
    height = max(reach[0] / stretch, reach[1], 1e-4)
    ends = middle + np.outer([-1, 1], [min(height * stretch, 180), height])
    x = Axis.around(ends[:, 0], show=lambda degrees: wording.bearing(degrees, "EW", 6))
    y = Axis.around(ends[:, 1], show=lambda degrees: wording.bearing(degrees, "NS", 6))
    return points, x, y._replace(ticks=[tick for tick in y.ticks if abs(tick[0]) <= 90])


def _project(content: Content, rows: Indices) -> tuple[Floats, list[str], str]:
    centered = content.X[rows] - content.X[rows].mean(axis=0)
    size = np.abs(centered).max() or 1.0
    if centered.shape[1] == 1:
        points = np.column_stack([centered, np.random.default_rng(0).uniform(-1, 1, len(rows))])
        labels = [f"{title(content.preparation.encoders[0])} →", ""]
        return points, labels, "Each dot is a row. The dots are spread up and down only to show."
    directions = principal_components(centered / size, 2).axes.T
    points = centered @ directions
    share = float(((points / size) ** 2).sum() / (((centered / size) ** 2).sum() or 1))
    heading = (
        "Each dot is a row, placed along the two directions in which rows differ most. They "
        f"show {wording.percent(share)} of the differences"
        + ("." if share > 0.9 else ", so clusters that overlap here may still lie apart.")
    )
    if len(np.unique(points, axis=0)) < len(points) / 2:
        points += np.random.default_rng(0).normal(0, 0.012, points.shape) * np.ptp(points, axis=0)
        heading += " Equal rows are spread a little, so that they show."
    return points, [_direction_label(content, direction) for direction in directions.T], heading


def _direction_label(content: Content, direction: Floats) -> str:
    """Name a direction by the number columns that weigh most in it."""
    first = content.preparation.encoders[0]  # The numbers, if there are any.
    loadings = zip(direction, first.names if first.role == "number" else (), strict=False)
    strongest = sorted(loadings, key=lambda pair: -abs(pair[0]))[:2]
    phrases = []
    for loading, name in strongest:
        is_date = content.preparation.spellings[name].kind == "date"
        word = (("earlier", "later") if is_date else ("lower", "higher"))[int(loading > 0)]
        if abs(loading) > 0.5 * np.abs(direction).max():
            phrases.append(f"{word} {wording.shortened(name, 24)}")
    return ", ".join(phrases) + " →" if phrases else ""
