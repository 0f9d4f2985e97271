"""Threads, forks, signals, other processors and the disk cache."""

import multiprocessing
import os
import platform
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from reference import assert_same_fit, mixture
from threadpoolctl import threadpool_limits

from kentron import KMeans
from kentron.algorithms import kmeans
from kentron.backends.threads import count_threads

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or a terminal")
X = mixture(6000, 8, 10)


def fit(n_jobs=2):
    return KMeans(10, random_state=0, n_jobs=n_jobs).fit(X)


def python(*arguments, stderr=subprocess.PIPE, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        check=False,
    )
    assert done.returncode == 0, (done.stdout, done.stderr)
    return done.stdout


def test_fits_from_many_threads_at_once():
    with ThreadPoolExecutor(6) as pool:
        for model in pool.map(fit, [2, 3, 4] * 12):
            assert_same_fit(model, fit(1))


@POSIX
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_can_fit():
    expected = fit()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for model in pool.starmap_async(fit, [(), ()]).get(timeout=120):
            assert_same_fit(model, expected)


@POSIX
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_signal_handler_ends_a_kernel(n_jobs):
    """The whole search is one compiled call, which would take many minutes here."""
    noise = np.random.default_rng(0).random((100_000, 32))
    expected = fit()

    def interrupt_after_the_first_run(step, centers, inertia):
        if step == 1:
            threading.Timer(1, os.kill, (os.getpid(), signal.SIGUSR1)).start()

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    options = {"init": "random", "n_init": 1, "tol": 1e9, "search": "thorough", "n_jobs": n_jobs}
    try:
        with pytest.raises(KeyboardInterrupt):
            kmeans.fit(noise, 1000, on_step=interrupt_after_the_first_run, **options)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert_same_fit(fit(), expected)


def test_a_thread_can_fit_after_the_main_one_has_ended():
    script = """
import threading, numpy as np
from kentron.algorithms.kmeans import fit
def late():
    threading.main_thread().join()
    print(len(fit(np.random.rand(9000, 8), 10, n_jobs=2).centers))
threading.Thread(target=late).start()
"""
    assert python("-c", script) == "10\n"


def test_thread_counts(monkeypatch):
    cores = count_threads(None)
    assert [count_threads(n) for n in (-1, -2, -999, 5)] == [cores, max(1, cores - 1), 1, 5]
    with threadpool_limits(1):
        assert count_threads(None) == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert count_threads(None) == cores  # it counts only at the start, as in OpenMP
    script = "from kentron.backends.threads import count_threads as c; print(c(None), c(3))"
    assert python("-c", script) == "1 3\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_limits_the_threads():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert count_threads(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(("cpu", "features"), [("generic", ""), ("haswell", "+avx2,+fma")])
def test_other_processors(cpu, features):
    if cpu == "haswell" and platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("needs an x86 processor")
    here = Path(__file__).parent
    files = (str(here / name) for name in ("test_exactness.py", "test_seeding.py"))
    settings = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    assert (
        python("-c", "from kentron.kernels.simd import LANES; print(LANES)", **settings) == "16\n"
    )
    assert " passed" in python("-m", "pytest", "-q", "-x", *files, **settings)


@pytest.mark.skipif(not get_host_cpu_features().get("avxvnni"), reason="needs AVX-VNNI")
def test_the_byte_products_of_processors_without_avx_512():
    settings = {"NUMBA_CPU_NAME": "alderlake", "NUMBA_CPU_FEATURES": "+avx2,+fma,+avxvnni"}
    wide = Path(__file__).with_name("test_wide.py")
    assert " passed" in python("-m", "pytest", "-q", "-x", wide, "-k", "not float32", **settings)


PREDICT = """
import sys
from kentron.algorithms.kmeans import predict
from kentron.kernels.sweep import sweep
assert predict([[0], [9]], [[8], [1]]).labels.tolist() == [1, 0]
assert not {"sklearn", "matplotlib"} & set(sys.modules)
print("loaded" if sweep.stats.cache_hits else "compiled")
"""


@POSIX
def test_the_cache_is_used_survives_damage_and_says_when_it_is_cold(tmp_path):
    screen, terminal = os.openpty()
    os.set_blocking(screen, False)

    def run():
        return python("-c", PREDICT, stderr=terminal, NUMBA_CACHE_DIR=str(tmp_path)).strip()

    assert run() == "compiled"
    assert os.read(screen, 1000).count(b"compiling its kernels") == 1
    assert run() == "loaded"
    with pytest.raises(BlockingIOError):
        os.read(screen, 1000)
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(path.read_bytes()[:-100])
    assert run() == "compiled"


@POSIX
def test_ctrl_c_in_a_callback_of_the_compiler_is_not_lost(tmp_path):
    script = """
import signal
from numba.core.codegen import JITCodeLibrary as Library
signal.signal(signal.SIGINT, signal.default_int_handler)
hook, times = Library._object_compiled_hook, []
def interrupted(module, code):
    if "survey" in module.name and not times:
        times.append(signal.raise_signal(signal.SIGINT))
    hook(module, code)
Library._object_compiled_hook = staticmethod(interrupted)
from kentron.algorithms.kmeans import predict
try:
    predict([[0], [9]], [[8], [1]])
except KeyboardInterrupt:
    print(predict([[0], [9]], [[8], [1]]).labels)
"""
    assert python("-c", script, NUMBA_CACHE_DIR=str(tmp_path)) == "[1 0]\n"


def test_processes_may_fill_one_cache_at_once(tmp_path):
    def run(_):
        return python("-c", PREDICT, NUMBA_CACHE_DIR=str(tmp_path)).strip()

    with ThreadPoolExecutor(2) as pool:
        assert "compiled" in set(pool.map(run, range(2)))
    assert run(0) == "loaded"


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_fits_under_joblib(backend):
    large = mixture(20_000, 8, 10)  # joblib hands this over as a read-only memory map
    fits = [joblib.delayed(KMeans(10, random_state=0).fit)(large) for _ in range(3)]
    for model in joblib.Parallel(2, backend=backend)(fits):
        assert_same_fit(model, KMeans(10, random_state=0).fit(large))


def test_it_works_with_no_folder_to_cache_in(tmp_path):
    (tmp_path / "file").touch()
    settings = {
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    assert python("-c", PREDICT, **settings).strip() == "compiled"
