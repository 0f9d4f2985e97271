"""Choose the number of clusters for a prepared table."""

from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from kentron.report.content import Verdict
from kentron.segmentation.progress import Progress
from kentron.tables.columns import Floats

if TYPE_CHECKING:
    from kentron.selection.choice import Choice

MOST_SEGMENTS, _FEW_SEGMENTS = 10, 4
_FEWEST_ROWS_EACH = 3
_MOST_PLAIN_GROUPS = 30
_WEAKEST_SILHOUETTE, _FAIR_SILHOUETTE, _PLAIN_SILHOUETTE = 0.25, 0.35, 0.45
_SLIGHTEST_ELBOW = 1.3


def n_counted(X: Floats, weights: Floats | None) -> int:
    return len(X) if weights is None else int(np.count_nonzero(weights))


def sweep(
    X: Floats, weights: Floats | None, most: int | None, seed: int, progress: Progress
) -> "Choice":
    """Run `choose_k` from 1 to `most`, or as far as it sees fit."""
    from kentron.selection import choose_k

    n_rows = n_counted(X, weights)
    if n_rows < 3:
        raise ValueError("The rows are too few to choose k from. Give it with -k.")
    ks = None if most is None else range(1, min(most, n_rows - 1) + 1)
    done = count(1)
    return choose_k(
        X,
        ks,
        sample_weight=weights,
        random_state=seed,
        on_k=lambda _: progress("Choosing k", next(done), len(ks) if ks else None),
    )


def choose_count(
    X: Floats, weights: Floats | None, seed: int, progress: Progress
) -> tuple[Verdict, Floats | None]:
    """Choose a count that a person can act on. Also return its centers, if they are at hand."""
    most = min(MOST_SEGMENTS, max(2, n_counted(X, weights) // _FEWEST_ROWS_EACH))
    choice = sweep(X, weights, most, seed, progress)
    may_be_more = choice.k >= MOST_SEGMENTS - 3 * choice.weak
    is_open = choice.weak or choice.k in (1, most - 1, most)
    if most == MOST_SEGMENTS and is_open and choice.table["silhouette"][-1] >= _FAIR_SILHOUETTE:
        # More are harder to act on, so only plainly separate groups are worth it.
        limit = min(_MOST_PLAIN_GROUPS, n_counted(X, weights) // _FEWEST_ROWS_EACH)
        wider = sweep(X, weights, limit, seed, progress)
        is_plain = not wider.weak and wider.table["silhouette"][wider.k - 1] >= _PLAIN_SILHOUETTE
        if wider.k > most and is_plain:
            choice, most, may_be_more = wider, limit, wider.k == limit
        else:
            may_be_more |= wider.k > most
    if choice.k == 1:
        k = choice.runner_up or 2
        if not choice.table["elbow"][k - 1] >= _SLIGHTEST_ELBOW:
            # Where no cut stands out, a few parts are of more use than many.
            k = 2 + int(np.nan_to_num(choice.table["silhouette"][1:_FEW_SEGMENTS]).argmax())
        reason = (
            "The rows form no clearly separate groups, so this is a split of a continuum: "
            "the clearest cut into a few parts."
        )
        return Verdict(k, reason, True, choice.table), None
    reason = choice.reason
    is_continuum = choice.weak and choice.table["silhouette"][choice.k - 1] < _WEAKEST_SILHOUETTE
    if is_continuum:
        reason += " Some clusters shade into each other: read them as a split of a continuum."
    if may_be_more:
        reason += f" There may be more than {most}: kentron choose-k looks further."
    return Verdict(choice.k, reason, bool(is_continuum), choice.table), choice.centers
