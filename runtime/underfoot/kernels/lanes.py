"""Sixteen numbers that a kernel treats as one.

They compile to LLVM's generic vectors, so one kernel gives AVX-512, AVX2 or NEON code, without
depending on what the auto-vectoriser happens to recognise. Arrays must be C-contiguous, and are
addressed by flat index. Arithmetic, `>` and `>=` work between lanes, or lanes and a scalar.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

LANES = 16
Lanes = Any  # what kernels annotate; the real type exists only while compiling

_INDEX = ir.IntType(32)
_FLAGS = ("contract", "nnan", "nsz")


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _shuffle(builder: Any, a: Any, b: Any, order: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, LANES), list(order)))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    if isinstance(given, _LanesType):
        return value
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), _INDEX(0))
    return _shuffle(builder, first, empty, [0] * LANES)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for end in (at, builder.add(at, at.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = context.get_value_type(_LanesType(array_type.dtype))
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=1)

    return (_LanesType(array.dtype)(array, types.intp), build) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, *args[:2]), align=1)

    fits = array.layout == "C" and value == _LanesType(array.dtype)
    return (types.void(array, types.intp, value), build) if fits else None


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    """The scalar in every lane, as float32."""
    floats = _LanesType(types.float32)
    return floats(value), lambda context, builder, _, args: _as_lanes(context, builder, args[0], value, floats)


@intrinsic
def to_float(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if value.dtype == types.float32:
            return args[0]
        convert = builder.sitofp if value.dtype.signed else builder.uitofp
        return convert(args[0], context.get_value_type(signature.return_type))

    return _LanesType(types.float32)(value), build


@intrinsic
def to_byte(typing: Any, value: Any) -> Any:
    """Floats from 0 to under 256, rounded down."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.fptosi(args[0], ir.VectorType(_INDEX, LANES))
        return builder.trunc(whole, context.get_value_type(signature.return_type))

    return _LanesType(types.uint8)(value), build


@intrinsic
def bits(typing: Any, condition: Any) -> Any:
    """An integer whose bit i says whether lane i holds."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(condition), build


@intrinsic
def where(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a` (lanes or a scalar) where the condition holds, else `b`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], _as_lanes(context, builder, args[1], a, b), args[2])

    return b(condition, a, b), build


def _binary(emit: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        lanes = a if isinstance(a, _LanesType) else b

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            left = _as_lanes(context, builder, args[0], a, lanes)
            return emit(builder, left, _as_lanes(context, builder, args[1], b, lanes))

        return (result or lanes)(a, b), build

    return operation


def _arithmetic(name: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return getattr(builder, name)(a, b)
        return getattr(builder, "f" + name)(a, b, flags=_FLAGS)

    return _binary(emit)


def _comparison(sign: str) -> Any:
    return _binary(lambda builder, a, b: builder.fcmp_ordered(sign, a, b), _LanesType(types.boolean))


def _extreme(sign: str) -> Any:
    return _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b, flags=_FLAGS), a, b))


def _bind(symbol: Any, operation: Any) -> None:
    @overload(symbol, inline="always")
    def _(a, b):  # type: ignore[no-untyped-def]  # Numba wants this signature to equal the lambda's
        if isinstance(a, _LanesType) or isinstance(b, _LanesType):
            return lambda a, b: operation(a, b)
        return None


_bind(operator.add, _arithmetic("add"))
_bind(operator.sub, _arithmetic("sub"))
_bind(operator.mul, _arithmetic("mul"))
_bind(operator.truediv, _arithmetic("div"))
_bind(operator.gt, _comparison(">"))
_bind(operator.ge, _comparison(">="))
maximum = _extreme(">")
minimum = _extreme("<")

_ZIP_LOW = [lane // 2 + LANES * (lane % 2) for lane in range(LANES)]
_ZIP_HIGH = [lane + LANES // 2 for lane in _ZIP_LOW]
# Of the 32 values in a and then b:
evens = _binary(lambda builder, a, b: _shuffle(builder, a, b, range(0, 2 * LANES, 2)))
odds = _binary(lambda builder, a, b: _shuffle(builder, a, b, range(1, 2 * LANES, 2)))
# The two halves of a0, b0, a1, b1 and so on:
zip_low = _binary(lambda builder, a, b: _shuffle(builder, a, b, _ZIP_LOW))
zip_high = _binary(lambda builder, a, b: _shuffle(builder, a, b, _ZIP_HIGH))


def _llvm_function(name: str) -> Any:
    @intrinsic
    def operation(typing: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(args[0].type, [args[0].type])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), args)

        return value(value), build

    return operation


absolute = _llvm_function("fabs")
square_root = _llvm_function("sqrt")


@intrinsic
def transpose(typing: Any, source: Any, at: Any, stride: Any, target: Any, to: Any, target_stride: Any) -> Any:
    """Copy a 16x16 tile, whose rows are `stride` apart, with rows and columns swapped."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row_pointers(array_type: Any, array: Any, first: Any, step: Any) -> list[Any]:
            starts = (builder.add(first, builder.mul(step, step.type(row))) for row in range(LANES))
            return [_pointer(context, builder, array_type, array, start) for start in starts]

        rows = [builder.load(pointer, align=1) for pointer in row_pointers(source, *args[:3])]
        for _ in range(4):  # four perfect shuffles of 16 rows are a transposition
            pairs = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            rows = [_shuffle(builder, a, b, half) for a, b in pairs for half in (_ZIP_LOW, _ZIP_HIGH)]
        for row, pointer in zip(rows, row_pointers(target, *args[3:]), strict=True):
            builder.store(row, pointer, align=1)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), build


@register_jitable
def aligned_floats(count: int) -> np.ndarray:
    """Scratch memory that starts on a cache line, so that no load or store straddles two."""
    memory = np.empty(count + LANES, np.float32)
    skip = -np.intp(memory.ctypes.data) % 64 // 4
    return memory[skip : skip + count]


@intrinsic
def least(typing: Any, value: Any) -> Any:
    """The smallest of the lanes, in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (smallest,) = args
        for distance in (8, 4, 2, 1):
            other = _shuffle(builder, smallest, smallest, [lane ^ distance for lane in range(LANES)])
            smallest = builder.select(builder.fcmp_ordered("<", smallest, other, flags=_FLAGS), smallest, other)
        return smallest

    return value(value), build
