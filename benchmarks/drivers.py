"""Mini-batch and kernel k-means against their peers, ISODATA's groups, and sites' optimality."""

import subprocess
import sys
import time
from functools import partial
from itertools import count

import numpy as np
from scipy import optimize, sparse
from sklearn import cluster
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances, rbf_kernel

from benchmarks.harness import cases, heading, ms, public, race, row, summarize
from kentron import ISODATA, KernelKMeans, KMeans, MiniBatchKMeans, choose_sites
from kentron.algorithms.globe import EARTH_RADIUS_KM, kilometers, to_places, to_vectors

SHAPES = [(20_000, 8, 10), (200_000, 3, 16), (200_000, 32, 100), (100_000, 128, 64)]
PUBLIC = [("s1", 15), ("letter", 26), ("birch1", 100)]
MILLION = """
import time
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from kentron import KernelKMeans
X, truth = make_circles(1_000_000, factor=0.35, noise=0.05, random_state=0)
model = KernelKMeans(2, kernel={kernel!r}, random_state=0).fit(X[:2000])
start = time.perf_counter()
model.fit(X)
print(time.perf_counter() - start)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(adjusted_rand_score(truth, model.labels_))
"""


def mini_batch(shapes=(*SHAPES, (1_000_000, 16, 10)), named=PUBLIC):
    columns = "Kentron", "scikit-learn", "Ratio", "Inertia over theirs", "Worst seed"
    heading("MiniBatchKMeans, defaults, mean of three seeds", "Data", *columns)
    ratios = []
    for name, X, k in cases(shapes, named):

        def fits(estimator, X=X, k=k):
            return lambda: [estimator(k, random_state=seed).fit(X).inertia_ for seed in range(3)]

        MiniBatchKMeans(k).fit(X)
        contenders = {"ours": fits(MiniBatchKMeans), "theirs": fits(cluster.MiniBatchKMeans)}
        seconds, inertias = race(contenders, rounds=1 if X.size > 10**6 else 2)
        ratios.append(seconds["theirs"] / seconds["ours"])
        quality = np.divide(*inertias.values())
        times = (ms(total / 3) for total in seconds.values())
        row(name, *times, f"{ratios[-1]:.1f}x", f"{quality.mean():.3f}", f"{quality.max():.3f}")
    summarize(ratios)


def stream():
    heading("partial_fit, 100 batches", "Data", "Kentron", "scikit-learn", "Ratio", "Inertia")
    for name, X, k in cases([(102_400, 3, 16), (102_400, 32, 100), (102_400, 128, 64)]):

        def feed(estimator, X=X, k=k):
            model = estimator(k, random_state=0)
            for batch in np.split(X, 100):
                model.partial_fit(batch)
            return model

        estimators = {"ours": MiniBatchKMeans, "theirs": cluster.MiniBatchKMeans}
        seconds, found = race({key: partial(feed, kind) for key, kind in estimators.items()}, 2)
        quality = found["ours"].score(X) / found["theirs"].score(X)
        ratio = seconds["theirs"] / seconds["ours"]
        row(name, *map(ms, seconds.values()), f"{ratio:.1f}x", f"{quality:.3f}")


