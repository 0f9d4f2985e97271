"""Each row's silhouette."""

from typing import Any

import numpy as np

from kentron.backends.checks import as_matrix, refuse_non_finite
from kentron.plot._style import INK, PLAIN, colors, new_figure, shorten, tidy
from kentron.plot._view import sample_clusters
from kentron.selection.silhouette import number_labels, silhouette_samples

_MOST_ROWS = 20_000
_MOST_BARS = 300  # in one cluster's outline
_MOST_NAMES = 25


def silhouette(X: Any, labels: Any, *, ax: Any = None) -> Any:
    """Draw each row's silhouette as a bar, sorted within its cluster, and mark their mean.

    Bars below zero are rows that lie nearer to another cluster. For more than 20,000 rows the
    silhouettes are those of a sample of each cluster, and the title says so.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The rows.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as numbers or text.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from kentron import plot
    >>> plot.silhouette([[0], [1], [10], [11]], [0, 0, 1, 1]).get_title()
    'Mean silhouette 0.90'
    """
    X = as_matrix(X)
    refuse_non_finite(X)
    n = X.shape[0]
    names, groups = number_labels(labels, n)
    sizes = np.bincount(groups)
    kept = sample_clusters(groups, _MOST_ROWS)
    values = silhouette_samples(X[kept], groups[kept])
    ends = np.bincount(groups[kept]).cumsum()
    parts = np.split(values[np.lexsort((-values, groups[kept]))], ends[:-1])

    if ax is None:
        ax = new_figure(6, np.clip(0.16 * len(names), 4.5, 9)).add_subplot()
    # A small cluster keeps enough height to be seen and named.
    heights = np.maximum(sizes, n / len(names) / 3)
    tops = np.cumsum(heights + n / len(names) / 10) - heights
    for part, top, height, paint in zip(parts, tops, heights, colors(len(names)), strict=True):
        bars = part[np.linspace(0, len(part) - 1, min(len(part), _MOST_BARS)).round().astype(int)]
        edges = np.linspace(top, top + height, len(bars) + 1)
        ax.stairs(bars, edges, orientation="horizontal", fill=True, color=paint, linewidth=0)

    mean = np.average([part.mean() for part in parts], weights=sizes)
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1)
    named = slice(None, None, -(-len(names) // _MOST_NAMES))
    ax.set_yticks((tops + heights / 2)[named], list(map(shorten, names[named])), size=9, **PLAIN)
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(min(values.min() - 0.02, 0), 1), ylim=(tops[-1] + heights[-1] + tops[0], 0))
    note = f", from {len(kept):,} of {n:,} rows" if len(kept) < n else ""
    ax.set(xlabel="Silhouette", ylabel="Cluster", title=f"Mean silhouette {mean:.2f}{note}")
    tidy(ax)
    return ax
