"""Sixteen numbers that a kernel treats as one.

They compile to LLVM's generic vectors, so one kernel gives AVX-512, AVX2 or NEON code, without
depending on what the auto-vectoriser happens to recognise. Arrays must be C-contiguous, and are
addressed by flat index. Arithmetic, `>` and `>=` work between lanes, or lanes and a scalar.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .arrays import address

LANES = 16
Lanes = Any  # what kernels annotate; the real type exists only while compiling

_Emit = Callable[[Any, Any, Any], Any]  # from LLVM's builder and two vectors to the result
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


_FLOATS = _LanesType(types.float32)
_CONDITIONS = _LanesType(types.boolean)


def _shuffle(builder: Any, a: Any, b: Any, order: Iterable[int]) -> Any:
    picks = list(order)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, len(picks)), picks))


def _as_lanes(context: Any, builder: Any, value: Any, *, given: Any, wanted: _LanesType) -> Any:
    """Lanes as they are, or a scalar in every lane."""
    if isinstance(given, _LanesType):
        return value
    undefined = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(undefined, context.cast(builder, value, given, wanted.dtype), _INDEX(0))
    return builder.shuffle_vector(first, undefined, ir.Constant(ir.VectorType(_INDEX, LANES), None))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, *, at: Any) -> Any:
    vector = context.get_value_type(_LanesType(array_type.dtype))
    return builder.bitcast(address(context, builder, array_type, array, at=at, count=LANES), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """The 16 numbers from a flat index on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, args[0], at=args[1]), align=1)

    return (_LanesType(array.dtype)(array, types.intp), build) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """Write lanes of the array's own type from a flat index on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, args[0], at=args[1]), align=1)

    fits = array.layout == "C" and value == _LanesType(array.dtype)
    return (types.void(array, types.intp, value), build) if fits else None


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    """The scalar in every lane, as float32."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[0], given=value, wanted=_FLOATS)

    return _FLOATS(value), build


@intrinsic
def one_lane(typing: Any, value: Any, lane: Any) -> Any:
    """The number in one of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return value.dtype(value, types.intp), build


@intrinsic
def to_float(typing: Any, value: Any) -> Any:
    """Lanes of any number as float32."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if value.dtype == types.float32:
            return args[0]
        convert = builder.sitofp if value.dtype.signed else builder.uitofp
        return convert(args[0], context.get_value_type(_FLOATS))

    return _FLOATS(value), build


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
        return builder.select(args[0], _as_lanes(context, builder, args[1], given=a, wanted=b), args[2])

    return b(condition, a, b), build


def _lanes_among(a: Any, b: Any) -> _LanesType | None:
    return next((operand for operand in (a, b) if isinstance(operand, _LanesType)), None)


