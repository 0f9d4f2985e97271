"""A stand-in for a GPU: CPU tensors that are marked as being on `cuda:0`, and held to its rules.

The product has no branch for it. It fails where a card would, as when host and card tensors mix,
and also where a card would give other bits from run to run.
"""

import os
import re
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD = torch.device("cuda", 0)
_WAITS = {"item", "tolist", "nonzero", "__bool__", "__float__", "__int__", "__index__"}
_VIEWS = {"detach", "resolve_neg", "contiguous", "view", "__getitem__"}
_UNREPEATABLE = {"cumsum", "cumsum_", "bincount", "index_add_", "scatter_add_", "matmul", "mm"}


def is_on_card(tensor):
    return getattr(tensor, "on_card", False)


def _marked(result):
    for leaf in tree_leaves(result):
        if isinstance(leaf, torch.Tensor):
            leaf.on_card = True
    return result


class SimulatedCard(TorchFunctionMode):
    def __init__(self, major=9, n_processors=1):
        super().__init__()
        self.facts = SimpleNamespace(
            name="simulated card", major=major, minor=0, multi_processor_count=n_processors
        )
        self.free_bytes, self.is_current, self.events = 2**36, False, Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        on_card = any(map(is_on_card, tensors))
        if name == "__get__" and function.__self__.__name__ == "device" and on_card:
            return CARD
        if name in ("to", "cpu", "cuda"):
            return self._move(name, *args, **kwargs)
        if name == "copy_":
            self.events["waits"] += on_card and not kwargs.get("non_blocking")
            return function(*args, **kwargs)
        if on_card:
            if name in ("numpy", "__array__"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy")
            assert all(map(is_on_card, tensors)), f"{name} mixes host and card tensors"
            assert not any(isinstance(leaf, np.ndarray) for leaf in leaves), f"{name} got an array"
            assert name not in _UNREPEATABLE or not args[0].is_floating_point(), name
            self.events["waits"] += name in _WAITS
        kwargs.pop("pin_memory", None)
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type == "cuda":
            kwargs["device"], on_card = "cpu", True
        result = function(*args, **kwargs)
        if name == "empty" and result.numel() < 2**24:
            result.view(-1).view(torch.uint8).fill_(0x7F)  # fresh memory is not zeros
        return self._allotted(result, name in _VIEWS) if on_card else result

    def _move(self, name, tensor, *args, **kwargs):
        device, dtype = name, None
        if name == "to":
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        to_card = is_on_card(tensor) if device is None else torch.device(device).type == "cuda"
        crosses = to_card != is_on_card(tensor)
        self.events["waits"] += crosses
        result = tensor.to(dtype or tensor.dtype, copy=crosses)
        return self._allotted(result, result is tensor) if to_card else result

    def _allotted(self, result, is_view):
        if torch.is_tensor(result) and not is_view and result.nbytes > self.free_bytes:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return _marked(result)

    @contextmanager
    def _select(self, device):
        before, self.is_current = self.is_current, True
        try:
            yield
        finally:
            self.is_current = before

    def _event(self):
        def record():
            assert self.is_current, "an event on another card's stream"

        return SimpleNamespace(record=record, synchronize=lambda: self.events.update(["waits"]))

    def launching(self, launch):
        """Wrap Triton's way to start a kernel."""

        def checked(kernel, *args, **kwargs):
            assert self.is_current, "Triton would launch on whichever card is current"
            self.events["launches"] += 1
            with torch._C.DisableTorchFunction(), np.errstate(all="ignore"):
                for value in (*args, *kwargs.values()):
                    assert not isinstance(value, float | np.generic), "not what it would arrive as"
                    if isinstance(value, torch.Tensor):
                        assert is_on_card(value), "a host pointer"
                        assert value.is_contiguous()
                return launch(kernel, *args, **kwargs)

        return checked

    @contextmanager
    def installed(self):
        cuda = {
            "is_available": lambda: True,
            "current_device": lambda: 0,
            "device_count": lambda: 1,
            "get_device_properties": lambda device: self.facts,
            "mem_get_info": lambda device: (self.free_bytes, self.free_bytes),
            "memory_reserved": lambda device: 0,
            "memory_allocated": lambda device: 0,
            "synchronize": lambda: None,
            "device": self._select,
            "Event": self._event,
        }
        with patch.multiple(torch.cuda, **cuda), ExitStack() as stack, self:
            if os.environ.get("TRITON_INTERPRET") == "1":
                from triton.runtime import interpreter

                launch = self.launching(interpreter.GridExecutor.__call__)
                stack.enter_context(patch.object(interpreter.GridExecutor, "__call__", launch))
                stack.enter_context(patch.object(interpreter, "_patch_lang", _patch_once()))
                builder = interpreter.interpreter_builder
                stack.enter_context(patch.object(builder, "create_inline_asm", _look_up_bits))
                # Its checks of overflow only ever fire in debug mode, yet take time.
                unchecked = replace(builder.options, sanitize_overflow=False)
                stack.enter_context(patch.object(builder, "options", unchecked))
            yield self


def _look_up_bits(assembly, constraints, values, *details):
    """PTX's lop3, by its truth table. The interpreter runs no assembly."""
    table = int(re.fullmatch(r"lop3\.b32 \$0, \$1, \$2, \$3, (\w+);", assembly)[1], 16)
    (a, b, c), result = [value.data for value in values], 0
    for case in range(8):
        if table >> case & 1:
            result |= (a if case & 4 else ~a) & (b if case & 2 else ~b) & (c if case & 1 else ~c)
    return SimpleNamespace(get_result=lambda index: type(values[0])(result, values[0].dtype))


def _patch_once():
    """The interpreter patches Triton anew at every call of a function, which is most of its time.

    In Triton 3.6 its loop bounds also need a conversion that NumPy 2.4 no longer makes.
    """
    import triton.language as tl
    from triton.runtime import interpreter

    patch_language, patched = interpreter._patch_lang, set()

    def patch_if_new(function):
        if (is_core := function.__module__.startswith("triton")) not in patched:
            patched.add(is_core)
            patch_language(function)
            tl.tensor.__index__ = lambda self: int(self.handle.data.item())
        return SimpleNamespace(restore=lambda: None)

    return patch_if_new
