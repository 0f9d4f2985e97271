"""Great-circle distances in radians, from the squared chords between unit vectors."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from kentron.kernels.jit import inline
from kentron.kernels.memory import Array
from kentron.kernels.simd import fma, item, maximum, sqrt, where


def _stretch(squared_less_one: Any) -> Any:
    chord = np.sqrt(squared_less_one + 1)
    return 2 * np.arcsin(chord / 2) / chord


# An arc over its chord, up to a quarter circle, to float64's or float32's rounding.
EXACT, ROUGH = (
    chebyshev.cheb2poly(chebyshev.chebinterpolate(_stretch, degree))[::-1].copy()
    for degree in (18, 7)
)


@inline
def squared_chord(A: Array, a: Any, B: Array, b: Any) -> float:
    x, y, z = A[a, 0] - B[b, 0], A[a, 1] - B[b, 1], A[a, 2] - B[b, 2]
    return x * x + y * y + z * z


@inline
def arc_of(squared: float) -> float:
    return 2 * math.asin(min(math.sqrt(squared) / 2, 1.0))


@inline
def arcs_of(squared: Any, terms: Array) -> Any:
    """The same for a vector, which has no arcsine. Far arcs are measured from the antipode."""
    is_far = ~(squared < 2.0)
    near = where(is_far, maximum(squared * -1 + 4, 0.0), squared)
    at = near - 1
    stretch = at * item(terms, 0) + item(terms, 1)
    for term in range(2, len(terms)):
        stretch = fma(stretch, at, item(terms, term))
    arcs = stretch * sqrt(near)
    return where(is_far, arcs * -1 + math.pi, arcs)