def _on_two_operands(emit: _Emit) -> Callable[..., Any]:
    """Numba's builder for an operation on lanes, of which either operand may be a scalar."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _lanes_among(*signature.args)
        assert lanes is not None
        left = _as_lanes(context, builder, args[0], given=signature.args[0], wanted=lanes)
        right = _as_lanes(context, builder, args[1], given=signature.args[1], wanted=lanes)
        return emit(builder, left, right)

    return build


def _define_operator(symbol: Any, emit: _Emit, result: _LanesType | None = None) -> None:
    def result_type(a: Any, b: Any) -> _LanesType | None:
        lanes = _lanes_among(a, b)
        return None if lanes is None else result or lanes

    type_callable(symbol)(lambda context: result_type)
    for operands in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(symbol, *operands)(_on_two_operands(emit))


def _arithmetic(name: str) -> _Emit:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return getattr(builder, name)(a, b)
        return getattr(builder, "f" + name)(a, b, flags=_FLAGS)

    return emit


_define_operator(operator.add, _arithmetic("add"))
_define_operator(operator.sub, _arithmetic("sub"))
_define_operator(operator.mul, _arithmetic("mul"))
_define_operator(operator.truediv, _arithmetic("div"))
_define_operator(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), _CONDITIONS)
_define_operator(operator.ge, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), _CONDITIONS)


def _extreme(sign: str, beats: Any) -> Any:
    def of_lanes(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(sign, a, b, flags=_FLAGS), a, b)

    def of_scalars(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, second = args
        compare = context.get_function(beats, types.boolean(*signature.args))
        return builder.select(compare(builder, (second, first)), second, first)

    @intrinsic
    def extreme(typing: Any, a: Any, b: Any) -> Any:
        lanes = _lanes_among(a, b)
        if lanes is not None:
            return lanes(a, b), _on_two_operands(of_lanes)
        common = typing.unify_types(a, b)
        return common(common, common), of_scalars

    return extreme


# Between two scalars, these are Python's `max` and `min`.
maximum = _extreme(">", operator.gt)
minimum = _extreme("<", operator.lt)


def _picking(order: Iterable[int]) -> Any:
    @intrinsic
    def pick(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, args: _shuffle(builder, args[0], args[1], order=order)

    return pick


_ZIP_LOW = [lane // 2 + LANES * (lane % 2) for lane in range(LANES)]
_ZIP_HIGH = [lane + LANES // 2 for lane in _ZIP_LOW]
# Of the 32 values in a and then b:
evens = _picking(range(0, 2 * LANES, 2))
odds = _picking(range(1, 2 * LANES, 2))
# The two halves of a0, b0, a1, b1 and so on:
zip_low = _picking(_ZIP_LOW)
zip_high = _picking(_ZIP_HIGH)


def _llvm_function(name: str) -> Any:
    @intrinsic
    def operation(typing: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            function_type = ir.FunctionType(args[0].type, [args[0].type])
            function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANES}f32")
            return builder.call(function, args)

        return value(value), build

    return operation


absolute = _llvm_function("fabs")
square_root = _llvm_function("sqrt")


@intrinsic
def least(typing: Any, value: Any) -> Any:
    """The smallest of the lanes, in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (smallest,) = args
        for distance in (8, 4, 2, 1):
            other = _shuffle(builder, smallest, smallest, order=[lane ^ distance for lane in range(LANES)])
            smallest = builder.select(builder.fcmp_ordered("<", smallest, other, flags=_FLAGS), smallest, other)
        return smallest

    return value(value), build


_ZIPS_OF_FOURS = [[lane // 4 * 4 + half + _ZIP_LOW[lane % 4] for lane in range(LANES)] for half in (0, 2)]


def _joined(builder: Any, vectors: list[Any]) -> Any:
    """Short vectors end to end."""
    if len(vectors) == 1:
        return vectors[0]
    middle = len(vectors) // 2
    left = _joined(builder, vectors[:middle])
    return _shuffle(builder, left, _joined(builder, vectors[middle:]), order=range(2 * left.type.count))


@intrinsic
def transpose(typing: Any, source: Any, at: Any, stride: Any, target: Any, to: Any, target_stride: Any) -> Any:
    """Copy a 16x16 tile, whose rows are `stride` apart, with rows and columns swapped, to another place."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def pointer(array_type: Any, array: Any, first: Any, stride: Any, *, row: int) -> Any:
            start = builder.add(first, builder.mul(stride, stride.type(row)))
            return _pointer(context, builder, array_type, array, at=start)

        # Sixteen 4x4 blocks, four at a time. Each is put in its place as it is loaded, and then turned within
        # 128 bits, which every instruction set does cheaply and in few registers.
        fours = ir.VectorType(context.get_value_type(source.dtype), 4).as_pointer()
        rows = [builder.bitcast(pointer(source, *args[:3], row=row), fours) for row in range(LANES)]
        for block in range(4):
            loaded = [builder.load(builder.gep(row, [_INDEX(block)]), align=1) for row in rows]
            turned = [_joined(builder, loaded[row::4]) for row in range(4)]
            for _ in range(2):  # two perfect shuffles of four rows are a transposition
                pairs = zip(turned[:2], turned[2:], strict=True)
                turned = [_shuffle(builder, a, b, order=half) for a, b in pairs for half in _ZIPS_OF_FOURS]
            for row, vector in enumerate(turned, 4 * block):
                builder.store(vector, pointer(target, *args[3:], row=row), align=1)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), build
