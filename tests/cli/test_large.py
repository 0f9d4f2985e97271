"""The command on tables that it reads in blocks, and on other machines."""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster, get_task_stream
from tiny_blocks import tiny_blocks  # noqa: F401

from kentron import segment
from kentron.algorithms import kmeans
from kentron.cli import progress
from kentron.segmentation import methods, scheduler

KINDS = np.repeat([0, 1, 2], [6000, 4000, 2000])
POINTS = np.random.default_rng(0).normal(np.array([[20, 2], [2, 20], [20, 20]])[KINDS])
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch, tiny_blocks):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(POINTS, ["x", "y"]).with_columns(w=1 + KINDS / 10).write_parquet("rows.parquet")


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster:
        yield cluster


def test_each_command_counts_all_rows_and_names_the_sample(kentron):
    out = kentron("cluster rows.parquet --ignore w")[1]
    assert all(words in out for words in ("12,000 rows", "0  6,000", "Wrote labels.parquet"))
    assert "sample of 2,000 rows" in " ".join(out.split())
    printed = json.loads(kentron("cluster rows.parquet --ignore w --json")[1])
    assert (printed["rows"], printed["sizes"]) == (12_000, [6000, 4000, 2000])
    assert "sample" in printed["sampled"]

    assert kentron("assign rows-segments rows.parquet -o again")[0] == 0
    assert pl.read_parquet("again").equals(pl.read_parquet("rows-segments/labels.parquet"))
    assert json.loads(kentron("assign rows-segments rows.parquet --json")[1])["labels"] == [*KINDS]
    assert kentron("assign rows-segments rows.parquet")[1].count("\n") == 12_001
    printed = json.loads(kentron("choose-k rows.parquet --ignore w --json")[1])
    assert (printed["rows"], printed["k"]) == (12_000, 3)
    assert "sample of 2,000" in printed["sampled"]


def test_a_log_gets_the_time_left(kentron, monkeypatch):
    monkeypatch.setattr(progress, "_MANY_ROWS", 10_000)
    monkeypatch.setattr(progress, "_SECONDS_PER_LINE", 0)
    err = kentron("cluster rows.parquet -k 3")[2]
    for stage in ("Reading", "Encoding", "Writing"):
        assert f"{stage}, 100%, about 0:00:00 left" in err


def test_the_time_left_follows_the_pace(monkeypatch):
    monkeypatch.setattr(progress, "monotonic", iter([100, 130, 130, 200, 220]).__next__)
    clock = progress._Clock()
    assert clock.time_left("Reading", 10, 100) == ""
    assert clock.time_left("Reading", 40, 100) == "about 0:01:00 left"
    assert clock.time_left("Reading", 25, None) == "2.0 s a step"
    clock.time_left("Clustering", 0, None)
    assert clock.time_left("Clustering", 100, None) == "0.2 s a step, at most 0:00:40 left"


def test_workers_give_the_labels_of_one_machine(kentron, cluster):
    line = "cluster rows.parquet --weight w -o"
    with Client(cluster, set_as_default=False) as client, get_task_stream(client) as stream:
        assert kentron(f"{line} there --scheduler {cluster.scheduler_address}")[0] == 0
    assert len({task["worker"] for task in stream.data}) == 2
    kentron(f"{line} here")
    assert pl.read_parquet("there/labels.parquet").equals(pl.read_parquet("here/labels.parquet"))


def test_a_killed_worker_changes_no_label(cluster, monkeypatch):
    with Client(cluster, set_as_default=False) as client:
        victims = [*client.run(os.getpid).values()][:1]
    fit = kmeans.fit

    def kill(*_):
        while victims:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(kmeans, "fit", lambda *a, **options: fit(*a, **options | {"on_step": kill}))
    result = segment(POINTS, 3, scheduler=cluster.scheduler_address)
    assert not victims
    assert np.array_equal(result.labels, KINDS)


def test_a_worker_with_another_release_is_named(kentron, cluster, monkeypatch):
    here = os.getpid()
    monkeypatch.setattr(scheduler, "version", lambda _: "2" if os.getpid() == here else "1")
    err = kentron(f"cluster rows.parquet --scheduler {cluster.scheduler_address}")[2]
    assert "has Kentron 1. Install Kentron 2 there." in err


def test_a_scheduler_that_cannot_serve_is_named_before_any_file_is_read(kentron, monkeypatch):
    monkeypatch.setattr(scheduler, "PATIENCE", 0.5)
    with LocalCluster(n_workers=0, **LOOPBACK) as idle:
        line = f"cluster missing.csv --scheduler {idle.scheduler_address}"
        assert "has no workers" in kentron(line)[2]
    assert "No Dask scheduler answers at" in kentron(line)[2]
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert kentron(line) == (
        1,
        "",
        "kentron: --scheduler needs Dask. Install Kentron with its [dask] extra.\n",
    )


def test_the_device_reaches_the_fit(kentron, monkeypatch):
    devices, fit = [], kmeans.fit

    def fit_here(X, k, *, device=None, **options):
        devices.append((len(X), device))
        return fit(X, k, **options)

    monkeypatch.setattr(methods, "check_device", lambda device: None)
    monkeypatch.setattr(kmeans, "fit", fit_here)
    assert kentron("cluster rows.parquet --device cuda")[0] == 0
    assert (12_000, "cuda") in devices


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--device abacus", "device"),
        ("--device cuda --method kmedians", "For kmedians, leave out --device"),
        ("--scheduler there --method trimmed", "For trimmed, leave out --scheduler"),
        ("--scheduler there --device cuda", "cannot go with"),
    ],
)
def test_a_wrong_machine_is_refused_before_any_file_is_read(kentron, options, message):
    status, _, err = kentron(f"cluster missing.csv {options}")
    assert (status, err.count("\n")) == (1, 1)
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["rows.parquet"]
