"""A back end: checked, weighted rows in some place, and the units in which the kernels see them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kentron.backends.checks import refuse_no_weight
from kentron.backends.points import Array, Census, Labeled, Nearest

if TYPE_CHECKING:
    from kentron.backends.local import LocalRows

# Values up to 2^460 and weights up to 2^30 leave sums of squares room in float64.
_LARGEST_EXPONENT, LEAST_SPREAD, _WEIGHT_EXPONENT = 460, 2.0**-300, 30
_LEAST_EXPONENT = -480  # of a value, for the square of a billionth of it not to underflow


class Units(NamedTuple):
    """The kernels see values and weights times these powers of two, which rounds nothing."""

    exponent: int = 0
    weight_exponent: int = 0

    def refuse_lost(self, least: float) -> None:
        """Where huge values shrink the units, `least`, the least magnitude but zero, must last."""
        if self.exponent < 0 and 0 < least < math.ldexp(1, _LEAST_EXPONENT - self.exponent):
            order = math.floor((_LARGEST_EXPONENT - self.exponent - 1) * math.log10(2))
            raise ValueError(
                f"The rows and centers hold values over 1e{order} beside ones as small as "
                f"{least:.3g}, and float64 has no room for the squares of both. If the huge "
                "values stand for missing ones, drop those rows or fill them in."
            )


class Extent(NamedTuple):
    """The size of the numbers, in the user's units. That of a union is the maximum of each."""

    largest: float  # magnitude
    spread: float  # typical of a column, or `largest` where that is unknown
    heaviest: float

    def units(self, reach: float) -> Units:
        """Those that suit these rows, and centers of magnitudes up to `reach`."""
        refuse_no_weight(self.heaviest)
        exponent, largest = 0, max(self.largest, reach)
        if largest > 2.0**_LARGEST_EXPONENT or 0 < (self.spread or largest) < LEAST_SPREAD:
            exponent = _LARGEST_EXPONENT - math.frexp(largest)[1]
        size = math.frexp(self.heaviest)[1]
        return Units(exponent, -size if abs(size) > _WEIGHT_EXPONENT else 0)


@dataclass(slots=True)
class Rows(ABC):
    """All that a fit needs. Row numbers, centers and totals are NumPy arrays on every back end."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]  # of the centers that the user gets
    is_weighted: bool
    extent: Extent
    exponent: int
    weight_exponent: int

    @abstractmethod
    def count_weighty(self) -> int:
        """The number of rows that weigh something."""

    @abstractmethod
    def points(self, n_clusters: int) -> Labeled:
        """The state of a new run."""

    @abstractmethod
    def census(self, centers: Array) -> Census: ...

    @abstractmethod
    def subset(self, rows: Array, factors: Array | None) -> "LocalRows":
        """A copy of these rising rows in memory, with their weights times `factors`."""

    def inward(self, centers: Array) -> Array:
        """From the user's units to the kernels'."""
        centers = np.ascontiguousarray(centers, np.float64)
        return np.ldexp(centers, self.exponent) if self.exponent else centers

    def outward(self, lengths: Array) -> Array:
        return np.ldexp(lengths, -self.exponent) if self.exponent else lengths

    def outward_cost(self, cost: float) -> float:
        exponent = 2 * self.exponent + self.weight_exponent
        if not exponent:
            return cost
        with np.errstate(over="ignore"):  # past float64's range, infinity is the right answer
            return float(np.ldexp(cost, -exponent))

    def rounded(self, centers: Array) -> Array:
        """The nearest centers that the user's float type can hold."""
        return self.inward(self.outward(centers).astype(self.dtype, copy=False))


class Queries(ABC):
    """All that a fitted model needs. Results are in the user's units."""

    __slots__ = ()
    shape: tuple[int, int]

    @abstractmethod
    def inward(self, centers: Array) -> Array: ...

    @abstractmethod
    def labels(self, centers: Array) -> Array: ...

    @abstractmethod
    def nearest(self, centers: Array) -> Nearest: ...

    @abstractmethod
    def all_distances(self, centers: Array) -> Array:
        """From each row to each center."""
