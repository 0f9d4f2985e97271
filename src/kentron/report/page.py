"""Fill the report's template. Jinja escapes every value, so a cell's text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from kentron.palette import PALETTE
from kentron.report import cards, charts
from kentron.report.content import Content
from kentron.report.map import cluster_map
from kentron.tables import wording
from kentron.tables.comparison import side_by_side

_MOST_SIDE_BY_SIDE = 12
_MOST_COMPARED_ROWS = 200


def render(content: Content) -> str:
    environment = Environment(
        loader=PackageLoader("kentron.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    groups, weights = content.groups, content.weight_shares
    return environment.get_template("report.html").render(
        content=content,
        n_rows=int(content.counts.sum()),
        sizes=content.counts[:-1],
        shares=content.counts[:-1] / content.counts.sum(),
        weight_shares=None if weights is None else weights[:-1] / weights[:-1].sum(),
        cards=cards.make_cards(content),
        compared=side_by_side(content.profiles)[:_MOST_COMPARED_ROWS]
        if groups.k <= _MOST_SIDE_BY_SIDE
        else [],
        n_unlabeled=content.counts[-1],
        map=cluster_map(content),
        score_charts=charts.score_charts(content.verdict),
        color=_color,
        ink=_ink,
        firmness=firmness,
        count=wording.count,
        percent=wording.percent,
    )


def firmness(overlap: float) -> str:
    """Hennig's reading of a mean Jaccard index."""
    return "stable" if overlap >= 0.75 else "doubtful" if overlap >= 0.6 else "unstable"


def _ink(cluster: int) -> str:
    """Black or white, whichever reads better on the cluster's color."""
    color = _color(cluster)
    is_light = color.startswith("#") and bytes.fromhex(color[1:])[1] > 128  # green carries most
    return "#000" if is_light else "#fff"


def _color(cluster: int | None) -> str:
    if cluster is None:
        return "#1c2430"
    if cluster < 0:
        return "#a3abb6"
    if cluster < len(PALETTE):
        return PALETTE[cluster]
    return f"hsl({cluster * 137.5 % 360:.0f} 55% {34 + 6 * (cluster % 3)}%)"
