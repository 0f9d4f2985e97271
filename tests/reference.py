"""Textbook k-means in float64 NumPy, which the engine must match."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def squared_distances(X, centers):
    return ((np.asarray(X, float)[:, None] - np.asarray(centers, float)) ** 2).sum(axis=2)


def nearest(X, centers):
    return squared_distances(X, centers).argmin(axis=1)


def lloyd(X, centers, n_steps, weights=None):
    """The centers after `n_steps`."""
    X, centers = np.asarray(X, float), np.array(centers, float)
    weights = np.ones(len(X)) if weights is None else weights
    X, weights = X[weights > 0], weights[weights > 0]
    for _ in range(n_steps):
        labels = refill(squared_distances(X, centers))
        for cluster in np.unique(labels):
            mine = labels == cluster
            centers[cluster] = (X[mine] * weights[mine, None]).sum(axis=0) / weights[mine].sum()
    return centers


def refill(squared):
    """The nearest centers, but each empty cluster takes the farthest row that can be spared."""
    labels, least = squared.argmin(axis=1), squared.min(axis=1)
    empty = sorted(set(range(squared.shape[1])) - set(labels))
    for row in np.argsort(-least, kind="stable"):
        if empty and least[row] > 0 and (labels == labels[row]).sum() > 1:
            labels[row] = empty.pop(0)
    return labels


def mixture(n, d, k, seed=0, apart=3.0):
    """Overlapping groups of uneven size."""
    random = np.random.default_rng(seed)
    groups = random.choice(k, n, p=random.dirichlet(np.full(k, 3.0)))
    return apart * random.normal(size=(k, d))[groups] + random.normal(size=(n, d))


def assert_textbook_fit(model, X, start, n_steps, weights, fetch=np.asarray):
    """`model` took `n_steps` from `start`. `fetch` brings its results to NumPy."""
    resolution = 64 * np.finfo(X.dtype).eps * abs(X).max()
    assert_allclose(model.cluster_centers_, lloyd(X, start, n_steps, weights), 0, resolution)
    squared = squared_distances(X, model.cluster_centers_)
    assert_array_equal(fetch(model.labels_), squared.argmin(axis=1))
    assert_allclose(fetch(model.distances_) ** 2, squared.min(axis=1), rtol=1e-12)
    costs = squared.min(axis=1) * (1 if weights is None else weights)
    assert model.inertia_ == pytest.approx(costs.sum(), rel=1e-12, abs=0)


def assert_same_fit(model, other):
    np.testing.assert_array_equal(model.labels_, other.labels_)
    np.testing.assert_array_equal(model.cluster_centers_, other.cluster_centers_)
    np.testing.assert_array_equal(model.distances_, other.distances_)
    assert (model.inertia_, model.n_iter_) == (other.inertia_, other.n_iter_)