def kernel():
    from tslearn.clustering import KernelKMeans as Peer

    heading("KernelKMeans, two circles", "Rows", "Kentron", "tslearn", "Ratio", "ARI", "Their ARI")
    X, truth = make_circles(5000, factor=0.35, noise=0.05, random_state=0)
    ours = KernelKMeans(2, random_state=0).fit(X)
    peer = Peer(2, kernel="rbf", kernel_params={"gamma": ours.gamma_}, random_state=0)
    seconds, found = race({"ours": lambda: ours.fit(X), "theirs": lambda: peer.fit(X)}, rounds=2)
    scores = (f"{adjusted_rand_score(truth, model.labels_):.2f}" for model in found.values())
    row("5,000", *map(ms, seconds.values()), f"{seconds['theirs'] / seconds['ours']:.0f}x", *scores)

    columns = "Kentron", "tslearn", "Ratio", "Inertia / its", "With ten starts", "Inertia / that"
    heading("KernelKMeans on few rows, with the same kernel", "Data", *columns)
    for name, X, k in cases([(300, 5, 4), (500, 200, 12), (1000, 50, 8)]):
        ours = KernelKMeans(k, random_state=0).fit(X)
        options = {"kernel": "rbf", "kernel_params": {"gamma": ours.gamma_}, "random_state": 0}
        models = ours, Peer(k, **options), Peer(k, n_init=10, **options)
        seconds, _ = race({at: partial(model.fit, X) for at, model in enumerate(models)}, rounds=2)
        gram = rbf_kernel(X, gamma=ours.gamma_)
        least, one, ten = (kernel_inertia(gram, model.labels_) for model in models)
        quick, slow, slower = map(ms, seconds.values())
        ratio = f"{seconds[1] / seconds[0]:.1f}x"
        row(name, quick, slow, ratio, f"{least / one:.3f}", slower, f"{least / ten:.3f}")

    heading("KernelKMeans, a million rows", "Kernel", "Time", "Peak memory", "ARI")
    for name in ("rbf", "neighbors") if sys.platform == "linux" else ():
        printed = subprocess.check_output([sys.executable, "-c", MILLION.format(kernel=name)])
        elapsed, peak, score = map(float, printed.split())
        row(name, ms(elapsed), f"{peak / 1024:.0f} MiB", f"{score:.3f}")


def kernel_inertia(gram, labels):
    members = labels[:, None] == np.unique(labels)
    return gram.trace() - ((members.T @ gram @ members).diagonal() / members.sum(axis=0)).sum()


def isodata():
    heading("ISODATA, defaults, ten seeds", "Data", "Start", "Found", "Least ARI", "Time")
    for name in "r15", "s1", "s2", "s3", "s4", "a1", "d31", "unbalance":
        if found := public(name):
            X, truth = found
            k = len(set(truth))
            for start in k // 3, 2 * k:
                fits = [timed(ISODATA(start, random_state=seed).fit, X) for seed in range(10)]
                counts = sorted({model.n_clusters_ for model, _ in fits})
                least = min(adjusted_rand_score(truth, model.labels_) for model, _ in fits)
                time_taken = ms(np.median([elapsed for _, elapsed in fits]))
                row(
                    f"{name}, k={k}", start, ", ".join(map(str, counts)), f"{least:.2f}", time_taken
                )


def uneven():
    columns = "True groups' inertia over KMeans'", "KMeans ARI", "ISODATA ARI"
    heading("One large group and two of 200 rows, unit spread, 8 apart", "Large", *columns)
    centers, random = np.array([[0, 0], [8, 0], [4, 48**0.5]]), np.random.default_rng(0)
    for large in 2000, 8000, 9000, 10_000, 11_000, 12_000, 20_000, 200_000:
        truth = np.repeat([0, 1, 2], [large, 200, 200])
        X = centers[truth] + random.normal(size=(len(truth), 2))
        models = KMeans(3, random_state=0).fit(X), ISODATA(random_state=0).fit(X)
        true_cost = sum(
            X[truth == group].var(axis=0).sum() * (truth == group).sum() for group in range(3)
        )
        scores = (f"{adjusted_rand_score(truth, model.labels_):.2f}" for model in models)
        row(f"{large:,}", f"{true_cost / models[0].inertia_:.3f}", *scores)


