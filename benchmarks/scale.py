"""Rows on a Dask cluster, and in a file larger than the memory allowed."""

import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
from dask_ml.cluster import KMeans as DaskKMeans
from distributed import Client, LocalCluster, get_task_stream, wait

from benchmarks.harness import heading, mixture, ms, race, row
from kentron import KMeans
from kentron.backends.opening import open_rows


def persisted(client, X, n_blocks):
    parts = client.scatter(np.array_split(X, n_blocks), hash=False)
    sizes = [len(part) for part in np.array_split(X, n_blocks)]
    blocks = [
        da.from_delayed(p, (n, X.shape[1]), X.dtype) for p, n in zip(parts, sizes, strict=True)
    ]
    rows = da.concatenate(blocks).persist()
    wait(rows)
    return rows


def default_fit(client):
    heading("A default fit, two workers", "Data", "Kentron", "dask-ml", "Ratio", "Inertia / its")
    X = mixture(1_000_000, 16, 50)
    rows = persisted(client, X, 8)
    KMeans(50, random_state=0).fit(rows)
    makers = {"ours": KMeans, "theirs": DaskKMeans}
    seconds, models = race(
        {name: partial(make(50, random_state=0).fit, rows) for name, make in makers.items()}, 1
    )
    judge = KMeans(50)
    judge.cluster_centers_ = np.asarray(models["theirs"].cluster_centers_)
    ours, theirs = seconds.values()
    quality = models["ours"].inertia_ / -judge.score(X)
    row("1,000,000 x 16, k=50", ms(ours), ms(theirs), f"{theirs / ours:.0f}x", f"{quality:.4f}")


def twenty_steps(client):
    heading("Twenty steps", "Data", "Two workers", "Two threads", "Time ratio", "Same labels")
    for dtype, k in (np.float64, 50), (np.float32, 50), (np.float32, 10):
        X = mixture(10_000_000, 16, k).astype(dtype)
        rows, make = persisted(client, X, 10), partial(KMeans, k, init=X[:k], max_iter=20, tol=0)
        seconds, models = race(
            {"far": partial(make().fit, rows), "near": partial(make(n_jobs=2).fit, X)}
        )
        same = np.array_equal(models["far"].labels_.compute(), models["near"].labels_)
        far, near = seconds.values()
        name = f"10,000,000 x 16 {X.dtype}, k={k}"
        row(name, ms(far), ms(near), f"{far / near:.2f}", "yes" if same else "no")


def traffic(client):
    """Each task is sent an errand, and returns sums of the same size as the pooled ones."""
    heading("One step, k=50", "Rows x 16", "Blocks", "Bytes out", "Bytes back", "Time, no row due")
    for n, n_blocks in (10_000, 2), (1_000_000, 2), (1_000_000, 200):
        X = mixture(n, 16, 50)
        rows = open_rows(persisted(client, X, n_blocks), None, n_clusters=50, n_jobs=None)
        points, gather, sent = rows.points(50), rows.store.gather, []
        points.assign(X[:50])
        idle = race({"step": partial(points.assign, X[:50])})[0]["step"]
        rows.store.gather = partial(_recorded, gather, sent)
        with get_task_stream(client) as stream:
            points.assign(X[:50])
        n_tasks = len(stream.data)
        out, back = (n_tasks * size for size in sent)
        row(f"{n:,}", n_blocks, f"{out:,}", f"{back:,}", ms(idle))


def _recorded(gather, sent, errand, pool):
    result = gather(errand, pool)
    sent += len(pickle.dumps(errand)), len(pickle.dumps(result))
    return result


def wide_block():
    """The figures behind the estimate for a billion rows."""
    heading("One thread on one block", "Data", "First step", "Mean of twenty", "One step's sums")
    X = mixture(250_000, 128, 1024).astype(np.float32)
    fits = {n: KMeans(1024, init=X[:1024], max_iter=n, tol=0, n_jobs=1) for n in (1, 20)}
    rows = open_rows(X, None, n_clusters=1024, n_jobs=1)
    first = race({"step": lambda: rows.points(1024).assign(rows.inward(X[:1024]))})[0]["step"]
    twenty = race({"fit": partial(fits[20].fit, X)}, 1)[0]["fit"]
    size = f"{2 * 1024 * 129 * 8 / 2**20:.1f} MiB"
    row("250,000 x 128 float32, k=1024", ms(first), ms(twenty / fits[20].n_iter_), size)


_CAPPED = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]),) * 2)
import numpy as np
from kentron import KMeans
X = np.load(sys.argv[1], mmap_mode="r")
KMeans(50, random_state=0).fit(X[:100_000])
start = time.perf_counter()
model = KMeans(10, random_state=0).fit(X)
print(time.perf_counter() - start, model.inertia_)
"""


def memory_map(n=2**25, cap=2**29):
    heading("A default fit on a memory map", "File", "Memory allowed", "Time", "In memory", "Same")
    with tempfile.TemporaryDirectory() as folder:
        path, base = Path(folder, "rows.npy"), mixture(2**20, 16, 10).astype(np.float32)
        X = np.lib.format.open_memmap(path, "w+", np.float32, (n, 16))
        for number, start in enumerate(range(0, n, len(base))):
            X[start : start + len(base)] = base + np.float32(number / 1000)
        X.flush()
        command = [sys.executable, "-c", _CAPPED, str(path), str(cap)]
        seconds, inertia = map(float, subprocess.check_output(command).split())
        X, start = np.array(X), time.perf_counter()
        same = KMeans(10, random_state=0).fit(X).inertia_ == inertia
        plain = time.perf_counter() - start
    name = f"{n:,} x 16 float32, {X.nbytes / 2**30:.1f} GiB, k=10"
    row(name, f"{cap // 2**20} MiB", ms(seconds), ms(plain), "yes" if same else "no")


def run():
    memory_map()
    wide_block()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        default_fit(client)
        twenty_steps(client)
        traffic(client)
