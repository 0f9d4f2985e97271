"""Tell tensors and other DLPack arrays apart, without importing PyTorch."""

import sys
from typing import Any

import numpy as np

_HOST_KINDS = (1, 3)  # DLPack's codes for plain and for pinned memory


def is_tensor(X: Any) -> bool:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    return torch is not None and isinstance(X, torch.Tensor)


def is_on_device(X: Any) -> bool:
    """Whether it is an array in an accelerator's memory."""
    if type(X) is np.ndarray:
        return False
    if is_tensor(X):
        return X.device.type != "cpu"
    return _exports(X) and X.__dlpack_device__()[0] not in _HOST_KINDS


def _exports(X: Any) -> bool:
    # Arrow arrays, which have no shape, raise an error here for all but plain numbers.
    return not isinstance(X, np.ndarray) and hasattr(X, "__dlpack_device__") and hasattr(X, "shape")


def as_tensor(X: Any) -> Any:
    """The same memory, outside any graph of gradients."""
    import torch

    tensor = X.detach() if is_tensor(X) else torch.from_dlpack(X)
    if tensor.layout != torch.strided:
        raise TypeError("A sparse tensor is not supported. Pass a dense one, or a SciPy matrix.")
    return tensor.resolve_neg()


def to_host(X: Any) -> Any:
    """A tensor or other DLPack array as a NumPy array, and anything else as it is.

    NumPy has no bfloat16, so that becomes float32.
    """
    if is_tensor(X) or is_on_device(X):
        tensor = as_tensor(X).cpu()
        is_odd = tensor.is_floating_point() and ".float16" not in str(tensor.dtype)
        return (tensor.float() if is_odd and tensor.itemsize < 4 else tensor).numpy()
    if not _exports(X):
        return X
    array = np.asarray(X) if hasattr(X, "__array__") else np.from_dlpack(X)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
