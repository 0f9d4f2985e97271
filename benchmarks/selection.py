"""Silhouettes and the choice of k against scikit-learn, and how often the choice is right."""

from functools import partial
from itertools import product

import numpy as np
from sklearn import cluster, metrics

from benchmarks.harness import cases, documents, heading, ms, public, race, row, summarize
from benchmarks.resources import peak_rate
from kentron import KMeans, choose_k, silhouette_samples
from kentron.backends.threads import count_threads
from kentron.kernels.simd import fma

LABELED = ("s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "d31", "r15")
SILHOUETTE_SHAPES = (
    (20_000, 16, 10),
    (20_000, 2, 100),
    (1000, 8, 5),
    (5000, 768, 10),
    (3000, 2000, 50),
    (1000, 8000, 5),
)
CLOUDS = {
    "Uniform": lambda random, shape: random.random(shape),
    "Gaussian": lambda random, shape: random.normal(size=shape),
    "Elongated": lambda random, shape: random.normal(size=shape) * np.geomspace(10, 1, shape[1]),
    "Skewed": lambda random, shape: random.lognormal(size=shape),
    "Heavy tails": lambda random, shape: random.standard_t(3, shape),
    "Whole numbers": lambda random, shape: random.integers(1, 8, shape),
}
ROWS, COLUMNS, GROUPS = (60, 400, 3000), (1, 2, 5, 20, 100), (2, 5, 12, 40)


def run():
    silhouettes()
    labeled_sets()
    generated_sets()


def silhouettes():
    """The last column is the time of one float64 multiply-add for each term of each pair."""
    columns = "Kentron", "scikit-learn", "Ratio", "Largest difference", "All pairs at the peak"
    heading("Silhouette", "Data", *columns)
    peak = peak_rate(np.float32, fma, 1) / 2 * count_threads(None)
    sets = [*cases(SILHOUETTE_SHAPES), ("3,000 texts, k=10", documents(3000), 10)]
    sets = [(name, X, KMeans(k, random_state=0).fit_predict(X)) for name, X, k in sets]
    (name, X, labels), (wide, rows, groups) = sets[0], sets[4]
    sets.insert(5, (f"{wide}, float32", rows.astype(np.float32), groups))
    sets.insert(1, (f"{name}, shuffled labels", X, np.random.default_rng(0).permutation(labels)))
    for name, X, labels in sets:
        scorers = {"ours": silhouette_samples, "theirs": metrics.silhouette_samples}
        seconds, found = race({key: partial(call, X, labels) for key, call in scorers.items()}, 2)
        ratio = seconds["theirs"] / seconds["ours"]
        difference = np.abs(found["ours"] - found["theirs"]).max()
        least = ms(X.size * X.shape[0] / 2 / peak) if X.size > 100 * X.shape[0] else ""
        row(name, *map(ms, seconds.values()), f"{ratio:.1f}x", f"{difference:.0e}", least)


def silhouette_loop(X, ks):
    def score(k):
        return metrics.silhouette_score(X, cluster.KMeans(k, random_state=0).fit_predict(X))

    return max((k for k in ks if k > 1), key=score)


def labeled_sets(names=LABELED):
    """The loop is handed the range that choose_k had to find for itself."""
    columns = "True k", "Range", "Kentron's k", "The loop's k", "Kentron", "The loop", "Ratio"
    heading("choose_k against a scikit-learn loop with silhouettes", "Data", *columns)
    ratios = []
    for name in names:
        if found := public(name):
            X, labels = found
            ours = partial(choose_k, X, random_state=0)
            ks = ours().table["k"].tolist()
            seconds, chosen = race({"ours": ours, "theirs": partial(silhouette_loop, X, ks)}, 2)
            ratios.append(seconds["theirs"] / seconds["ours"])
            answers = len(set(labels)), f"1 to {ks[-1]}", chosen["ours"].k, chosen["theirs"]
            row(name, *answers, *map(ms, seconds.values()), f"{ratios[-1]:.1f}x")
    if ratios:
        summarize(ratios)


def groups(random, shape, k, distance):
    """Gaussian groups of uneven size and unit spread, with centers at least `distance` apart."""
    centers, reach = np.zeros((1, shape[1])), distance / np.sqrt(2 * shape[1])
    while len(centers) < k:
        center = random.normal(size=shape[1]) * reach
        if np.linalg.norm(centers - center, axis=1).min() >= distance:
            centers = np.vstack([centers, center])
        else:
            reach *= 1.005
    shares = random.uniform(1, 3, k)
    return centers[random.choice(k, shape[0], p=shares / shares.sum())] + random.normal(size=shape)


def generated_sets():
    heading("choose_k on generated sets", "Data", *(f"Right at {n:,} rows" for n in ROWS))
    random = np.random.default_rng(0)

    def count(trials):
        right = [choose_k(X, random_state=random).k == k for X, k in trials]
        return f"{sum(right)} of {len(right)}"

    for name, draw in CLOUDS.items():
        cells = [count((draw(random, (n, d)), 1) for d in COLUMNS * 2) for n in ROWS]
        row(f"One cloud: {name.lower()}", *cells)
    for distance in 10, 6, 4.5, 3.5:
        shapes = [[((n, d), k) for d, k in product(COLUMNS, GROUPS) if 10 * k <= n] for n in ROWS]
        cells = [
            count((groups(random, shape, k, distance), k) for shape, k in column)
            for column in shapes
        ]
        row(f"2 to 40 groups, {distance} deviations apart", *cells)
