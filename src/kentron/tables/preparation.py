"""The whole way from a table to features: learned once, then applied to any rows."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kentron.tables import limits
from kentron.tables.columns import Floats, Spelling, read_columns
from kentron.tables.curves import CurveEncoder
from kentron.tables.encoders import CategoryEncoder, Columns, Encoder, NumberEncoder
from kentron.tables.findings import Finding, added
from kentron.tables.places import PlaceEncoder, check_degrees
from kentron.tables.roles import Choices, Role
from kentron.tables.scaling import Ruler, fit_ruler
from kentron.tables.table import Table
from kentron.tables.text import TextEncoder
from kentron.tables.wording import listing

Findings = list[list[Finding]]  # By encoder.

_ROWS_IN_CACHE = 2048
_NUMBER_ROLES = {"date": "date, as days", "rating": "rating, from 1 to 5"}


class Features(NamedTuple):
    X: Floats
    is_wild: NDArray[np.bool_]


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

        encoders: list[Encoder] = [
            NumberEncoder([name], ruler(c.ordered, choices.log and c.spelling.kind == "number"))
            for name, c in having("number").items()
        ]
        variance = 1.0 if choices.scale == "standard" else _usual_variance(encoders, columns)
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
        n_others = len(encoders) + len(categories) - 1
        mismatch = variance * min(1.0, n_others / 4) if encoders else variance
        encoders += [CategoryEncoder.fit(column, mismatch) for column in categories]

        used = {name for encoder in encoders for name in encoder.names}
        spellings = {name: column.spelling for name, column in columns.items() if name in used}
        spellings |= dict.fromkeys(pair, Spelling("label"))  # Angles are read from their text.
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
            if column.spelling.kind != "label" and len(column.unreadable) > len(column.cells) / 2:
                unit = f" in {column.spelling.unit}" if column.spelling.unit else ""
                raise ValueError(
                    f"The model expects {column.spelling.kind}s{unit} in '{name}', but "
                    f"{table.name} has '{listing([column.unreadable[0]])}'. Correct the column."
                )
        return columns

    def transform(self, columns: Columns) -> Features:
        n_rows = len(next(iter(columns.values())).cells)
        parts, is_wild = [], np.zeros(n_rows, dtype=bool)
        for encoder in self.encoders:
            encoded = encoder.encode(columns)
            parts.append(encoded.features)
            is_wild |= encoded.is_wild
        X = np.empty((n_rows, self.width), self.precision)
        for start in range(0, n_rows, _ROWS_IN_CACHE):  # Whole columns would each sweep all of X.
            rows = slice(start, start + _ROWS_IN_CACHE)
            with np.errstate(over="ignore"):
                np.concatenate([part[rows] for part in parts], axis=1, out=X[rows])
        if self.precision == "float32" and is_wild.any():
            X[is_wild] = np.nan_to_num(X[is_wild])  # A kept wild value may pass float32's range.
        return Features(X, is_wild)

    def narrowed(self, columns: Columns) -> "Preparation":
        """With float32 features, if in these rows they keep five digits of each one's spread."""
        step = 1 + len(next(iter(columns.values())).cells) // 2000
        X = self.transform({n: replace(c, cells=c.cells[::step]) for n, c in columns.items()}).X
        low, lower, upper, high = np.quantile(X, [0, 0.25, 0.75, 1], axis=0)
        spread = np.where(upper > lower, upper - lower, np.where(high > low, high - low, 1))
        is_kept = (np.abs(upper) < 100 * spread) & (spread > 1e-15) & (spread < 1e15)
        return (
            replace(self, precision="float32") if is_kept.all() and not self.is_of_places else self
        )

    def no_findings(self) -> Findings:
        return [[] for _ in self.encoders]

    def findings(self, columns: Columns, earlier: Findings) -> Findings:
        """What has to be mended in these rows, added to that of `earlier` ones."""
        return list(map(added, earlier, (encoder.findings(columns) for encoder in self.encoders)))

    def treatments(self, findings: Findings) -> list[Treatment]:
        """Say what is done to the columns, in the table's order."""
        position = {name: i for i, name in enumerate(self.spellings)}
        pairs = sorted(
            zip(self.encoders, findings, strict=True), key=lambda pair: position[pair[0].names[0]]
        )
        return [
            Treatment(title(encoder), self._role(encoder), encoder.method(), list(map(str, found)))
            for encoder, found in pairs
        ]

    def _role(self, encoder: Encoder) -> str:
        if encoder.role != "number":
            return encoder.role
        return _NUMBER_ROLES.get(self.spellings[encoder.names[0]].kind, "number")


def title(encoder: Encoder) -> str:
    first, *rest = encoder.names
    return f"{first} {'and' if len(rest) == 1 else 'to'} {rest[-1]}" if rest else first


def _usual_variance(encoders: list[Encoder], columns: Columns) -> float:
    variances = [encoder.encode(columns).features.var() for encoder in encoders]
    return float(np.median(variances)) if variances else 1.0
