"""Keep some lanes of a vector, without a branch."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kentron.kernels.simd import _AVX512, _data, _pointer, _shuffle


@intrinsic
def store_picked(_: Any, array: Any, offset: Any, vector: Any, mask: Any) -> Any:
    """Write the lanes that `mask` picks, side by side. It may spoil a whole vector's length."""
    # LLVM's portable `vector.compress` crashes on a vector that fills two registers.
    width = 512 // vector.dtype.bitwidth if _AVX512 else 1

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, at = _data(context, builder, array, values[0]), values[1]
        for first in range(0, vector.width, width):
            lanes, picks = (
                _shuffle(builder, whole, whole, range(first, first + width)) for whole in values[2:]
            )
            if _AVX512:
                name = f"llvm.x86.avx512.mask.compress.v{width}f{vector.dtype.bitwidth}"
                kind = ir.FunctionType(lanes.type, [lanes.type, lanes.type, picks.type])
                compress = cgutils.get_or_insert_function(builder.module, kind, name)
                lanes = builder.call(compress, [lanes, lanes, picks])
            builder.store(lanes, _pointer(builder, data, at, lanes.type), align=1)
            word = builder.zext(builder.bitcast(picks, ir.IntType(width)), cgutils.intp_t)
            at = builder.add(at, builder.ctpop(word))

    return types.none(array, types.intp, vector, mask), build


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), build
