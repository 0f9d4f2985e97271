"""Steps from the same start on a GPU, through `fit`; and the CPU engine on that machine's cores."""

import os
import time
from contextlib import suppress
from functools import partial

import numpy as np

from benchmarks.harness import heading, mixture, ms, row, summarize
from kentron import KMeans
from kentron.backends.opening import check_device

ROUNDS, STEPS = 3, (20, 100)
SHAPES = [
    (20_000_000, 16, 64, "float32"),
    (4_000_000, 64, 256, "float32"),
    (4_000_000, 128, 1024, "float32"),
    (8_000_000, 128, 1024, "float16"),
    (2_000_000, 768, 4096, "float16"),
    (50_000_000, 3, 16, "float32"),
]
CPU_SHAPES = [(10_000_000, 3, 16), (2_000_000, 32, 100), (1_000_000, 128, 256)]
_CHECKED_ROWS = 50_000


def kentron(X, start, n_steps, n_jobs=None):
    model = KMeans(len(start), init=start, max_iter=n_steps, tol=0, n_jobs=n_jobs).fit(X)
    return model.cluster_centers_, model.labels_, model.n_iter_


def peers():
    """Those that are installed. Each returns its centers and its labels."""

    def by_flashlib(X, start, n_steps):
        labels, centers, _ = flash_kmeans(
            X, len(start), max_iters=n_steps, tol=0.0, init_centroids=start.clone()
        )
        return centers, labels

    def by_flash_kmeans(X, start, n_steps):
        labels, centers, _ = batch_kmeans_Euclid(
            X[None], len(start), max_iters=n_steps, tol=0.0, init_centroids=start.clone()
        )
        return centers[0], labels[0]

    found = {}
    with suppress(ImportError):
        from flashlib.primitives.kmeans import flash_kmeans

        found["flashlib"] = by_flashlib
    with suppress(ImportError):
        from flash_kmeans import batch_kmeans_Euclid

        found["flash-kmeans"] = by_flash_kmeans
    return found


def best_time(function, wait=lambda: None):
    """The first call, which compiles, is left out."""
    seconds = []
    for _ in range(ROUNDS + 1):
        wait()
        start = time.perf_counter()
        result = function()
        wait()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:]), result


def wrong_labels(X, centers, labels):
    """The share of the first rows whose center is clearly not the nearest, in float64."""
    X, labels = X[:_CHECKED_ROWS].double().cpu().numpy(), labels[:_CHECKED_ROWS].cpu().numpy()
    centers = np.array(centers.tolist())
    scores = (centers**2).sum(axis=1) - 2 * X @ centers.T
    excess = scores[np.arange(len(X)), labels] - scores.min(axis=1)
    return f"{np.mean(excess > 1e-10 * (X**2).sum(axis=1)):.3%}"


def against_peers(shapes, steps):
    import torch

    columns = "Steps", "Kentron's steps", "Kentron", "Fastest peer", "Ratio"
    heading("On a GPU, from the same start", "Data", *columns, "Wrong labels", "The peer's")
    ratios, contenders = [], peers()
    for n, d, k, dtype in shapes:
        rows = mixture(n, d, k).astype(dtype)
        first = rows[np.random.default_rng(1).choice(n, k, replace=False)]
        X, start = torch.from_numpy(rows).cuda(), torch.from_numpy(first).cuda()
        for n_steps in steps:
            timed = partial(best_time, wait=torch.cuda.synchronize)
            ours, (centers, labels, n_iter) = timed(partial(kentron, X, start, n_steps))
            theirs = {}
            for name, peer in contenders.items():
                try:
                    theirs[name], (ended, _) = timed(partial(peer, X, start, n_steps))
                except Exception as error:  # not every peer takes every shape
                    print(f"{name} failed on {n:,} x {d}: {error!r:.200}")
            race = "none", "", wrong_labels(X, centers, labels), ""
            if theirs:
                name = min(theirs, key=theirs.get)
                ratios.append(theirs[name] / ours)
                # A peer's labels belong to the centers that its last step began with.
                ended = ended.to(X.dtype)
                mistakes = wrong_labels(X, ended, contenders[name](X, ended, 1)[1])
                race = f"{name}, {ms(theirs[name])}", f"{ratios[-1]:.1f}x", race[2], mistakes
            row(f"{n:,} x {d}, k={k}, {dtype}", n_steps, n_iter, ms(ours), *race)
    if ratios:
        summarize(ratios)


def thread_scaling(shapes):
    n_cores = len(os.sched_getaffinity(0))
    counts = [2**power for power in range(1, n_cores.bit_length())]
    heading("Twenty steps on the CPU", "Data", "1 thread", *(f"{n} threads" for n in counts))
    for n, d, k in shapes:
        X = mixture(n, d, k).astype(np.float32)
        start = X[np.random.default_rng(1).choice(n, k, replace=False)]
        alone, *shared = (best_time(partial(kentron, X, start, 20, n))[0] for n in [1, *counts])
        row(f"{n:,} x {d}, k={k}", ms(alone), *(f"{alone / seconds:.1f}x" for seconds in shared))


def run():
    try:
        check_device("cuda")
    except ValueError as error:
        print(f"\nSkipped the GPU benchmark. {error}")
        return
    against_peers(SHAPES, STEPS)
    thread_scaling(CPU_SHAPES)
