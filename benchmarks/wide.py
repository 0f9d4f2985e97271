"""Twenty steps on wide rows, and on sparse text."""

from functools import partial
from itertools import chain

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy import sparse
from sklearn import cluster
from superkmeans import SuperKMeans

from benchmarks.harness import cases, documents, heading, ms, race, row, summarize
from benchmarks.lloyd import STEPS, fit_estimator, fit_faiss
from kentron import KMeans, kmeans_plusplus
from kentron.algorithms.kmeans import predict
from kentron.algorithms.sample import seedbed_for, stand_in
from kentron.algorithms.search import AUTO
from kentron.algorithms.seeding import plus_plus
from kentron.backends.local import as_points

SHAPES = [(50_000, 768, 1024), (200_000, 384, 4096), (60_000, 784, 10)]


def fit_super(X, k, steps=STEPS):
    """It takes no starting centers, but draws random rows too."""
    whole = {"sampling_fraction": 1.0, "max_points_per_cluster": len(X), "hierarchical": False}
    return SuperKMeans(k, X.shape[1], iters=steps, early_termination=False, **whole).train(X)


def seed_as_a_fit_does(X, k):
    rows, random = as_points(X, n_clusters=k), np.random.RandomState(0)
    plus_plus(seedbed_for(stand_in(rows, k, AUTO.sample, random), k, random), k, random)


def embeddings():
    """distilgpt2's token table, if the model hub can be reached."""
    try:
        path = hf_hub_download("distilbert/distilgpt2", "model.safetensors")
    except OSError:
        print("Skipped distilgpt2: it could not be downloaded.")
        return
    with safe_open(path, "numpy") as tensors:
        yield "distilgpt2, 50,257 x 768, k=1024", tensors.get_tensor("transformer.wte.weight"), 1024


def dense(name, X, k):
    start = X[np.random.default_rng(1).choice(len(X), k, replace=False)]
    fits = {
        "Kentron": partial(fit_estimator, KMeans, X, start),
        "SuperKMeans": partial(fit_super, X, k),
    }
    if X.size * k < 1e11:  # above this they take minutes
        fits["scikit-learn"] = partial(fit_estimator, cluster.KMeans, X, start)
        fits["faiss"] = partial(fit_faiss, X, start)
    seedings = {"default": partial(seed_as_a_fit_does, X, k), "all": partial(kmeans_plusplus, X, k)}
    seconds, found = race(fits | seedings, rounds=1)
    seeded = [ms(seconds.pop(name)) for name in seedings]
    ours, model = seconds.pop("Kentron"), found["Kentron"]
    peer = min(seconds, key=seconds.get)
    # Its own start shows only in its first step, so go on from there.
    level = KMeans(k, init=fit_super(X, k, 1), max_iter=STEPS - 1, tol=0).fit(X)
    quality = level.inertia_ / predict(X, found["SuperKMeans"]).inertia
    times = ms(ours), f"{peer}, {ms(seconds[peer])}", f"{seconds[peer] / ours:.1f}x"
    row(name, *times, model.n_iter_, f"{quality:.4f}", *seeded)
    return seconds[peer] / ours


def text():
    X = documents(100_000)
    start = X[np.random.default_rng(1).choice(X.shape[0], 100, replace=False)].toarray()
    fits = {cls: partial(fit_estimator, cls, X, start) for cls in (KMeans, cluster.KMeans)}
    seconds, found = race(fits, rounds=1)
    ours, theirs = seconds.values()
    heading("Twenty steps on sparse text", "Data", "Kentron", "scikit-learn", "Ratio", "Steps")
    steps = " and ".join(str(model.n_iter_) for model in found.values())
    row(
        "100,000 documents, 50,000 words, k=100",
        ms(ours),
        ms(theirs),
        f"{theirs / ours:.1f}x",
        steps,
    )


def run():
    for warm_up in np.eye(9, dtype=np.float32), sparse.eye_array(9).tocsr():
        KMeans(2, init=np.full((2, 9), [[0], [9]])).fit(warm_up)
    for k in 2, 40:
        kmeans_plusplus(np.eye(2000, dtype=np.float32), k)
    columns = "Kentron", "Fastest peer", "Ratio", "Steps", "Inertia / SuperKMeans's"
    heading("Twenty steps on wide float32 rows", "Data", *columns, "Seeding", "On all rows")
    inputs = chain(embeddings(), cases(SHAPES))
    summarize([dense(name, X.astype(np.float32), k) for name, X, k in inputs])
    text()
