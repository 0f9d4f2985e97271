"""What the algorithms may ask of rows during a run, wherever the rows live.

Only k-by-d data crosses this line, until the labels are fetched at the end. Centers are C-ordered
float64 NumPy arrays in the kernels' units.
"""

from typing import Any, NamedTuple, Protocol

from kentron.kernels.memory import Array
from kentron.kernels.tally import Totals

__all__ = [
    "Array",
    "Census",
    "Count",
    "Labeled",
    "Nearest",
    "Points",
    "Seeding",
    "Summed",
    "Totals",
]


class Nearest(NamedTuple):
    """In the user's units. The arrays are of the back end's kind."""

    labels: Array
    distances: Array
    inertia: float


class Points(Protocol):
    """The rows during one run of Lloyd's algorithm."""

    def assign(self, centers: Array, /) -> Totals:
        """Label each row with its nearest center, the lowest on a tie."""

    def farthest(self, count: int, /) -> tuple[Array, Array]:
        """Up to `count` rows that weigh something and lie off their centers, and their labels.

        The farthest comes first, and the lower row on a tie.
        """

    def move(self, rows: Array, clusters: Array, /) -> None:
        """Relabel these rows. A `recount` must follow."""

    def recount(self) -> Totals:
        """Make all the sums afresh from the labels."""


class Labeled(Points, Protocol):
    """`Points`, and the way from them to a result."""

    def renumber(self, order: Array, /) -> None:
        """Cluster `order[i]` becomes cluster `i`."""

    def nearest(self) -> Nearest:
        """The result of the last assignment."""


class Summed(Labeled, Protocol):
    """What the rows of one block among many must have as well."""

    def sums(self) -> tuple[Array, Array]:
        """For each cluster, a point near it, and the weighted sum of its rows' offsets from there.

        Unlike means, these add up across blocks without rounding whole numbers.
        """


class Count(NamedTuple):
    weights: Array  # of each cluster
    cost: float

    def chance(self, cost_unit: float, bonuses: Array) -> float:
        """Of all the rows together, in `Census.draw`."""
        return self.cost / cost_unit + float((self.weights * bonuses).sum())


class Census(Protocol):
    """The rows with their nearest of some centers, for drawing a sample."""

    count: Count

    def draw(self, marks: Array, cost_unit: float, bonuses: Array, /) -> tuple[Array, Array]:
        """The row at each of the rising `marks` along the running chance, and that row's chance.

        A row's chance is its weight times (squared distance / `cost_unit` + its cluster's bonus).
        A mark past the end draws nothing.
        """


class Seeding(Protocol):
    """The rows while seeds are chosen among them."""

    def draw(self, uniforms: Array, /) -> Array:
        """Rows drawn by cost: weight times squared distance to the nearest seed, if any."""

    def attempt(self, rows: Array, /) -> Any:
        """A trial, whose `totals` give the cost of all rows with each of these as one more seed."""

    def accept(self, trial: Any, candidate: int, /) -> None:
        """Make one row of the last trial a seed."""
