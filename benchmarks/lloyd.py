"""Twenty steps from the same start, through `fit`, against the fastest peer."""

from contextlib import nullcontext, suppress
from functools import partial

import faiss
import numpy as np
from sklearn import cluster
from threadpoolctl import ThreadpoolController

from benchmarks.harness import cases, heading, ms, race, row, summarize
from kentron import KMeans

STEPS = 20
SHAPES = [
    (10_000, 8, 5),
    (1_000_000, 3, 16),
    (1_000_000, 2, 100),
    (500_000, 16, 10),
    (200_000, 32, 100),
    (200_000, 128, 256),
]
PUBLIC = [("letter", 26), ("birch1", 100)]

ESTIMATORS = {
    "Kentron": KMeans,
    "scikit-learn": cluster.KMeans,
    "scikit-learn elkan": partial(cluster.KMeans, algorithm="elkan"),
}
with suppress(ImportError):  # it exists for x86 only
    from sklearnex.cluster import KMeans as IntelKMeans

    ESTIMATORS["sklearnex"] = IntelKMeans


# scikit-learn keeps BLAS to one thread inside its own threads. Version 1.10 does not once faiss's
# BLAS is loaded, and is then up to sixty times slower.
POOLED_BLAS = ThreadpoolController().select(threading_layer="pthreads")


def fit_estimator(estimator, X, start):
    with POOLED_BLAS.limit(limits=1) if estimator is not KMeans else nullcontext():
        return estimator(len(start), init=start, max_iter=STEPS, tol=0).fit(X)


def fit_faiss(X, start):
    model = faiss.Kmeans(X.shape[1], len(start), niter=STEPS, max_points_per_centroid=len(X))
    return model.train(X, init_centroids=start.astype(np.float32))


def run():
    columns = "Kentron", "Fastest peer", "Ratio", "Steps", "Inertia / scikit-learn's"
    heading("Twenty steps from the same start", "Data", "Type", *columns)
    ratios = []
    for name, rows, k in cases(SHAPES, PUBLIC):
        for dtype in "float32", "float64":
            X = rows.astype(dtype)
            start = X[np.random.default_rng(1).choice(len(X), k, replace=False)]
            fits = {key: partial(fit_estimator, cls, X, start) for key, cls in ESTIMATORS.items()}
            seconds, models = race({**fits, "faiss": partial(fit_faiss, X, start)}, rounds=2)
            ours = seconds.pop("Kentron")
            peer = min(seconds, key=seconds.get)
            ratios.append(seconds[peer] / ours)
            model = models["Kentron"]
            quality = f"{model.inertia_ / models['scikit-learn'].inertia_:.4f}"
            times = ms(ours), f"{peer}, {ms(seconds[peer])}", f"{ratios[-1]:.1f}x"
            row(name, dtype, *times, model.n_iter_, quality)
    summarize(ratios)
