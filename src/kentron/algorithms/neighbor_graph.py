"""Kernel k-means on a graph of nearest neighbors, which lowers its normalized cut.

With affinities A and degrees D, the kernel is D^-1 (D + A) D^-1 and the weights are the degrees
(Dhillon, Guan and Kulis, 2004). D + A is the incidence matrix times its transpose, so that kernel
has sparse coordinates, one for each link, and plain k-means runs on them.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from scipy.spatial import KDTree

from kentron.algorithms import kmeans
from kentron.backends.local import as_points
from kentron.backends.points import Array
from kentron.backends.threads import count_threads

_NEIGHBORS, _SCALING_NEIGHBOR = 10, 3
_WEAKEST_LINK = 1e-9  # so that an outlier still belongs with its neighbors
_MOST_COLUMNS_IN_A_TREE, _BLOCK = 12, 512
_MOST_NODES_DENSE = 200
_SHIFT = 1e-9
_SPARE_VECTORS, _FILTER_ROUNDS, _FILTER_DEGREE = 4, 4, 16
_SETTLED = 0.1  # the largest residual, as a share of the largest eigenvalue found
_LEAST_CUTOFF = 0.01  # below it, a filter of that degree tells no eigenvalues apart
# A few weak links can blur the eigenvectors, so a second start comes from a sharper graph.
_POWERS = (1, 2)


def cut(
    nodes: Array, weights: Array, k: int, random: np.random.RandomState, n_jobs: int | None
) -> tuple[Array, Array]:
    """For distinct rows of positive weight: their labels, and their distances in the kernel."""
    n = len(nodes)
    if n <= k:
        return np.arange(n), np.zeros(n)
    nodes = nodes - nodes[0]
    nodes = np.ldexp(nodes, -np.frexp(np.abs(nodes).max())[1])
    graph = _graph(nodes, n_jobs)
    affinities = _weigh(graph, weights, 1)
    degrees = affinities.sum(axis=1)
    n_parts, parts = connected_components(affinities, directed=False)
    if n_parts >= k:
        labels = _join_parts(nodes, weights, parts, k)
    else:
        graphs, is_flat = (_weigh(graph, weights, power) for power in _POWERS), nodes.shape[1] <= 3
        starts = (_spectral(each, parts, k, is_flat, random, n_jobs) for each in graphs)
        labels = min(starts, key=lambda labels: _normalized_cut(affinities, degrees, labels))

    links = sparse.triu(affinities, 1).tocoo()
    ends, numbers = np.concatenate([links.row, links.col]), np.tile(np.arange(links.nnz), 2)
    values = np.tile(np.sqrt(links.data), 2) / degrees[ends]
    features = sparse.csr_array((values, (ends.astype(np.int32), numbers.astype(np.int32))))
    shares = degrees / np.bincount(labels, degrees)[labels]
    start = sparse.csr_array((shares, (labels, np.arange(n))), (k, n)) @ features
    found = kmeans.fit(
        features, k, init=start.toarray(), sample_weight=degrees, tol=0, n_jobs=n_jobs
    )
    return found.labels, found.distances


def _graph(nodes: Array, n_jobs: int | None) -> Any:
    """Each link is scaled by the neighborhoods at its ends (Zelnik-Manor and Perona, 2004)."""
    n, count = len(nodes), min(_NEIGHBORS, len(nodes) - 1)
    distances, others = _neighbors(nodes, count, n_jobs)
    scales = np.maximum(distances[:, min(_SCALING_NEIGHBOR, count) - 1], 1e-150)
    values = np.exp(-(distances / scales[:, None]) * (distances / scales[others]))
    values = np.maximum(values, _WEAKEST_LINK)
    graph = sparse.csr_array((values.ravel(), others.ravel(), np.arange(n + 1) * count), (n, n))
    return graph.maximum(graph.T)


def _weigh(graph: Any, weights: Array, power: int) -> Any:
    """A link counts for the geometric mean of the weights at its ends."""
    roots = sparse.diags_array(np.sqrt(np.maximum(weights / weights.max(), _WEAKEST_LINK)))
    graph = graph.copy()
    graph.data = np.maximum(graph.data**power, _WEAKEST_LINK)
    return roots @ graph @ roots


def _normalized_cut(affinities: Any, degrees: Array, labels: Array) -> float:
    links = affinities.tocoo()
    crossing = labels[links.row] != labels[links.col]
    return float((links.data / np.bincount(labels, degrees)[labels[links.row]])[crossing].sum())


def _spectral(
    affinities: Any,
    parts: Array,
    k: int,
    is_flat: bool,
    random: np.random.RandomState,
    n_jobs: int | None,
) -> Array:
    """Labels from the directions of the leading eigenvectors (Ng, Jordan and Weiss, 2001)."""
    degrees = affinities.sum(axis=1)
    places = _leading_eigenvectors(affinities, degrees, parts, k, is_flat, random)
    places /= np.maximum(np.linalg.norm(places, axis=1, keepdims=True), 1e-300)
    return kmeans.fit(places, k, sample_weight=degrees, random_state=random, n_jobs=n_jobs).labels


def _neighbors(nodes: Array, count: int, n_jobs: int | None) -> tuple[Array, Array]:
    """The distances to each node's nearest others, rising, and their numbers."""
    if nodes.shape[1] <= _MOST_COLUMNS_IN_A_TREE:
        distances, others = KDTree(nodes).query(nodes, count + 1, workers=count_threads(n_jobs))
        return distances[:, 1:], others[:, 1:]
    distances, others = np.empty((len(nodes), count)), np.empty((len(nodes), count), np.intp)
    for start in range(0, len(nodes), _BLOCK):
        block = slice(start, start + _BLOCK)
        table = as_points(nodes[block], n_clusters=len(nodes), n_jobs=n_jobs).all_distances(nodes)
        np.fill_diagonal(table[:, block], np.inf)
        near = np.sort(np.argpartition(table, count - 1)[:, :count])
        order = np.argsort(np.take_along_axis(table, near, 1), kind="stable")
        others[block] = np.take_along_axis(near, order, 1)
        distances[block] = np.take_along_axis(table, others[block], 1)
    return distances, others


