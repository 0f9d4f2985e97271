"""How a variant of k-means plugs into `kmeans.fit`. All is in the kernels' units."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kentron.algorithms.lloyd import cost_of
from kentron.algorithms.seeding import plus_plus
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Nearest, Totals
from kentron.backends.rows import Rows

Search = Callable[[LocalRows, Array], Array]


class Rule:
    """As it stands, it keeps each center where `admit` puts it. Other rules have other `points`."""

    runs_anywhere = False  # or only on `LocalRows`
    can_sample = True  # whether a weighted sample may stand in for the rows
    knows_columns = True  # or else empty ones may be left out
    follows_means = False  # whether a plain k-means optimum is all but one of its own
    most_proposals = 1
    gain_to_go_on = 1e-2  # a proposal that gains a smaller share of the cost is the last

    def points(self, rows: Any, k: int) -> "RulePoints | SnappedPoints":
        return SnappedPoints(rows, k, self)

    def admit(self, rows: Any, centers: Array) -> Array:
        """The nearest centers that the rule allows."""
        return centers

    def seeds(self, rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
        """The indices of `k` rows to start from."""
        return plus_plus(rows, k, random)

    def propose(
        self, rows: LocalRows, centers: Array, search: Search, random: np.random.RandomState
    ) -> Array:
        """A start that may end better than `centers` did."""
        return search(rows, centers)


class RulePoints:
    """`Points` that leave to plain k-means whatever a subclass does not override."""

    def __init__(self, rows: LocalRows, k: int) -> None:
        self.rows, self.plain = rows, rows.points(k)
        # A rule that labels the rows itself writes to these two, and calls no `plain.assign`.
        self.labels = self.plain.state.labeling.labels
        self.centers = self.plain.state.labeling.centers

    def assign(self, centers: Array) -> Totals:
        raise NotImplementedError

    def cost(self) -> float:
        """Of the last assignment. It only has to rank runs on the same rows."""
        return weighted_sum(self.rows, self.distances() ** 2)

    def distances(self) -> Array:
        return self.rows.inward(self.plain.nearest().distances)

    def farthest(self, count: int) -> tuple[Array, Array]:
        return self.plain.farthest(count)

    def move(self, rows: Array, clusters: Array) -> None:
        self.plain.move(rows, clusters)

    def recount(self) -> Totals:
        return self.plain.recount()

    def renumber(self, order: Array) -> None:
        self.plain.renumber(order)

    def nearest(self) -> Nearest:
        return self.plain.nearest()


class SnappedPoints:
    """Of all allowed centers, the one nearest to a cluster's mean costs that cluster least."""

    def __init__(self, rows: Rows, k: int, rule: Rule) -> None:
        self.rows, self.plain, self._rule = rows, rows.points(k), rule
        self.farthest, self.move = self.plain.farthest, self.plain.move
        self.renumber, self.nearest = self.plain.renumber, self.plain.nearest

    def assign(self, centers: Array) -> Totals:
        self._last = centers, self.plain.assign(centers)
        return self._snap(self._last[1])

    def cost(self) -> float:
        return cost_of(*self._last)

    def recount(self) -> Totals:
        return self._snap(self.plain.recount())

    def _snap(self, totals: Totals) -> Totals:
        return totals._replace(means=self._rule.admit(self.rows, totals.means))


def weighted_sum(rows: LocalRows, values: Array) -> float:
    """Not a dot product, whose bits depend on the threads."""
    return float((values * rows.data.weights if len(rows.data.weights) else values).sum())
