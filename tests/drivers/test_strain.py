"""The other methods in many threads at once, and under Ctrl-C."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import mixture
from threadpoolctl import threadpool_info, threadpool_limits

import kentron
from kentron.algorithms import site_search
from kentron.algorithms.globe import to_vectors
from kentron.backends.blas import for_blocks, serial_blas
from kentron.backends.local import as_points

X = mixture(4000, 4, 5).round(1)
MODELS = {
    "MiniBatchKMeans": {},
    "KMedians": {},
    "TrimmedKMeans": {},
    "ConstrainedKMeans": {"size_max": 820},
    "KPrototypes": {"categorical": [0]},
    "ISODATA": {},
    "KernelKMeans": {"n_landmarks": 64},
}


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def labels_by(name):
    if name == "choose_k":
        return kentron.choose_k(X, range(1, 7), random_state=0).labels
    if name == "choose_sites":
        return kentron.choose_sites(X[:500, 0], X[:500, 1], 5).labels
    return getattr(kentron, name)(5, random_state=0, **MODELS[name]).fit_predict(X)


def test_fits_from_many_threads_at_once():
    alone = {name: labels_by(name) for name in (*MODELS, "choose_k", "choose_sites")}
    with ThreadPoolExecutor(5) as pool:
        for name, labels in zip([*alone] * 3, pool.map(labels_by, [*alone] * 3), strict=True):
            assert_array_equal(labels, alone[name])


def test_the_last_fit_to_end_lifts_the_blas_limit():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        serial_blas.__enter__()
        serial_blas.__enter__()
        serial_blas.__exit__()
        assert blas_threads() <= {1}
        serial_blas.__exit__()
        assert blas_threads() == before


def test_blocks_that_wait_do_not_run_after_a_failure():
    done = []

    def work(block):
        if block.start == 0:
            raise KeyboardInterrupt
        done.append(np.sort(np.random.default_rng(0).random(100_000))[0])

    with pytest.raises(KeyboardInterrupt):
        for_blocks(work, 5000, 1, 2)
    assert len(done) < 4000


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")
def test_a_signal_handler_ends_the_swaps_of_sites():
    """They are one compiled call, which would take hours here."""
    spots = to_vectors(np.random.default_rng(0).uniform(0, 60, (1_000_000, 2)))
    site_search._swap(as_points(spots[:9], 1.0), spots[:9], np.arange(3))  # compile it
    rows = as_points(spots, 1.0)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            site_search._swap(rows, spots, np.arange(3))
    finally:
        signal.signal(signal.SIGALRM, previous)
