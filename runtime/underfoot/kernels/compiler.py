"""Numba's compiler, less the work that kernels do not need. It is most of the wait for the first label."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numba
from llvmlite import ir
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

# Numba's usual order, less the passes for closures, `with`, `raise`, literals, array expressions and annotated source.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)
# The modules of Numba that implement what kernels use: numbers, loops, tuples and arrays.
_IMPLEMENTATIONS = (
    "cpython.builtins",
    "cpython.iterators",
    "cpython.numbers",
    "cpython.rangeobj",
    "cpython.slicing",
    "cpython.tupleobj",
    "np.arrayobj",
)


def _unroll_only_fixed_loops(function: Any) -> None:
    """Tell LLVM not to unroll loops whose length is unknown. That doubles the machine code, and gains little."""
    module = function.module
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.runtime.disable")])
    earlier = set()
    for block in function.blocks:
        earlier.add(block.name)
        jump = block.terminator
        if isinstance(jump, ir.Branch) and jump.operands[0].name in earlier:  # back to the start of a loop
            loop = ir.MDValue(module, values=[], name=str(len(module.metadata)))
            loop.operands = (loop, hint)  # LLVM tells loops apart by this reference to itself
            jump.set_metadata("llvm.loop", loop)


class _KernelLibrary(JITCodeLibrary):
    """A kernel's LLVM code. It is optimised once, with its helpers linked in, where Numba would make three rounds."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            _unroll_only_fixed_loops(function)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        if numba.version_info.short < (0, 62):
            self._codegen._module_pass_manager().run(self._final_module)
        else:
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """A helper's LLVM code. It runs only as a part of a kernel, so it is neither optimised nor made executable."""

    def finalize(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Keep Python from searching the compiler's millions of objects for garbage, again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)  # not `gc.disable`, which a loop on another thread may be switching meanwhile
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _load_implementations() -> None:
    context = cpu_target.target_context
    rtsys.initialize(context)
    for name in _IMPLEMENTATIONS:
        import_module(f"numba.{name}")
    context.install_registry(import_module("numba.cpython.mathimpl").registry)


@contextmanager
def _few_implementations() -> Iterator[None]:
    """Keep Numba from loading all that it can compile, such as strings and SciPy's algebra.

    Numba compiles one function at a time, so the user's own functions still find everything.
    """
    overrides = vars(cpu_target.target_context)
    outermost = "load_additional_registries" not in overrides
    overrides["load_additional_registries"] = _load_implementations
    try:
        yield
    finally:
        if outermost:
            del overrides["load_additional_registries"]


class KernelCompiler(compiler.CompilerBase):
    """The `pipeline_class` of a kernel."""

    library_class: type = _KernelLibrary

    def __init__(self, *arguments: Any) -> None:
        with _collector_paused(), _few_implementations():
            super().__init__(*arguments)

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with _collector_paused(), _few_implementations():
            return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("kernel")
        for step in _PASSES:
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


class _HelperCompiler(KernelCompiler):
    library_class = _HelperLibrary


def compile_helper(function: Callable[..., Any], argument_types: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Numba's `CompileResult` for a function that only kernels call. `options` are those of `numba.njit`."""
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, options | {"nopython": True})
    flags.forceinline = True
    flags.nrt = False  # it borrows its caller's arrays, and need not count references to them
    flags.no_compile = True
    flags.no_cpython_wrapper = True
    return compiler.compile_extra(
        typingctx=cpu_target.typing_context,
        targetctx=cpu_target.target_context,
        func=function,
        args=argument_types,
        return_type=None,
        flags=flags,
        locals={},
        pipeline_class=_HelperCompiler,
    )
