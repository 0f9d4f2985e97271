"""All clusters in one table."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from kentron.tables import wording
from kentron.tables.columns import Floats, Indices, read_columns
from kentron.tables.groups import Groups
from kentron.tables.profiles import (
    CategoryProfile,
    CurveProfile,
    NumberProfile,
    PlaceProfile,
    Profile,
    profile_left_out,
)
from kentron.tables.reading import read_table
from kentron.tables.roles import roles_beside
from kentron.tables.table import Reading, frame_of

_MOST_LEVELS = 6


class Compared(NamedTuple):
    """A row of the table that sets all clusters side by side."""

    label: str
    is_used: bool
    values: Floats
    effects: Floats  # How far each value lies from the whole's.
    overall: float
    show: Callable[[float], str]

    @property
    def cells(self) -> list[tuple[str, float]]:
        return list(zip(map(self.show, self.values), self.effects, strict=True))


def profile_table(source: Any, labels: Indices, k: int) -> list[Profile]:
    """Profile any table by labels that came from elsewhere."""
    table = read_table(source, Reading())
    if table.records.height != len(labels):
        raise ValueError(f"There are {len(labels):,} labels for {table.records.height:,} rows.")
    columns = read_columns(table)
    return profile_left_out(columns, roles_beside(columns, None), Groups(labels, k))


def side_by_side(profiles: list[Profile]) -> list[Compared]:
    rows = []
    for profile in profiles:
        if isinstance(profile, NumberProfile):
            figures = profile.means, profile.effects, profile.overall
            rows.append(Compared(profile.name, profile.is_used, *figures, profile.show))
        elif isinstance(profile, CategoryProfile):
            levels = range(min(len(profile.levels), _MOST_LEVELS))
            for at in levels[1:] if len(levels) == 2 else levels:
                figures = profile.shares[:, at], profile.effects[:, at], profile.overall[at]
                rows.append(Compared(profile.label(at), profile.is_used, *figures, wording.percent))
    return rows


def summary_frame(profiles: list[Profile], sizes: Indices, names: list[str]) -> pl.DataFrame:
    """One row a cluster, with each column's mean, commonest level or top words."""
    columns = [
        pl.Series("cluster", range(len(sizes))),
        pl.Series("name", names),
        pl.Series("rows", sizes),
    ]
    for profile in profiles:
        if isinstance(profile, NumberProfile):
            means = pl.Series(profile.means, nan_to_null=True)
            if profile.column.spelling.kind == "date":
                means = means.floor().cast(pl.Int32).cast(pl.Date)
            columns.append(means.alias(profile.name))
        elif isinstance(profile, CategoryProfile):
            columns.append(pl.Series(profile.name, profile.levels)[profile.shares.argmax(axis=1)])
        elif isinstance(profile, CurveProfile):
            columns += map(pl.Series, profile.points, profile.means.T)
        elif isinstance(profile, PlaceProfile):
            columns += map(pl.Series, profile.names, profile.middles.T)
        else:
            columns.append(pl.Series(profile.name, map(", ".join, profile.words)))
    return frame_of((column.name for column in columns), columns)
