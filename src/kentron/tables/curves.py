"""Curves: like columns in order, such as 24 hours of load, measured with one ruler."""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from typing import ClassVar

import numpy as np

from kentron.tables.columns import Column, Floats
from kentron.tables.encoders import (
    Columns,
    Mended,
    describe_ruler,
    features_of,
    gap_findings,
    leading_variance,
    wild_findings,
)
from kentron.tables.lines import ranks_of
from kentron.tables.scaling import Ruler

_FEWEST_POINTS = 8
_MONTH = (
    r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|t|t?ember|ober)?\b"
)


@dataclass(frozen=True)
class CurveEncoder:
    role: ClassVar[str] = "curve"
    names: list[str]
    ruler: Ruler
    by_shape: bool
    weight: float = 1.0

    @classmethod
    def fit(cls, columns: Columns, ruler: Ruler, by_shape: bool, weigh: bool) -> "CurveEncoder":
        encoder = cls(list(columns), ruler, by_shape)
        if not weigh:
            return encoder
        return replace(encoder, weight=leading_variance(features_of(encoder, columns)) ** -0.5)

    @property
    def width(self) -> int:
        return len(self.names)

    def curves(self, columns: Columns) -> Floats:
        """The curves as they are compared: in their own units, or in deviations for shapes."""
        values = _bridge_gaps(_stack(columns, self.names), self.ruler.fill)
        if not self.by_shape:
            return self.ruler.clip(values)
        is_flat = np.ptp(values, axis=1, keepdims=True) == 0
        spread = np.where(is_flat, np.inf, values.std(axis=1, keepdims=True))
        return (values - values.mean(axis=1, keepdims=True)) / spread

    def encode(self, columns: Columns, out: Floats) -> Mended:
        points, curves = [columns[name] for name in self.names], self.curves(columns)
        gaps = gap_findings(points, "filled from the neighboring points")
        if self.by_shape:  # A level, however high, does not count here.
            out[:] = self.weight * curves
            return Mended({self.names[0]: gaps})
        out[:] = self.weight * self.ruler.measure(curves)
        is_wild = self.ruler.is_wild(_stack(columns, self.names)).any(axis=1)
        wild = wild_findings(points, self.ruler) if is_wild.any() else []
        return Mended({self.names[0]: gaps + wild}, is_wild)

    def method(self, name: str) -> str:
        if self.by_shape:
            return "compared by shape: each row's own level and height are taken out"
        return f"compared by level; all points as one: {describe_ruler(self.ruler)}"

    def is_sound(self) -> bool:
        return self.ruler.is_sound()


def longest_run(columns: list[Column]) -> list[Column]:
    """The longest run of columns whose names differ only in a number or month, if it is long."""

    def stem(column: Column) -> str:
        name = re.sub(_MONTH, "0", column.name.casefold().replace("_", " "))
        return re.sub(r"\d+(\.\d+)?( ?[ap]m)?", "0", name)

    run: list[Column] = max((list(run) for _, run in groupby(columns, stem)), key=len, default=[])
    return run if len(run) >= _FEWEST_POINTS else []


def look_like_curves(run: list[Column]) -> bool:
    """Points of a curve have like sizes, and neighbors move together more than distant points."""
    if not run:
        return False
    step = 1 + len(run[0].values) // 2000
    lines = _bridge_gaps(np.array([column.values[::step] for column in run]).T, 0.0).T
    sizes = np.abs(lines).mean(axis=1)
    if np.median(np.abs(np.diff(np.log(sizes + sizes.max() * 1e-9 + 1e-300)))) > np.log(1.5):
        return False
    ranks = ranks_of(lines, splits_ties=True)  # Proof to typos.
    near, far = (
        np.einsum("ij,ij->i", ranks[lag:], ranks[:-lag]).mean() for lag in (1, len(run) // 3)
    )
    return bool(near > 0.3 and 1 - near < 0.9 * (1 - far)) or bool(near > 0.85)


def _stack(columns: Columns, names: list[str]) -> Floats:
    return np.column_stack([columns[name].values for name in names])


def _bridge_gaps(values: Floats, fill: float) -> Floats:
    positions = np.arange(values.shape[1])
    is_gap = np.isnan(values)
    for row in np.flatnonzero(is_gap.any(axis=1)):
        known = ~is_gap[row]
        values[row] = (
            np.interp(positions, positions[known], values[row, known]) if known.any() else fill
        )
    return values
