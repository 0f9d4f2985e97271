"""Turn number and category columns into features."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kentron.tables import wording
from kentron.tables.columns import Column, Floats
from kentron.tables.findings import MOST_EXAMPLES, Finding, first_of
from kentron.tables.numbers import CLOCK
from kentron.tables.scaling import Ruler

Columns = dict[str, Column]

MAX_LEVELS = 30
_RARE_SHARE = 0.02
_YES_AND_NO = ({"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"})


class Encoded(NamedTuple):
    features: Floats
    is_wild: NDArray[np.bool_] | np.bool_ | bool = False


class Encoder(Protocol):
    """Makes features from some columns, row by row, with nothing but what it has stored."""

    role: ClassVar[str]

    @property
    def names(self) -> list[str]: ...

    @property
    def width(self) -> int: ...

    def encode(self, columns: Columns) -> Encoded: ...

    def method(self) -> str:
        """Say what is done to every row."""

    def findings(self, columns: Columns) -> list[Finding]:
        """Say what had to be mended in these rows."""


@dataclass(frozen=True)
class NumberEncoder:
    role: ClassVar[str] = "number"
    names: list[str]
    ruler: Ruler
    width = 1

    def encode(self, columns: Columns) -> Encoded:
        values = columns[self.names[0]].values
        return Encoded(self.ruler.measure(values)[:, None], self.ruler.is_wild(values))

    def method(self) -> str:
        return describe_ruler(self.ruler)

    def findings(self, columns: Columns) -> list[Finding]:
        column = columns[self.names[0]]
        filling = f"filled with the median, {show(column, self.ruler.fill)}"
        return gap_findings([column], filling) + wild_findings([column], self.ruler)


@dataclass(frozen=True)
class CategoryEncoder:
    """One column a level. Rare and unseen levels share the last, or else count as average."""

    role: ClassVar[str] = "category"
    names: list[str]
    levels: list[str]
    pooled: list[str]
    shares: Floats
    mismatch: float  # The squared distance between rows of different levels.

    @classmethod
    def fit(cls, column: Column, mismatch: float) -> "CategoryEncoder":
        keys, _, counts, _ = column.levels
        n_kept = count_common_levels(column)
        shares = np.add.reduceat(counts, np.arange(min(n_kept + 1, len(keys)))) / counts.sum()
        return cls([column.name], keys[:n_kept], keys[n_kept:], shares, mismatch)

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

    def encode(self, columns: Columns) -> Encoded:
        keys, _, _, codes = columns[self.names[0]].levels
        row_of = {key: row for row, key in enumerate(self.levels)}
        row_of_pool = len(row_of)
        row_of |= {word: row_of.get(key, row_of_pool) for word, key in self.synonyms.items()}
        features = self.level_features[[row_of.get(key, row_of_pool) for key in keys]]
        return Encoded(features.take(codes, axis=0))

    def method(self) -> str:
        rare = f", and {len(self.pooled):,} rare ones pooled" if self.pooled else ""
        return wording.count(len(self.levels), "level") + rare

    def findings(self, columns: Columns) -> list[Finding]:
        keys, names, counts, _ = columns[self.names[0]].levels
        known = {*self.levels, *self.pooled, *self.synonyms}
        unseen = [level for level, key in enumerate(keys) if key not in known]
        if not unseen:
            return []
        n_rows, examples = int(counts[unseen].sum()), first_of(names[level] for level in unseen)
        action = "pooled with the rare ones" if self.pooled else "counted as average"
        return [
            Finding(n_rows, "row", f"with a level that the model has not seen, {action}", examples)
        ]


def count_common_levels(column: Column) -> int:
    """How many of the commonest levels get a feature of their own."""
    counts = column.levels.counts
    n_common = int(np.clip((counts >= _RARE_SHARE * counts.sum()).sum(), 1, MAX_LEVELS))
    if counts[n_common:].sum() > 0.25 * counts.sum():  # Many small levels, such as states.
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
    gapped = [column for column in columns if np.isnan(column.values).any()]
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
