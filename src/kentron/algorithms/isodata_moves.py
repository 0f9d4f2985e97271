"""ISODATA's three moves: drop, split and merge."""

from typing import NamedTuple

import numpy as np

from kentron.algorithms.descent import Descent, Solution
from kentron.algorithms.lloyd import Stop, lloyd_in_memory
from kentron.algorithms.outlines import Outline, outline, separations, spanning_tree
from kentron.algorithms.progress import SILENT
from kentron.backends.local import LocalRows
from kentron.backends.points import Array

_SETTLE, _FINISH = Stop(10, 1e-4), Stop(300, 1e-4)
TRIAL_PIECES, _FEWEST_TRIAL_PIECES = 4, 32  # for each cluster, and in all
_FEWEST_ROWS_IN_A_PIECE = 8
_STRAY_REACH = 2  # times the distance to the cluster's farthest row
_NEARLY_WIDEST = 0.6
_DOUBT = 1.25  # a gap within this factor of the threshold is neither sure nor ruled out
_CLEAR_SLOPE = 3.0  # the z-score of a dip in the density that counts for that factor
_ONE_CLOUD = (0.5, 2.5)  # the votes, and the pooled z-score, that its pieces rarely reach
_CLUSTERS_PER_DOUBTFUL_MERGE = 24
_NEIGHBORS = 4  # of each cluster, with which it may merge for want of a gap
# K-means cuts an even cloud into hexagons, whose centers lie this many deviations apart. The
# pieces of a cloud with one peak lie closer.
_NO_GAP = (72 / 5) ** 0.5
_LUCK = 1.5  # few rows show gaps by chance: this share more, over the root of their number


class Limits(NamedTuple):
    """In the kernels' units."""

    min_size: float
    max_std: float | None
    min_distance: float | None
    max_merges: int
    min_clusters: int
    max_clusters: int


