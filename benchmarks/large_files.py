"""The command on files four times the memory that it is allowed. It needs 20 GiB of free disk."""

import resource
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from benchmarks.harness import heading, mixture, row
from benchmarks.tables import ONE_FIT, kentron, mixed_table, python, watch

ALLOWED = 2**30
SIZE = 4 * ALLOWED
K = 20


def vectors():
    """Endless blocks of 64 float32 columns: the same groups, with fresh noise."""
    rows, random = mixture(250_000, 64, K).astype(np.float32), np.random.default_rng(0)
    while True:
        yield rows + random.random(rows.shape, np.float32)


def write_parquet(path):
    blocks = (pl.DataFrame(block).to_arrow() for block in vectors())
    with pq.ParquetWriter(path, next(blocks).schema, use_dictionary=False) as writer:
        for n_blocks in count(1):
            writer.write_table(block := next(blocks))
            if path.stat().st_size >= SIZE:
                return n_blocks * len(block), block.num_columns


def write_csv(path):
    block = mixed_table(1_000_000)
    with path.open("wb") as file:
        for n_blocks in count(1):
            block.write_csv(file, include_header=n_blocks == 1)
            block = block.with_columns(pl.col("id") + len(block))
            if path.stat().st_size >= SIZE:
                return n_blocks * len(block), block.width


def limit_memory():
    """This counts all that a process allocates or reserves, and not the files that it maps."""
    resource.setrlimit(resource.RLIMIT_DATA, (ALLOWED, ALLOWED))


def run(formats=("parquet", "csv")):
    heading(
        f"Files of {SIZE / 2**30:g} GiB, with {ALLOWED / 2**30:g} GiB allowed, k={K}",
        *("File", "Job", "Time", "Rows a second", "Peak memory of its own"),
    )
    for kind in formats:
        with tempfile.TemporaryDirectory() as name:
            path = Path(name, f"rows.{kind}")
            n_rows, width = {"parquet": write_parquet, "csv": write_csv}[kind](path)
            assign = [kentron()[0], "assign", "out", path, "-o", f"out/labels.{kind}"]
            for job, command in [
                (
                    "pandas and scikit-learn",
                    python(ONE_FIT.replace("read_csv", f"read_{kind}"), path),
                ),
                ("kentron cluster", kentron(path, "-k", str(K), "-o", "out")),
                ("kentron assign", assign),
            ]:
                is_ours = job.startswith("kentron")
                errors = sys.stderr if is_ours else subprocess.DEVNULL
                patience = np.inf if is_ours else 300  # out of memory, pyarrow may hang
                usage = watch(command, name, patience, preexec_fn=limit_memory, stderr=errors)
                figures = (
                    f"{usage.seconds:.0f} s",
                    f"{n_rows / usage.seconds:,.0f}",
                    f"{usage.own:.0f} MiB",
                )
                figures = ("fails", "", "") if usage.status else figures
                row(f"{kind}, {n_rows:,} x {width}", job, *figures)
                if is_ours:
                    scan = getattr(pl, f"scan_{kind}")(Path(name, "out", f"labels.{kind}"))
                    assert scan.select(pl.col("cluster").count()).collect().item() == n_rows
