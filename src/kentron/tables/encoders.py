"""Turn number and category columns into features."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kentron.tables import wording
from kentron.tables.columns import Column, Floats, Levels
from kentron.tables.findings import MOST_EXAMPLES, Finding, Findings, first_of
from kentron.tables.lines import TILE_ROWS, line_tiles, row_tiles
from kentron.tables.numbers import CLOCK
from kentron.tables.scaling import Ruler

Columns = dict[str, Column]

MAX_LEVELS = 30
_RARE_SHARE = 0.02
_YES_AND_NO = ({"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"})


class Mended(NamedTuple):
    """What had to be mended in some rows."""

    findings: Findings
    is_wild: NDArray[np.bool_] | np.bool_ | bool = False


class Encoder(Protocol):
    """Makes features from some columns, row by row, with nothing but what it has stored."""

    role: ClassVar[str]

    @property
    def names(self) -> list[str]: ...

    @property
    def width(self) -> int: ...

    def encode(self, columns: Columns, out: Floats) -> Mended: ...

    def method(self, name: str) -> str:
        """Say what is done to every row of a column."""

    def is_sound(self) -> bool:
        """Whether its fields fit each other, as those from a file may not."""


@dataclass(frozen=True)
class NumberEncoder:
    """All the number columns: one feature each."""

    role: ClassVar[str] = "number"
    names: list[str]
    rulers: Floats  # A row of a ruler's fields for each column.

    @property
    def width(self) -> int:
        return len(self.names)

    @cached_property
    def ruler_of(self) -> dict[str, Ruler]:
        return dict(zip(self.names, map(Ruler._make, self.rulers.tolist()), strict=True))

    def encode(self, columns: Columns, out: Floats) -> Mended:
        numbers = [columns[name] for name in self.names]
        lines = [column.values for column in numbers]
        extremes = np.array([column.extremes for column in numbers])
        findings, is_wild = {}, np.zeros(len(out), bool)
        for place in np.flatnonzero(~Ruler.stacked(self.rulers).leaves_alone(extremes).all(axis=1)):
            column, ruler = numbers[place], Ruler._make(self.rulers[place].tolist())
            lines[place], wild = ruler.mend(column.values), ruler.is_wild(column.values)
            is_wild |= wild
            findings[column.name] = [
                *gap_findings([column], f"filled with the median, {show(column, ruler.fill)}"),
                *(wild_findings([column], ruler) if wild.any() else []),
            ]
        for some in line_tiles(self.width, min(len(out), TILE_ROWS)):
            ruler = Ruler.stacked(self.rulers[some])
            for rows in row_tiles(len(out)):
                out[rows, some] = ruler.standardize(np.array([x[rows] for x in lines[some]])).T
        return Mended(findings, is_wild)

    def method(self, name: str) -> str:
        return describe_ruler(self.ruler_of[name])

    def is_sound(self) -> bool:
        is_table = self.rulers.shape == (self.width, len(Ruler._fields))
        return is_table and Ruler.stacked(self.rulers).is_sound()


@dataclass(frozen=True)
class CategoryEncoder:
    """One column a level. Rare and unseen levels share the last, or else count as average."""

    role: ClassVar[str] = "category"
    names: list[str]
    levels: list[str]
    pooled: list[str]
    shares: list[float]
    mismatch: float  # The squared distance between rows of different levels.

    @classmethod
    def fit(cls, column: Column, mismatch: float) -> "CategoryEncoder":
        keys, _, counts, _ = column.levels
        n_kept = count_common_levels(column)
        shares = np.add.reduceat(counts, np.arange(min(n_kept + 1, len(keys)))) / counts.sum()
        return cls([column.name], keys[:n_kept], keys[n_kept:], shares.tolist(), mismatch)

    @property
    def width(self) -> int:
        return 1 if len(self.shares) == 2 else len(self.shares)

    @property
    def level_features(self) -> Floats:
        """A row for each level and for the pool, and a last one for their average."""
        rows = np.vstack([np.eye(len(self.shares)), self.shares])
        return np.sqrt(self.mismatch) * (rows[:, 1:] if self.width == 1 else rows * np.sqrt(0.5))

    @property
    def synonyms(self) -> dict[str, str]:
        """A yes-or-no column's level for each way in which another export may spell it."""
        known = {*self.levels, *self.pooled} - {""}
        if len(known) != 2 or not all(known & words for words in _YES_AND_NO):
            return {}
        return {word: key for words in _YES_AND_NO for key in known & words for word in words}

    def to_codes(self, features: Floats) -> Floats:
        """The number of each row's nearest level."""
        is_flag = self.width == 1
        codes = features[:, 0] ** 2 > self.mismatch / 4 if is_flag else features.argmax(axis=1)
        return codes.astype(np.float64)

    def encode(self, columns: Columns, out: Floats) -> Mended:
        levels = columns[self.names[0]].levels
        row_of = {key: row for row, key in enumerate(self.levels)}
        row_of_pool = len(row_of)
        row_of |= {word: row_of.get(key, row_of_pool) for word, key in self.synonyms.items()}
        features = self.level_features[[row_of.get(key, row_of_pool) for key in levels.keys]]
        for rows in row_tiles(len(out)):
            out[rows] = features.take(levels.codes[rows], axis=0)
        return Mended({self.names[0]: self._unseen(levels)})

    def method(self, name: str) -> str:
        rare = f", and {len(self.pooled):,} rare ones pooled" if self.pooled else ""
        return wording.count(len(self.levels), "level") + rare

    def is_sound(self) -> bool:
        n_levels = len(self.levels) + bool(self.pooled)
        return len(self.names) == 1 and len(self.shares) == n_levels > 0 and self.mismatch >= 0

    def _unseen(self, levels: Levels) -> list[Finding]:
        keys, names, counts, _ = levels
        known = {*self.levels, *self.pooled, *self.synonyms}
        unseen = [level for level, key in enumerate(keys) if key not in known]
        if not unseen:
            return []
        n_rows, examples = int(counts[unseen].sum()), first_of(names[level] for level in unseen)
        action = "pooled with the rare ones" if self.pooled else "counted as average"
        return [
            Finding(n_rows, "row", f"with a level that the model has not seen, {action}", examples)
        ]


