"""Input checks, with errors that say where the fault is."""

import sys
from numbers import Integral
from typing import Any

import numpy as np

from kentron.backends import scratch
from kentron.backends.points import Array
from kentron.backends.tensors import is_on_device, to_host
from kentron.kernels.vector import HAS_HALF

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_NARROW_TYPES = (np.dtype(np.uint8), np.dtype(np.float16))[: 1 + HAS_HALF]
_NARROW_SIZE = 2**22
_WHOLE = (int, Integral)  # the first is far quicker to ask about


def is_sparse(X: Any) -> bool:
    if type(X) is np.ndarray:
        return False
    sparse = sys.modules.get("scipy.sparse")  # slow to import, and whoever has a matrix has done so
    return sparse is not None and sparse.issparse(X)


def is_dask(X: Any) -> bool:
    """Not an xarray object, which has that method whatever it holds."""
    return hasattr(type(X), "__dask_graph__") and type(X).__module__.startswith("dask")


def is_narrow(X: Any) -> bool:
    """Whether the kernels can read it as it is, and it is large enough to compile them for."""
    return isinstance(X, np.ndarray) and X.size >= _NARROW_SIZE and X.dtype in _NARROW_TYPES


def as_matrix(X: Any, name: str = "X", narrow: bool = False) -> Any:
    """A C-ordered array or a canonical CSR matrix, of float32 if `X` is, and else of float64.

    With `narrow`, a large array of uint8 or float16 keeps its type.
    """
    sparse = is_sparse(X)
    if type(X) is not np.ndarray and not sparse:
        refuse_elsewhere(X)
        X = np.asarray(to_host(X))
    check_shape(X.shape, name)
    if X.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, but its type is {X.dtype}.")
    dtype = np.float32 if X.dtype.type is np.float32 else np.float64
    if not sparse:
        return _in_order(X, X.dtype if narrow and is_narrow(X) else dtype)
    X = X.tocsr().astype(dtype, copy=False)
    if X.indices[: X.nnz].view(f"u{X.indices.itemsize}").max(initial=0) >= X.shape[1]:
        raise ValueError(f"{name} is a damaged sparse matrix: a column index is out of range.")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _in_order(X: Array, dtype: Any) -> Array:
    if X.dtype == dtype and X.flags.c_contiguous and X.flags.aligned:
        return X
    if not scratch.is_mapped(X):
        return np.array(X, dtype, order="C")
    copy = scratch.allocate(X.shape, dtype)
    for piece in scratch.pieces(*X.shape):
        copy[piece] = X[piece]
    return copy


def check_shape(shape: tuple[int, ...], name: str = "X") -> None:
    if len(shape) != 2 or 0 in shape:
        hint = f" For a single column, pass {name}.reshape(-1, 1)." if len(shape) == 1 else ""
        raise ValueError(f"{name} must have rows and columns, but its shape is {shape}.{hint}")


def refuse_elsewhere(X: Any) -> None:
    """For a method that would otherwise fetch all the rows, unasked."""
    if is_dask(X):
        raise TypeError(
            "Only KMeans and choose_k run on Dask. For anything else, load the rows into memory "
            "with X.compute()."
        )
    if is_on_device(X):
        raise TypeError(
            "Only KMeans, SphericalKMeans and choose_k run on a GPU. For anything else, copy the "
            "rows to the host, as with X.cpu()."
        )


def refuse_non_finite(X: Any, name: str = "X") -> None:
    """Raise an error that names the first NaN or infinity, if there is one."""
    values = X.data if is_sparse(X) else X.reshape(-1)
    for piece in scratch.pieces(len(values)):
        if not (finite := np.isfinite(values[piece])).all():
            break
    else:
        return
    at = piece.start + int(finite.argmin())
    row, column = divmod(at, X.shape[1])
    if is_sparse(X):
        row, column = int(np.searchsorted(X.indptr, at, side="right")) - 1, X.indices[at]
    raise non_finite(values[at], row, column, name)


def non_finite(value: float, row: int, column: int, name: str = "X") -> ValueError:
    return ValueError(
        f"Input {name} contains {'NaN' if np.isnan(value) else 'infinity'} in row {row}, "
        f"column {column} (counting from 0). Drop such rows, or fill in their values."
    )


def as_weights(sample_weight: Any, n_rows: int) -> Array:
    weights, heaviest = check_weights(sample_weight, n_rows)
    refuse_no_weight(heaviest)
    return weights


def check_weights(sample_weight: Any, n_rows: int) -> tuple[Array, float]:
    """The weights, which may all be zero, and the largest."""
    weights = np.asarray(to_host(sample_weight), np.float64, order="C")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but needs one number a row: ({n_rows},)."
        )
    largest = weights.max()
    if not (weights.min() >= 0 and largest < np.inf):
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise ValueError(
            f"sample_weight is {weights[row]} in row {row} (counting from 0). "
            "Negative values, NaN and infinity are not allowed."
        )
    return weights, float(largest)


def refuse_no_weight(heaviest: float) -> None:
    if heaviest == 0:
        raise ValueError("sample_weight is zero in every row. At least one must be positive.")


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, _WHOLE) or int(value) < least:
        raise invalid(name, value, f"an integer of at least {least}")
    return int(value)


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not np.isscalar(value) or value not in choices:
        raise invalid(name, value, "one of " + ", ".join(map(repr, choices)))


def invalid(name: str, value: Any, wanted: str) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")


class _Blank(np.random.bit_generator.ISeedSequence):
    """`RandomState(seed)` first draws a state that it throws away, at a tenth of a small fit."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [0] * n_words  # read one by one, which is slow from an array


def as_random_state(seed: Any) -> np.random.RandomState:
    """As in scikit-learn: None is NumPy's global generator."""
    if seed is None or seed is np.random:
        return np.random.RandomState(np.random.get_bit_generator())  # type: ignore[attr-defined, unused-ignore]
    if isinstance(seed, np.random.RandomState):
        return seed
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    if isinstance(seed, _WHOLE) and 0 <= int(seed) < 2**32:
        random = np.random.RandomState(np.random.MT19937(_Blank()))  # type: ignore[arg-type]
        random.seed(int(seed))
        return random
    raise invalid("random_state", seed, "None, an integer from 0 to 2**32 - 1 or a NumPy generator")
