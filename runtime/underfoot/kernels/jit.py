"""The two decorators that make a function compiled code."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.extending import lower_builtin, type_callable

from .cache import CACHE_FOLDER as CACHE_FOLDER
from .cache import KernelCache
from .compiler import KernelCompiler, compile_helper

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # No reassociation, so that every CPU adds in the same order whatever its vector width.
    "fastmath": {"contract", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """A function for Python to call. It is compiled on its first call, and kept on disk."""
    compiled = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder anywhere: compile at every start
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A helper for kernels to call, which is compiled into them. It cannot allocate or return an array."""

    @functools.cache
    def compiled_for(argument_types: tuple[Any, ...]) -> Any:
        return compile_helper(function, argument_types, _OPTIONS)

    @functools.wraps(function)  # Numba reads the parameters' names from it
    def return_type(*positional: Any, **named: Any) -> Any:
        argument_types = inspect.signature(function).bind(*positional, **named).args
        return compiled_for(argument_types).signature.return_type

    def build_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        helper = compiled_for(signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal(builder, helper.fndesc, signature, args)

    type_callable(function)(lambda context: return_type)
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(build_call)
    return function


@inlined
def share(count: int, part: int, parts: int) -> tuple[int, int]:
    """The range of `count` items that one of several threads takes."""
    return count * part // parts, count * (part + 1) // parts
