"""The colors, axes and text that all the pictures share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from kentron.backends.points import Array
from kentron.palette import PALETTE

INK, FAINT = "#222222", "#d4d4d4"
# For users' text, in which Matplotlib would read "$5 to $10" as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
INSIDE = PLAIN | {"in_layout": False}  # for such text within the axes, which needs no margin

_LONGEST_NAME = 32
_MOST_TOLD_APART = 500  # clusters; more are specks, and comparing them all takes long


def colors(count: int, places: Array | None = None) -> Array:
    """RGBA for each cluster. Where colors must repeat, clusters at nearby `places` differ."""
    chosen = np.arange(count) % len(PALETTE)
    if places is not None and count <= _MOST_TOLD_APART:
        for cluster in range(len(PALETTE), count):
            nearest = np.full(len(PALETTE), np.inf)
            distances = np.abs(places[:cluster] - places[cluster]).max(axis=1)
            np.minimum.at(nearest, chosen[:cluster], distances)
            chosen[cluster] = nearest.argmax()
    return to_rgba_array(PALETTE)[chosen]


def shorten(name: Any) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def new_figure(width: float, height: float) -> Any:
    from matplotlib import pyplot  # it picks a back end, which callers who pass `ax` may not want

    return pyplot.figure(figsize=(width, height), layout="constrained")


def panels(ax: Any, count: int, per_row: int, size: tuple[float, float]) -> Array:
    """`count` axes: the given ones, or new ones in the place of one, or in a new figure."""
    per_row = min(per_row, count)
    n_rows = -(-count // per_row)
    if ax is None:
        figure = new_figure(size[0] * per_row, size[1] * n_rows)
        grid = figure.add_gridspec(n_rows, per_row)
    elif isinstance(ax, Axes) and count > 1 and (place := ax.get_subplotspec()):
        figure, grid = ax.figure, place.subgridspec(n_rows, per_row)
        ax.remove()
    elif len(given := np.ravel(ax)) >= count:
        for spare in given[count:]:
            spare.set_axis_off()
        return given[:count]
    else:
        raise ValueError(f"This picture has {count} panels, but ax holds only {len(given)} axes.")
    return np.array([figure.add_subplot(grid[place]) for place in range(count)])


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
