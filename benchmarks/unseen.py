"""Every `KMeans` call on shapes drawn at random, against scikit-learn."""

import warnings
from collections import defaultdict
from functools import partial

import numpy as np
from scipy import sparse
from sklearn import cluster

import kentron
from benchmarks.calls import steps
from benchmarks.harness import documents, geometric_mean, heading, mixture, race, row

N_DENSE, N_SPARSE = 32, 16


def between(random, low, high):
    """Even in the logarithm."""
    return int(np.exp(random.uniform(np.log(low), np.log(high))))


def dense(random):
    while True:
        n, d, k = between(random, 50, 500_000), between(random, 1, 10_000), between(random, 2, 500)
        if 4 * k <= n and n * d < 1.5e7 and n * d * k < 5e8:
            is_noise = random.random() < 1 / 3
            return random.random((n, d)) if is_noise else mixture(n, d, k, n), k


def text(random):
    n, n_words, k = (
        between(random, 300, 50_000),
        between(random, 300, 100_000),
        between(random, 2, 70),
    )
    X = documents(n, n_words, max(k, 5), between(random, 6, 160))
    return X[:, np.unique(X.indices)], k  # a vocabulary has no unused words


def calls(library, X, start):
    model, k = steps(library.KMeans, X, start), len(start)
    plain = {"search": "off"} if library is kentron else {}
    return {
        "Ten steps": partial(steps, library.KMeans, X, start),
        **{name: partial(getattr(model, name), X) for name in ("predict", "transform", "score")},
        "kmeans_plusplus": partial(library.kmeans_plusplus, X, k, random_state=0),
        "Fit with no search": partial(library.KMeans(k, random_state=0, **plain).fit, X),
        "Default fit": partial(library.KMeans(k, random_state=0).fit, X),
    }


def table(kind, draw, count):
    """Print the times, and return the inertia ratios of the last call, the default fit."""
    random, found = np.random.default_rng(104), defaultdict(list)
    inertias = []
    for number in range(count):
        X, k = draw(random)
        X = X.astype(("float32", "float64")[number % 2])
        start = X[random.choice(X.shape[0], k, replace=False)]
        start = start.toarray() if sparse.issparse(X) else start
        ours, theirs = calls(kentron, X, start), calls(cluster, X, start)
        for name in ours:
            ours[name]()  # compile
            seconds, results = race({"ours": ours[name], "theirs": theirs[name]}, rounds=1)
            case = f"{X.shape[0]:,} x {X.shape[1]:,} {X.dtype}, k={k}"
            found[name].append((seconds["theirs"] / seconds["ours"], case))
        inertias.append(results["ours"].inertia_ / results["theirs"].inertia_)
    for name, results in found.items():
        ratios, (least, case) = np.array([ratio for ratio, _ in results]), min(results)
        counts = (f"{(ratios < bar).sum()} of {count}" for bar in (2, 1))
        row(kind, name, f"{geometric_mean(ratios):.1f}x", *counts, f"{least:.1f}x on {case}")
    return inertias


def run():
    warnings.filterwarnings("ignore", "Number of distinct clusters")
    heading("Random shapes", "Rows", "Call", "Mean ratio", "Under 2x", "Slower", "Worst")
    inertias = {"dense": table("dense", dense, N_DENSE), "text": table("text", text, N_SPARSE)}
    heading("The default fit's inertia over scikit-learn's", "Rows", "Mean", "Least", "Most")
    for kind, ratios in inertias.items():
        row(kind, *(f"{pick(ratios):.4f}" for pick in (geometric_mean, min, max)))
