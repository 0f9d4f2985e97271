"""Every call on small and large input, and fits on awkward input, against scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import load_digits

from benchmarks.harness import documents, heading, mixture, ms, race, row, summarize
from kentron import KMeans

ESTIMATORS = KMeans, cluster.KMeans


def compare(name, ours, theirs):
    seconds = race({"ours": ours, "theirs": theirs}, rounds=2)[0]
    ratio = seconds["theirs"] / seconds["ours"]
    row(name, *map(ms, seconds.values()), f"{ratio:.1f}x")
    return ratio


def steps(estimator, X, start, weights=None):
    return estimator(len(start), init=start, max_iter=10, tol=0).fit(X, sample_weight=weights)


def thin(n, d, per_row):
    return sparse.random_array((n, d), density=per_row / d, format="csr", rng=0)


def calls():
    heading("Calls", "Call", "Kentron", "scikit-learn", "Ratio")
    ratios = []
    inputs = {
        "1 x 12, k=8": (mixture(300, 12, 8, 5), 8, 1),
        "300 x 12, k=8": (mixture(300, 12, 8, 5), 8, 300),
        "400,000 x 12, k=8": (mixture(400_000, 12, 8, 5), 8, None),
        "50,000 x 96 float32, k=200": (mixture(50_000, 96, 200, 5).astype(np.float32), 200, None),
        "sparse 30,000 x 20,000, k=40": (thin(30_000, 20_000, 60), 40, None),
    }
    for name, (X, k, n_asked) in inputs.items():
        start = X[:k].toarray() if sparse.issparse(X) else X[:k]
        models = [steps(estimator, X, start) for estimator in ESTIMATORS]
        for method in "predict", "transform", "score":
            asks = (partial(getattr(model, method), X[:n_asked]) for model in models)
            ratios.append(compare(f"{method}, {name}", *asks))
    X = inputs["300 x 12, k=8"][0]
    for name, options in ("default fit", {}), ("fit from given centers", {"init": X[:8]}):
        fits = (partial(estimator(8, random_state=0, **options).fit, X) for estimator in ESTIMATORS)
        ratios.append(compare(f"{name}, 300 x 12, k=8", *fits))
    summarize(ratios)


def awkward_inputs():
    random = np.random.default_rng(5)
    X = mixture(300_000, 12, 20, 5)
    yield "Fortran order", np.asfortranarray(X), 20, None
    yield "pandas frame", pd.DataFrame(X), 20, None
    yield "Polars frame", pl.DataFrame(X), 20, None
    yield "weights", X, 20, random.random(len(X))
    yield "sorted rows", X[np.argsort(X[:, 0])], 20, None
    yield "500 distinct rows", X[random.integers(500, size=len(X))], 20, None
    yield "uniform noise", random.random(X.shape), 20, None
    yield "k=2", X, 2, None
    yield "1 column", X[:, :1].copy(), 20, None
    yield "uint8", np.clip(X * 20 + 128, 0, 255).astype(np.uint8), 20, None
    yield "float16", X.astype(np.float16), 20, None
    yield "100,000 x 3 float32, k=10,000", mixture(100_000, 3, 50).astype(np.float32), 10_000, None
    yield "40,000 x 200 float32 noise, k=300", random.random((40_000, 200), np.float32), 300, None
    yield "40,000 x 200 float32 noise, k=30", random.random((40_000, 200), np.float32), 30, None
    yield "500 x 20,000, k=5", mixture(500, 20_000, 5), 5, None
    yield "sparse 100,000 x 2,000, k=4", thin(100_000, 2000, 20), 4, None


def awkward():
    title = "Ten steps from the same start (300,000 x 12 and k=20, unless stated)"
    heading(title, "Input", "Kentron", "scikit-learn", "Ratio")
    ratios = []
    for name, X, k, weights in awkward_inputs():
        some = np.random.default_rng(1).choice(X.shape[0], k, replace=False)
        start = X[some].toarray() if sparse.issparse(X) else np.asarray(X)[some].astype(float)
        fits = (partial(steps, estimator, X, start, weights) for estimator in ESTIMATORS)
        ratios.append(compare(name, *fits))
    summarize(ratios)


def everyday_inputs():
    random = np.random.default_rng(77)
    yield "50 x 3 noise, k=3", random.normal(size=(50, 3)), 3
    yield "digits, 1,797 x 64, k=10", load_digits().data, 10
    yield "200 x 5,000, k=4", mixture(200, 5000, 4, 2), 4
    yield "5,000 x 300 noise, k=10", random.normal(size=(5000, 300)), 10
    yield "10,000 x 784 float32, k=10", mixture(10_000, 784, 10, 3).astype(np.float32), 10
    yield "30,000 x 2, k=3,000", mixture(30_000, 2, 40, 1), 3000
    yield "100,000 x 40, k=2", mixture(100_000, 40, 3, 9), 2
    yield "200,000 x 1 skewed, k=6", random.lognormal(size=(200_000, 1)), 6
    yield "5,000 documents, 10,000 words, k=20", documents(5000, 10_000, 20), 20
    yield "20,000 documents, 30,000 words, k=5", documents(20_000, 30_000, 20), 5
    yield "3,000 documents, hashed to 262,144, k=10", documents(3000, 2**18, 10), 10


def default_fits():
    columns = "Kentron", "scikit-learn", "Ratio", "Inertia ratio", 'With search="off"'
    heading("Default fits", "Data", *columns, "Against n_init=10", "Inertia ratio")
    makers = (
        KMeans,
        cluster.KMeans,
        partial(KMeans, search="off"),
        partial(cluster.KMeans, n_init=10),
    )
    for name, X, k in everyday_inputs():
        fits = {make: partial(make(k, random_state=1).fit, X) for make in makers}
        seconds, models = race(fits, rounds=2)
        (ours, theirs, plain, tenfold), (model, peer, _, best) = seconds.values(), models.values()
        once = (
            ms(ours),
            ms(theirs),
            f"{theirs / ours:.1f}x",
            f"{model.inertia_ / peer.inertia_:.4f}",
        )
        ten_times = f"{tenfold / ours:.1f}x", f"{model.inertia_ / best.inertia_:.4f}"
        row(name, *once, f"{theirs / plain:.1f}x", *ten_times)


def run():
    calls()
    awkward()
    default_fits()
