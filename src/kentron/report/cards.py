"""One card a cluster: its profile against the whole table, and its typical rows."""

import re
from itertools import chain
from typing import NamedTuple

import numpy as np

from kentron.report.charts import Axis, Chart, curve_charts
from kentron.report.content import Content
from kentron.tables import wording
from kentron.tables.columns import Floats, Indices
from kentron.tables.naming import most_telling
from kentron.tables.profiles import CategoryProfile, CurveProfile, NumberProfile, TextProfile
from kentron.tables.spelling import as_text

MOST_CARDS = 100
_MOST_USED, _MOST_LEFT_OUT = 7, 3
_MOST_COLUMNS = 40
_TYPICAL_ROWS = 4


class Comparison(NamedTuple):
    """A cluster beside the whole in one column. Spans and the dot are percentages of a track."""

    label: str
    is_used: bool
    value: str
    overall: str
    span: Floats
    overall_span: Floats
    dot: float | None = None


class Card(NamedTuple):
    comparisons: list[Comparison]
    curves: list[Chart]
    words: list[tuple[str, list[str]]]
    examples: list[str]
    headers: list[str]
    rows: list[list[str]]


def make_cards(content: Content) -> list[Card]:
    clusters = range(min(content.groups.k, MOST_CARDS))
    curves = [curve_charts(p, clusters) for p in content.profiles if isinstance(p, CurveProfile)]
    texts = [profile for profile in content.profiles if isinstance(profile, TextProfile)]
    records = content.table.records
    quoted = [records.get_column(content.table.find(p.name)) for p in texts if p.is_used]

    typical = [_typical_rows(content, cluster) for cluster in clusters]
    shown = [_shown_profiles(content, cluster) for cluster in clusters]
    headers = [_typical_headers(content, [p.name for p in told if p.is_used]) for told in shown]
    rows, ends = np.concatenate(typical), np.cumsum([len(rows) for rows in typical])
    cells = {
        name: as_text(records.get_column(name)[rows]).to_list() for name in set(chain(*headers))
    }
    return [
        Card(
            [
                _compare_number(profile, content, cluster)
                if isinstance(profile, NumberProfile)
                else _compare_category(profile, cluster)
                for profile in shown[cluster]
            ],
            [charts[cluster] for charts in curves],
            [(p.name, p.words[cluster]) for p in texts if p.words[cluster]],
            [
                wording.shortened(text, 300)
                for c in quoted
                for text in as_text(c[typical[cluster]])
                if text
            ],
            headers[cluster],
            [
                [_brief(cells[name][row] or "") for name in headers[cluster]]
                for row in range(ends[cluster] - len(typical[cluster]), ends[cluster])
            ],
        )
        for cluster in clusters
    ]


def _typical_headers(content: Content, telling: list[str]) -> list[str]:
    """The first column, which tends to name the row, then those clustered on: `telling` first."""
    table = content.table
    used = map(table.find, [*telling, *content.preparation.spellings][: 2 * _MOST_COLUMNS])
    return list(dict.fromkeys([table.records.columns[0], *used]))[:_MOST_COLUMNS]


def _brief(cell: str) -> str:
    is_long_number = re.fullmatch(r"-?[0-9]{1,7}\.[0-9]{9,}(e-?[0-9]+)?", cell)
    return f"{float(cell):.7g}" if is_long_number else wording.shortened(cell)


def _typical_rows(content: Content, cluster: int) -> Indices:
    rows = content.groups.members[cluster]
    distances = np.where(content.outliers[rows], np.inf, content.distances[rows])
    near = np.flatnonzero(distances <= np.sort(distances)[:200].max(initial=0))
    # Rows at one distance are most often the same row, which need not be shown twice.
    _, firsts = np.unique(distances[near], return_index=True)
    return rows[near[firsts[:_TYPICAL_ROWS]]]


def _shown_profiles(content: Content, cluster: int) -> list[NumberProfile | CategoryProfile]:
    """The columns that set the cluster apart most; in a narrow table, all of them in order."""
    if content.groups.sizes[cluster] == 0:
        return []
    profiles = [p for p in content.profiles if isinstance(p, NumberProfile | CategoryProfile)]
    if len(profiles) > _MOST_USED + _MOST_LEFT_OUT:
        used = most_telling([p for p in profiles if p.is_used], cluster, _MOST_USED)
        return used + most_telling([p for p in profiles if not p.is_used], cluster, _MOST_LEFT_OUT)
    return profiles


def _compare_number(profile: NumberProfile, content: Content, cluster: int) -> Comparison:
    ordered, mean = profile.column.ordered, profile.means[cluster]
    ends = profile.ruler.measure(_at(ordered, 0.01, 0.99))
    track = Axis(ends[0], ends[1] if ends[1] > ends[0] else ends[0] + 1)
    values = np.sort(profile.column.values[content.groups.sample(cluster)])
    values = values[~np.isnan(values)]

    def place(values: Floats) -> Floats:
        return track.place(profile.ruler.measure(values))

    return Comparison(
        profile.name,
        profile.is_used,
        profile.show(mean),
        profile.show(profile.overall),
        place(_at(values, 0.25, 0.75)) if len(values) else np.zeros(2),
        place(_at(ordered, 0.25, 0.75)),
        None if np.isnan(mean) else float(place(np.array([mean]))[0]),
    )


def _at(ordered: Floats, *shares: float) -> Floats:
    return ordered[[round(share * (len(ordered) - 1)) for share in shares]]


def _compare_category(profile: CategoryProfile, cluster: int) -> Comparison:
    level = profile.marked_level(cluster)
    share, overall = profile.shares[cluster, level], profile.overall[level]
    return Comparison(
        profile.label(level),
        profile.is_used,
        wording.percent(share),
        wording.percent(overall),
        np.round([0, 100 * share], 1),
        np.round([0, 100 * overall], 1),
    )
