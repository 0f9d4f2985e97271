"""What sets each cluster apart, column by column."""

from typing import Any

import numpy as np

from kentron.plot._style import INK, INSIDE, PLAIN, colors, new_figure, shorten, tidy
from kentron.selection.silhouette import number_labels

_MOST_ROWS = 25
_MOST_ANNOTATED = 15  # clusters


def profiles(table: Any, labels: Any = None, *, ax: Any = None) -> Any:
    """Draw each cluster's averages and shares, colored by how far they lie from the whole's.

    Of many columns, those that differ most between clusters are drawn. A segmentation of curves
    is drawn as its average curves.

    Parameters
    ----------
    table : Segmentation, data frame, array or path
        The result of `kentron.segment`, or the rows.
    labels : array-like of shape (n_rows,), optional
        Each row's cluster, as numbers or text. A segmentation has its own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from kentron import plot
    >>> ax = plot.profiles({"age": [20, 30, 60, 70]}, ["new", "new", "old", "old"])
    >>> [text.get_text() for text in ax.texts]
    ['25', '65']
    """
    # The other pictures should not pay for importing Polars.
    from kentron.tables.comparison import profile_table, side_by_side
    from kentron.tables.profiles import CurveProfile

    if labels is not None:
        names, groups = number_labels(labels, len(labels))
        found = profile_table(table, groups, len(names))
    elif hasattr(table, "column_profiles"):
        names, found = np.arange(table.k), table.column_profiles
    else:
        raise ValueError("Pass the result of kentron.segment, or a table and its labels.")

    if curves := [profile for profile in found if isinstance(profile, CurveProfile)]:
        return _draw_curves(curves[0], ax or new_figure(7, 4).add_subplot())
    if not (rows := side_by_side(found)):
        raise ValueError("The table has no numbers, dates or categories to draw.")
    effects = np.array([row.effects for row in rows])
    kept = np.sort(np.argsort(-np.ptp(effects, axis=1), kind="stable")[:_MOST_ROWS])
    if ax is None:
        ax = new_figure(min(4 + 0.9 * len(names), 16), max(1.2 + 0.3 * len(kept), 3)).add_subplot()
    edges = np.arange(len(names) + 1) - 0.5, np.arange(len(kept) + 1) - 0.5
    # Twice as quick to draw as an image, which is resampled. It stays one in a vector file.
    mesh = ax.pcolormesh(*edges, effects[kept], cmap="RdBu_r", vmin=-2.5, vmax=2.5, rasterized=True)
    ax.yaxis.set_inverted(True)
    ax.figure.colorbar(mesh, ax=ax, label="Standard deviations from the whole")
    if len(names) <= _MOST_ANNOTATED:
        for y, row in enumerate(kept):
            for x, (value, effect) in enumerate(rows[row].cells):
                ink = "white" if abs(effect) > 1.4 else INK
                ax.text(x, y, value, ha="center", va="center", size=9, color=ink, **INSIDE)
    named = slice(None, None, -(-len(names) // _MOST_ROWS))
    ax.set_xticks(np.arange(len(names))[named], list(map(shorten, names[named])), **PLAIN)
    ax.set_yticks(range(len(kept)), [shorten(rows[row].label) for row in kept], **PLAIN)
    ax.set_xlabel("Cluster")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def _draw_curves(profile: Any, ax: Any) -> Any:
    for cluster, paint in enumerate(colors(len(profile.means))):
        ax.plot(profile.means[cluster], color=paint, label=str(cluster))
    ax.plot(profile.overall, color=INK, linestyle="--", linewidth=1, label="All")
    ticks = range(0, len(profile.points), -(-len(profile.points) // 8))
    ax.set_xticks(ticks, [shorten(profile.points[tick]) for tick in ticks], **PLAIN)
    ax.set_ylabel("Standard deviations from the row's mean" if profile.by_shape else "Average")
    if len(profile.means) <= _MOST_ANNOTATED:
        ax.legend(title="Cluster", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    tidy(ax)
    return ax
