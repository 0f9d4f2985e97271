"""The decorators through which all of Kentron's code is compiled.

`kernel`    an entry point: Python calls it, it releases the GIL, and it is cached on disk
`portable`  runs as plain Python too, and is compiled into any kernel that calls it
`inner`     for kernels only; it can neither allocate nor return an array, and counts no references
`inline`    an `inner` that is always inlined

The last three take positional arguments only, and may be methods of a named tuple. They do the job
of Numba's `register_jitable`, which optimizes a function anew at each level of the calls above it.
Here LLVM sees each kernel once, whole, and that keeps the first call within seconds.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from numba import njit, types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import lower_builtin

from kentron.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_templates: dict[Any, type] = {}


def kernel(function: Function) -> Function:
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(f"{function.__module__}.{function.__name__}")
    return dispatcher


def portable(function: Function) -> Function:
    return _link(function, _nrt=True, forceinline=False)


def inner(function: Function) -> Function:
    return _link(function, _nrt=False, forceinline=False)


def inline(function: Function) -> Function:
    return _link(function, _nrt=False, forceinline=True)


class _UnoptimizedLibrary(JITCodeLibrary):
    """LLVM code that only ever runs as a part of a kernel."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _link(function: Function, **options: bool) -> Function:
    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, {"nopython": True, **_OPTIONS, **options})
        flags.no_compile = flags.no_cpython_wrapper = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _UnoptimizedLibrary(target.codegen(), function.__qualname__)
        return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)

    class Template(AbstractTemplate):
        key = function
        this = None  # the named tuple, where the call is to its method

        def generic(self, arguments: Any, keywords: Any) -> Any:
            owner = () if self.this is None else (self.this,)
            found = compiled((*owner, *map(types.unliteral, arguments))).signature
            return found.replace(args=found.args[len(owner) :], recvr=self.this)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    _templates[function] = Template
    return function


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        template = _templates.get(getattr(owner.instance_class, name, None))
        return template and types.BoundFunction(template, owner)
