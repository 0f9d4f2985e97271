"""The decorators through which all of Kentron's code is compiled.

`kernel`    compiled on its own and cached on disk; Python can call it, and it releases the GIL
`portable`  runs as plain Python too, and is compiled into any kernel that calls it
`inner`     for kernels only; it can neither allocate nor return an array, and counts no references
`inline`    an `inner` that is always inlined

The last three take positional arguments only, and may be methods of a named tuple.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from numba import config, njit, types
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import lower_builtin

from kentron.kernels.cache import KernelCache
from kentron.kernels.pipeline import OPTIONS, KernelCompiler, compile_part

Function = TypeVar("Function", bound=Callable[..., Any])

if config.DISABLE_JIT:
    raise ImportError("Kentron's kernels run only compiled. Unset NUMBA_DISABLE_JIT.")

_templates: dict[Any, type] = {}


def kernel(function: Function) -> Function:
    dispatcher = njit(nogil=True, pipeline_class=KernelCompiler, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function.__module__, function.__name__)
    return dispatcher


def portable(function: Function) -> Function:
    return _link(function, _nrt=True, forceinline=False)


def inner(function: Function) -> Function:
    return _link(function, _nrt=False, forceinline=False)


def inline(function: Function) -> Function:
    return _link(function, _nrt=False, forceinline=True)


def _link(function: Function, **options: bool) -> Function:
    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        return compile_part(function, arguments, options)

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
