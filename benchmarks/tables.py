"""The command, from a new process to its last file, against the usual scripts."""

import compileall
import importlib.resources
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import heading, mixture, ms, row
from examples.make_customers import make_customers

IMPORTS = "import sklearn.cluster, matplotlib.pyplot"

ONE_FIT = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1])
table["cluster"] = KMeans(5, random_state=0).fit_predict(StandardScaler().fit_transform(table))
table.to_csv("labels.csv", index=False)
"""

# It scores k by Calinski-Harabasz, the cheapest of the usual ways, and fits each k only once.
SWEEP = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import calinski_harabasz_score
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1])
features = table.drop(columns="id")
features["signup"] = pd.to_datetime(features["signup"]).astype("int64")
numbers = features.select_dtypes("number")
numbers = StandardScaler().set_output(transform="pandas").fit_transform(
    numbers.fillna(numbers.median())
)
X = numbers.join(pd.get_dummies(features.select_dtypes(exclude="number"))).to_numpy(float)
fits = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, 11)]
table["cluster"] = max(fits, key=lambda labels: calinski_harabasz_score(X, labels))
table.to_csv("labels.csv", index=False)
"""


def mixed_table(n_rows):
    """Twenty columns: an ID, a date, four categories, and numbers, amounts and counts with gaps."""
    random = np.random.default_rng(0)
    groups = mixture(n_rows, 18, 6).T
    columns = {"id": np.arange(n_rows)}
    columns["signup"] = np.datetime64("2020-01-01") + random.integers(0, 2000, n_rows)
    columns |= {f"score {name}": (50 + 10 * groups[i]).round(1) for i, name in enumerate("abcdef")}
    for i, name in enumerate("abcde", start=6):
        amounts = np.exp(4 + groups[i] / 1.5).round(2)
        columns[f"amount {name}"] = np.where(random.random(n_rows) < 0.02, np.nan, amounts)
    for i, name in enumerate("abc", start=11):
        columns[f"count {name}"] = random.poisson(np.exp(1 + groups[i] / 3))
    for i, n_levels in enumerate((2, 3, 5, 8), start=14):
        levels = np.digitize(groups[i], np.linspace(-1.5, 1.5, n_levels + 1)[1:-1])
        columns[f"kind of {n_levels}"] = "level " + pl.Series(levels).cast(pl.String)
    return pl.DataFrame(columns, nan_to_null=True)


class Usage(NamedTuple):
    seconds: float
    own: float  # The peak in MiB, without the pages of mapped files, which the system can drop.
    resident: float  # With them.
    status: int


def watch(command, folder, patience=np.inf, **options):
    """Run a command to its end, or kill it after `patience` seconds."""
    start, peaks = time.perf_counter(), np.zeros(2)
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, **options)

    def poll():
        with suppress(psutil.Error):
            while time.perf_counter() - start < patience:
                memory = process.memory_info()
                np.maximum(peaks, [memory.rss - getattr(memory, "shared", 0), memory.rss], peaks)
                time.sleep(0.02)
            process.kill()

    threading.Thread(target=poll, daemon=True).start()
    _, status = os.waitpid(process.pid, 0)
    return Usage(time.perf_counter() - start, *peaks / 2**20, status)


def measure(commands, folder, rounds):
    """Each command's quickest run. They take turns."""
    # Pip compiled the peers' modules, but leaves those of an editable install to each run.
    compileall.compile_dir(importlib.resources.files("kentron"), quiet=1)
    runs = [[watch(command, folder) for command in commands] for _ in range(rounds)]
    if any(usage.status for turn in runs for usage in turn):
        raise RuntimeError(f"One of these failed: {commands}")
    return [min(usages) for usages in zip(*runs, strict=True)]


def kentron(*arguments):
    return [Path(sys.executable).with_name("kentron"), "cluster", *arguments]


def python(script, *arguments):
    return [sys.executable, "-c", script, *arguments]


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_customers(200)[0].write_csv(folder / "small.csv")
        pl.DataFrame(mixture(1000, 4, 5), list("abcd")).write_csv(folder / "numeric.csv")
        mixed_table(300_000).write_csv(folder / "large.csv")

        heading(
            "The command, report included", "Job", "Against", "Kentron", "It", "Ratio", "Target"
        )
        for job, peer, ours, theirs, rounds, target in [
            ("1,000 x 4, -k 5", "the script", ("numeric.csv", "-k", "5"), ONE_FIT, 5, "over 1x"),
            ("200 x 9, k chosen", "the imports alone", ("small.csv",), IMPORTS, 5, "0.67x"),
            ("300,000 x 20, k chosen", "the script", ("large.csv",), SWEEP, 2, "2x"),
        ]:
            found = measure([kentron(*ours), python(theirs, ours[0])], folder, rounds)
            (seconds, *memory, _), (peer_seconds, *_) = found
            row(job, peer, ms(seconds), ms(peer_seconds), f"{peer_seconds / seconds:.2f}x", target)

        mixed_table(3_000_000).write_csv(folder / "larger.csv")
        ((later_seconds, *later_memory, _),) = measure([kentron("larger.csv")], folder, 2)
        heading("Ten times the rows", "", "300,000 x 20", "3,000,000 x 20", "Growth", "Target")
        row(
            "Time", ms(seconds), ms(later_seconds), f"{later_seconds / seconds:.1f}x", "at most 10x"
        )
        kinds = ("Peak memory of its own", "under 1 GiB"), ("With mapped temporary files", "")
        for (kind, target), before, after in zip(kinds, memory, later_memory, strict=True):
            row(kind, f"{before:,.0f} MiB", f"{after:,.0f} MiB", f"{after / before:.1f}x", target)
