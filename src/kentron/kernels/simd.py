"""A SIMD vector type for Numba, in portable LLVM: it suits AVX-512, AVX2, SSE2 and NEON.

Float vectors take `+ - * / < ==`, with each other or with a scalar on the right. Offsets count
elements from the start of a contiguous array, and nothing checks them.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512, _VNNI_512, _VNNI_256 = (
    f"+{name}" in _FEATURES.split(",") for name in ("avx512f", "avx512vnni", "avxvnni")
)
HAS_HALF = "+f16c" in _FEATURES.split(",") or platform.machine().lower() in ("arm64", "aarch64")
HAS_BYTE_DOT = _VNNI_512 or _VNNI_256

# LLVM spreads a wide vector over several registers.
LANES = 64 if _AVX512 else 16  # float32: six such vectors fill 3/4 of the registers
EXACT_LANES = 32 if _AVX512 else 16  # float64: two such vectors hide the latency of an addition
COLUMN_LANES = 16

_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(order))(order))


def _join(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    low, high = _join(builder, parts[: len(parts) // 2]), _join(builder, parts[len(parts) // 2 :])
    return _shuffle(builder, low, high, range(2 * low.type.count))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, kind: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    scalar = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(context.get_value_type(kind)(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, kind.width)(None))


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _pointer(builder: Any, data: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _call_llvm(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(vector, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _lanewise(name: Any, emit: Callable[..., Any], arity: int, result: Any = None) -> Any:
    """Teach Numba `name(vector, ...)`, whose other arguments are like vectors or scalars."""

    def result_type(a: Any, b: Any = None, c: Any = None) -> Vector | None:
        return Vector(result or a.dtype, a.width) if isinstance(a, Vector) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.args
        vectors = (
            _as_vector(context, builder, value, given, kinds[0])
            for value, given in zip(values, kinds, strict=True)
        )
        return emit(builder, *vectors)

    type_callable(name)(lambda context: result_type)
    lower_builtin(name, Vector, *[types.Any] * (arity - 1))(lower)
    return name


def fma(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can."""


def sqrt(a: Any) -> Any:
    """NaN for a negative lane."""


def minimum(a: Any, b: Any) -> Any:
    """`b` where either is NaN."""


def maximum(a: Any, b: Any) -> Any:
    """`b` where either is NaN."""


def dot_bytes(unsigned: Any, signed: Any, sums: Any) -> Any:
    """Add to each int32 the products of its four pairs of bytes. Only where HAS_BYTE_DOT."""


def _dot_bytes(builder: Any, unsigned: Any, signed: Any, sums: Any) -> Any:
    if not HAS_BYTE_DOT:
        return sums
    width = 16 if _VNNI_512 else 8
    register = ir.VectorType(_INT32, width)
    kind, name = ir.FunctionType(register, [register] * 3), f"llvm.x86.avx512.vpdpbusd.{32 * width}"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    parts = [
        builder.call(
            function,
            [_shuffle(builder, v, v, range(at, at + width)) for v in (sums, unsigned, signed)],
        )
        for at in range(0, sums.type.count, width)
    ]
    return _join(builder, parts)


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _equal(builder: Any, a: Any, b: Any) -> Any:
    whole = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_unsigned if whole else builder.fcmp_ordered)("==", a, b)


