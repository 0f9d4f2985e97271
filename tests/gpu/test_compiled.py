"""Every kind of kernel compiles for real cards, and to the code that it was designed for."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Between them: each type, each packing, each tiling and each number of copies.
NARROW = ["float32,3,16", "bfloat16,24,1,weighted"]
WIDE = ["float16,128,1024", "float64,200,40", "float16,768,4096"]
SHARED_BYTES = {90: 227 * 1024, 80: 99 * 1024}  # the latter as on the smaller cards of that family


@pytest.mark.parametrize("cases", [NARROW, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize(("capability", "products"), [(90, "wgmma"), (80, "mma")])
def test_the_kernels_compile_and_fit(capability, products, cases):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [sys.executable, "-m", "gpu.compiled", str(capability), *cases]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    kernels = [json.loads(line) for line in done.stdout.splitlines()]
    assert len({kernel["kernel"] for kernel in kernels}) == 10
    for kernel in kernels:
        assert kernel["shared"] <= SHARED_BYTES[capability], kernel
        assert kernel["spilled"] <= 128, kernel
        assert kernel["inexact"] == [], kernel
        assert kernel["products"] == [products] * (kernel["kernel"] in ("sweep", "settle")), kernel
