"""A run that is stopped, or finds the disk full, leaves the earlier results as they were."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It needs signals and resource limits.")

AFTER_THE_LABELS = """
from kentron.segmentation import result
result.write_model = lambda *_: (os.kill(os.getpid(), {}), time.sleep(60))
"""
INSIDE_A_CALLBACK = """
import ctypes
from kentron.segmentation import result
callback = ctypes.CFUNCTYPE(None)(lambda: (os.kill(os.getpid(), 2), time.sleep(60)) and None)
result.write_model = lambda *_: (callback(), [time.sleep(0.01) for _ in range(6000)])
"""
SMALL_DISK = """
import resource
from kentron.segmentation import Segmentation
page = Segmentation.to_html
def to_html(*arguments):
    html = page(*arguments)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    return html
Segmentation.to_html = to_html
"""


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("code", "line", "status", "message"),
    [
        (AFTER_THE_LABELS.format(signal.SIGINT), "rows.csv -o old", 130, ""),
        (AFTER_THE_LABELS.format(signal.SIGTERM), "- -o new/deep", 143, ""),
        (INSIDE_A_CALLBACK, "rows.csv -o old", 130, ""),
        (SMALL_DISK, "rows.csv -o old", 1, "labels.csv: File too large, so nothing was written"),
        (SMALL_DISK, "rows.parquet -o old", 1, "labels.parquet: File too large, so nothing"),
    ],
    ids=["Ctrl-C", "SIGTERM", "Ctrl-C in a callback", "full disk", "full disk, Parquet"],
)
def test_nothing_half_written_is_left(kentron, tmp_path, monkeypatch, code, line, status, message):
    monkeypatch.chdir(tmp_path)
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(900, 2)))
    rows.write_csv("rows.csv")
    rows.write_parquet("rows.parquet")
    kentron("cluster rows.csv -k 2 -o old")
    before = files()
    start = "import os, signal, time\nsignal.signal(signal.SIGINT, signal.default_int_handler)"
    script = f"{start}\n{code}\nfrom kentron.cli import main\nmain()"
    ended = subprocess.run(
        [sys.executable, "-c", script, "cluster", "-k", "3", *line.split()],
        input=rows.write_csv(),
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert (ended.returncode, ended.stderr.count("\n")) == (status, bool(message))
    assert message in ended.stderr
    assert files() == before
