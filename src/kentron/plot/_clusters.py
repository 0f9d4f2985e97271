"""The rows, colored by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d.proj3d import proj_transform  # type: ignore[import-untyped]

from kentron.backends.centers import as_centers
from kentron.backends.checks import check_choice
from kentron.backends.points import Array
from kentron.plot._style import FAINT, INK, INSIDE, PLAIN, colors, new_figure, shorten, tidy
from kentron.plot._view import dot_size, sample_clusters, some_rows, view_of
from kentron.selection.silhouette import number_labels

_MOST_DOTS = 20_000
_PIXELS = 320  # along each side of the image that stands in for more dots than that
_MOST_BADGES, _MOST_IN_LEGEND, _MOST_FULL_CROSSES = 200, 20, 500


def clusters(
    X: Any,
    labels: Any = None,
    centers: Any = None,
    *,
    dims: int | None = None,
    columns: Sequence[Any] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the rows, colored by cluster, with each center marked by its label.

    Data with more columns than the picture has axes is shown along its principal components. More
    than 20,000 rows are drawn as a density image in 2-D, and as a sample of each cluster in 3-D.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
        The rows.
    labels : array-like of shape (n_rows,), optional
        Each row's cluster, as numbers or text; -1 is no cluster. Leave them out to judge k by eye.
    centers : array-like of shape (n_clusters, n_columns), optional
        In the order of the labels. By default, the clusters' means.
    dims : {2, 3}, optional
        By default 2, unless `ax` is three-dimensional.
    columns : sequence of str, optional
        The columns' names. By default, those of a data frame.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from kentron import plot
    >>> ax = plot.clusters([[0, 0], [1, 0], [8, 9], [9, 9]], [0, 0, 1, 1], columns=["x", "y"])
    >>> ax.get_xlabel()
    'x'
    """
    dims = _check_dims(dims, ax)
    view = view_of(X, dims, columns)
    n = len(view.points)
    names, groups = _groups(labels, n)
    if centers is not None:
        places = view.place(as_centers(centers, None, np.shape(X)[1], "centers"))
        places = places if labels is None else _match(places, names)
    elif labels is not None:
        sums = np.column_stack([np.bincount(groups, column) for column in view.points.T])
        places = sums[: len(names)] / np.bincount(groups)[: len(names), None]
    else:
        places = np.zeros((0, dims))
    paints = colors(1) if labels is None else colors(len(names), places)
    paints = np.vstack([paints, to_rgba(FAINT)])

    if ax is None:
        ax = new_figure(7, 5.5).add_subplot(projection="3d" if dims == 3 else None)
    if n > _MOST_DOTS and dims == 2:
        _draw_density(ax, view.points, groups, paints)
    else:
        _draw_dots(ax, view.points, groups, paints)
    view.label(ax)
    view.set_aspect(ax)
    _mark(ax, places, [shorten(name) for name in names], paints)
    if dims == 2:
        tidy(ax)
    else:
        ax.locator_params(nbins=5)
    return ax


def _check_dims(dims: int | None, ax: Any) -> int:
    has = 3 if getattr(ax, "name", None) == "3d" else 2
    dims = has if dims is None else dims
    check_choice("dims", dims, (2, 3))
    if ax is not None and dims != has:
        raise ValueError(
            f"dims is {dims}, but ax has {has} dimensions. "
            "Matplotlib makes 3-D axes with projection='3d'."
        )
    return dims


def _groups(labels: Any, n_rows: int) -> tuple[Array, Array]:
    """The clusters' names, and each row's place among them. Rows in no cluster come last."""
    if labels is None:
        return np.zeros(0), np.zeros(n_rows, np.intp)
    names, groups = number_labels(labels, n_rows)
    if names[0] == -1:
        return names[1:], (groups - 1) % len(names)
    return names, groups


def _match(places: Array, names: Array) -> Array:
    """One center for each label in use."""
    if len(places) == len(names):
        return places
    if names.dtype.kind in "iu" and np.isin(names, np.arange(len(places))).all():
        return places[names]
    raise ValueError(
        f"There are {len(places)} centers for {len(names)} different labels. "
        "Give one for each, or leave the centers out to mark the clusters' means."
    )


