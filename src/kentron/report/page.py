"""Fill the report's template. Jinja escapes every value, so a cell's text stays text."""

from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from kentron.report import cards, charts
from kentron.report.content import Content
from kentron.tables import wording
from kentron.tables.profiles import CategoryProfile, NumberProfile

# Distinct in print and under the common kinds of color blindness, and dark enough for white text.
_COLORS = [
    *("#2563c9", "#d9730d", "#0f8b6c", "#c2365f", "#7353ba"),
    *("#0e8fb3", "#8a6a1f", "#5d6b7e", "#6b8e12", "#b34fb0"),
]
_MOST_SIDE_BY_SIDE = 12
_MOST_COMPARED_ROWS = 200
_MOST_LEVELS = 6


class Compared(NamedTuple):
    """A row of the table that sets all clusters side by side."""

    label: str
    is_used: bool
    cells: list[tuple[str, float]]  # A value, and how far it lies from the whole's.
    overall: str


def render(content: Content) -> str:
    environment = Environment(
        loader=PackageLoader("kentron.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    groups = content.groups
    weights = (
        None if groups.weights is None else np.bincount(groups.labels, groups.weights, groups.k)
    )
    return environment.get_template("report.html").render(
        content=content,
        n_rows=len(groups.labels),
        shares=groups.sizes / len(groups.labels),
        weight_shares=None if weights is None else weights / weights.sum(),
        cards=cards.make_cards(content),
        headers=cards.typical_headers(content),
        compared=_side_by_side(content),
        map=charts.cluster_map(content),
        score_charts=charts.score_charts(content.verdict),
        color=_color,
        firmness=firmness,
        count=wording.count,
        percent=wording.percent,
    )


def firmness(overlap: float) -> str:
    """Hennig's reading of a mean Jaccard index."""
    return "stable" if overlap >= 0.75 else "doubtful" if overlap >= 0.6 else "unstable"


def _color(cluster: int | None) -> str:
    if cluster is None:
        return "#1c2430"
    if cluster < len(_COLORS):
        return _COLORS[cluster]
    return f"hsl({cluster * 137.5 % 360:.0f} 55% {34 + 6 * (cluster % 3)}%)"


def _side_by_side(content: Content) -> list[Compared]:
    clusters = range(content.groups.k)
    if len(clusters) > _MOST_SIDE_BY_SIDE:
        return []
    rows = []
    for profile in content.profiles:
        if isinstance(profile, NumberProfile):
            cells = [(profile.show(profile.means[c]), profile.effects[c]) for c in clusters]
            rows.append(
                Compared(profile.name, profile.is_used, cells, profile.show(profile.overall))
            )
        elif isinstance(profile, CategoryProfile):
            levels = range(min(len(profile.levels), _MOST_LEVELS))
            for level in levels[1:] if len(levels) == 2 else levels:
                cells = [
                    (wording.percent(profile.shares[c, level]), profile.effects(c)[level])
                    for c in clusters
                ]
                overall = wording.percent(profile.overall[level])
                rows.append(Compared(profile.label(level), profile.is_used, cells, overall))
    return rows[:_MOST_COMPARED_ROWS]
