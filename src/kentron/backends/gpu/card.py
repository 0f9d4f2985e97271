"""One GPU: whether it will do, its memory, and the way there and back."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from kentron.backends.points import Array

Tensor = Any


class Card:
    def __init__(self, device: Any) -> None:
        if not torch.cuda.is_available() or torch.version.hip:
            raise ValueError(
                f"PyTorch {torch.__version__} finds no NVIDIA GPU. Check the driver, and that this "
                "is a CUDA build of PyTorch, or leave the device out to run on the CPU."
            )
        device = torch.device(device)
        if device.type != "cuda":
            raise ValueError(f"X is on {device}, which is no NVIDIA GPU. Pass X.cpu() instead.")
        index = torch.cuda.current_device() if device.index is None else device.index
        if index >= (count := torch.cuda.device_count()):
            raise ValueError(f"There is no {device}: the last GPU is cuda:{count - 1}.")
        facts = torch.cuda.get_device_properties(index)
        if facts.major < 8:
            raise ValueError(
                f"The {facts.name} has compute capability {facts.major}.{facts.minor}, but Triton "
                "needs 8.0 or more. Run on the CPU instead."
            )
        self.device, self.is_hopper = torch.device("cuda", index), facts.major == 9
        self.n_processors: int = facts.multi_processor_count

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Triton launches on the current device, whichever one the tensors are on."""
        try:
            with torch.cuda.device(self.device):
                yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(
                f"The GPU {self.device} ran out of memory. Free some, ask for fewer clusters, or "
                "pass the rows as a NumPy array with device='cuda', which streams them in blocks."
            ) from error

    def free_bytes(self) -> int:
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device)[0] + cached

    def empty(self, shape: Any, dtype: Any) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def zeros(self, shape: Any, dtype: Any) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def upload(self, array: Array) -> Tensor:
        """A copy, so the array is free to change."""
        return shared(array).to(self.device)

    def start_download(self, tensor: Tensor) -> Callable[[], Array]:
        """The result waits for this copy alone, and not for work that was launched after it."""
        host = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
        host.copy_(tensor, non_blocking=True)
        copied = torch.cuda.Event()
        copied.record()

        def finish() -> Array:
            copied.synchronize()
            return host.numpy()

        return finish


def shared(array: Array) -> Tensor:
    """A tensor on the array's memory, which nothing here writes to."""
    if not array.flags.c_contiguous or min(array.strides) < 0:
        array = array.copy()
    if array.flags.writeable:
        return torch.from_numpy(array)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array)
