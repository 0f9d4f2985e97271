import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from contract import A, Contract
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture
from scipy import sparse

from kentron import KMeans, KMedians, MiniBatchKMeans, silhouette_score
from kentron.algorithms import kmeans
from kentron.backends import blocks
from kentron.backends.opening import open_rows


def uneven(X):
    """With an empty block among them."""
    n = len(X)
    return da.from_array(X, ((n // 10, 0, n // 3, n - n // 10 - n // 3), *X.shape[1:]))


class TestWithNoClient(Contract):
    place = staticmethod(uneven)


class TestWithNoCache(Contract):
    """Each block is lost before each errand, as if its worker had died."""

    place = staticmethod(uneven)

    @pytest.fixture(autouse=True)
    def _forgetful(self, monkeypatch):
        def run_on_copies(errand, pool, units, n_jobs, originals, run=blocks.run_errand):
            return run(errand, pool, units, n_jobs, pickle.loads(pickle.dumps(originals))[::-1])

        monkeypatch.setattr(blocks, "run_errand", run_on_copies)


def test_an_old_errand_that_runs_again_meanwhile_changes_nothing(monkeypatch):
    """Dask repeats the passes whose results a dead worker held, beside the current one."""
    X, history = mixture(60_000, 4, 9), []

    def run_with_repeats(*errand, run=blocks.run_errand):
        with ThreadPoolExecutor(2) as threads:
            repeats = [threads.submit(run, *old) for old in history[-3:-1]]
            history.append(errand)
            result = run(*errand)
        for repeat in repeats:
            repeat.result()
        return result

    monkeypatch.setattr(blocks, "run_errand", run_with_repeats)
    found = kmeans.fit(da.from_array(X, (30_000, -1)), 9, init=X[:9], n_jobs=1)
    plain = kmeans.fit(X, 9, init=X[:9])
    assert found.n_iter == plain.n_iter > 5
    assert_allclose(found.centers, plain.centers, rtol=1e-12)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.mark.usefixtures("client")
class TestOnWorkers(Contract):
    place = staticmethod(uneven)

    def test_a_killed_worker_changes_no_label(self, client):
        X = mixture(20_000, 4, 9)

        def kill_one(step, centers, inertia):
            if step == 3:
                os.kill(max(client.run(os.getpid).values()), signal.SIGKILL)

        before = set(client.run(os.getpid).values())
        found = kmeans.fit(da.from_array(X, (2000, -1)), 9, init=X[:9], on_step=kill_one)
        plain = kmeans.fit(X, 9, init=X[:9])
        assert set(client.run(os.getpid).values()) != before
        assert found.n_iter == plain.n_iter > 5
        assert_array_equal(found.labels.compute(), plain.labels)

    def test_a_step_is_one_task_for_each_worker_and_no_block_moves(self, client):
        X = mixture(20_000, 4, 5)
        rows = open_rows(da.from_array(X, (1000, -1)), None, n_clusters=5, n_jobs=None)
        points = rows.points(5)
        with get_task_stream(client) as stream:
            totals = points.assign(points.assign(X[:5]).means)
        assert totals.counts.sum() == len(X)
        assert len(stream.data) == 4
        assert len({task["worker"] for task in stream.data}) == 2
        assert {part["action"] for task in stream.data for part in task["startstops"]} == {
            "compute"
        }

    def test_blocks_that_crowd_the_memory_take_turns(self, monkeypatch):
        monkeypatch.setattr("kentron.backends.workers._SHARE_IN_USE", 1e-12)
        self.check_against_memory(mixture(400, 3, 6), 6)

    def test_the_workers_keep_nothing_after_a_fit(self, client):
        model = KMeans(3).fit(da.random.default_rng(0).random((900, 2), chunks=(300, 2)))
        assert isinstance(model.labels_, da.Array)
        for _ in range(500):
            if not any(held := client.has_what().values()):
                break
            client.run(lambda: None)
        assert not any(held)

    def test_the_bits_are_the_same_as_with_no_client(self, monkeypatch):
        X = da.from_array(mixture(5000, 3, 7), (300, -1))
        there = KMeans(7, random_state=0).fit(X)
        monkeypatch.setattr("kentron.backends.cluster._current_client", lambda: None)
        here = KMeans(7, random_state=0).fit(X)
        assert_array_equal(there.cluster_centers_, here.cluster_centers_)
        assert there.inertia_ == here.inertia_

    def test_a_frame_with_unknown_sizes_and_a_column_of_weights(self):
        table = pd.DataFrame(mixture(900, 2, 3), columns=["a", "b"]).assign(w=np.arange(900) % 3)
        frame = dd.from_pandas(table, npartitions=5).query("a > -1")
        kept = table.query("a > -1")
        model = KMeans(3, random_state=0).fit(frame[["a", "b"]], sample_weight=frame["w"])
        plain = KMeans(3, random_state=0).fit(kept[["a", "b"]], sample_weight=kept["w"])
        assert model.labels_.shape == (len(kept),)
        assert_array_equal(model.labels_.compute(), plain.labels_)
        assert_array_equal(model.predict(frame[["a", "b"]]).compute(), plain.labels_)
        score = model.score(frame[["a", "b"]], sample_weight=frame["w"])
        assert score == pytest.approx(-plain.inertia_)
        assert model.feature_names_in_.tolist() == ["a", "b"]
        with pytest.raises(ValueError, match="feature names"):
            model.predict(frame[["b", "a"]])

    def test_a_nan_names_its_block(self):
        X = mixture(400, 2, 3)
        model = KMeans(3).fit(X)
        X[250, 1] = np.nan
        with pytest.raises(ValueError, match=r"block 2, .* row 200: .* NaN in row 50, column 1"):
            KMeans(3).fit(da.from_array(X, (100, -1)))
        with pytest.raises(ValueError, match=r"block 2: .* NaN in row 50, column 1"):
            model.predict(da.from_array(X, (100, -1))).compute()


def test_a_block_with_no_rows():
    model = KMeans(2, init=A[::2]).fit(da.from_array(A, ((2, 0, 2), 1)))
    assert (model.cluster_centers_.ravel().tolist(), model.inertia_) == ([1, 12], 10)


@pytest.mark.parametrize("chunks", [(70, 2), (500, 5)])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_any_chunks_for_the_rows_and_the_weights(chunks, dtype):
    X, weights = (mixture(500, 5, 4) * 10).astype(dtype), np.arange(500) % 4
    model = KMeans(4, random_state=0).fit(da.from_array(X, chunks), None, uneven(weights))
    plain = KMeans(4, random_state=0).fit(X, None, weights)
    assert_array_equal(model.cluster_centers_, plain.cluster_centers_)
    found = model.transform(da.from_array(X, chunks))
    assert found.dtype == found.compute().dtype == plain.transform(X).dtype
    assert_allclose(found.compute(), plain.transform(X))


def test_a_labeled_array_that_only_might_hold_dask_is_read_as_an_array():
    methods = {"__dask_graph__": lambda _: None, "__array__": lambda *_, **__: A, "shape": A.shape}
    assert KMeans(2, init=A[::2]).fit(type("DataArray", (), methods)()).inertia_ == 10


def test_sparse_blocks():
    X = np.maximum(mixture(600, 8, 4), 0)
    model = KMeans(4, random_state=0).fit(uneven(X).map_blocks(sparse.csr_matrix))
    assert_array_equal(model.labels_.compute(), KMeans(4, random_state=0).fit(X).labels_)


def test_predict_reads_nothing_until_it_is_asked():
    broken = da.from_delayed(dask.delayed(lambda: 1 / 0)(), (5, 1), float)
    labels = KMeans(2).fit(A).predict(broken)
    with pytest.raises(ZeroDivisionError):
        labels.compute()


def test_text_columns_and_no_rows_are_refused():
    frame = dd.from_pandas(pd.DataFrame({"a": [1, 2, 3], "name": list("xyz")}), 2)
    with pytest.raises(ValueError, match=r"encode the columns \['name'\]"):
        KMeans(2).fit(frame)
    with pytest.raises(ValueError, match="must have rows and columns"):
        KMeans(2).fit(frame[["a"]].query("a > 5"))


@pytest.mark.parametrize(
    "call", [KMedians(2).fit, MiniBatchKMeans(2).fit, lambda X: silhouette_score(X, [0, 0, 1, 1])]
)
def test_other_methods_do_not_fetch_the_rows_unasked(call):
    with pytest.raises(TypeError, match=r"X\.compute"):
        call(uneven(A))
