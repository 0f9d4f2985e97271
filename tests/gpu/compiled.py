"""Compile the kernels for a card that is not here, just as a fit would, and read the machine code.

    PYTHONPATH=tests python -m gpu.compiled 90 float16,128,1024 float32,3,16,weighted

The first argument is the compute capability, and each other one a type, a width and a k.
"""

import json
import re
import subprocess
import sys
import tempfile
from types import SimpleNamespace
from unittest.mock import patch

import torch
import triton
from gpu.simulated import SimulatedCard
from triton.backends.compiler import GPUTarget

from kentron.backends.gpu.card import Card
from kentron.backends.gpu.labeler import Labeler
from kentron.backends.gpu.ledger import Bits, Ledger
from kentron.backends.gpu.table import Table


def launch_everything(dtype, d, k, weighted=False, n=64):
    card = Card("cuda")
    with card.in_use():
        X, centers = card.zeros((n, d), dtype), card.zeros((k, d), torch.float64)
        weights = card.zeros(n, torch.float64) if weighted else None
        table, frame = Table(card, X, weights, n), card.zeros(d + 1, torch.float64)
        table.magnitudes()
        labeler = Labeler(table, frame, k)
        labeler.update(centers)
        ledger = Ledger(table, frame, k, Bits(0, -60), Bits(0, 0))
        ledger.book(X, weights, labeler.labels, labeler.labels)
        ledger.start_reading(centers)
        table.squared_distances(centers, labeler.labels)
        table.all_distances(centers, torch.float32)


def compile_for(capability, *cases):
    """Yield each case with the kernels that it is the first to need."""
    target, seen, fresh = GPUTarget("cuda", capability, 32), set(), []
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: target,
        )
    )
    run, card = triton.JITFunction.run, SimulatedCard(capability // 10)

    def compile_only(function, *args, grid, warmup, **options):
        kernel = run(function, *args, grid=grid, warmup=True, **options)
        if kernel.hash not in seen:
            seen.add(kernel.hash)
            fresh.append(kernel)

    with card.installed(), patch.object(triton.JITFunction, "run", card.launching(compile_only)):
        for case in cases:
            dtype, d, k, *weighted = case.split(",")
            launch_everything(getattr(torch, dtype), int(d), int(k), bool(weighted))
            yield case, fresh.copy()
            fresh.clear()


def describe(kernel):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        usage = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    ptx = kernel.asm["ptx"]
    return {
        "kernel": kernel.name,
        "warps": kernel.metadata.num_warps,
        "registers": int(re.search(r"REG:(\d+)", usage)[1]),
        "spilled": int(re.search(r"STACK:(\d+)", usage)[1]),
        "shared": kernel.metadata.shared,
        "products": sorted(set(re.findall(r"\b(wgmma|mma)\.(?:mma_async|sync)", ptx))),
        "inexact": sorted(set(re.findall(r"fma\.rn\.f64|approx\S*\.f64|tf32|add\.f\d+ .*\[", ptx))),
    }


if __name__ == "__main__":
    for case, kernels in compile_for(int(sys.argv[1]), *sys.argv[2:]):
        for kernel in kernels:
            print(json.dumps({"case": case, **describe(kernel)}), flush=True)
