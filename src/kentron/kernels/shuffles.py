"""Vector operations that move values between lanes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kentron.kernels.jit import inline
from kentron.kernels.memory import Array
from kentron.kernels.simd import COLUMN_LANES, bits, load, lowest_bit, splat
from kentron.kernels.vector import (
    HAS_AVX512,
    INT32,
    Vector,
    as_floats,
    as_vector,
    call_llvm,
    data_of,
    float_type,
    join,
    pointer_to,
    shuffle,
)

TABLE_PIECE = 32  # float32 values, among which one AVX-512 instruction picks
_SHORT_TABLE = 6 * TABLE_PIECE


@intrinsic
def _gather(_: Any, array: Any, offsets: Any) -> Any:
    """One element for each lane of `offsets`."""
    kind = Vector(array.dtype, offsets.width)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, lanes = (
            data_of(context, builder, array, values[0]),
            context.get_value_type(kind)(None),
        )
        for lane in map(INT32, range(kind.width)):
            offset = builder.zext(builder.extract_element(values[1], lane), cgutils.intp_t)
            lanes = builder.insert_element(lanes, builder.load(builder.gep(data, [offset])), lane)
        return lanes

    return kind(array, offsets), build


@inline
def look_up(table: Array, places: Any) -> Any:
    """A float32 for each of 16 `places`. The table's memory must go on to a whole TABLE_PIECE."""
    if not HAS_AVX512 or len(table) > _SHORT_TABLE:
        return _gather(table, places)
    found = splat(np.float32(0), COLUMN_LANES)
    for first in range(0, len(table), TABLE_PIECE):
        found = _pick(load(table, first, TABLE_PIECE), first, places, found)
    return found


@intrinsic
def _pick(_: Any, piece: Any, first: Any, places: Any, found: Any) -> Any:
    """`found`, with the places from `first` on taken from the table's piece that starts there."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, kind = values[0], values[3].type
        if not HAS_AVX512:
            return values[3]
        # LLVM does not find this instruction by itself.
        name, arguments = "llvm.x86.avx512.vpermi2var.ps.512", [kind, values[2].type, kind]
        permute = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, arguments), name
        )
        low, high = (shuffle(builder, lanes, lanes, range(at, at + 16)) for at in (0, 16))
        least = as_vector(context, builder, values[1], types.intp, places)
        is_reached = builder.icmp_unsigned(">=", values[2], least)
        return builder.select(is_reached, builder.call(permute, [low, values[2], high]), values[3])

    return found(piece, types.intp, places, found), build


@inline
def place_of(value: float, values: Array) -> int:
    """Its first place, or else 0. The values must fill whole vectors of COLUMN_LANES."""
    for at in range(0, len(values), COLUMN_LANES):
        hits = bits(load(values, at, COLUMN_LANES) == value)
        if hits != 0:
            return at + lowest_bit(hits)
    return 0


@intrinsic
def store_picked(_: Any, array: Any, offset: Any, vector: Any, mask: Any) -> Any:
    """Write the lanes that `mask` picks, side by side. It may spoil a whole vector's length."""
    # LLVM's portable `vector.compress` crashes on a vector that fills two registers.
    width = 512 // vector.dtype.bitwidth if HAS_AVX512 else 1

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, at = data_of(context, builder, array, values[0]), values[1]
        for first in range(0, vector.width, width):
            lanes, picks = (
                shuffle(builder, whole, whole, range(first, first + width)) for whole in values[2:]
            )
            if HAS_AVX512:
                lanes = call_llvm(builder, "experimental.vector.compress", lanes, picks, lanes)
            builder.store(lanes, pointer_to(builder, data, at, lanes.type), align=1)
            word = builder.zext(builder.bitcast(picks, ir.IntType(width)), cgutils.intp_t)
            at = builder.add(at, builder.ctpop(word))

    return types.none(array, types.intp, vector, mask), build


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), build


@intrinsic(prefer_literal=True)
def load_runs(_: Any, array: Any, starts: Any, column: Any, end: Any, width: Any) -> Any:
    """`width` elements from `column` of the row at each of `starts`, and zeros from `end` on."""
    run = Vector(array.dtype, width.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, left = context.get_value_type(run), builder.sub(values[3], values[2])
        data = builder.gep(data_of(context, builder, array, values[0]), [values[2]])
        places = [
            pointer_to(builder, data, at, kind) for at in cgutils.unpack_tuple(builder, values[1])
        ]
        result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
        is_whole = builder.icmp_signed(">=", left, left.type(run.width))
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(join(builder, [builder.load(at, align=1) for at in places]), result)
            with part:
                count = as_vector(
                    context, builder, left, types.intp, Vector(types.int32, run.width)
                )
                mask = builder.icmp_signed("<", count.type(list(range(run.width))), count)
                runs = [_load_masked(builder, at, mask, kind) for at in places]
                builder.store(join(builder, runs), result)
        return builder.load(result)

    offsets = types.UniTuple(types.intp, len(starts))
    result = Vector(array.dtype, run.width * len(starts))
    return result(array, offsets, types.intp, types.intp, width), build


def _load_masked(builder: Any, place: Any, mask: Any, kind: Any) -> Any:
    values = [place, INT32(1), mask, kind(None)]
    name = f"llvm.masked.load.v{kind.count}{kind.element.intrinsic_name}.p0"
    signature = ir.FunctionType(kind, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


@intrinsic
def load_columns(_: Any, array: Any, offset: Any, stride: Any, rows: Any, first: Any) -> Any:
    """Transpose 16 runs of 4 elements: run r starts at `offset + stride * rows[first + r]`."""
    kind = types.UniTuple(Vector(float_type(array.dtype), COLUMN_LANES), 4)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = builder.gep(data_of(context, builder, array, values[0]), [values[1]])
        table = builder.gep(data_of(context, builder, rows, values[3]), [values[4]])
        quad = context.get_value_type(Vector(array.dtype, 4))

        def row(r: int) -> Any:
            index = builder.zext(builder.load(builder.gep(table, [INT32(r)])), cgutils.intp_t)
            start = builder.mul(index, values[2])
            return builder.load(pointer_to(builder, data, start, quad), align=1)

        def mix(a: Any, b: Any, *pattern: int) -> Any:
            # The same pattern in each group of four lanes: one instruction on any processor.
            return shuffle(builder, a, b, (g + lane for g in (0, 4, 8, 12) for lane in pattern))

        a, b, c, d = (
            as_floats(builder, join(builder, [row(r + g) for g in (0, 4, 8, 12)])) for r in range(4)
        )
        columns = []
        for pattern in (0, 16, 1, 17), (2, 18, 3, 19):
            ab, cd = mix(a, b, *pattern), mix(c, d, *pattern)
            columns += [mix(ab, cd, 0, 1, 16, 17), mix(ab, cd, 2, 3, 18, 19)]
        return context.make_tuple(builder, kind, columns)

    return kind(array, types.intp, types.intp, rows, types.intp), build
