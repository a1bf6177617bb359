"""Making and addressing C-contiguous arrays inside a kernel, with nothing for Numba to compile on the side."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64  # bytes


def _allocator(*, zeroed: bool) -> Any:
    @intrinsic
    def allocate(typing: Any, shape: Any, dtype: Any) -> Any:
        dimensions = len(shape) if isinstance(shape, types.BaseTuple) else 1
        array_type = types.Array(dtype.dtype, dimensions, "C")
        shape_type = types.UniTuple(types.intp, dimensions) if isinstance(shape, types.BaseTuple) else types.intp

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            sides = [args[0]] if shape_type == types.intp else cgutils.unpack_tuple(builder, args[0])
            item = context.get_data_type(array_type.dtype)
            item_bytes = cgutils.intp_t(context.get_abi_sizeof(item))
            strides: list[Any] = []
            size = item_bytes
            for side in reversed(sides):
                strides.insert(0, size)
                size = builder.mul(size, side)
            memory = context.nrt.meminfo_alloc_aligned(builder, size, CACHE_LINE)
            data = context.nrt.meminfo_data(builder, memory)
            if zeroed:
                cgutils.memset(builder, data, size, 0)
            array = context.make_array(array_type)(context, builder)
            context.populate_array(
                array,
                data=builder.bitcast(data, item.as_pointer()),
                shape=sides,
                strides=strides,
                itemsize=item_bytes,
                meminfo=memory,
            )
            return array._getvalue()

        return array_type(shape_type, dtype), build

    return allocate


# Each takes a shape and a dtype. The array starts on a cache line, so that whole lanes do not straddle two.
empty = _allocator(zeroed=False)
zeros = _allocator(zeroed=True)


def address(context: Any, builder: Any, array_type: Any, array: Any, *, at: Any, count: int) -> Any:
    """LLVM's pointer to `count` items from a flat index on. For use in an intrinsic."""
    fields = context.data_model_manager[array_type]
    if context.enable_boundscheck:
        for end in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, fields.get(builder, array, "nitems"))
    return builder.gep(fields.get(builder, array, "data"), [at])


@intrinsic
def element(typing: Any, array: Any, at: Any) -> Any:
    """The number at a flat index, which is not negative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, array, args[0], at=args[1], count=1))

    return (array.dtype(array, types.intp), build) if array.layout == "C" else None


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Have the cache line at a flat index brought nearer, without waiting for it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(address(context, builder, array, args[0], at=args[1], count=1), cgutils.voidptr_t)
        for_reading, into_second_level, as_data = map(cgutils.int32_t, (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, for_reading, into_second_level, as_data])

    return types.void(array, types.intp), build
