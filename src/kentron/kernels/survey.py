"""A first look at the values: their size, and a frame in which float32 sees them well."""

import numpy as np

from kentron.kernels.crew import Crew, share
from kentron.kernels.jit import inner, kernel
from kentron.kernels.memory import Array, empty, stack
from kentron.kernels.simd import COLUMN_LANES, decode, fma, item, load, maximum, splat, store, widen

_RUN = 2**16
_SAMPLE = 15


@kernel
def survey(crew: Crew, values: Array, origin: Array, enough: float) -> tuple[float, float]:
    """Return the largest magnitude (NaN unless all are finite) and the typical spread of the rows.

    `origin` gets each column's median over a few rows, which outliers do not move. If those
    rows have `enough` spread, and less than its inverse, no others are read, and the spread
    stands in for the largest magnitude.
    """
    spread = _find_origin(values, origin)
    if enough <= spread < 1 / enough:
        return spread, spread
    n_runs = (values.size + _RUN - 1) // _RUN
    peaks = empty(n_runs, np.float64)
    share(crew, n_runs, _find_peak, (values, peaks))
    return _largest(peaks, n_runs), spread


@inner
def _find_peak(run: int, seat: int, values: Array, peaks: Array) -> None:
    start, stop = run * _RUN, min((run + 1) * _RUN, values.size)
    whole = stop - (stop - start) % COLUMN_LANES
    peak = poison = splat(0.0, COLUMN_LANES)
    for at in range(start, whole, COLUMN_LANES):
        x = widen(load(values, at, COLUMN_LANES))
        peak = maximum(maximum(x, x * -1), peak)
        poison = fma(x, 0, poison)  # NaN after a NaN or an infinity
    lanes = stack(COLUMN_LANES, np.float64)
    store(lanes, 0, peak + poison)
    for at in range(whole, stop):
        one = np.float64(decode(item(values, at)))
        lanes[at - whole] = _larger(lanes[at - whole], abs(one) + one * 0)
    peaks[run] = _largest(lanes, COLUMN_LANES)


@inner
def _larger(a: float, b: float) -> float:
    """NaN if either is."""
    return a if a > b or a != a else b


@inner
def _largest(values: Array, count: int) -> float:
    largest = 0.0
    for at in range(count):
        largest = _larger(largest, values[at])
    return largest


@inner
def _find_origin(values: Array, origin: Array) -> float:
    n, d = values.shape
    m = min(n, _SAMPLE if d < 1024 else _SAMPLE // 3)  # sorting must not outlast a pass
    ordered = stack(_SAMPLE, np.float64)
    spread = 0.0
    for j in range(d if m else 0):
        for count in range(m):
            value, place = decode(values[(2 * count + 1) * n // (2 * m), j]), count
            while place > 0 and ordered[place - 1] > value:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = value
        origin[j] = ordered[m // 2]
        spread = max(spread, ordered[m - 1 - m // 4] - ordered[m // 4])
    return spread