def _draw_dots(ax: Any, points: Array, groups: Array, paints: Array) -> None:
    order = sample_clusters(groups, _MOST_DOTS)
    ax.scatter(
        *points[order].T,
        c=paints[groups[order]],
        s=dot_size(len(order)),
        alpha=0.8,
        linewidths=0,
        rasterized=len(order) > 2000,
        **({"depthshade": False} if points.shape[1] == 3 else {}),
    )


def _draw_density(ax: Any, points: Array, groups: Array, paints: Array) -> None:
    """Each pixel has the color of one of its rows, and is more opaque the more rows it holds."""
    cells, extent = np.zeros(len(points), np.intp), []
    for column in points.T:
        low, high = column.min(), column.max()
        margin = (high - low) / 25 or abs(high) / 25 or 1.0
        extent += [low - margin, high + margin]
        across = (column - extent[-2]) / (extent[-1] - extent[-2])
        cells = cells * _PIXELS + np.minimum(across * _PIXELS, _PIXELS - 1).astype(np.intp)
    counts, row_in = np.bincount(cells, minlength=_PIXELS**2), np.zeros(_PIXELS**2, np.intp)
    order = some_rows(len(points), len(points))
    row_in[cells[order]] = order
    image = paints[groups[row_in]]
    density = np.minimum(counts / np.quantile(counts[counts > 0], 0.95), 1)
    image[:, 3] = np.where(counts > 0, 0.2 + 0.8 * np.sqrt(density), 0)
    image = image.reshape(_PIXELS, _PIXELS, 4).swapaxes(0, 1)
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="nearest")

    # A pixel with no neighbor is too small to see.
    filled = np.pad(counts.reshape(_PIXELS, _PIXELS) > 0, 1).astype(np.int8)
    around = sum(filled[i : i + _PIXELS, j : j + _PIXELS] for i in range(3) for j in range(3))
    lone = row_in[(counts > 0) & (np.ravel(around) == 1)]
    ax.scatter(*points[lone].T, c=paints[groups[lone]], s=3, alpha=0.6, linewidths=0)


def _mark(ax: Any, places: Array, names: list[str], paints: Array) -> None:
    """A short name is its center's mark, where there is room. Long names go in a legend."""
    size = 9 if len(places) <= 20 else 7 if len(places) <= 50 else 5.5
    badged = np.zeros(len(places), bool)
    if 0 < len(names) <= _MOST_BADGES and max(map(len, names)) <= 3:
        badged = _with_room(ax, places, 1.8 * size)
    elif 0 < len(names) <= _MOST_IN_LEGEND:
        keys = [Patch(color=paint) for paint in paints[:-1]]
        legend = ax.legend(keys, [""] * len(keys), loc="upper left", bbox_to_anchor=(1, 1))
        legend.set_frame_on(False)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **PLAIN)
    ax.computed_zorder = False  # or 3-D axes bury the marks among the rows
    shrink = min(1, _MOST_FULL_CROSSES / max(len(places), 1))  # lest they cover the rows
    cross = {"marker": "X", "c": INK, "edgecolors": "white", "linewidths": 0.5 * shrink, "alpha": 1}
    ax.scatter(*places[~badged].T, s=0.8 * size**2 * shrink, zorder=4, **cross)
    for at in np.flatnonzero(badged):
        badge = {"boxstyle": "circle,pad=0.2", "fc": (1, 1, 1, 0.85), "ec": paints[at]}
        text = ax.text(*places[at], names[at], bbox=badge, size=size, zorder=5, **INSIDE)
        text.set(color=INK, weight="bold", ha="center", va="center_baseline")


def _with_room(ax: Any, places: Array, width: float) -> Array:
    """Which places can have a badge `width` points wide that covers no earlier one."""
    ax.autoscale_view()
    ax.apply_aspect()
    if places.shape[1] == 3:
        places = np.column_stack(proj_transform(*places.T, ax.get_proj())[:2])
    spots = ax.transData.transform(places) * 72 / ax.figure.dpi
    free = np.ones(len(spots), bool)
    for at, spot in enumerate(spots):
        if free[at]:
            free[at + 1 :] &= np.hypot(*(spots[at + 1 :] - spot).T) >= width
    return free
