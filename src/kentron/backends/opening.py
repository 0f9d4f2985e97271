"""Choose the back end for an input. Neither Dask nor PyTorch is imported until it is needed."""

import re
from importlib.util import find_spec
from typing import Any

import numpy as np

from kentron.backends.checks import check_shape, invalid, is_dask
from kentron.backends.local import as_points
from kentron.backends.queries import LocalQueries
from kentron.backends.rows import Queries, Rows
from kentron.backends.tensors import is_on_device, to_host


def is_elsewhere(X: Any) -> bool:
    """Whether `X` lives outside this process's memory, and must stay there."""
    return is_dask(X) or is_on_device(X)


def outline(X: Any) -> Any:
    """Something in memory with the columns of such an `X`, and none of its rows."""
    if hasattr(X, "columns"):
        return X._meta  # despite its name, the documented way to a Dask frame's columns
    check_shape(tuple(X.shape))
    return np.empty((0, X.shape[1]))


def check_device(device: Any) -> None:
    """Raise a ValueError unless a fit can run there."""
    if _names_a_card(device):
        _need_gpu_extra()
        from kentron.backends.gpu.card import Card

        Card(device)


def _names_a_card(device: Any) -> bool:
    if device is None:
        return False
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", str(device)):
        raise invalid("device", device, "None, 'cpu', 'cuda' or a numbered GPU such as 'cuda:1'")
    return str(device).startswith("cuda")


def _need_gpu_extra() -> None:
    if missing := [name for name in ("torch", "triton") if find_spec(name) is None]:
        raise ValueError(
            f"A GPU needs PyTorch and Triton, but {missing[0]} is not installed. Install Kentron "
            'with its extra: pip install ".[gpu]" in its folder.'
        )


def placed(X: Any, device: Any) -> Any:
    """`X`, fetched from its GPU only if the CPU was asked for."""
    if is_on_device(X):
        _need_gpu_extra()
        return X if _names_a_card(device) or device is None else to_host(X)
    return X


def open_rows(X: Any, sample_weight: Any, device: Any = None, **options: Any) -> Rows:
    """The rows for a fit. `options` are those of `as_points`."""
    if is_dask(X) and not _names_a_card(device):
        from kentron.backends.cluster import open_on_cluster

        return open_on_cluster(X, sample_weight, **options)
    return _open_here(as_points, X, sample_weight, device, options)


def open_queries(X: Any, sample_weight: Any, device: Any = None, **options: Any) -> Queries:
    """The rows for a fitted model to label."""
    if is_dask(X) and not _names_a_card(device):
        from kentron.backends.lazy import LazyRows

        return LazyRows(X, sample_weight)
    return _open_here(LocalQueries, X, sample_weight, device, options)


def _open_here(
    on_cpu: Any, X: Any, sample_weight: Any, device: Any, options: dict[str, Any]
) -> Any:
    X = placed(X, device)
    if not (_names_a_card(device) or is_on_device(X)):
        return on_cpu(X, sample_weight, **options)
    if is_dask(X):
        raise TypeError("Dask runs only on CPUs. Leave the device out, or pass X.compute().")
    _need_gpu_extra()
    from kentron.backends.gpu.rows import open_on_card

    return open_on_card(X, sample_weight, device, **options)
