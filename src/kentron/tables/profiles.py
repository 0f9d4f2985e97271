"""What each cluster is like, column by column, in the user's own units."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from kentron.algorithms.globe import kilometers, to_places, to_vectors
from kentron.tables import wording
from kentron.tables.columns import Column, Floats, Indices
from kentron.tables.curves import CurveEncoder
from kentron.tables.encoders import MAX_LEVELS, Columns, NumberEncoder, show
from kentron.tables.groups import Groups
from kentron.tables.lines import line_tiles
from kentron.tables.places import PlaceEncoder
from kentron.tables.preparation import Preparation, title
from kentron.tables.roles import Role, holds_codes
from kentron.tables.scaling import Ruler, fit_ruler
from kentron.tables.text import TextEncoder, is_prose
from kentron.tables.words import top_words

_MOST_LEVELS = 200
_COMPARED_ROWS = 5000


class Trait(NamedTuple):
    """One way in which a cluster differs from the whole."""

    phrase: str  # "high income"
    value: str  # "$86,500"


@dataclass(frozen=True)
class NumberProfile:
    column: Column
    is_used: bool
    ruler: Ruler
    means: Floats
    overall: float
    effects: Floats
    separation: float  # The share of the column's variance that lies between the clusters.

    @classmethod
    def of(
        cls, columns: list[Column], rulers: list[Ruler], groups: Groups, is_used: bool
    ) -> Iterator["NumberProfile"]:
        for some in line_tiles(len(columns), len(groups.labels)):
            ruler = Ruler.stacked(rulers[some])
            values = np.array([column.values for column in columns[some]])
            means, overall = groups.means(ruler.clip(values))
            measured = ruler.measure(values)
            measured_means, measured_overall = groups.means(measured)
            spreads = measured.std(axis=1, keepdims=True)
            effects = (measured_means - measured_overall[:, None]) / np.where(spreads, spreads, 1)
            separations = np.nansum(groups.totals * effects**2, axis=1) / groups.totals.sum()
            # On a logarithmic scale a cluster can lie low while its average is high: claim neither.
            effects = np.where(effects * (means - overall[:, None]) > 0, effects, 0)
            figures = means, overall.tolist(), effects, separations.tolist()
            yield from map(cls, columns[some], repeat(is_used), rulers[some], *figures)

    @property
    def name(self) -> str:
        return self.column.name

    def show(self, value: float) -> str:
        if np.isnan(value):
            return "none"
        ends = self.ruler.clip(self.column.ordered[[0, -1]])
        return show(self.column, value, float(ends[1] - ends[0]) / 20)

    def salience(self, cluster: int) -> float:
        return abs(self.effects[cluster])

    def trait(self, cluster: int, is_extreme: bool | None = None) -> Trait:
        effect = self.effects[cluster]
        words = ("early", "late") if self.column.spelling.kind == "date" else ("low", "high")
        very = "very " if (abs(effect) > 2 if is_extreme is None else is_extreme) else ""
        word = "middling" if abs(effect) < 0.25 else very + words[int(effect > 0)]
        label, value = self.name, self.show(self.means[cluster])
        # "Score (1-100)" is named without its range, and "Income (k$)" gives its unit to the value.
        if header := re.fullmatch(r"(.+?) ?[(\[](?:\d+ ?- ?\d+|([^\d()]{1,4}))[)\]]", label):
            label = header[1]
            if header[2] and not self.column.spelling.unit:
                value = wording.with_unit(value, header[2])
        return Trait(f"{word} {wording.shortened(label)}", value)


@dataclass(frozen=True)
class CategoryProfile:
    name: str
    is_used: bool
    levels: list[str]
    shares: Floats  # By cluster and level.
    overall: Floats
    codes: Indices  # The levels of evenly spaced rows, the same rows in every column.

    @classmethod
    def of(cls, column: Column, groups: Groups, is_used: bool) -> "CategoryProfile":
        _, names, _, codes = column.levels
        n_levels = min(len(names), _MOST_LEVELS)
        cells, n_cells = groups.bins * (n_levels + 1), groups.k * (n_levels + 1)
        cells += np.minimum(codes, n_levels)
        counts = np.bincount(cells, groups.weights, n_cells)[:n_cells].reshape(groups.k, -1)
        totals = counts.sum(axis=1, keepdims=True)
        shares = counts[:, :-1] / np.where(totals > 0, totals, 1)
        overall = counts[:, :-1].sum(axis=0) / totals.sum()
        spaced = codes[:: 1 + len(codes) // _COMPARED_ROWS]
        return cls(column.name, is_used, names[:n_levels], shares, overall, spaced)

    @cached_property
    def effects(self) -> Floats:
        """Cohen's h, which unlike a ratio does not magnify rare levels."""
        return 2 * (np.arcsin(np.sqrt(self.shares)) - np.arcsin(np.sqrt(self.overall)))

    def marked_level(self, cluster: int) -> int:
        """The level that the cluster has most in excess. Of a flag, the rare one says it all."""
        is_flag = len(self.levels) == 2 and self.overall[1] < 0.3
        is_lacking = self.shares[cluster, 0] - self.overall[0] > 0.2
        return (
            1 if is_flag and not is_lacking else int((self.shares[cluster] - self.overall).argmax())
        )

    def salience(self, cluster: int) -> float:
        level = self.marked_level(cluster)
        effect = abs(self.effects[cluster, level])
        # A cluster is not named for a minority of its rows.
        return effect if self.shares[cluster, level] > 0.5 else min(effect, 0.39)

    def label(self, level: int) -> str:
        return f"{self.name} = {wording.shortened(self.levels[level], 40)}"

    def trait(self, cluster: int) -> Trait:
        level = self.marked_level(cluster)
        return Trait(self.label(level), wording.percent(self.shares[cluster, level]))