class Clusters:
    """The clusters between moves."""

    def __init__(self, rows: LocalRows, limits: Limits) -> None:
        self.rows, self._limits = rows, limits
        self.round = 0
        self.history: list[tuple[int, str, int, int]] = []

    @property
    def k(self) -> int:
        return len(self.centers)

    def settle(self, centers: Array) -> None:
        """Run Lloyd's algorithm, and again after dropping the clusters that end too small."""
        while True:
            points = self.rows.points(len(centers))
            self._totals = self.rows.run(lloyd_in_memory, points.state, centers, _SETTLE).totals
            self._labels = points.state.labeling.labels
            if not self.drop(self._totals.means, self._labels):
                return
            centers = self.centers

    def adopt(self, rows: LocalRows) -> None:
        """Go on with the rows that those so far stood in for."""
        reach, self.rows = self._reach(True), rows
        self._silence_strays(reach)

    def finish(self, all_rows: LocalRows, renumber: bool) -> Solution:
        while True:
            found = Descent(self.rows, self.centers, _FINISH, SILENT).solution(0, renumber)
            if not self.drop(self.rows.inward(found.centers), found.labels):
                break
        if self.rows is all_rows:
            return found
        # The strays count again, though they move no center.
        sizes = all_rows.points(self.k).assign(self.centers).weights
        order = np.argsort(-sizes, kind="stable") if renumber else np.arange(self.k)
        nearest = all_rows.nearest(self.centers[order])
        return Solution(found.centers[order], *nearest, 0, sizes[order] / sizes.sum())

    def drop(self, centers: Array, labels: Array) -> bool:
        """Keep the `centers` that are large enough, and say whether any was not."""
        weights, self.centers = self.rows.data.weights, centers
        sizes = np.bincount(labels, weights if len(weights) else None, len(centers))
        n_small = int(np.count_nonzero((sizes < self._limits.min_size) | (sizes == 0)))
        # The smaller half goes first, since its rows may save the others.
        count = min((n_small + 1) // 2, len(centers) - self._limits.min_clusters)
        if count > 0:
            kept = np.sort(np.argsort(sizes, kind="stable")[count:])
            self.centers = centers[kept]
            reach = self._reach(np.isin(labels, kept))
            self._silence_strays(np.where(sizes[kept] >= self._limits.min_size, reach, np.inf))
            self._note("drop", count, self.k)
        return count > 0

    def _reach(self, housed: Array | bool) -> Array:
        """The distance from each center to the farthest of its `housed` rows."""
        labels, distances, _ = self.rows.nearest(self.centers)
        reach, own = np.zeros(self.k), housed & (self.rows.weights > 0)
        np.maximum.at(reach, labels[own], distances[own])
        return reach

    def _silence_strays(self, reach: Array) -> None:
        """A dropped row far outside its new cluster would drag it off, so it loses its weight."""
        weights = self.rows.weights
        labels, distances, _ = self.rows.nearest(self.centers)
        strays = distances / _STRAY_REACH > reach[labels]
        if weights[strays].any():
            weights = np.where(strays, 0, weights)
            weights.flags.writeable = False  # as the kernels were compiled for
            self.rows = self.rows.reweighted(weights)

    def split(self) -> None:
        """Cut the clusters that are large and spread out, the widest first."""
        limits, most, bar = self._limits, self._limits.max_clusters, self._limits.max_std
        if bar is None:
            if limits.max_merges == 0:
                return
            most = max(min(TRIAL_PIECES * self.k, 2 * most), _FEWEST_TRIAL_PIECES)
        first = self.k
        while self.k < most:
            k, unlinked = self.k, np.zeros((self.k, self.k), bool)
            shape = outline(self.rows, self._labels, self.centers, unlinked, unlinked)
            widths = shape.deviations.max(axis=1)
            large = self._totals.weights >= 2 * limits.min_size
            if bar is None:
                large &= self._totals.counts >= 2 * _FEWEST_ROWS_IN_A_PIECE
            if bar is None and k > first:  # all have had one try; the widest get the rest
                large &= widths >= widths[large].max(initial=0) * _NEARLY_WIDEST
            due = np.flatnonzero(large & (widths > (bar or 0)))
            due = due[np.argsort(-widths[due], kind="stable")[: most - k]]
            if len(due) == 0:
                return
            steps = np.zeros_like(self.centers)
            steps[due, shape.deviations[due].argmax(axis=1)] = widths[due] / 2
            self._note("split", len(due), k + len(due))
            self.settle(np.vstack([self.centers - steps, (self.centers + steps)[due]]))
            if self.k <= k:  # the new clusters were dropped
                return

    def merge(self) -> None:
        """Join close pairs, the closest first, and no cluster twice in a step.

        Two groups that overlap make a wide cluster, to which its neighbors then seem close. So the
        merges for want of a gap are undone back to where the most clusters stood apart.
        """
        limits, best, most_apart = self._limits, None, (-np.inf, 0.0)
        while True:
            lengths = separations(self.centers)
            due, gapless, slopes = self._closeness(lengths)
            allowed = self.k <= limits.max_clusters and due.min() >= 1
            if allowed and (apart := _standing_apart(gapless, slopes, lengths)) >= most_apart:
                best, most_apart = (self.rows, self.centers, self._totals, self._labels), apart
                n_moves = len(self.history)
            if gapless.min() >= 1 and most_apart < _ONE_CLOUD:
                gapless /= _DOUBT
            closeness = np.minimum(due, gapless)
            if self.k > limits.max_clusters and closeness.min() >= 1:
                closeness = lengths / (2 * lengths.max() or 1)
            if not self._join(closeness):
                break
        if best is not None:
            self.rows, self.centers, self._totals, self._labels = best
            del self.history[n_moves:]

    def _closeness(self, lengths: Array) -> tuple[Array, Array, Array]:
        """For each pair, by `min_distance` and by its gap (below 1 is close); and its slopes."""
        limits = self._limits
        due, gapless, slopes = np.full((3, self.k, self.k), np.inf)
        if limits.min_distance:
            due = lengths / limits.min_distance
        if limits.max_std is None or limits.min_distance is None:
            links = self._neighbors(lengths)
            shape = outline(self.rows, self._labels, self.centers, lengths, links)
            a, b = np.nonzero(links)
            gapless[a, b], slopes = _gap_ratios(shape, a, b, lengths[a, b]), shape.slopes
            if limits.max_std is not None:
                wide = self._joint_deviations(shape, a, b) > limits.max_std
                gapless[a[wide], b[wide]] = np.inf
        np.fill_diagonal(due, np.inf)
        return due, gapless, slopes

    def _neighbors(self, lengths: Array) -> Array:
        """A mask of the pairs that lie closest, for their radii."""
        radii = np.sqrt(self._totals.scatter / np.maximum(self._totals.weights, 1e-300))
        with np.errstate(all="ignore"):  # NaN sorts last
            reach = lengths / (radii + radii[:, None]) + np.diag(np.full(self.k, np.nan))
        links = np.zeros((self.k, self.k), bool)
        np.put_along_axis(links, np.argsort(reach, kind="stable")[:, :_NEIGHBORS], True, axis=1)
        np.fill_diagonal(links, False)
        return links | links.T

    def _join(self, closeness: Array) -> bool:
        """One step of merges. Say whether there was any."""
        limits, centers, weights = self._limits, self.centers.copy(), self._totals.weights
        most = min(limits.max_merges, self.k - limits.min_clusters, max(self.k // 4, 1))
        pairs = np.argwhere(np.triu(closeness < 1, 1))
        free, gone = np.ones(self.k, bool), list[int]()
        for a, b in pairs[np.argsort(closeness[pairs[:, 0], pairs[:, 1]], kind="stable")]:
            doubtful = closeness[a, b] > 1 / _DOUBT
            if len(gone) == most or (
                doubtful and len(gone) > self.k // _CLUSTERS_PER_DOUBTFUL_MERGE
            ):
                break
            if free[a] and free[b]:
                centers[a] += (centers[b] - centers[a]) * weights[b] / (weights[a] + weights[b])
                free[a] = free[b] = False
                gone.append(b)
        if gone:
            self._note("merge", len(gone), self.k - len(gone))
            self.settle(np.delete(centers, gone, axis=0))
        return bool(gone)

    def _joint_deviations(self, shape: Outline, a: Array, b: Array) -> Array:
        weights = self._totals.weights
        share = (weights[a] / (weights[a] + weights[b]))[:, None]
        within = share * shape.deviations[a] ** 2 + (1 - share) * shape.deviations[b] ** 2
        between = share * (1 - share) * (self.centers[a] - self.centers[b]) ** 2
        return np.sqrt(within + between).max(axis=1)

    def _note(self, move: str, count: int, k: int) -> None:
        self.history.append((self.round, move, count, k))


def _standing_apart(gapless: Array, slopes: Array, lengths: Array) -> tuple[float, float]:
    """The clusters' votes, and for want of those, the slopes along their spanning tree.

    A cluster whose gap is in doubt casts only part of a vote. The z-scores are pooled (Stouffer).
    """
    if len(lengths) == 1:
        return _ONE_CLOUD
    votes = np.log(gapless.min(axis=1).clip(1 / _DOUBT, _DOUBT)).sum() / np.log(_DOUBT)
    scores = np.nan_to_num([slopes[a, b] for _, a, b in spanning_tree(lengths)], posinf=0)
    pooled = scores.sum() / np.sqrt(len(scores))
    return max(float(votes), _ONE_CLOUD[0]), float(pooled)


def _gap_ratios(shape: Outline, a: Array, b: Array, lengths: Array) -> Array:
    """Each pair's distance over the least that would show a gap, raised if the density dips."""
    # A center errs toward its own rows. In many dimensions that alone would open a gap.
    errors = (shape.deviations**2).sum(axis=1) / np.maximum(shape.evidence - 1, 1)
    squared = np.maximum(lengths**2 - errors[a] - errors[b], 0)
    # The geometric mean keeps a cluster that has swallowed two groups from swallowing the rest.
    spread = np.sqrt(shape.toward[a, b] * shape.toward[b, a])
    least = spread * _NO_GAP * (1 + _LUCK / np.sqrt(shape.evidence[a] + shape.evidence[b]))
    slopes = np.clip(shape.slopes[a, b] / _CLEAR_SLOPE, -2, 2)
    with np.errstate(all="ignore"):
        return np.where(squared > 0, squared / lengths / least * _DOUBT**slopes, 0)
