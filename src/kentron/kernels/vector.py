"""The processor's features, Numba's vector type, and the LLVM that its operations are made of."""

import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_AVX512, HAS_VNNI_512, _VNNI_256 = (
    f"+{name}" in _FEATURES.split(",") for name in ("avx512f", "avx512vnni", "avxvnni")
)
HAS_HALF = "+f16c" in _FEATURES.split(",") or platform.machine().lower() in ("arm64", "aarch64")
HAS_BYTE_DOT = HAS_VNNI_512 or _VNNI_256

INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(order))(order))


def join(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    low, high = join(builder, parts[: len(parts) // 2]), join(builder, parts[len(parts) // 2 :])
    return shuffle(builder, low, high, range(2 * low.type.count))


def as_vector(context: Any, builder: Any, value: Any, given: Any, kind: Vector) -> Any:
    """A scalar or a shorter vector is repeated."""
    if isinstance(given, Vector):
        return join(builder, [value] * (kind.width // given.width))
    scalar = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(context.get_value_type(kind)(ir.Undefined), scalar, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, kind.width)(None))


def data_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def pointer_to(builder: Any, data: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(vector, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def lanewise(name: Any, emit: Callable[..., Any], arity: int, result: Any = None) -> Any:
    """Teach Numba `name(vector, ...)`, whose other arguments are like vectors or scalars."""

    def result_type(a: Any, b: Any = None, c: Any = None) -> Vector | None:
        return Vector(result or a.dtype, a.width) if isinstance(a, Vector) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.args
        vectors = (
            as_vector(context, builder, value, given, kinds[0])
            for value, given in zip(values, kinds, strict=True)
        )
        return emit(builder, *vectors)

    type_callable(name)(lambda context: result_type)
    lower_builtin(name, Vector, *[types.Any] * (arity - 1))(lower)
    return name


def float_type(stored: Any) -> Any:
    return stored if isinstance(stored, types.Float) else types.float32


def as_floats(builder: Any, value: Any) -> Any:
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
