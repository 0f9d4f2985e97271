"""SIMD operations for Numba, in portable LLVM: they suit AVX-512, AVX2, SSE2 and NEON.

Float vectors take `+ - * / < ==` and integer ones `+ ==`, with each other or with a scalar or a
shorter vector on the right. `~` negates a mask. Offsets count elements from the start of a
contiguous array, and nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kentron.kernels.vector import (
    HAS_AVX512,
    INT32,
    Vector,
    as_floats,
    as_vector,
    call_llvm,
    data_of,
    float_type,
    lanewise,
    pointer_to,
    shuffle,
)

# LLVM spreads a wide vector over several registers.
LANES = 64 if HAS_AVX512 else 16  # float32: six such vectors fill 3/4 of the registers
EXACT_LANES = 32 if HAS_AVX512 else 16  # float64: two such vectors hide the latency of an addition
COLUMN_LANES = 16


def fma(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can."""


def sqrt(a: Any) -> Any:
    """NaN for a negative lane."""


def minimum(a: Any, b: Any) -> Any:
    """`b` where either is NaN."""


def maximum(a: Any, b: Any) -> Any:
    """`b` where either is NaN."""


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return (builder.add if isinstance(a.type.element, ir.IntType) else builder.fadd)(a, b)


def _equal(builder: Any, a: Any, b: Any) -> Any:
    whole = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_unsigned if whole else builder.fcmp_ordered)("==", a, b)


lanewise(operator.add, _add, 2)
lanewise(operator.invert, ir.IRBuilder.not_, 1)
lanewise(operator.sub, ir.IRBuilder.fsub, 2)
lanewise(operator.mul, ir.IRBuilder.fmul, 2)
lanewise(operator.truediv, ir.IRBuilder.fdiv, 2)
lanewise(operator.lt, lambda code, a, b: code.fcmp_ordered("<", a, b), 2, types.boolean)
lanewise(operator.eq, _equal, 2, types.boolean)
lanewise(fma, lambda code, *abc: call_llvm(code, "fmuladd", *abc), 3)
lanewise(sqrt, lambda code, a: call_llvm(code, "sqrt", a), 1)
lanewise(minimum, _minimum, 2)
lanewise(maximum, _maximum, 2)


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, width: Any) -> Any:
    """`value`, a number or a shorter vector, repeated over `width` lanes."""
    kind = Vector(getattr(value, "dtype", types.unliteral(value)), width.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_vector(context, builder, values[0], value, kind)

    return kind(value, width), build


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, width: Any) -> Any:
    kind = Vector(array.dtype, width.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = data_of(context, builder, array, values[0])
        return builder.load(
            pointer_to(builder, data, values[1], context.get_value_type(kind)), align=1
        )

    return kind(array, types.intp, width), build


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write the lanes, converted to the array's type. Floats must fit an integer type."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _convert(context, builder, values[2], vector, array.dtype)
        data = data_of(context, builder, array, values[0])
        builder.store(lanes, pointer_to(builder, data, values[1], lanes.type), align=1)

    return types.none(array, types.intp, vector), build


@intrinsic
def item(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that `array[offset]` pays for."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.gep(data_of(context, builder, array, values[0]), [values[1]]))

    return array.dtype(array, types.intp), build


@intrinsic
def add_freely(_: Any, running: Any, term: Any) -> Any:
    """A float64 sum whose terms the compiler may reorder, so that it can vectorize their loop."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(*values, flags=("reassoc",))

    return types.float64(types.float64, types.float64), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch an element's cache line. An offset out of range is harmless."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = builder.gep(data_of(context, builder, array, values[0]), [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, second_level, data = INT32(0), INT32(2), INT32(1)
        builder.call(function, [builder.bitcast(element, kind.args[0]), read, second_level, data])

    return types.none(array, types.intp), build


@intrinsic
def decode(_: Any, stored: Any) -> Any:
    """A stored value, or a vector of them, as float32 or float64."""
    lanes = isinstance(stored, Vector)
    kind = Vector(float_type(stored.dtype), stored.width) if lanes else float_type(stored)
    return kind(stored), lambda context, builder, signature, values: as_floats(builder, values[0])


def _convert(context: Any, builder: Any, value: Any, kind: Vector, dtype: Any) -> Any:
    if kind.dtype == dtype:
        return value
    resize = builder.fpext if dtype == types.float64 else builder.fptrunc
    if isinstance(dtype, types.Integer):
        resize = builder.fptosi
    elif isinstance(kind.dtype, types.Integer):
        resize = builder.sitofp if kind.dtype.signed else builder.uitofp
    return resize(value, context.get_value_type(Vector(dtype, kind.width)))


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """Stored values as float64."""
    floats = Vector(float_type(vector.dtype), vector.width)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, as_floats(builder, values[0]), floats, types.float64)

    return Vector(types.float64, vector.width)(vector), build


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """`then` may be a scalar."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = as_vector(context, builder, values[1], then, otherwise)
        return builder.select(values[0], chosen, values[2])

    return otherwise(mask, then, otherwise), build


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 lowest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = builder.bitcast(values[0], ir.IntType(mask.width))
        return builder.zext(packed, ir.IntType(64))

    return types.int64(mask), build


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), build


def _fold(combine: Callable[..., Any], n_runs: int = 1, neighbors_first: bool = False) -> Any:
    """One number from each of `n_runs` runs of lanes. It is quickest to combine their halves."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        while (width := lanes.type.count) > n_runs:
            gap = 1 if neighbors_first else width // n_runs // 2
            sides = ([at for at in range(width) if at & gap == side] for side in (0, gap))
            lanes = combine(builder, *(shuffle(builder, lanes, lanes, side) for side in sides))
        return lanes if n_runs > 1 else builder.extract_element(lanes, INT32(0))

    def fold(_: Any, vector: Any) -> Any:
        return (Vector(vector.dtype, n_runs) if n_runs > 1 else vector.dtype)(vector), build

    return intrinsic(fold)


total = _fold(ir.IRBuilder.fadd, neighbors_first=True)  # in NumPy's order
quick_total, four_totals = _fold(ir.IRBuilder.fadd), _fold(ir.IRBuilder.fadd, 4)
smallest, largest = _fold(_minimum), _fold(_maximum)