def _join_parts(nodes: Array, weights: Array, parts: Array, k: int) -> Array:
    """Any `k` unions of unlinked parts have a cut of zero. Join the lightest to its nearest."""
    sizes = np.bincount(parts, weights)
    for _ in range(len(sizes) - k):
        lightest = sizes.argmin()
        inside = parts == lightest
        near = kmeans.predict(nodes[~inside], nodes[inside], n_jobs=1).distances.argmin()
        heir = parts[~inside][near]
        parts[inside], sizes[heir], sizes[lightest] = heir, sizes[heir] + sizes[lightest], np.inf
    return np.unique(parts, return_inverse=True)[1]


def _leading_eigenvectors(
    affinities: Any,
    degrees: Array,
    parts: Array,
    k: int,
    is_flat: bool,
    random: np.random.RandomState,
) -> Array:
    """Of the normalized affinities. Each unlinked part gives one, which is known beforehand."""
    n, roots = len(degrees), np.sqrt(degrees)
    scaling = sparse.diags_array(1 / roots)
    laplacian = sparse.eye_array(n) * (1 + _SHIFT) - scaling @ affinities @ scaling
    if n <= max(_MOST_NODES_DENSE, 4 * k):
        return linalg.eigh(laplacian.toarray(), subset_by_index=(0, k - 1))[1]
    if not is_flat and (found := _filtered_eigenvectors(laplacian, k, random)) is not None:
        return found
    known = np.zeros((n, parts.max() + 1))
    known[np.arange(n), parts] = roots / np.sqrt(np.bincount(parts, degrees))[parts]
    # Long, thin clusters give eigenvalues too close to tell apart, but their inverses are not.
    factors = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})

    def invert(vector: Array) -> Array:
        solved = factors.solve(vector - known @ (known.T @ vector))
        return solved - known @ (known.T @ solved)

    inverse = LinearOperator((n, n), invert, dtype=np.float64)
    found = eigsh(inverse, k - known.shape[1], v0=random.uniform(-1, 1, n), tol=1e-6)[1]
    return np.hstack([known, found])


def _filtered_eigenvectors(laplacian: Any, k: int, random: np.random.RandomState) -> Array | None:
    """By subspace iteration with Chebyshev's polynomials, or None if that does not settle.

    It settles on the graph of a cloud in many dimensions, whose factors would be nearly dense.
    """
    n = laplacian.shape[0]
    vectors, cutoff = random.uniform(-1, 1, (n, k + _SPARE_VECTORS + k // 4)), 0.3
    for _ in range(_FILTER_ROUNDS):
        # Eigenvalues from the cutoff to 2 are mapped into [-1, 1], where the polynomial is small.
        mapped = (sparse.eye_array(n) * (2 + cutoff) - 2 * laplacian) * (2 / (2 - cutoff))
        before, vectors = vectors, mapped @ vectors / 2
        for _ in range(_FILTER_DEGREE - 1):
            before, vectors = vectors, mapped @ vectors - before
        vectors = linalg.qr(vectors, mode="economic")[0]
        values, turns = linalg.eigh(vectors.T @ (laplacian @ vectors))
        vectors, cutoff = vectors @ turns, min(values[-1], 1)
        if cutoff < _LEAST_CUTOFF:
            break
        residuals = laplacian @ vectors[:, :k] - vectors[:, :k] * values[:k]
        if np.linalg.norm(residuals, axis=0).max() <= _SETTLED * cutoff:
            return vectors[:, :k]
    return None
