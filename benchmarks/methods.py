"""Every other method on awkward input, as the ratio of its peer's time to its own."""

import time

import numpy as np
import pandas as pd
from k_means_constrained import KMeansConstrained
from sklearn import cluster, metrics
from tslearn.clustering import KernelKMeans

import kentron
from benchmarks.harness import heading, mixture, ms, row

K, SEED = 12, {"random_state": 0}


def inputs(n):
    """Yield a name, the rows, k, and the weights."""
    X, random = mixture(n, 10, K, seed=7), np.random.default_rng(7)
    yield "10 columns", X, K, None
    yield "float32 frame, weights", pd.DataFrame(X.astype("f4")), K, random.lognormal(size=n)
    yield "k=2", X, 2, None
    yield "k=100", X, 100, None
    yield "1 column", X[:, :1].copy(), K, None
    yield "sorted, Fortran order", np.asfortranarray(X[X[:, 0].argsort()]), K, None
    yield "300 distinct rows", X[random.integers(300, size=n)], K, None
    yield "uniform noise", random.random((n, 10)), K, None
    yield "a quarter of the rows, 200 columns", mixture(n // 4, 200, K, seed=7), K, None


def weighted(estimator, **options):
    return lambda X, k, weights: estimator(k, **SEED, **options).fit(X, sample_weight=weights)


def plain(estimator, **options):
    return lambda X, k, _: estimator(k, **SEED, **options).fit(np.asarray(X))


def limited(estimator):
    return lambda X, k, _: estimator(k, size_max=len(X) * 21 // (20 * k), n_init=1, **SEED).fit(X)


def scored(score):
    return lambda X, k, _: score(X, np.arange(len(X)) % k)


def inertia_loop(X, k, weights):
    return [weighted(cluster.KMeans)(X, each, weights) for each in range(1, 21)]


# Each is Kentron's call and its peer's.
MINI_BATCH = weighted(kentron.MiniBatchKMeans), weighted(cluster.MiniBatchKMeans)
SMALL = {
    "Mini-batch": MINI_BATCH,
    "Size limits": (limited(kentron.ConstrainedKMeans), limited(KMeansConstrained)),
    "RBF kernel": (plain(kentron.KernelKMeans), plain(KernelKMeans, kernel="rbf")),
    "Neighbors": (
        plain(kentron.KernelKMeans, kernel="neighbors"),
        plain(cluster.SpectralClustering, affinity="nearest_neighbors"),
    ),
    "Silhouette": (scored(kentron.silhouette_score), scored(metrics.silhouette_score)),
    "Elbow": (lambda X, k, weights: kentron.elbow(X, sample_weight=weights, **SEED), inertia_loop),
}
LARGE = {"Mini-batch": MINI_BATCH} | {
    name: (weighted(getattr(kentron, name)), None)
    for name in ("KMedians", "TrimmedKMeans", "ISODATA", "KernelKMeans")
}


def seconds(call, case):
    """The best of the calls in a twentieth of a second. The pause lets other threads rest."""
    time.sleep(0.1)
    best, ends = np.inf, time.perf_counter() + 0.05
    while (start := time.perf_counter()) < ends:
        call(*case)
        best = min(best, time.perf_counter() - start)
    return best


def table(n, methods):
    heading(f"{n:,} rows, k={K} unless stated", "Input", *methods)
    for name, X, k, weights in inputs(n):
        cells = []
        for ours, theirs in methods.values():
            ours(X[:200], 2, None)
            taken = seconds(ours, (X, k, weights))
            cells.append(
                f"{seconds(theirs, (X, k, weights)) / taken:.1f}x" if theirs else ms(taken)
            )
        row(name, *cells)


def run():
    table(2000, SMALL)
    table(100_000, LARGE)