_lanewise(operator.add, ir.IRBuilder.fadd, 2)
_lanewise(operator.sub, ir.IRBuilder.fsub, 2)
_lanewise(operator.mul, ir.IRBuilder.fmul, 2)
_lanewise(operator.truediv, ir.IRBuilder.fdiv, 2)
_lanewise(operator.lt, lambda code, a, b: code.fcmp_ordered("<", a, b), 2, types.boolean)
_lanewise(operator.eq, _equal, 2, types.boolean)
_lanewise(fma, lambda code, *abc: _call_llvm(code, "fmuladd", *abc), 3)
_lanewise(dot_bytes, _dot_bytes, 3)
_lanewise(sqrt, lambda code, a: _call_llvm(code, "sqrt", a), 1)
_lanewise(minimum, _minimum, 2)
_lanewise(maximum, _maximum, 2)


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, width: Any) -> Any:
    """`value` in each of `width` lanes."""
    kind = Vector(types.unliteral(value), width.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], value, kind)

    return kind(value, width), build


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, width: Any) -> Any:
    kind = Vector(array.dtype, width.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = _data(context, builder, array, values[0])
        return builder.load(
            _pointer(builder, data, values[1], context.get_value_type(kind)), align=1
        )

    return kind(array, types.intp, width), build


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write the lanes, converted to the array's type. Floats must fit an integer type."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _convert(context, builder, values[2], vector, array.dtype)
        data = _data(context, builder, array, values[0])
        builder.store(lanes, _pointer(builder, data, values[1], lanes.type), align=1)

    return types.none(array, types.intp, vector), build


@intrinsic
def item(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that `array[offset]` pays for."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.gep(_data(context, builder, array, values[0]), [values[1]]))

    return array.dtype(array, types.intp), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch an element's cache line. An offset out of range is harmless."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = builder.gep(_data(context, builder, array, values[0]), [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, second_level, data = _INT32(0), _INT32(2), _INT32(1)
        builder.call(function, [builder.bitcast(element, kind.args[0]), read, second_level, data])

    return types.none(array, types.intp), build


def _float_type(stored: Any) -> Any:
    return stored if isinstance(stored, types.Float) else types.float32


def _decode(builder: Any, value: Any) -> Any:
    """Stored rows as floats. Numba has no float16, so 16-bit integers stand for it."""
    count = getattr(value.type, "count", None)
    stored = value.type.element if count else value.type
    if not isinstance(stored, ir.IntType):
        return value
    half, single = (
        ir.VectorType(f, count) if count else f for f in (ir.HalfType(), ir.FloatType())
    )
    if stored.width == 8:
        return builder.uitofp(value, single)
    return builder.fpext(builder.bitcast(value, half), single)


@intrinsic
def decode(_: Any, stored: Any) -> Any:
    """A stored value, or a vector of them, as float32 or float64."""
    lanes = isinstance(stored, Vector)
    kind = Vector(_float_type(stored.dtype), stored.width) if lanes else _float_type(stored)
    return kind(stored), lambda context, builder, signature, values: _decode(builder, values[0])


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
    floats = Vector(_float_type(vector.dtype), vector.width)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, _decode(builder, values[0]), floats, types.float64)

    return Vector(types.float64, vector.width)(vector), build


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """`then` may be a scalar."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = _as_vector(context, builder, values[1], then, otherwise)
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
def gather(_: Any, array: Any, offsets: Any) -> Any:
    """One element for each lane of `offsets`."""
    kind = Vector(array.dtype, offsets.width)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, lanes = _data(context, builder, array, values[0]), context.get_value_type(kind)(None)
        for lane in map(_INT32, range(kind.width)):
            offset = builder.zext(builder.extract_element(values[1], lane), cgutils.intp_t)
            lanes = builder.insert_element(lanes, builder.load(builder.gep(data, [offset])), lane)
        return lanes

    return kind(array, offsets), build


@intrinsic
def list_lanes(_: Any, array: Any, offset: Any, first: Any, mask: Any) -> Any:
    """Write `first + lane` for each of the low 16 bits that is set, and return their number.

    It writes 16 elements, whatever that number is.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = Vector(types.uint32, COLUMN_LANES)
        numbers = _as_vector(context, builder, values[2], types.intp, kind)
        numbers = builder.add(numbers, numbers.type(list(range(COLUMN_LANES))))
        low = builder.trunc(values[3], ir.IntType(COLUMN_LANES))
        chosen = builder.bitcast(low, ir.VectorType(ir.IntType(1), COLUMN_LANES))
        packed = _call_llvm(builder, "experimental.vector.compress", numbers, chosen, numbers)
        data = _data(context, builder, array, values[0])
        builder.store(packed, _pointer(builder, data, values[1], packed.type), align=1)
        return builder.zext(builder.ctpop(low), cgutils.intp_t)

    return types.intp(array, types.intp, types.intp, types.int64), build


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), build


def _fold(combine: Callable[..., Any]) -> Any:
    """One number from all the lanes, neighbors first, which is also NumPy's order for a sum."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        while (width := lanes.type.count) > 1:
            halves = (_shuffle(builder, lanes, lanes, range(odd, width, 2)) for odd in (0, 1))
            lanes = combine(builder, *halves)
        return builder.extract_element(lanes, _INT32(0))

    def fold(_: Any, vector: Any) -> Any:
        return vector.dtype(vector), build

    return intrinsic(fold)


total, smallest, largest = _fold(ir.IRBuilder.fadd), _fold(_minimum), _fold(_maximum)


@intrinsic
def put_byte(_: Any, words: Any, floats: Any, place: Any) -> Any:
    """Set the byte at `place` in each word, which must be clear, to the float32's lowest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        byte = builder.and_(builder.bitcast(values[1], kind), kind([255] * kind.count))
        shift = builder.mul(values[2], cgutils.intp_t(8))
        shift = _as_vector(context, builder, shift, types.intp, words)
        return builder.or_(values[0], builder.shl(byte, shift))

    return words(words, floats, types.intp), build


@intrinsic
def load_columns(_: Any, array: Any, offset: Any, stride: Any, rows: Any, first: Any) -> Any:
    """Transpose 16 runs of 4 elements: run r starts at `offset + stride * rows[first + r]`."""
    kind = types.UniTuple(Vector(_float_type(array.dtype), COLUMN_LANES), 4)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = builder.gep(_data(context, builder, array, values[0]), [values[1]])
        table = builder.gep(_data(context, builder, rows, values[3]), [values[4]])
        quad = context.get_value_type(Vector(array.dtype, 4))

        def row(r: int) -> Any:
            index = builder.zext(builder.load(builder.gep(table, [_INT32(r)])), cgutils.intp_t)
            start = builder.mul(index, values[2])
            return builder.load(_pointer(builder, data, start, quad), align=1)

        def mix(a: Any, b: Any, *pattern: int) -> Any:
            # The same pattern in each group of four lanes: one instruction on any processor.
            return _shuffle(builder, a, b, (g + lane for g in (0, 4, 8, 12) for lane in pattern))

        a, b, c, d = (
            _decode(builder, _join(builder, [row(r + g) for g in (0, 4, 8, 12)])) for r in range(4)
        )
        columns = []
        for pattern in (0, 16, 1, 17), (2, 18, 3, 19):
            ab, cd = mix(a, b, *pattern), mix(c, d, *pattern)
            columns += [mix(ab, cd, 0, 1, 16, 17), mix(ab, cd, 2, 3, 18, 19)]
        return context.make_tuple(builder, kind, columns)

    return kind(array, types.intp, types.intp, rows, types.intp), build
