"""What the algorithms may ask of a set of rows, wherever it lives.

Only k-by-d data crosses this line, until the labels are fetched at the end. Centers are C-ordered
float64 arrays in the back end's own units.
"""

from typing import Any, NamedTuple, Protocol

from kentron.kernels.memory import Array
from kentron.kernels.tally import Totals

__all__ = ["Array", "Nearest", "Points", "Seeding", "Totals"]


class Nearest(NamedTuple):
    labels: Array
    distances: Array
    inertia: float


class Points(Protocol):
    """The rows during one run of Lloyd's algorithm."""

    def assign(self, centers: Array, /) -> Totals:
        """Label each row with its nearest center, the lowest on a tie."""

    def farthest(self, count: int, /) -> tuple[Array, Array]:
        """Up to `count` rows that weigh something and lie off their centers, and their labels."""

    def move(self, rows: Array, clusters: Array, /) -> None:
        """Relabel these rows. A `recount` must follow."""

    def recount(self) -> Totals:
        """Make all the sums afresh from the labels."""


class Seeding(Protocol):
    """The rows while seeds are chosen among them."""

    def draw(self, uniforms: Array, /) -> Array:
        """Rows drawn by cost: weight times squared distance to the nearest seed, if any."""

    def attempt(self, rows: Array, /) -> Any:
        """A trial, whose `totals` give the cost of all rows with each of these as one more seed."""

    def accept(self, trial: Any, candidate: int, /) -> None:
        """Make one row of the last trial a seed."""
