"""The geometry of the report's charts. The template draws them as inline SVG.

Positions are percentages of the plotting area, so a chart fits any screen while its text keeps
its size.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kentron.report.content import Verdict
from kentron.tables import wording
from kentron.tables.columns import Floats
from kentron.tables.profiles import CurveProfile


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    label: str = ""

    @classmethod
    def around(
        cls, values: Floats, label: str = "", show: Callable[[float], str] | None = None
    ) -> "Axis":
        """An axis that holds the values, with round ticks written by `show`."""
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        margin = 0.05 * (high - low) or abs(low) or 1.0
        low, high = low - margin, high + margin
        if show is None:
            return cls(low, high, (), label)
        power = 10.0 ** math.floor(math.log10((high - low) / 6))
        step = next(m * power for m in (1, 2, 5, 10) if m * power >= (high - low) / 6)
        ticks = [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return cls(low, high, [(tick, show(tick)) for tick in ticks], label)

    def place(self, values: Floats | float) -> Floats:
        return np.round(
            100 * np.clip((values - np.float64(self.low)) / (self.high - self.low), 0, 1), 1
        )


class Path(NamedTuple):
    style: str
    cluster: int | None
    steps: str


class Marker(NamedTuple):
    x: float
    y: float
    cluster: int | None = None


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    paths: list[Path]
    markers: Sequence[Marker] = ()


def score_charts(verdict: Verdict) -> list[Chart]:
    if verdict.scores is None:
        return []
    ks, inertia = verdict.scores["k"], verdict.scores["inertia"]
    x = Axis(ks[0] - 0.4, ks[-1] + 0.4, [(k, str(k)) for k in ks], "number of clusters")
    curves: list[tuple[str, Floats, Callable[[float], str]]] = [
        ("Share of the differences explained", 1 - inertia / (inertia[0] or 1), wording.percent),
        ("Separation (silhouette)", verdict.scores["silhouette"], wording.number),
        ("Lead over random data (gap)", verdict.scores["gap"], wording.number),
    ]
    charts = []
    for heading, scores, show in curves:
        if (is_known := np.isfinite(scores)).any():
            y = Axis.around(scores[is_known], show=show)
            chosen = [
                Marker(float(x.place(verdict.k)), float(y.place(score)))
                for score in scores[is_known & (ks == verdict.k)]
            ]
            charts.append(
                Chart(
                    heading,
                    x,
                    y,
                    [_line("score", None, x, y, ks[is_known], scores[is_known])],
                    chosen,
                )
            )
    return charts


def curve_charts(profile: CurveProfile, clusters: range) -> list[Chart]:
    """For each cluster: some of its curves, its mean and the whole table's, on shared axes."""
    positions = np.arange(len(profile.points), dtype=np.float64)
    longest = max(map(len, profile.points))
    n_ticks = min(len(positions), 6 if longest <= 5 else 3)
    ticks = np.linspace(0, len(positions) - 1, n_ticks).round().astype(int)
    x = Axis(0, positions[-1], [(i, wording.shortened(profile.points[i], 12)) for i in ticks])
    y = Axis.around(np.vstack([profile.means, *profile.examples]), show=wording.number)
    shown = slice(None, None, 1 + len(positions) // 400)

    def line(style: str, cluster: int | None, curve: Floats) -> Path:
        return _line(style, cluster, x, y, positions[shown], np.nan_to_num(curve[shown]))

    return [
        Chart(
            "Shape, in each row's own standard deviations" if profile.by_shape else "",
            x,
            y,
            [
                *(line("example", cluster, curve) for curve in profile.examples[cluster]),
                line("whole", None, profile.overall),
                line("mean", cluster, profile.means[cluster]),
            ],
        )
        for cluster in clusters
    ]


def spots(x: Axis, y: Axis, across: Floats, up: Floats) -> list[str]:
    return [f"{a:g} {100 - b:.4g}" for a, b in zip(x.place(across), y.place(up), strict=True)]


def _line(style: str, cluster: int | None, x: Axis, y: Axis, across: Floats, up: Floats) -> Path:
    return Path(style, cluster, "M" + "L".join(spots(x, y, across, up)))
