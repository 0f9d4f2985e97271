"""The disk cache of compiled kernels.

Numba's own cache misses a change in any file but the kernel's, and its shared index can pair a
signature with the wrong code when two processes compile at once. This one keeps a self-contained
file for each kernel, signature and processor, stamped with all the source that may be in it.
"""

import hashlib
import os
import pickle
import sys
import uuid
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numba
from llvmlite.binding import add_symbol
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from kentron.kernels import interrupts

_COMPILED_PACKAGES = ("kernels", "algorithms")


class Export(NamedTuple):
    """A kernel, as the compiled code of another one refers to it."""

    module: str
    name: str
    arguments: tuple[Any, ...]
    symbol: str

    def provide(self) -> None:
        """Load or compile it. Compiled anew it has a new symbol, so tie the old one to it."""
        dispatcher = getattr(import_module(self.module), self.name)
        dispatcher.compile(self.arguments)
        compiled = dispatcher.overloads[self.arguments]
        add_symbol(
            self.symbol, compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name)
        )


class KernelCache(NullCache):
    """Stands in for a dispatcher's cache. A file that cannot be read or written is a miss."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            stored = self._path(signature, context).read_bytes()
            seal, payload = stored[:32], stored[32:]
            if seal == _seal(payload):
                # All that loading needs. Numba would also import its whole compiler here.
                with interrupts.held():
                    rtsys.initialize(context)
                    needs, parts = pickle.loads(payload)
                    for export in needs:
                        export.provide()
                    return self._export(CompileResult._rebuild(context, *parts))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        payload = dumps((compiled.library.needs, self._export(compiled)._reduce()))
        with suppress(OSError):
            path = self._path(signature, compiled.target_context)
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                draft.write_bytes(_seal(payload) + payload)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _export(self, compiled: Any) -> Any:
        symbol = compiled.fndesc.mangled_name
        compiled.library.export = Export(self._module, self._name, compiled.signature.args, symbol)
        return compiled

    def _path(self, signature: Any, context: Any) -> Path:
        key = repr((signature, context.codegen().magic_tuple(), sys.implementation.cache_tag))
        return (
            _folder()
            / f"{self._module}.{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.kernel"
        )


@cache
def _folder() -> Path:
    """NUMBA_CACHE_DIR, else the package's __pycache__, else the user's cache folder."""
    try:
        return Path(FunctionCache(_seal).cache_path)
    except RuntimeError as error:
        raise OSError("no writable cache folder") from error


def _seal(payload: bytes) -> bytes:
    """A digest that fails to match after damage to the file or a change of source."""
    return hashlib.sha256(_source_digest() + payload).digest()


@cache
def _source_digest() -> bytes:
    digest = hashlib.sha256(numba.__version__.encode())
    for package in _COMPILED_PACKAGES:
        for path in sorted((Path(__file__).parents[1] / package).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


@cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(
            "Kentron is compiling its kernels for this processor. "
            "That takes some seconds, and only once.",
            file=sys.stderr,
        )
