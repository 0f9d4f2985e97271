"""A map of the sites and the places that they serve."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from kentron.algorithms.globe import EARTH_RADIUS_KM, kilometers, to_places, to_vectors
from kentron.algorithms.sites import Sites
from kentron.backends.points import Array
from kentron.plot._clusters import clusters
from kentron.plot._style import FAINT, INK, PLAIN, colors, new_figure, shorten

Projection = Callable[[Array], Array]

_WIDEST_REGION_KM = 8000  # from the middle; past it, the map is of the world
_MOST_BUBBLES, _MOST_IN_LEGEND = 2000, 20
_MARGIN = 0.08


def sites(found: Sites, names: Sequence[Any] | None = None, *, ax: Any = None) -> Any:
    """Draw the places in the colors of their sites, on a grid of latitude and longitude.

    A place's area shows its weight. A region is drawn around its own middle, so the date line and
    the poles are like anywhere else.

    Parameters
    ----------
    found : Sites
        The result of `kentron.choose_sites`.
    names : sequence of str, optional
        One for each site, for the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from kentron import choose_sites, plot
    >>> plot.sites(choose_sites([0, 0], [178, -176], 1)).get_title()
    '1 site: 334 km on average, 95% within 334 km'
    """
    k = len(found.sites)
    everything = np.vstack([found.places, found.sites])
    project, regional = _projection(everything)
    points = project(everything)
    low, high = points.min(axis=0), points.max(axis=0)
    side = max((high - low).max(), 0.1)
    half = np.maximum(high - low, side / 3) / 2 + _MARGIN * side
    low, high = (low + high) / 2 - half, (low + high) / 2 + half

    ax = ax or new_figure(9, float(np.clip(7 * half[1] / half[0] + 0.6, 3, 7))).add_subplot()
    clusters(points[:-k], found.labels, points[-k:], ax=ax)
    ax.set(xlabel="", ylabel="", xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="box")
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.spines[:].set(visible=True, color=FAINT)
    paints = colors(k, points[-k:])
    if np.ptp(found.weights) > 0:
        heavy = np.argsort(-found.weights, kind="stable")[:_MOST_BUBBLES]
        areas = found.weights[heavy] / max(found.weights.max(), found.weights.sum() / 20) * 700
        paint = paints[found.labels[heavy]]
        ax.scatter(*points[heavy].T, s=areas, c=paint, alpha=0.35, linewidths=0)
    _draw_grid(ax, everything, project, low, high)
    if regional:
        _draw_scale(ax, low, high)
    if k <= _MOST_IN_LEGEND:
        _draw_legend(ax, found.summary(names), paints)
    ax.set_title(
        f"{k} site{'s' * (k > 1)}: {_km(found.mean_km)} on average, 95% within {_km(found.p95_km)}"
    )
    return ax


def _km(length: float) -> str:
    return f"{length:,.0f} km" if length >= 100 else f"{length:.3g} km"


def _projection(places: Array) -> tuple[Projection, bool]:
    """From degrees to the map, and whether its lengths are about true."""
    vectors = to_vectors(places)
    middle = to_places((vectors.min(axis=0) + vectors.max(axis=0))[None])
    if kilometers(vectors, to_vectors(middle)).max() <= _WIDEST_REGION_KM:
        return partial(_azimuthal, middle[0]), True
    return _world, False


def _azimuthal(middle: Array, places: Array) -> Array:
    """Kilometers east and north, true in distance and direction from the `middle`."""
    north, east = middle
    frame = to_vectors(np.array([[0, east + 90], [north + 90, east], [north, east]]))
    seen = to_vectors(places) @ frame.T
    sine = np.hypot(seen[:, 0], seen[:, 1])
    stretch = np.arctan2(sine, seen[:, 2]) / np.maximum(sine, 1e-300)
    return seen[:, :2] * stretch[:, None] * EARTH_RADIUS_KM


def _world(places: Array) -> Array:
    return np.radians(places[:, ::-1]) * EARTH_RADIUS_KM


def _draw_grid(ax: Any, places: Array, project: Projection, low: Array, high: Array) -> None:
    """Parallels are named at their western end in view, and meridians at their outer one."""
    extent = np.degrees((high - low).max() / EARTH_RADIUS_KM)
    north, east = places[0]
    souths = max(north - 2 * extent, -90), min(north + 2 * extent, 90)
    shrink = np.cos(np.radians(np.abs(souths).max()))
    reach = min(2 * extent / max(shrink, 1e-9), 180)
    wests = (-180, 180) if project is _world else (east - reach, east + reach)
    least = (
        extent / 8,
        min(extent / 8 / max(np.cos(np.radians(np.abs(places[:, 0]).max())), 1e-9), 30),
    )
    for axis, (own, other) in enumerate([(souths, wests), (wests, souths)]):
        step, run = _round_degrees(least[axis]), np.linspace(other[0], other[1], 1441)
        run = run[::-1] if axis == 1 and north < -60 else run
        for value in np.arange(np.ceil(own[0] / step), own[1] / step) * step:
            line = np.column_stack([np.full(len(run), value), run])
            path = project(line[:, ::-1] if axis else line)
            inset = (high - low).max() * 0.012
            inside = ((low + inset < path) & (path < high - inset)).all(axis=1)
            if inside.any() and (axis == 1 or abs(value) < 90):
                near = (np.abs(path - (low + high) / 2) < high - low).all(axis=1)
                ax.plot(*np.where(near[:, None], path, np.nan).T, c=FAINT, lw=0.6, zorder=0)
                spot = path[inside.argmax()]
                right, top = (spot - low) / (high - low) > 0.9
                inward = {"ha": "right" if right else "left", "va": "top" if top else "baseline"}
                name = _bearing(value, "EW" if axis else "NS")
                ax.text(*spot, name, size=7, c="#777777", zorder=1, **inward)


def _round_degrees(least: float) -> float:
    if least > 10:
        return 15 if least <= 15 else 30
    return _round_lengths(least * 10)[1]


def _round_lengths(span: float) -> Array:
    return np.asarray(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, span))


def _bearing(degrees: float, sides: str) -> str:
    degrees = round((degrees + 180) % 360 - 180, 8)
    return f"{abs(degrees):.8g}°" + ("" if degrees % 180 == 0 else sides[int(degrees < 0)])


def _draw_scale(ax: Any, low: Array, high: Array) -> None:
    length = _round_lengths(high[0] - low[0])[1]
    x, y = high[0] - 0.03 * (high[0] - low[0]), low[1] + 0.07 * (high[1] - low[1])
    ax.plot([x - length, x], [y, y], c=INK, lw=1.5)
    above = {"xytext": (0, 3), "textcoords": "offset points"}
    ax.annotate(_km(length), (x - length / 2, y), ha="center", size=8, **above)


def _draw_legend(ax: Any, lines: list[dict[str, Any]], paints: Array) -> None:
    keys = [Patch(color=paint) for paint in paints]
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    legend = ax.legend(keys, [""] * len(keys), title="Share of demand", frameon=False, **place)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        name = f"{line['site']} {shorten(line.get('name', ''))}".strip()
        text.set(text=f"{name}: {line['share']:.0%}", size=9, **PLAIN)
