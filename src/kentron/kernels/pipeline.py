"""Numba's compiler, arranged so that the first call takes seconds.

Left alone, Numba links and optimizes a function anew at each level of the calls above it. Here a
called function stays raw LLVM code, and each kernel links and optimizes all that it needs once.
A kernel that it calls is not linked in at all, but reached by its symbol.
"""

import gc
from copy import copy
from functools import cache
from typing import Any

from llvmlite import binding
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target

from kentron.kernels import interrupts
from kentron.kernels.lowering import LeanCompiler

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}

# Numba counts references with atomic instructions, which would be a tenth of a small fit. Ours need
# none: each call wraps its arguments anew, and helper threads run only code that counts nothing.
_PLAIN_COUNTS = """
declare void @NRT_MemInfo_call_dtor(ptr)

define internal void @count(ptr %owner, i64 %change) alwaysinline {
  %none = icmp eq ptr %owner, null
  br i1 %none, label %done, label %add
add:
  %old = load i64, ptr %owner
  %new = add i64 %old, %change
  store i64 %new, ptr %owner
  %last = icmp eq i64 %new, 0
  br i1 %last, label %free, label %done
free:
  call void @NRT_MemInfo_call_dtor(ptr %owner)
  br label %done
done:
  ret void
}

define void @NRT_incref(ptr %owner) noinline {
  call void @count(ptr %owner, i64 1)
  ret void
}

define void @NRT_decref(ptr %owner) noinline {
  call void @count(ptr %owner, i64 -1)
  ret void
}
"""


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _PartLibrary(_Library):
    """Code that only ever runs as a part of a kernel."""

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        callees = list(dict.fromkeys(self._linking_libraries))
        parts = []
        for callee in callees:  # the list grows on the way
            if isinstance(callee, _PartLibrary):
                parts.append(callee)
                callees += [c for c in dict.fromkeys(callee._linking_libraries) if c not in callees]
        self.needs = [callee.export for callee in callees if hasattr(callee, "export")]
        self._linking_libraries = [
            c for c in callees if c not in parts and not hasattr(c, "export")
        ]
        own = {
            function.name
            for function in self._final_module.functions
            if not function.is_declaration
        }
        for part in parts:
            self._final_module.link_in(part._final_module, preserve=True)
        self._final_module.link_in(binding.parse_assembly(_PLAIN_COUNTS))
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = "internal"
        super().finalize()

    def _optimize_final_module(self) -> None:
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        interrupts.deliver()
        passes.run(self._final_module, builder)
        interrupts.deliver()


class KernelCompiler(LeanCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects
        try:
            with interrupts.held():
                return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


def compile_part(function: Any, arguments: tuple[Any, ...], options: dict[str, bool]) -> Any:
    interrupts.deliver()
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, {"nopython": True, **OPTIONS, **options})
    flags.no_compile = flags.no_cpython_wrapper = True
    target = cpu_target.target_context
    library = _PartLibrary(target.codegen(), function.__qualname__)
    part = compiler.compile_extra(
        _typing(), target, function, arguments, None, flags, {}, library, LeanCompiler
    )
    # Let go of the compiler's working state, which every garbage collection would walk again.
    return part._replace(type_annotation=None, metadata=None, call_helper=None)


@cache
def _typing() -> Any:
    """Numba's typing context, with a memory: inference asks the same questions over and over."""
    context, answers = copy(cpu_target.typing_context), {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        question = function, tuple(arguments), tuple(dict(keywords).items())
        if question not in answers:
            answers[question] = cpu_target.typing_context.resolve_function_type(
                function, arguments, keywords
            )
        return answers[question]

    context.resolve_function_type = resolve
    return context
