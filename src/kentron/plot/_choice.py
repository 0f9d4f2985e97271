"""The curves that k is chosen by."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from kentron.backends.points import Array
from kentron.palette import PALETTE
from kentron.plot._style import INK, panels, tidy
from kentron.selection import Choice, Elbow, Gap

_ELBOW_TITLES = {
    "inertia": "Squared error",
    "distance": "Sum of distances",
    "variance_ratio": "Variance within / between",
}
_LINEAR_RANGE = 10  # a curve that falls by more hides its elbow, unless on a log scale


class _Curve(NamedTuple):
    title: str
    ks: Array
    values: Array
    errors: Array | None = None
    falls: bool = False


def choice(result: Choice | Elbow | Gap, *, ax: Any = None) -> Any:
    """Draw the elbow curve, the gap statistic and the silhouette, with the chosen k marked.

    Parameters
    ----------
    result : Choice, Elbow or Gap
        From `kentron.choose_k`. That of `kentron.elbow` or `kentron.gap_statistic` has one curve.
    ax : matplotlib.axes.Axes or array of them, optional
        The panels, or one Axes to divide into them. By default, a new figure.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        Or a single Axes, for a single curve.

    Examples
    --------
    >>> from kentron import choose_k, plot
    >>> axes = plot.choice(choose_k([[1], [4], [9]] * 5, random_state=0))
    >>> [ax.get_title() for ax in axes]
    ['Squared error', 'Gap statistic', 'Silhouette']
    """
    curves = _curves(result)
    axes = panels(ax, len(curves), 3, (3.7, 3.1) if len(curves) > 1 else (5.5, 4))
    for panel, curve in zip(axes, curves, strict=True):
        _draw(panel, curve, result.k)
    return axes if len(axes) > 1 else axes[0]


def _curves(result: Any) -> list[_Curve]:
    if isinstance(result, Elbow):
        return [_Curve(_ELBOW_TITLES[result.curve], result.ks, result.values, falls=True)]
    if isinstance(result, Gap):
        return [_Curve("Gap statistic", result.ks, result.gap, result.se)]
    if not isinstance(result, Choice):
        raise TypeError(
            "plot.choice draws the result of choose_k, elbow or gap_statistic, "
            f"but got {type(result).__name__}. Try plot.choice(choose_k(X))."
        )
    table = result.table
    return [
        _Curve(_ELBOW_TITLES["inertia"], table["k"], table["inertia"], falls=True),
        _Curve("Gap statistic", table["k"], table["gap"], table["gap_se"]),
        _Curve("Silhouette", table["k"], table["silhouette"]),
    ]


def _draw(ax: Any, curve: _Curve, chosen: int | None) -> None:
    finite = np.isfinite(curve.values)
    ks, values = curve.ks[finite], curve.values[finite]
    errors = None if curve.errors is None else curve.errors[finite]
    size = 4 if len(ks) <= 30 else 2
    bars = {"elinewidth": 1, "capsize": size}
    ax.errorbar(ks, values, errors, color=PALETTE[0], marker="o", markersize=size, **bars)
    if curve.falls and len(ks) and 0 < _LINEAR_RANGE * values.min() < values.max():
        _set_log_scale(ax, values.max() / values.min())
    if len(infinite := curve.ks[curve.values == np.inf]):
        top_edge = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(infinite, np.ones(len(infinite)), "^", color=PALETTE[0], **top_edge)

    first, last = curve.ks[0], curve.ks[-1]
    if chosen is not None:
        ax.axvline(chosen, color=PALETTE[2], linestyle="--", linewidth=1)
        ax.plot(ks[ks == chosen], values[ks == chosen], "o", color=PALETTE[2], zorder=3)
    verdict = "no elbow" if chosen is None else f"k = {chosen}"
    ax.set_title(verdict, loc="right", size=10, color=INK if chosen is None else PALETTE[2])
    margin = max(0.5, (last - first) / 25)
    ax.set(title=curve.title, xlabel="Number of clusters, k", xlim=(first - margin, last + margin))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    tidy(ax)


def _set_log_scale(ax: Any, fall: float) -> None:
    """With a few plain numbers, which read better than powers and draw in a third of the time."""
    ax.set_yscale("log")
    ax.minorticks_off()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if fall < 500 else (1,), numticks=8))
    ax.yaxis.set_major_formatter("{x:g}")
