import errno
import subprocess
import sys

import numpy as np
import pytest
from contract import Contract
from numpy.testing import assert_array_equal
from reference import assert_same_fit, mixture

from kentron import KMeans, SphericalKMeans
from kentron.backends import scratch


@pytest.fixture(autouse=True)
def _everything_on_disk(monkeypatch):
    monkeypatch.setattr(scratch, "_LEAST_BYTES", 1)
    monkeypatch.setattr(scratch, "_PIECE", 1000)


class TestMemoryMap(Contract):
    def place(self, X):
        return scratch.spill([X[:1], X[1:]])


@pytest.mark.parametrize("model", [KMeans, SphericalKMeans])
@pytest.mark.parametrize("search", ["auto", "off"])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F"), (">f8", "C"), ("i2", "C")])
def test_a_file_gives_the_same_bits_as_memory(dtype, order, search, model, tmp_path):
    X = np.array(mixture(3000, 5, 6) * 100, dtype, order=order)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    fitted, plain = (model(6, random_state=0, search=search).fit(rows) for rows in (mapped, X))
    assert_same_fit(fitted, plain)
    assert scratch.is_mapped(fitted.labels_)
    assert_array_equal(fitted.predict(mapped), plain.labels_)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
@pytest.mark.parametrize("call", ["allocate(2**22, float)", "spill([numpy.zeros((2**22, 1))])"])
def test_no_room_on_disk_is_a_clear_error(call):
    script = f"""
import numpy, resource
from kentron.backends import scratch
resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
scratch.{call}
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert f"[Errno {errno.EFBIG}]" in errors.splitlines()[-1]
    assert "set TMPDIR" in errors.splitlines()[-1]
