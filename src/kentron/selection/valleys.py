"""Whether the rows thin out between neighboring clusters.

K-means cuts any cloud into pieces, and a skewed or long one into pieces that score well. But within
one cloud the density does not dip between two points. So count the rows in a tube through two
centers, around each center and in the valley between them, and test whether the valley has fewer.
Where groups overlap, `outline` sees more: whether the density falls from both centers inward.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kentron.algorithms.outlines import outline, separations, spanning_tree
from kentron.algorithms.rounding import with_values
from kentron.backends.points import Array
from kentron.selection.stand_in import StandIn

# Shares of the two clusters' rows that a tube holds. Small clusters need the wide one. In many
# dimensions that catches rows of other clusters, so the narrow one gets a try too.
_TUBES, _MANY_DIMENSIONS = (0.8, 0.5), 5
_DIP = 0.85  # a valley's density is below this share of the lower peak's
# In standard deviations. Overlapping clusters need the narrow peak, and tiny ones the wide.
_PEAKS, _FOOT = (1.0, 1.75), 2.5
# As shares of the distance between the two centers.
_NARROWEST_PEAK, _NARROWEST_VALLEY = 0.005, 0.25


class Valley(NamedTuple):
    """The z-scores of the two tests."""

    depth: float
    slopes: float


def valley_scores(data: StandIn, points: Array, centers: Array) -> Iterator[Valley]:
    """For each link of the centers' minimum spanning tree, the longest link first."""
    labels, distances, _ = data.rows.nearest(centers)
    sizes = np.bincount(labels, data.weights, len(centers))
    # Each row has drawn its center toward itself. In many dimensions that alone opens a valley.
    others = sizes[labels] - data.weights
    pulls = data.rows.inward(distances) ** 2 * (data.weights / np.where(others > 0, others, np.inf))
    tree = sorted(spanning_tree(separations(centers)), reverse=True)
    links = np.zeros((len(centers),) * 2, bool)
    for _, first, second in tree:
        links[first, second] = links[second, first] = True
    slopes = _slopes(data, points, centers, links)
    points, places = points - centers[0], centers - centers[0]
    if len(centers) <= points.shape[1]:
        # Directions in which no two centers differ would only blur the tube's wall.
        span = np.linalg.qr(places[1:].T)[0]
        points, places = points @ span, places @ span
    tubes = _TUBES if points.shape[1] >= _MANY_DIMENSIONS else _TUBES[:1]
    columns = np.ascontiguousarray(points.T)
    for length, first, second in tree:
        if length == 0 or sizes[first] == 0 or sizes[second] == 0:
            yield Valley(0.0, 0.0)
            continue
        offsets = (columns - places[first][:, None]) / length
        along = (places[second] - places[first]) / length @ offsets
        across = np.einsum("ij,ij->j", offsets, offsets) - along**2
        in_first, in_second = labels == first, labels == second
        along += pulls / length**2 * (in_first.view(np.int8) - in_second)
        members = np.sort(across[in_first | in_second])
        walls = [members[int(tube * len(members))] + _NARROWEST_PEAK**2 for tube in tubes]
        depth = max(_depth(data, along, across <= wall, in_first, in_second) for wall in walls)
        yield Valley(depth, slopes[first, second])


def split_score(data: StandIn, centers: Array, finer: Array) -> float:
    """The slopes between those `finer` centers that lie nearest to the same one of `centers`."""
    owners = separations(np.vstack([finer, centers]))[: len(finer), len(finer) :].argmin(axis=1)
    links = (owners == owners[:, None]) & ~np.eye(len(finer), dtype=bool)
    return float(_slopes(data, data.blurred, finer, links)[links].min())


def _slopes(data: StandIn, points: Array, centers: Array, links: Array) -> Array:
    rows = data.rows if points is data.points else with_values(data.rows, points)
    labels = data.rows.labels(centers)
    return outline(rows, labels, centers, separations(centers), links, data.repeats).slopes


def _depth(data: StandIn, along: Array, inside: Array, first: Array, second: Array) -> float:
    """`along` runs from 0 at the first center to 1 at the second. The rest are masks of rows."""
    weights = data.weights
    near, far = _spread(along[first], weights[first]), _spread(1 - along[second], weights[second])
    middle = min(max(near / (near + far), _NARROWEST_VALLEY), 1 - _NARROWEST_VALLEY)
    begin = min(_FOOT * near, middle - _NARROWEST_VALLEY / 2)
    end = max(1 - _FOOT * far, middle + _NARROWEST_VALLEY / 2)

    along, weights = along[inside], weights[inside]
    valley, scores = weights[(begin < along) & (along < end)], []
    for offsets, spread, room in (np.abs(along), near, begin), (np.abs(1 - along), far, 1 - end):
        reaches = {min(peak * spread, room) for peak in _PEAKS}
        scores.append(
            max(
                _z_score(weights[offsets <= reach], valley, 2 * reach / (end - begin), data.repeats)
                for reach in reaches
            )
        )
    return min(scores)


def _spread(offsets: Array, weights: Array) -> float:
    return max(math.sqrt(weights @ offsets**2 / weights.sum()), _NARROWEST_PEAK)


def _z_score(peak: Array, valley: Array, relative_width: float, repeats: float) -> float:
    """The signed root of the binomial likelihood ratio, for the weights of the rows in each."""
    in_peak, in_valley = peak.sum(), valley.sum()
    if in_peak + in_valley == 0:
        return 0.0
    # Uneven weights and repeated rows are less evidence than their number (Kish).
    one_row = repeats * (peak @ peak + valley @ valley) / (in_peak + in_valley)
    # The peak was placed on its rows, so the first of them proves nothing.
    counts = max(in_peak / one_row - 1, 0), in_valley / one_row
    chance = relative_width / (relative_width + _DIP)
    expected = sum(counts) * chance, sum(counts) * (1 - chance)
    gain = sum(
        seen * math.log(seen / due) for seen, due in zip(counts, expected, strict=True) if seen
    )
    return math.copysign(math.sqrt(2 * max(gain, 0)), counts[0] - expected[0])
