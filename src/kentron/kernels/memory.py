"""Arrays for compiled code: aligned to a cache line, and quick to compile."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from kentron.kernels.jit import portable

Array = NDArray[Any]
_CACHE_LINE = 64


def empty(shape: int | tuple[int, ...], dtype: Any) -> Array:
    return np.empty(shape, dtype)


def zeros(shape: int | tuple[int, ...], dtype: Any) -> Array:
    return np.zeros(shape, dtype)


@portable
def private(n_owners: int, length: int, dtype: Any) -> Array:
    """A line of scratch space for each thread, a page apart so that no prefetch reaches another."""
    return empty((n_owners, (length + 15 & -16) + (1024 if n_owners > 1 and length else 0)), dtype)


def _wrap(context: Any, builder: Any, kind: Any, data: Any, shape: Any, owner: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    strides = [cgutils.intp_t(kind.dtype.bitwidth // 8)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.bitcast(data, array.data.type)
    populate_array(array, data, shape, strides, strides[-1], meminfo=owner)
    return array._getvalue()


def _teach_numba(allocator: Callable[..., Array], clear: bool) -> None:
    def result_type(shape: Any, dtype: Any) -> Any:
        return types.Array(dtype.dtype, getattr(shape, "count", 1), "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.return_type
        shape = cgutils.unpack_tuple(builder, values[0]) if kind.ndim > 1 else values[:1]
        size = cgutils.intp_t(kind.dtype.bitwidth // 8)
        for length in shape:
            size = builder.mul(size, length)
        # Most arrays in a small step are empty, and those need no allocation and no counting.
        owner, data = (
            cgutils.alloca_once_value(builder, cgutils.voidptr_t(None)) for _ in range(2)
        )
        with builder.if_then(cgutils.is_not_null(builder, size)):
            builder.store(context.nrt.meminfo_alloc_aligned(builder, size, _CACHE_LINE), owner)
            builder.store(context.nrt.meminfo_data(builder, builder.load(owner)), data)
            if clear:
                cgutils.memset(builder, builder.load(data), size, 0)
        return _wrap(context, builder, kind, builder.load(data), shape, builder.load(owner))

    type_callable(allocator)(lambda context: result_type)
    lower_builtin(allocator, types.Any, types.Any)(lower)


_teach_numba(empty, clear=False)
_teach_numba(zeros, clear=True)


@intrinsic(prefer_literal=True)
def stack(_: Any, length: Any, dtype: Any) -> Any:
    """An array of constant length that lives until its function returns."""
    kind = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(context.get_data_type(kind.dtype), length.literal_value)
        data.align = _CACHE_LINE
        return _wrap(context, builder, kind, data, [cgutils.intp_t(length.literal_value)], None)

    return kind(length, dtype), build


@intrinsic
def flatten(_: Any, array: Any) -> Any:
    """A flat view of a contiguous array, which must outlive it."""
    kind = types.Array(array.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = context.make_array(array)(context, builder, values[0])
        return _wrap(context, builder, kind, whole.data, [whole.nitems], None)

    return kind(array), build


@intrinsic
def borrow(_: Any, array: Any, dtype: Any) -> Any:
    """The memory of a flat array, which must outlive it, as another type of the same width."""
    kind = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = context.make_array(array)(context, builder, values[0])
        return _wrap(context, builder, kind, whole.data, [whole.nitems], None)

    return kind(array, dtype), build


@intrinsic
def per_cache_line(_: Any, array: Any) -> Any:
    """How many elements fill one, as a constant."""
    count = cgutils.intp_t(8 * _CACHE_LINE // array.dtype.bitwidth)
    return types.intp(array), lambda context, builder, signature, values: count