def features_of(encoder: Encoder, columns: Columns) -> Floats:
    features = np.empty((len(columns[encoder.names[0]].cells), encoder.width))
    encoder.encode(columns, features)
    return features


def count_common_levels(column: Column) -> int:
    """How many of the commonest levels get a feature of their own."""
    counts = column.levels.counts
    n_rows = len(column.cells)
    n_common = min(max(int(np.count_nonzero(counts >= _RARE_SHARE * n_rows)), 1), MAX_LEVELS)
    if counts[n_common:].sum() > 0.25 * n_rows:  # Many small levels, such as states.
        n_common = min(len(counts), MAX_LEVELS)
    return len(counts) if n_common == len(counts) - 1 else n_common


def show(column: Column, value: float, resolution: float = 0.0) -> str:
    """Write a value in the column's own units."""
    if column.spelling.kind == "date":
        return wording.day(value)
    if column.spelling.kind == "rating":
        return f"{value:.1f} of 5"
    if column.spelling.unit == CLOCK:
        return wording.clock(value)
    if column.spelling.unit in wording.CURRENCIES and abs(value) < 100:
        resolution = 0.01
    return wording.with_unit(wording.number(value, resolution or 1.0), column.spelling.unit)


def describe_ruler(ruler: Ruler) -> str:
    is_scaled = (ruler.center, ruler.spread) != (0, 1)
    if ruler.log_unit:
        return "logarithm, then scaled"
    return "scaled" if is_scaled else "as it is"


def gap_findings(columns: list[Column], filling: str) -> list[Finding]:
    gapped = [column for column in columns if column.has_gaps]
    n_gaps = sum(int(np.isnan(column.values).sum()) for column in gapped)
    n_unreadable = sum(len(column.unreadable) for column in gapped)
    examples = first_of(f"'{cell}'" for column in gapped for cell in column.unreadable)
    found = [
        Finding(n_gaps, "missing value", filling),
        Finding(n_unreadable, "unreadable cell", "counted as missing", examples),
    ]
    return [finding for finding in found if finding.n]


def wild_findings(columns: list[Column], ruler: Ruler) -> list[Finding]:
    wild = np.concatenate([column.values[ruler.is_wild(column.values)] for column in columns])
    if len(wild) == 0:
        return []
    distinct = np.unique(wild)
    wildest = distinct[np.argsort(-np.abs(distinct - ruler.fill), kind="stable")]
    examples = {show(columns[0], v): abs(v - ruler.fill) for v in wildest[: MOST_EXAMPLES + 1]}
    action = "flagged" if ruler.clip(wild[:1]) == wild[0] else "clipped and flagged"
    return [Finding(len(wild), "wild value", action, examples)]


def leading_variance(features: Floats) -> float:
    """The variance along a block's main direction.

    Dividing by its root makes a curve or a text weigh like one column of numbers, as in multiple
    factor analysis.
    """
    rows = features[:: 1 + len(features) // 2000]
    centered = rows - rows.mean(axis=0)
    gram = centered.T @ centered if len(rows) > rows.shape[1] else centered @ centered.T
    # Rounded, since the last bits may depend on the number of threads.
    return float(f"{np.linalg.eigvalsh(gram)[-1] / len(rows):.6g}") or 1.0
