"""Vectors of int32 words, each of which holds four bytes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kentron.kernels.vector import (
    HAS_BYTE_DOT,
    HAS_VNNI_512,
    INT32,
    as_vector,
    join,
    lanewise,
    shuffle,
)


def dot_bytes(unsigned: Any, signed: Any, sums: Any) -> Any:
    """Add to each int32 the products of its four pairs of bytes. Only where HAS_BYTE_DOT."""


def _dot_bytes(builder: Any, unsigned: Any, signed: Any, sums: Any) -> Any:
    if not HAS_BYTE_DOT:
        return sums
    width = 16 if HAS_VNNI_512 else 8
    register = ir.VectorType(INT32, width)
    kind, name = ir.FunctionType(register, [register] * 3), f"llvm.x86.avx512.vpdpbusd.{32 * width}"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    parts = [
        builder.call(
            function,
            [shuffle(builder, v, v, range(at, at + width)) for v in (sums, unsigned, signed)],
        )
        for at in range(0, sums.type.count, width)
    ]
    return join(builder, parts)


lanewise(dot_bytes, _dot_bytes, 3)


@intrinsic
def put_byte(_: Any, words: Any, floats: Any, place: Any) -> Any:
    """Set the byte at `place` in each word, which must be clear, to the float32's lowest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        byte = builder.and_(builder.bitcast(values[1], kind), kind([255] * kind.count))
        shift = builder.mul(values[2], cgutils.intp_t(8))
        shift = as_vector(context, builder, shift, types.intp, words)
        return builder.or_(values[0], builder.shl(byte, shift))

    return words(words, floats, types.intp), build
