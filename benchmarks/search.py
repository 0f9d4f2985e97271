"""The default fit and the thorough one: how good, and how fast."""

import csv
from functools import partial

import numpy as np
from bkmeans import BKMeans
from sklearn import cluster, datasets

from benchmarks.harness import (
    SHARED,
    cases,
    geometric_mean,
    heading,
    ms,
    public,
    race,
    row,
    summarize,
)
from kentron import KMeans

SEEDS = range(3)
SMALL = {
    **{"s1": 15, "s3": 15, "a3": 50, "unbalance": 8, "d31": 31, "birch1": 100, "birch2": 100},
    **{"letter": 26, "segment": 7, "u1060": 100, "pcb3038": 50, "gr666": 50, "pendigits": 50},
    "iris": 10,
}
GENERATED = [(300, 5, 4), (2000, 50, 20), (8000, 3, 200), (30_000, 10, 12)]
LARGE = [(1_000_000, 2, 100), (200_000, 32, 100), (200_000, 128, 256)]


def inertias(estimator, X, k, seeds=SEEDS, **options):
    fits = (estimator(n_clusters=k, random_state=seed, **options).fit(X) for seed in seeds)
    return np.array([model.inertia_ for model in fits])


def race_defaults(X, k, seeds=SEEDS, rounds=3):
    estimators = {"ours": KMeans, "theirs": cluster.KMeans}
    fits = {name: partial(inertias, cls, X, k, seeds) for name, cls in estimators.items()}
    seconds, found = race(fits, rounds)
    return [total / len(seeds) for total in seconds.values()], found


def small(title, sets):
    columns = "Kentron", "bkmeans", "scikit-learn", "Kentron's time", "scikit-learn's", "Share"
    heading(f"{title}: mean excess over the best inertia seen", "Data", *columns)
    excesses, shares = [], []
    for name, X, k in sets:
        seconds, found = race_defaults(X, k)
        results = found["ours"], inertias(BKMeans, X, k), found["theirs"]
        best = min(np.min(results), inertias(KMeans, X, k, search="thorough").min())
        excesses.append([result.mean() / best - 1 for result in results])
        shares.append(seconds[0] / seconds[1])
        row(name, *(f"{e:.2%}" for e in excesses[-1]), *map(ms, seconds), f"{shares[-1]:.2f}")
    if shares:
        means = (f"{excess:.2%}" for excess in np.mean(excesses, axis=0))
        row("Mean", *means, "", "", f"{geometric_mean(shares):.2f}")


def large():
    heading(
        "Default fit on large data", "Data", "Kentron", "scikit-learn", "Ratio", "Inertia ratio"
    )
    pixels = datasets.load_sample_image("china.jpg").reshape(-1, 3) / 255
    KMeans(8).fit(pixels), KMeans(40).fit(np.eye(2000))  # compile both kinds of seeding
    ratios = []
    for name, X, k in [*cases(LARGE), ("photograph, 273,280 x 3, k=64", pixels, 64)]:
        seconds, found = race_defaults(X, k, seeds=range(2), rounds=1)
        ratios.append(seconds[1] / seconds[0])
        quality = found["ours"].mean() / found["theirs"].mean()
        row(name, *map(ms, seconds), f"{ratios[-1]:.1f}x", f"{quality:.4f}")
    summarize(ratios)


def thorough():
    if not (SHARED / "best_known.csv").exists():
        return
    excesses, shares = [], []
    with open(SHARED / "best_known.csv") as file:
        for case in csv.DictReader(file):
            X, k = public(case["dataset"])[0], int(case["k"])
            ours = partial(inertias, KMeans, X, k, [0], search="thorough")
            theirs = partial(inertias, cluster.KMeans, X, k, [0], n_init=100)
            seconds, found = race({"ours": ours, "theirs": theirs}, rounds=1)
            excesses.append([found[name][0] / float(case["objective"]) - 1 for name in found])
            shares.append(seconds["ours"] / seconds["theirs"])
    heading("Against the best known optima", "Fit", "Within 0.1%", "Worst")
    for name, excess in zip(
        ('search="thorough"', "n_init=100"), np.transpose(excesses), strict=True
    ):
        row(name, f"{(excess <= 0.001).sum()} of {len(excess)}", f"{excess.max():.2%}")
    print(f"\nShare of n_init=100's time: {geometric_mean(shares):.2f}, at most {max(shares):.2f}.")


def run():
    small("Public sets", cases([], SMALL.items()))
    small("Generated sets", cases(GENERATED))
    large()
    thorough()
