"""Memory, the first call, scaling with threads and rows, and the share of the peak rate."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numba import njit

from benchmarks.harness import heading, mixture, ms, race, row
from kentron import KMeans
from kentron.kernels.byte_vectors import dot_bytes
from kentron.kernels.memory import zeros
from kentron.kernels.panels import PANEL, Terms, multiply_panel
from kentron.kernels.pipeline import KernelCompiler
from kentron.kernels.simd import LANES, fma
from kentron.kernels.vector import HAS_BYTE_DOT

# The kernel's count of resident pages sees every allocator, but only in a process of its own.
PEAK_MEMORY = """
import sys, numpy as np
from kentron import KMeans
n, d, k = map(int, sys.argv[1:])
def resident(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line) * 1024
X = np.random.default_rng(0).random((n, d), np.float32)
KMeans(k, tol=1e9).fit(X)  # loads the kernels
open("/proc/self/clear_refs", "w").write("5")
before = resident("VmRSS")
KMeans(k).fit(X)
print((resident("VmHWM") - before) / X.nbytes)
"""

FIRST_CALL = """
import numpy as np
from kentron import KMeans
KMeans(8).fit(np.random.default_rng(0).random((50_000, 8)))
"""


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.check_output(command, env={**os.environ, **environment}, text=True)


def memory():
    heading("Extra memory in a default fit", "float32 data", "Share of the input")
    for n, d, k in (1_000_000, 32, 100), (200_000, 32, 100), (200_000, 128, 256):
        # Freed memory goes straight back, so that the warm-up leaves none to reuse unseen.
        share = float(python(PEAK_MEMORY, n, d, k, MALLOC_MMAP_THRESHOLD_="65536"))
        row(f"{n:,} x {d}, k={k}", f"{share:.2f}")


def first_call():
    heading("A new process, from its start to a default fit", "Kernels", "Time")
    with tempfile.TemporaryDirectory() as cache:
        for state in "not yet compiled", "cached":
            start = time.perf_counter()
            python(FIRST_CALL, NUMBA_CACHE_DIR=cache)
            row(state, ms(time.perf_counter() - start))


def scaling():
    heading("Scaling, over twenty steps", "Data", "Two threads against one", "Ten times the rows")
    for n, d, k in (
        (2_000_000, 2, 100),
        (2_000_000, 16, 10),
        (16_000_000, 16, 10),
        (400_000, 128, 256),
    ):
        X = mixture(n, d, k).astype(np.float32)
        model = partial(KMeans, k, init=X[:k], max_iter=20, tol=0)
        one, two = model(n_jobs=1).fit, model(n_jobs=2).fit
        fits = {1: partial(one, X), 2: partial(two, X), "tenth": partial(two, X[: n // 10])}
        seconds = race(fits, rounds=2)[0]
        ratios = seconds[1] / seconds[2], seconds[2] / seconds["tenth"]
        row(f"{n:,} x {d}, k={k}", *(f"{ratio:.1f}x" for ratio in ratios))


def peak_rate(dtype, step, terms_per_word):
    """Multiply-adds a second on one core, from the innermost loop alone on data in the L1 cache."""
    depth, repeats = 96, 20_000

    @njit(pipeline_class=KernelCompiler)
    def spin(panels):
        tile, scores = zeros(depth * LANES, dtype), zeros(len(panels) * PANEL * LANES, np.float32)
        for turn in range(repeats):
            multiply_panel(tile, Terms(panels), turn & 1, step, scores)
        return scores

    seconds = race({"peak": partial(spin, np.ones((2, depth + 1, PANEL), dtype))})[0]["peak"]
    return repeats * depth * PANEL * LANES * terms_per_word / seconds


def share_of_peak():
    heading(
        "One core's rate in `predict`", "float32 data", "Screen", "Multiply-adds a second", "Peak"
    )
    cases = [(100_000, 20, 1000, "float32", peak_rate(np.float32, fma, 1))]
    if HAS_BYTE_DOT:
        peak = peak_rate(np.int32, dot_bytes, 4)
        cases += [(200_000, 128, 256, "8-bit", peak), (50_000, 768, 1024, "8-bit", peak)]
    for n, d, k, screen, peak in cases:
        X = mixture(n, d, k).astype(np.float32)
        model = KMeans(k, init=X[:k], max_iter=3).fit(X).set_params(n_jobs=1)
        rate = n * d * k / race({"predict": partial(model.predict, X)})[0]["predict"]
        row(
            f"{n:,} x {d}, k={k}",
            screen,
            f"{rate / 1e9:.0f} G",
            f"{rate / peak:.0%} of {peak / 1e9:.0f} G",
        )


def bandwidth():
    """A bound on any pass over rows that outgrow the caches."""
    heading("Reading 1 GiB from memory", "Threads", "Rate")
    values = np.ones(2**27)
    for count in 1, 2:
        with ThreadPoolExecutor(count) as pool:

            def read(count=count, pool=pool):
                return list(pool.map(np.max, np.split(values, count)))

            row(count, f"{values.nbytes / race({'read': read})[0]['read'] / 1e9:.0f} GB/s")


def run():
    if sys.platform == "linux":
        memory()
    first_call()
    scaling()
    share_of_peak()
    bandwidth()
