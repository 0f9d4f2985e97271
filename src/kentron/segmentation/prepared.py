"""A table made ready for fitting."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kentron.tables.columns import Floats, read_columns
from kentron.tables.encoders import Columns
from kentron.tables.preparation import Preparation, Treatment
from kentron.tables.roles import Choices, Role, choose_roles, read_weights, roles_beside
from kentron.tables.table import Table

_MOST_HELD_OUT = 0.05


@dataclass(frozen=True)
class Prepared:
    table: Table
    columns: Columns
    roles: dict[str, Role]
    preparation: Preparation
    X: Floats
    is_wild: NDArray[np.bool_]
    weights: Floats | None

    @cached_property
    def fitting_weights(self) -> Floats | None:
        """How much each row counts in placing the centers. Wild rows only get a label."""
        weights = np.ones(len(self.X)) if self.weights is None else self.weights
        wild_share = weights[self.is_wild].sum() / weights.sum()
        is_held_out = not self.preparation.keeps_outliers and wild_share <= _MOST_HELD_OUT
        if wild_share and (is_held_out or self.preparation.is_of_places):
            return np.where(self.is_wild, 0, weights)
        return self.weights

    def treatments(self) -> list[Treatment]:
        """What was done to each column: first those that were used."""
        return self.preparation.treatments(self.columns) + [
            Treatment(name, role.use, role.reason, [])
            for name, role in self.roles.items()
            if role.use in ("left out", "weight")
        ]


def prepare(
    table: Table, choices: Choices, earlier: Preparation | None = None, fits_all_rows: bool = False
) -> Prepared:
    """Learn a preparation from the table, or apply an `earlier` one."""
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
    weights = next((read_weights(columns[n]) for n, r in roles.items() if r.use == "weight"), None)
    return Prepared(table, columns, roles, preparation, *preparation.transform(columns), weights)
