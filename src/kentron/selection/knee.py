"""The curve of a fit's error against k, and the k at which it levels off."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.rule import weighted_sum
from kentron.backends.checks import as_random_state, check_choice
from kentron.backends.points import Array
from kentron.selection.indices import between_scatter
from kentron.selection.progress import progress_bar
from kentron.selection.sweep import Sweep, check_ks, prepare

CLEAR_ELBOW = 1.5
LOOK_AHEAD = 3
SLIGHT_SLOPE = 0.1  # added to both slopes, so that ripples in a flat curve are no elbows
_USUAL_KS = 20


class Elbow(NamedTuple):
    """What `elbow` found.

    Attributes
    ----------
    k : int or None
        None if the curve has no elbow.
    ks, values : ndarray
        The numbers of clusters that were tried, and the curve's value at each.
    curve : str
        Which curve it is.
    reason : str
        The verdict, in words.
    """

    k: int | None
    ks: Array
    values: Array
    curve: str
    reason: str


def elbow(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    curve: str = "inertia",
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Elbow:
    """Fit each k, and find where the error stops falling steeply.

    The error falls with k for any data, and for data without clusters it follows a straight line on
    log-log axes. The elbow is the k at which that line bends most, if the slope before it is at
    least 1.5 times the slope after it. The first and the last k cannot be elbows.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The rows.
    ks : sequence of int, optional
        The numbers of clusters to try. By default 1 to 20, or to half the number of rows.
    curve : {"inertia", "distance", "variance_ratio"}, default="inertia"
        The sum of the squared distances to the centers, the sum of the plain distances, or the
        variance within the clusters over that between them. The ratio is infinite at k = 1, and
        has the elbow of the inertia.
    sample_weight : array-like of shape (n_rows,), optional
        Each row's weight.
    random_state : int or NumPy generator, optional
        Makes the result repeat.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.
    verbose : int, default=0
        Show a progress bar on standard error.

    Returns
    -------
    Elbow
        The elbow `k` or None, the curve's `values` at each of `ks`, and the `reason` in words.

    Examples
    --------
    >>> from kentron import elbow
    >>> found = elbow([[0], [1], [10], [11], [20], [21]], range(1, 6))
    >>> found.k, found.values.tolist()
    (3, [401.5, 101.5, 1.5, 1.0, 0.5])
    """
    check_choice("curve", curve, ("inertia", "distance", "variance_ratio"))
    rows = prepare(X, sample_weight, n_jobs)
    n = rows.shape[0]
    ks = check_ks(range(1, min(_USUAL_KS, n // 2 + 1) + 1) if ks is None else ks, n)
    sweep = Sweep(rows, as_random_state(random_state))
    errors, values = np.empty((2, len(ks)))
    with progress_bar("Fitting each k", len(ks), verbose) as bar:
        for place, k in enumerate(ks):
            found = sweep.fit(k)
            errors[place], values[place] = found.cost, rows.outward_cost(found.cost)
            if curve == "distance":
                errors[place] = weighted_sum(rows, rows.nearest(found.centers).distances)
                values[place] = np.ldexp(errors[place], -rows.weight_exponent)
            elif curve == "variance_ratio":
                between = between_scatter(found.totals)
                values[place] = found.cost / between if between else np.inf
            bar.advance()

    bends = sharpness(np.array(ks), errors, power=1 if curve == "distance" else 2)
    if bends.max() < CLEAR_ELBOW:
        reason = f"There is no elbow between k = {ks[0]} and k = {ks[-1]}."
        return Elbow(None, np.array(ks), values, curve, reason)
    k = ks[bends.argmax()]
    reason = f"The error falls steeply up to k = {k}, and slowly after that."
    return Elbow(k, np.array(ks), values, curve, reason)


def sharpness(ks: Array, errors: Array, power: int = 2) -> Array:
    """At each k, the curve's log-log slope just before it over the steepest slope soon after it.

    It is 0 at both ends, and infinite where the error first vanishes.
    """
    n_positive = int(np.argmax(np.append(errors, 0) == 0))
    x, y = np.log(ks[:n_positive]), -np.log(errors[:n_positive]) * (2 / power)
    bends = np.zeros(len(ks))
    if n_positive > 2:
        after = np.zeros(n_positive - 1)
        for reach in range(1, min(LOOK_AHEAD + 1, n_positive)):
            slopes = (y[reach:] - y[:-reach]) / (x[reach:] - x[:-reach])
            after[: len(slopes)] = np.maximum(after[: len(slopes)], slopes)
        before = np.maximum(np.diff(y) / np.diff(x), 0)
        bends[1 : n_positive - 1] = (before[:-1] + SLIGHT_SLOPE) / (after[1:] + SLIGHT_SLOPE)
    if 0 < n_positive < len(ks) - 1:
        bends[n_positive] = np.inf
    return bends