def sites():
    heading("choose_sites", "Places", "k", "Among rows", "Over the optimum", "Anywhere", "Gain")
    choose_sites(*towns(50)[0].T, 3)
    for n, k in (150, 5), (150, 15), (150, 40), (3000, 10), (3000, 100), (1_000_000, 20):
        places, weights = towns(n)
        among, seconds = timed(choose_sites, *places.T, k, weights=weights, candidates="rows")
        free, free_seconds = timed(choose_sites, *places.T, k, weights=weights)
        excess = f"{among.mean_km / optimum(places, weights, k) - 1:.3%}" if n <= 150 else ""
        gain = f"{1 - free.mean_km / among.mean_km:.2%}"
        row(f"{n:,}", k, ms(seconds), excess, ms(free_seconds), gain)


def sites_at_equal_quality(patience=2.0):
    """The peer starts again until it has Kentron's distance, or `patience` seconds are up."""
    columns = "Data", "Kentron", "The peer", "Its starts", "Ratio", "Mean km / its"
    heading("choose_sites against a peer that restarts", "Peer", *columns)
    few = [(200, 12), (500, 6), (1000, 10), (1000, 30), (4000, 8)]
    for name, starts, candidates, shapes in [
        ("FasterPAM, among the rows", faster_pam_starts, "rows", few),
        ("KMeans, anywhere", k_means_starts, None, [(200, 12), (300_000, 25)]),
    ]:
        for n, k in shapes:
            places, weights = towns(n)
            ours = partial(choose_sites, *places.T, k, weights=weights, candidates=candidates)
            goal = ours().mean_km
            theirs = partial(restart, partial(starts, places, weights, k), goal, patience)
            seconds, found = race({"ours": ours, "theirs": theirs}, rounds=1)
            n_starts, least = found["theirs"]
            ratio = "over " * (least > goal * (1 + 1e-9))
            ratio += f"{seconds['theirs'] / seconds['ours']:.1f}x"
            times = map(ms, seconds.values())
            row(name, f"{n:,} places, k={k}", *times, n_starts, ratio, f"{goal / least:.4f}")


def restart(starts, goal, patience):
    ends, least = time.perf_counter() + patience, np.inf
    for n_starts, km in enumerate(starts(), 1):
        least = min(least, km)
        if least <= goal * (1 + 1e-9) or time.perf_counter() > ends:
            return n_starts, float(least)


def faster_pam_starts(places, weights, k):
    import kmedoids

    costs = haversine_distances(np.radians(places)) * (weights / weights.sum())[:, None]
    for seed in count():
        yield kmedoids.fasterpam(costs, k, random_state=seed).loss * EARTH_RADIUS_KM


def k_means_starts(places, weights, k):
    vectors = to_vectors(places)
    for seed in count():
        model = cluster.KMeans(k, random_state=seed).fit(vectors, sample_weight=weights)
        sites = to_vectors(to_places(model.cluster_centers_))
        yield np.average(kilometers(vectors, sites[model.labels_]), weights=weights)


def towns(n):
    random = np.random.default_rng(0)
    regions = random.uniform([30, -120], [48, -75], (30, 2))
    return random.choice(regions, n) + 2 * random.normal(size=(n, 2)), random.lognormal(size=n)


def optimum(places, weights, k):
    """The least mean distance to `k` of the places, by integer programming."""
    n, vectors = len(places), to_vectors(places)
    costs = kilometers(vectors[:, None], vectors) * (weights / weights.sum())[:, None]
    ones, each = np.ones((1, n)), sparse.eye(n)
    served_once, if_open = sparse.kron(each, ones), -sparse.kron(ones.T, each)
    table = sparse.bmat([[served_once, None], [sparse.eye(n * n), if_open], [None, ones]])
    low, high = (np.repeat([1, bound, k], [n, n * n, 1]) for bound in (-1, 0))
    return optimize.milp(
        np.append(costs, np.zeros(n)),
        constraints=(table, low, high),
        integrality=np.arange(n * n + n) >= n * n,
        bounds=(0, 1),
        options={"mip_rel_gap": 0},
    ).fun


def timed(function, *arguments, **keywords):
    start = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - start


def run():
    for part in mini_batch, stream, kernel, isodata, uneven, sites, sites_at_equal_quality:
        part()