@dataclass(frozen=True)
class CurveProfile:
    name: str
    points: list[str]
    by_shape: bool
    means: Floats  # By cluster and point.
    overall: Floats
    examples: list[Floats]
    is_used = True

    @classmethod
    def of(cls, encoder: CurveEncoder, columns: Columns, groups: Groups) -> "CurveProfile":
        curves = encoder.curves(columns)
        means, overall = groups.means(curves.T)
        examples = [curves[groups.sample(cluster, 12)] for cluster in range(groups.k)]
        return cls(title(encoder), encoder.names, encoder.by_shape, means.T, overall, examples)

    def salience(self, cluster: int) -> float:
        return np.inf

    def trait(self, cluster: int) -> Trait:
        curve = self.means[cluster]
        peak = f"peak at {self.points[curve.argmax()]}"
        if self.by_shape:
            phrase = f"{peak}, trough at {self.points[curve.argmin()]}" if np.ptp(curve) else "flat"
            return Trait(phrase, "")
        lead = (curve.mean() - self.overall.mean()) / (np.nanstd(self.means) or 1)
        level = "high" if lead > 0.25 else "low" if lead < -0.25 else "middling"
        value = f"{wording.number(curve.max())}; average {wording.number(curve.mean())}"
        return Trait(f"{level} level, {peak}", value)


@dataclass(frozen=True)
class TextProfile:
    name: str
    is_used: bool
    words: list[list[str]]  # By cluster, the most telling first.

    @classmethod
    def of(cls, column: Column, groups: Groups, is_used: bool) -> "TextProfile":
        samples = [column.text[groups.sample(cluster, 500)] for cluster in range(groups.k)]
        return cls(column.name, is_used, top_words(samples, groups.sizes / len(groups.labels)))

    def salience(self, cluster: int) -> float:
        return np.inf

    def trait(self, cluster: int) -> Trait:
        return Trait(", ".join(self.words[cluster][:3]) or "no telling words", "")


@dataclass(frozen=True)
class PlaceProfile:
    name: str
    names: list[str]
    places: Floats  # Of the rows.
    middles: Floats
    mean_km: Floats
    is_used = True

    @classmethod
    def of(cls, encoder: PlaceEncoder, columns: Columns, groups: Groups) -> "PlaceProfile":
        places = encoder.places(columns)
        vectors = to_vectors(places)
        middles = to_places(groups.means(vectors.T)[0].T)
        km = kilometers(vectors, to_vectors(middles)[groups.labels])
        return cls(title(encoder), encoder.names, places, middles, groups.means(km)[0])

    def salience(self, cluster: int) -> float:
        return np.inf

    def trait(self, cluster: int) -> Trait:
        decimals = 2 if np.nanmedian(self.mean_km) > 10 else 4
        north, east = map(wording.bearing, self.middles[cluster], ("NS", "EW"), [decimals] * 2)
        return Trait(
            f"around {north} {east}", f"{wording.km(self.mean_km[cluster])} away on average"
        )


Profile = NumberProfile | CategoryProfile | CurveProfile | TextProfile | PlaceProfile


def profile_columns(
    columns: Columns, roles: dict[str, Role], preparation: Preparation, groups: Groups
) -> list[Profile]:
    """Profile the columns that were clustered on, then those left out that can be described."""
    profiles: list[Profile] = []
    for encoder in preparation.encoders:
        column = columns[encoder.names[0]]
        if isinstance(encoder, CurveEncoder):
            profiles.append(CurveProfile.of(encoder, columns, groups))
        elif isinstance(encoder, PlaceEncoder):
            profiles.append(PlaceProfile.of(encoder, columns, groups))
        elif isinstance(encoder, TextEncoder):
            profiles.append(TextProfile.of(column, groups, is_used=True))
        elif isinstance(encoder, NumberEncoder):
            numbers, rulers = [columns[n] for n in encoder.names], [*encoder.ruler_of.values()]
            profiles += NumberProfile.of(numbers, rulers, groups, is_used=True)
        else:
            profiles.append(CategoryProfile.of(column, groups, is_used=True))
    return profiles + profile_left_out(columns, roles, groups)


def profile_left_out(columns: Columns, roles: dict[str, Role], groups: Groups) -> list[Profile]:
    profiles: dict[str, Profile] = {}
    numbers = []
    for name, role in roles.items():
        column = columns[name]
        if role.use != "left out" or not role.is_described:
            continue
        if column.spelling.kind != "label" and not holds_codes(column):
            numbers += [column] if column.n_distinct else []
        elif is_prose(column) and column.n_distinct > MAX_LEVELS:
            profiles[name] = TextProfile.of(column, groups, is_used=False)
        else:
            profiles[name] = CategoryProfile.of(column, groups, is_used=False)
    rulers = [fit_ruler(column.ordered) for column in numbers]
    profiles |= {p.name: p for p in NumberProfile.of(numbers, rulers, groups, is_used=False)}
    return [profiles[name] for name in roles if name in profiles]
