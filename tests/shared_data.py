"""Public data sets, kept outside the repository. Tests that need one skip where it is absent."""

from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared_file(name):
    path = ROOT / name
    if not path.exists():
        pytest.skip(f"{name} is not available")
    return path


def benchmark(name):
    """Return a benchmark set's rows and its labels, or None for a set that has none."""
    table = np.genfromtxt(shared_file(f"benchmarks/{name}.csv.gz"), delimiter=",", names=True)
    names = table.dtype.names
    X = np.column_stack([table[column] for column in names if column != "label"])
    return X, table["label"].astype(int) if "label" in names else None
