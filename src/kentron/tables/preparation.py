"""The whole way from a table to features: learned once, then applied to any rows."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kentron.tables import limits
from kentron.tables.columns import Floats, read_columns
from kentron.tables.curves import CurveEncoder
from kentron.tables.encoders import CategoryEncoder, Columns, Encoder, NumberEncoder, features_of
from kentron.tables.findings import Finding, Findings
from kentron.tables.places import PlaceEncoder, check_degrees
from kentron.tables.roles import Choices, Role
from kentron.tables.scaling import Ruler, fit_ruler
from kentron.tables.spelling import LABEL, Spelling
from kentron.tables.table import Table
from kentron.tables.text import TextEncoder
from kentron.tables.wording import listing

_NUMBER_ROLES = {"date": "date, as days", "rating": "rating, from 1 to 5"}


class Features(NamedTuple):
    X: Floats
    is_wild: NDArray[np.bool_]
    findings: Findings


class Treatment(NamedTuple):
    """What was done to a column, or to all the columns of a curve."""

    columns: str
    role: str
    method: str
    findings: list[str]

    def lines(self) -> list[str]:
        return [f"{self.columns}: {finding}." for finding in self.findings]


@dataclass(frozen=True)
class Preparation:
    encoders: list[Encoder]
    spellings: dict[str, Spelling]  # Of the columns that are clustered on, in the table's order.
    weight: str | None
    keeps_outliers: bool
    precision: Literal["float64", "float32"] = "float64"  # Of the features.

    @classmethod
    def fit(cls, columns: Columns, roles: dict[str, Role], choices: Choices) -> "Preparation":
        def having(use: str) -> Columns:
            return {name: columns[name] for name, role in roles.items() if role.use == use}

        if choices.scale == "auto":
            kinds = {(c.spelling.kind, c.spelling.unit) for c in having("number").values()}
            is_mixed = len(kinds) > 1 or having("category") or (kinds and having("text"))
            as_given = replace(choices, scale="none", outliers="keep")
            choices = replace(choices, scale="standard") if is_mixed else as_given

        def ruler(ordered: Floats, log: bool) -> Ruler:
            return fit_ruler(ordered, scale=choices.scale, outliers=choices.outliers, log=log)

        encoders: list[Encoder] = []
        if numbers := having("number"):
            rulers = [
                ruler(column.ordered, choices.log and column.spelling.kind == "number")
                for column in numbers.values()
            ]
            encoders.append(NumberEncoder(list(numbers), np.array(rulers)))
        variance = 1.0
        if numbers and choices.scale != "standard":
            variance = float(np.median([x.var() for x in features_of(encoders[0], columns).T]))
        if points := having("curve"):
            pooled = np.sort(np.concatenate([column.ordered for column in points.values()]))
            weigh = choices.scale != "none"
            encoders.append(
                CurveEncoder.fit(points, ruler(pooled, choices.log), choices.shape, weigh)
            )
        if pair := [*having("latitude"), *having("longitude")]:
            check_degrees(*(columns[name] for name in pair))
            encoders.append(PlaceEncoder(pair))
        encoders += [TextEncoder.fit(column) for column in having("text").values()]
        # Another level counts as one standard deviation, and as less beside only a few columns.
        categories = having("category").values()
        n_others = sum(len(_leads(encoder)) for encoder in encoders) + len(categories) - 1
        mismatch = variance * min(1.0, n_others / 4) if encoders else variance
        encoders += [CategoryEncoder.fit(column, mismatch) for column in categories]

        used = {name for encoder in encoders for name in encoder.names}
        spellings = {name: column.spelling for name, column in columns.items() if name in used}
        spellings |= dict.fromkeys(pair, LABEL)  # Angles are read from their text.
        weight = next(iter(having("weight")), None)
        return cls(encoders, spellings, weight, choices.outliers == "keep")

    @property
    def width(self) -> int:
        return sum(encoder.width for encoder in self.encoders)

    @property
    def rows_in_memory(self) -> int:
        """How many rows' features may be held at once, with what a fit keeps for each."""
        return limits.FEATURE_BYTES // (8 * self.width + 40)

    @property
    def is_of_places(self) -> bool:
        return self.encoders[0].role == "place"

    @property
    def categories(self) -> list[CategoryEncoder]:
        """They are the last encoders."""
        return [encoder for encoder in self.encoders if isinstance(encoder, CategoryEncoder)]

    def to_codes(self, X: Floats) -> Floats:
        """The rows with one column for each category, which holds its level's number."""
        widths = [encoder.width for encoder in self.categories]
        starts = self.width - sum(widths) + np.cumsum([0, *widths])[:-1]
        numbers, *blocks = np.split(X, starts, axis=1)
        return np.column_stack([numbers, *map(CategoryEncoder.to_codes, self.categories, blocks)])

    def from_codes(self, coded: Floats) -> Floats:
        numbers, codes = np.split(coded, [coded.shape[1] - len(self.categories)], axis=1)
        pairs = zip(self.categories, codes.T.astype(np.intp), strict=True)
        return np.hstack([numbers, *(encoder.level_features[levels] for encoder, levels in pairs)])

    def read(self, table: Table) -> Columns:
        """Find this preparation's columns in another table, by name, and read them alike."""
        if missing := [name for name in self.spellings if table.match(name) is None]:
            raise ValueError(
                f"{table.name} lacks columns that the model needs: {listing(missing)}. "
                f"It has {listing(table.cells.columns, 8)}. Add or rename columns, or make a "
                "model without those: kentron cluster --ignore."
            )
        columns = read_columns(table, self.spellings)
        if self.is_of_places:
            check_degrees(*(columns[name] for name in self.encoders[0].names))
        synonyms = {encoder.names[0]: encoder.synonyms for encoder in self.categories}
        for name, column in columns.items():
            if synonyms.get(name) and synonyms[name].keys() & column.levels.keys:
                continue
            has_gaps = column.spelling.kind != "label" and column.has_gaps
            if has_gaps and len(column.unreadable) > len(column.cells) / 2:
                unit = f" in {column.spelling.unit}" if column.spelling.unit else ""
                raise ValueError(
                    f"The model expects {column.spelling.kind}s{unit} in '{name}', but "
                    f"{table.name} has '{listing([column.unreadable[0]])}'. Correct the column."
                )
        return columns

    def transform(self, columns: Columns) -> Features:
        n_rows, start = len(next(iter(columns.values())).cells), 0
        X, is_wild = np.empty((n_rows, self.width), self.precision), np.zeros(n_rows, bool)
        findings: Findings = {}
        with np.errstate(over="ignore"):
            for encoder in self.encoders:
                mended = encoder.encode(columns, X[:, start : (start := start + encoder.width)])
                findings |= mended.findings
                is_wild |= mended.is_wild
        if self.precision == "float32" and is_wild.any():
            X[is_wild] = np.nan_to_num(X[is_wild])  # A kept wild value may pass float32's range.
        return Features(X, is_wild, findings)

    def narrowed(self, columns: Columns) -> "Preparation":
        """With float32 features, if in these rows they keep five digits of each one's spread."""
        step = 1 + len(next(iter(columns.values())).cells) // 2000
        X = self.transform({name: columns[name].every(step) for name in self.spellings}).X
        low, lower, upper, high = np.quantile(X, [0, 0.25, 0.75, 1], axis=0)
        spread = np.where(upper > lower, upper - lower, np.where(high > low, high - low, 1))
        is_kept = (np.abs(upper) < 100 * spread) & (spread > 1e-15) & (spread < 1e15)
        return (
            replace(self, precision="float32") if is_kept.all() and not self.is_of_places else self
        )

    def treatments(self, findings: Findings, only_mended: bool = False) -> list[Treatment]:
        """Say what is done to the columns, in the table's order."""
        encoder_of = {name: encoder for encoder in self.encoders for name in _leads(encoder)}
        return [
            self._treatment(name, encoder_of[name], findings.get(name, []))
            for name in self.spellings
            if name in (findings if only_mended else encoder_of)
        ]

    def _treatment(self, name: str, encoder: Encoder, found: list[Finding]) -> Treatment:
        if encoder.role == "number":
            columns, role = name, _NUMBER_ROLES.get(self.spellings[name].kind, "number")
        else:
            columns, role = title(encoder), encoder.role
        return Treatment(columns, role, encoder.method(name), list(map(str, found)))


def _leads(encoder: Encoder) -> list[str]:
    """Each number stands for itself, and other columns of one encoder go by their first."""
    return encoder.names if encoder.role == "number" else encoder.names[:1]


def title(encoder: Encoder) -> str:
    first, *rest = encoder.names
    return f"{first} {'and' if len(rest) == 1 else 'to'} {rest[-1]}" if rest else first
