"""Greedy k-means++ against scikit-learn's, with the same seed."""

from functools import partial

import numpy as np
from sklearn import cluster

from benchmarks.harness import cases, heading, ms, race, row, summarize
from benchmarks.lloyd import PUBLIC, SHAPES
from kentron import kmeans_plusplus


def run():
    heading("k-means++", "Data", "Type", "Kentron", "scikit-learn", "Ratio", "Same rows")
    ratios = []
    for name, rows, k in cases(SHAPES, PUBLIC):
        for dtype in "float32", "float64":
            X = rows.astype(dtype)
            seeders = {"ours": kmeans_plusplus, "theirs": cluster.kmeans_plusplus}
            calls = {key: partial(seeder, X, k, random_state=0) for key, seeder in seeders.items()}
            seconds, found = race(calls, rounds=2)
            ratios.append(seconds["theirs"] / seconds["ours"])
            same = "yes" if np.array_equal(found["ours"][1], found["theirs"][1]) else "no"
            row(name, dtype, *map(ms, seconds.values()), f"{ratios[-1]:.1f}x", same)
    summarize(ratios)
