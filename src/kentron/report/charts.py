"""The geometry of the report's charts. The template draws them as inline SVG.

Positions are percentages of the plotting area, so a chart fits any screen while its text keeps
its size.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kentron.report.content import Content, Verdict
from kentron.tables import wording
from kentron.tables.columns import Floats
from kentron.tables.preparation import title
from kentron.tables.profiles import CurveProfile, NumberProfile

MAP_ROWS = 3000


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


def cluster_map(content: Content) -> Chart:
    """The rows in their own units where they have two numbers, else along two main directions."""
    groups = content.groups
    most = np.maximum(
        MAP_ROWS * groups.sizes // len(groups.labels), min(20, MAP_ROWS // groups.k + 1)
    )
    samples = [groups.sample(cluster, most[cluster]) for cluster in range(groups.k)]
    rows = np.concatenate(samples)
    numbers = [p for p in content.profiles if p.is_used and isinstance(p, NumberProfile)]
    if len(numbers) == content.X.shape[1] == 2 and not any(p.ruler.log_unit for p in numbers):
        points, centers = (
            features * [p.ruler.spread for p in numbers] + [p.ruler.center for p in numbers]
            for features in (content.X[rows], content.centers)
        )
        x, y = (Axis.around(points[:, i], p.name, p.show) for i, p in enumerate(numbers))
        heading = "Each dot is a row."
    else:
        points, centers, labels, share = _project(content, content.X[rows])
        x, y = map(Axis.around, points.T, labels)
        heading = (
            "Each dot is a row, placed along the two directions in which rows differ most. They "
            f"show {wording.percent(share)} of the differences"
            + ("." if share > 0.9 else ", so clusters that overlap here may still lie apart.")
        )
    if len(rows) < len(groups.labels):
        heading += f" {len(rows):,} rows are drawn."
    paths = [
        Path("dots", cluster, "".join(f"M{spot}h.01" for spot in _spots(x, y, *part.T)))
        for cluster, part in enumerate(np.split(points, np.cumsum([len(s) for s in samples])[:-1]))
    ]
    markers = [
        Marker(float(x.place(a)), float(y.place(b)), cluster)
        for cluster, (a, b) in enumerate(centers if groups.k <= 30 else ())
    ]
    return Chart(heading, x, y, paths, markers)


def _project(content: Content, sample: Floats) -> tuple[Floats, Floats, list[str], float]:
    mean = sample.mean(axis=0)
    centered = sample - mean
    size = np.abs(centered).max() or 1.0
    if sample.shape[1] == 1:  # One feature gives a strip; spread it so that the dots show.
        points = np.column_stack([centered, np.random.default_rng(0).uniform(-1, 1, len(sample))])
        centers = np.column_stack([content.centers - mean, np.zeros(len(content.centers))])
        return points, centers, [f"{title(content.preparation.encoders[0])} →", ""], 1.0
    directions = _main_directions(centered / size)
    points = centered @ directions
    share = float(((points / size) ** 2).sum() / (((centered / size) ** 2).sum() or 1))
    labels = [_direction_label(content, direction) for direction in directions.T]
    return points, (content.centers - mean) @ directions, labels, share


def _main_directions(centered: Floats) -> Floats:
    """The first two principal components, by subspace iteration, which suits wide tables too."""
    basis = np.random.default_rng(0).normal(size=(centered.shape[1], min(8, centered.shape[1])))
    for _ in range(8):
        basis = np.linalg.qr(centered.T @ (centered @ basis)).Q
    projected = centered @ basis
    directions = basis @ np.linalg.eigh(projected.T @ projected).eigenvectors[:, :-3:-1]
    return directions * np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])


def _direction_label(content: Content, direction: Floats) -> str:
    """Name a direction by the number columns that weigh most in it."""
    encoders = content.preparation.encoders
    starts = np.cumsum([0, *(encoder.width for encoder in encoders)])
    loadings = [
        (direction[s], e) for s, e in zip(starts, encoders, strict=False) if e.role == "number"
    ]
    strongest = sorted(loadings, key=lambda pair: -abs(pair[0]))[:2]
    phrases = []
    for loading, encoder in strongest:
        is_date = content.preparation.spellings[encoder.names[0]].kind == "date"
        word = (("earlier", "later") if is_date else ("lower", "higher"))[int(loading > 0)]
        if abs(loading) > 0.5 * np.abs(direction).max():
            phrases.append(f"{word} {wording.shortened(title(encoder), 24)}")
    return ", ".join(phrases) + " →" if phrases else ""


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


def _spots(x: Axis, y: Axis, across: Floats, up: Floats) -> list[str]:
    return [f"{a:g} {100 - b:.4g}" for a, b in zip(x.place(across), y.place(up), strict=True)]


def _line(style: str, cluster: int | None, x: Axis, y: Axis, across: Floats, up: Floats) -> Path:
    return Path(style, cluster, "M" + "L".join(_spots(x, y, across, up)))
