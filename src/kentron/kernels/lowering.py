"""From Numba's typed code to less LLVM code, which is what the first call waits for.

Numba keeps a variable in memory if more than one block uses it, and counts its references. LLVM
then takes each such copy of a record apart, field by field. Most variables need neither.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from numba import types
from numba.core import compiler, ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import register_pass
from numba.core.datamodel import default_manager, models
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import InlineClosureLikes


class _Lower(Lower):
    def _find_singly_assigned_variable(self) -> None:
        super()._find_singly_assigned_variable()
        births, uses = defaultdict(list), defaultdict(set)
        for label, block in self.blocks.items():
            for statement in block.body:
                if isinstance(statement, ir.Assign):
                    births[statement.target.name].append((label, statement.value))
                for variable in statement.list_vars():
                    uses[variable.name].add(label)
        dominators = compute_cfg_from_blocks(self.blocks).dominators()
        # These are plain values. Blocks are lowered in the order of their labels.
        self._plain = {
            name
            for name, ((home, value), *others) in births.items()
            if not others
            and (isinstance(value, ir.Arg) or not self._is_counted(name))
            and all(home <= label and home in dominators[label] for label in uses[name])
        }
        self._singly_assigned_vars |= self._plain

    def _is_counted(self, name: str) -> bool:
        model = self.context.data_model_manager[self.typeof(name)]
        return bool(self.context.enable_nrt and model.contains_nrt_meminfo())

    def lower_assign(self, kind: Any, statement: Any) -> Any:
        value = statement.value
        if isinstance(value, ir.Arg) and statement.target.name in self._plain:
            # The caller holds its reference.
            given = self.fnargs[value.index], self.typeof(f"arg.{value.name}")
            return self.context.cast(self.builder, *given, kind)
        return super().lower_assign(kind, statement)

    def delvar(self, name: str) -> None:
        if name not in self._plain and self._is_counted(name):
            super().delvar(name)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name, lowering_class = "kentron_lowering", _Lower


class LeanCompiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, title)
            for step, title in pipeline.passes
            if step is not InlineClosureLikes  # kernels have no closures
        ]
        pipeline.finalize()
        return [pipeline]


class _RecordModel(models.TupleModel):
    """A named tuple of ours. Numba would take it apart, array by array, at every call and copy."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    get_return_type = get_argument_type
    from_argument = as_return = from_return = as_argument

    def traverse(self, builder: Any) -> list[Any]:
        """Straight to the references that need counting."""
        return [
            (kind, partial(builder.extract_value, idx=path)) for kind, path in _owners(self.fe_type)
        ]


def _owners(kind: Any, *path: int) -> Iterator[tuple[Any, list[int]]]:
    """The counted references in a value: the type of each, and the path to it."""
    if isinstance(kind, types.Array):
        yield types.MemInfoPointer(kind.dtype), [*path, 0]
    elif isinstance(kind, types.BaseTuple):
        for place, member in enumerate(kind):
            yield from _owners(member, *path, place)


def _model_named_tuple(manager: Any, kind: Any) -> Any:
    ours = kind.instance_class.__module__.startswith("kentron.")
    return (_RecordModel if ours else models.TupleModel)(manager, kind)


default_manager.register(types.NamedTuple, _model_named_tuple)
