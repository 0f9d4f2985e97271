"""A table's sample made ready for fitting, and the preparation that was learned from it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kentron.segmentation.progress import Progress, silent
from kentron.segmentation.rows import Rows, encode_rows
from kentron.segmentation.sample import Sample
from kentron.tables.columns import Indices, read_alike, read_columns
from kentron.tables.encoders import Columns
from kentron.tables.findings import Findings
from kentron.tables.preparation import Preparation, Treatment
from kentron.tables.roles import Choices, Role, check_weights, choose_roles, roles_beside


@dataclass(frozen=True)
class Prepared:
    sample: Sample
    columns: Columns
    roles: dict[str, Role]
    preparation: Preparation

    @property
    def weight(self) -> str | None:
        return next((name for name, role in self.roles.items() if role.use == "weight"), None)

    @cached_property
    def rows(self) -> Rows:
        """Of the sample."""
        n_rows = self.sample.table.n_records
        return encode_rows([self.columns], n_rows, self.preparation, self.weight)

    def all_rows(self, progress: Progress) -> Rows:
        if self.sample.is_whole:
            return self.rows
        preparation, weight = self.preparation, self.weight
        used = {n: c for n, c in self.columns.items() if n in preparation.spellings or n == weight}
        blocks = self.sample.column_blocks(used, preparation.width, "Encoding", progress)
        return encode_rows(blocks, self.sample.n_rows, preparation, weight)

    def at(self, positions: Indices, progress: Progress = silent) -> "Prepared":
        """With another sample."""
        sample = self.sample.at(positions, progress)
        return replace(self, sample=sample, columns=read_alike(self.columns, sample.table))

    def treatments(self, findings: Findings) -> list[Treatment]:
        """What was done to each column: first those that were used."""
        return self.preparation.treatments(findings) + [
            Treatment(name, role.use, role.reason, [])
            for name, role in self.roles.items()
            if role.use in ("left out", "weight")
        ]


def prepare(
    sample: Sample,
    choices: Choices,
    earlier: Preparation | None = None,
    fits_all_rows: bool = False,
    may_narrow: bool = False,
) -> Prepared:
    """Learn a preparation from the sample, or apply an `earlier` one."""
    table = sample.table
    if earlier is None:
        columns = read_columns(table)
        roles = choose_roles(table, columns, choices)
        preparation = Preparation.fit(columns, roles, choices)
        preparation = replace(preparation, keeps_outliers=True) if fits_all_rows else preparation
    elif choices != Choices():
        raise ValueError(
            "--from prepares the columns as its model did, so it takes no options about columns."
        )
    else:
        preparation, used = earlier, earlier.read(table)
        taken = {table.find(name) for name in used}
        others = {name: c for name, c in read_columns(table).items() if name not in taken}
        roles = roles_beside(others, earlier.weight and table.find(earlier.weight))
        columns = used | others
    prepared = Prepared(sample, columns, roles, preparation)
    if prepared.weight is not None:
        check_weights(columns[prepared.weight])
    if table.n_records > preparation.rows_in_memory:  # Texts and categories make many features.
        prepared = prepared.at(_some(sample.positions, preparation.rows_in_memory // 4))
    if may_narrow and earlier is None and sample.n_rows > preparation.rows_in_memory:
        prepared = replace(prepared, preparation=preparation.narrowed(columns))
    return prepared


def _some(positions: Indices, size: int) -> Indices:
    return np.sort(np.random.default_rng(0).choice(positions, size, replace=False))
