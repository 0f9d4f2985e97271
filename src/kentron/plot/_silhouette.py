"""Each row's silhouette."""

from typing import Any

import numpy as np

from kentron.backends.checks import as_matrix, refuse_non_finite
from kentron.backends.points import Array
from kentron.palette import PALETTE
from kentron.plot._style import INK, PLAIN, new_figure, shorten, tidy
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
    counts = np.bincount(groups[kept])
    mean = np.average(np.bincount(groups[kept], values) / counts, weights=sizes)

    if ax is None:
        ax = new_figure(6, np.clip(0.16 * len(names), 4.5, 9)).add_subplot()
    # A small cluster keeps enough height to be seen and named.
    heights = np.maximum(sizes, n / len(names) / 3)
    tops = np.cumsum(heights + n / len(names) / 10) - heights
    ordered = values[np.lexsort((-values, groups[kept]))]
    owners, shares, bars = _outlines(ordered, counts)
    edges, turns = tops[owners] + shares * heights[owners], owners % len(PALETTE)
    # One shape for each color, since thousands of shapes take seconds.
    for turn, paint in enumerate(PALETTE[: len(names)]):
        own = turns == turn
        ax.fill_betweenx(edges[own], bars[own], step="post", color=paint, linewidth=0)

    ax.axvline(mean, color=INK, linestyle="--", linewidth=1)
    named = slice(None, None, -(-len(names) // _MOST_NAMES))
    ax.set_yticks((tops + heights / 2)[named], list(map(shorten, names[named])), size=9, **PLAIN)
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(min(values.min() - 0.02, 0), 1), ylim=(tops[-1] + heights[-1] + tops[0], 0))
    note = f", from {len(kept):,} of {n:,} rows" if len(kept) < n else ""
    ax.set(xlabel="Silhouette", ylabel="Cluster", title=f"Mean silhouette {mean:.2f}{note}")
    tidy(ax)
    return ax


def _outlines(ordered: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Each bar's cluster, its place there from 0 to 1, and its length. A 0 closes each cluster."""
    n_bars = np.minimum(counts, _MOST_BARS)
    owners = np.arange(len(counts)).repeat(n_bars + 1)
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    strides = (counts - 1) / np.maximum(n_bars - 1, 1)
    rows = (counts.cumsum() - counts)[owners] + (ranks * strides[owners]).round().astype(np.intp)
    shares = ranks / n_bars[owners]
    return owners, shares, np.where(shares < 1, ordered.take(rows, mode="clip"), 0)
