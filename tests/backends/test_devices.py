"""Devices, as far as they need no PyTorch. The rest is in tests/gpu."""

import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from reference import assert_same_fit, mixture

from kentron import KMeans, SphericalKMeans, choose_k

X = mixture(50, 2, 2)


def test_a_fit_on_the_cpu_never_looks_for_pytorch():
    script = """
import sys
class Watch:
    def find_spec(name, *rest):
        assert name.split(".")[0] not in ("torch", "triton"), name
sys.meta_path.insert(0, Watch)
import kentron
for cls in kentron.KMeans, kentron.SphericalKMeans:
    cls(1, device="cpu", search="off").fit([[1.0, 2.0], [3.0, 4.0]])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "call",
    [
        KMeans(2, device="cuda").fit,
        SphericalKMeans(2, device="cuda:1").fit,
        lambda X: choose_k(X, device="cuda"),
    ],
)
def test_a_missing_extra_is_named(call, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"torch is not installed.*\[gpu\]"):
        call(X)


def test_an_array_that_only_exports_dlpack_runs_on_the_cpu():
    class Foreign:
        shape = X.shape

        def __dlpack__(self, **options):
            return X.__dlpack__(**options)

        def __dlpack_device__(self):
            return X.__dlpack_device__()

    foreign = Foreign()
    assert_same_fit(KMeans(2, random_state=0).fit(foreign), KMeans(2, random_state=0).fit(X))


def test_dask_goes_neither_with_a_gpu_nor_with_directions():
    with pytest.raises(TypeError, match="Dask runs only on CPUs"):
        KMeans(2, device="cuda").fit(da.from_array(X))
    with pytest.raises(TypeError, match="Only KMeans and choose_k run on Dask"):
        SphericalKMeans(2).fit(da.from_array(np.abs(X)))
