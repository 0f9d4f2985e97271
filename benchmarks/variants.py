"""The variants that are rules over the one loop, each beside its peer."""

import time
from functools import partial

import faiss
import numpy as np
import pandas as pd
from k_means_constrained import KMeansConstrained
from kmodes import kmodes, kprototypes

from benchmarks.harness import cases, heading, mixture, ms, race, row, summarize
from kentron import ConstrainedKMeans, KMeans, KMedians, KPrototypes, SphericalKMeans

STEPS = 20


def some_rows(X, k):
    return X[np.random.default_rng(1).choice(len(X), k, replace=False)]


def against_slow_peer(ours, theirs):
    """Both times and models. One run of such a peer takes seconds, so it gets just one."""
    ours()
    seconds, models = race({"Kentron": ours}, rounds=2)
    start = time.perf_counter()
    peer = theirs()
    return seconds["Kentron"], time.perf_counter() - start, models["Kentron"], peer


def fit_faiss(X, start):
    """It leaves the rows to its caller to normalize, and that is not timed."""
    options = {"niter": STEPS, "spherical": True, "max_points_per_centroid": len(X)}
    model = faiss.Kmeans(X.shape[1], len(start), **options)
    model.train(X, init_centroids=start)
    return model.centroids


def spherical():
    title = "Spherical k-means: twenty steps from the same start, in float32"
    heading(title, "Data", "Kentron", "faiss", "Ratio", "Steps", "Cost / faiss's")
    shapes = [(500_000, 16, 10), (200_000, 32, 100), (100_000, 128, 256), (20_000, 768, 100)]
    ratios = []
    for name, X, k in cases(shapes, [("letter", 26)]):
        X = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
        start = some_rows(X, k)
        model = SphericalKMeans(k, init=start, max_iter=STEPS, tol=0)
        fits = {"Kentron": partial(model.fit, X), "faiss": partial(fit_faiss, X, start)}
        seconds, found = race(fits, rounds=2)
        ratios.append(seconds["faiss"] / seconds["Kentron"])
        cost = (1 - (X @ found["faiss"].T).max(axis=1)).sum(dtype=float)
        quality = f"{model.inertia_ / cost:.4f}"
        row(name, *map(ms, seconds.values()), f"{ratios[-1]:.1f}x", model.n_iter_, quality)
    summarize(ratios)


def medians():
    title = "A k-medians step beside an unpruned k-means step: the mean of the first twenty"
    heading(title, "Data", "Type", "K-medians", "K-means", "Cost ratio")
    shapes = [(10_000, 8, 5), (1_000_000, 3, 16), (500_000, 16, 10), (200_000, 32, 100)]
    ratios = []
    for name, rows, k in cases([*shapes, (50_000, 128, 256)], [("letter", 26), ("birch1", 100)]):
        for dtype in "float32", "float64":
            X = rows.astype(dtype)
            run = {"init": some_rows(X, k), "max_iter": STEPS, "tol": 0}
            models = KMedians(k, **run), KMeans(k, **run, precompute_distances=False)
            seconds, _ = race({model: partial(model.fit, X) for model in models}, rounds=2)
            steps = [seconds[model] / model.n_iter_ for model in models]
            ratios.append(steps[0] / steps[1])
            row(name, dtype, *map(ms, steps), f"{ratios[-1]:.1f}")
    print(f"\nThe largest ratio is {max(ratios):.1f}.")


def survey(n, n_numbers, n_categories, k):
    """A data frame whose categories are text, cut from more columns of the same groups."""
    X = mixture(n, n_numbers + n_categories, k)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    table = pd.DataFrame(X).add_prefix("column ")
    for name in table.columns[n_numbers:]:
        table[name] = np.array(list("abcde"))[np.digitize(table[name], [-1, -0.3, 0.3, 1])]
    return table


def prototypes():
    title = "K-prototypes and k-modes: a whole fit from a data frame, with one start"
    heading(title, "Data", "Kentron", "kmodes", "Ratio", "Cost / kmodes'")
    ratios = []
    shapes = (2000, 4, 4, 5), (10_000, 6, 4, 8), (5000, 0, 12, 10), (50_000, 0, 12, 10)
    for n, n_numbers, n_categories, k in shapes:
        table, gamma = survey(n, n_numbers, n_categories, k), 0.5 if n_numbers else 1
        ours = partial(KPrototypes(k, gamma=gamma, random_state=0).fit, table)
        theirs = partial(kmodes.KModes(k, n_init=1, random_state=0).fit, table)
        if n_numbers:
            peer = kprototypes.KPrototypes(k, gamma=gamma, n_init=1, random_state=0)
            theirs = partial(peer.fit, table, categorical=list(range(n_numbers, table.shape[1])))
        quick, slow, model, peer = against_slow_peer(ours, theirs)
        ratios.append(slow / quick)
        name = f"{n:,} rows, {n_numbers} numbers, {n_categories} categories, k={k}"
        row(name, ms(quick), ms(slow), f"{ratios[-1]:.0f}x", f"{model.inertia_ / peer.cost_:.4f}")
    summarize(ratios)


def constrained():
    title = "Size limits: a whole fit with one start"
    heading(title, "Data", "Sizes", "Kentron", "k-means-constrained", "Ratio", "Inertia / its")
    ratios = []
    for name, X, k in cases([(1000, 2, 5), (10_000, 8, 10), (5000, 32, 40)], [("s1", 15)]):
        for slack in 0.1, 0:
            low, high = int(len(X) / k * (1 - slack)), int(np.ceil(len(X) / k * (1 + slack)))
            options = {"size_min": low, "size_max": high, "n_init": 1, "random_state": 0}
            fits = (
                partial(cls(k, **options).fit, X) for cls in (ConstrainedKMeans, KMeansConstrained)
            )
            quick, slow, model, peer = against_slow_peer(*fits)
            ratios.append(slow / quick)
            quality = f"{model.inertia_ / peer.inertia_:.4f}"
            row(name, f"{low} to {high}", ms(quick), ms(slow), f"{ratios[-1]:.0f}x", quality)
    summarize(ratios)


def run():
    spherical()
    medians()
    prototypes()
    constrained()
