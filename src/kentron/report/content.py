"""What a report is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kentron.tables.columns import Floats, Indices
from kentron.tables.groups import Groups
from kentron.tables.preparation import Preparation, Treatment
from kentron.tables.profiles import Profile
from kentron.tables.table import Table


class Verdict(NamedTuple):
    """How many clusters there are, and why."""

    k: int
    reason: str
    is_continuum: bool = False
    scores: Mapping[str, NDArray[Any]] | None = None  # `choose_k`'s table, if k was chosen.


class Stability(NamedTuple):
    overlaps: Floats  # Each cluster's mean Jaccard index with its match in a resampled fit.
    n_rounds: int
    n_rows: int


@dataclass(frozen=True)
class Content:
    """`counts`, `weight_shares` and `n_outliers` are of all rows. Other rows may be a sample."""

    table: Table
    verdict: Verdict
    counts: Indices  # By cluster, and last for the label -1.
    weight_shares: Floats | None
    n_outliers: int
    basis: str  # What rests on the sample.
    labels_file: str
    groups: Groups
    names: list[str]
    descriptions: list[str]
    profiles: list[Profile]
    treatments: list[Treatment]
    preparation: Preparation
    X: Floats
    method: str
    modes: list[str]
    distances: Floats
    outliers: NDArray[np.bool_]
    stability: Stability
