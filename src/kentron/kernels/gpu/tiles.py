"""How the kernels are launched. `tests/gpu/compiled.py` shows what each shape compiles to."""

from typing import NamedTuple

from triton import cdiv, next_power_of_2

# Fusing a multiplication with an addition would break ties, and sums that track their own rounding.
FUSED, UNFUSED = {"enable_fp_fusion": True}, {"enable_fp_fusion": False}

LIST_ROWS = 2048  # for each program that makes a list
FEW_CENTERS = 8  # for each program that works on the centers alone
_WIDEST_SPLIT, _WIDEST_HELD, _WIDE_COLUMNS = 32, 256, 64


class Packing(NamedTuple):
    """How the screen sees a row. The names are the kernels'."""

    D: int
    PADDED: int
    COLUMNS: int  # of one product; a row that needs several waits on a shelf in the card's memory
    SPLIT: int  # 1 for two float16 parts, where the tensor cores have time to spare


class Tiling(NamedTuple):
    ROWS: int
    CENTERS: int
    num_warps: int
    num_stages: int


def packing(d: int) -> Packing:
    if d > _WIDEST_HELD:
        return Packing(d, cdiv(d, _WIDE_COLUMNS) * _WIDE_COLUMNS, _WIDE_COLUMNS, 0)
    padded = max(16, next_power_of_2(d))
    return Packing(d, padded, padded, int(d <= _WIDEST_SPLIT))


def for_sweep(d: int, k: int, is_hopper: bool) -> Tiling:
    if d > _WIDEST_HELD:
        return Tiling(128, 256, 8, 4) if is_hopper and k > 128 else Tiling(128, 64, 4, 3)
    if d > 128:
        return Tiling(128, 64, 8, 3) if is_hopper else Tiling(64, 32, 4, 2)
    return Tiling(128, 16 if k <= 16 else 32 if k <= 32 or d <= 32 else 64, 4, 2 if d <= 32 else 3)


def for_settle(d: int) -> Tiling:
    return Tiling(64, 128 if d > _WIDEST_HELD else 64 if 32 < d <= 128 else 32, 4, 3)


def exact_tile(d: int, size: int, widest: int) -> tuple[int, int]:
    """The rows and the columns of a float64 tile of `size` values."""
    columns = min(next_power_of_2(d), widest)
    return min(size // columns, 256), columns


def copies(k: int, width: int) -> int:
    """Of the sums: as many as stay in the card's cache, in few enough steps to compile rarely."""
    return 64 if k * width <= 2**12 else 8 if k * width <= 2**17 else 1
