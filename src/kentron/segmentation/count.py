"""Choose a number of segments that a person can act on."""

from itertools import count

import numpy as np

from kentron.report.content import Verdict
from kentron.segmentation.prepared import Prepared
from kentron.segmentation.progress import Progress
from kentron.tables.columns import Floats

MOST_SEGMENTS = 10
_FEWEST_ROWS_EACH = 4
_WEAKEST_SILHOUETTE = 0.25  # Kaufman and Rousseeuw's line for "no substantial structure".


def choose_count(
    prepared: Prepared, seed: int, progress: Progress, most: int = MOST_SEGMENTS
) -> tuple[Verdict, Floats | None]:
    """Return the verdict, and its centers where the sweep has already found them."""
    from kentron.selection import choose_k

    X, weights = prepared.for_fitting
    if len(X) < 3:
        raise ValueError(f"{len(X)} rows are too few to choose k from. Give it with -k.")
    ks = range(1, min(most, max(2, len(X) // _FEWEST_ROWS_EACH)) + 1)
    done = count(1)
    choice = choose_k(
        X,
        ks,
        sample_weight=weights,
        random_state=seed,
        on_k=lambda _: progress("Choosing k", next(done), len(ks)),
    )
    tried = choice.table["k"]
    silhouettes = np.where(tried > 1, np.nan_to_num(choice.table["silhouette"], nan=-1), -np.inf)
    if choice.k > 1 and silhouettes[tried == choice.k][0] >= _WEAKEST_SILHOUETTE:
        return Verdict(choice.k, choice.reason, scores=choice.table), choice.centers
    k = int(tried[silhouettes.argmax()])
    reason = (
        "The rows form no clearly separate groups, so this is a split of a continuum. "
        f"Of the splits into 2 to {ks[-1]}, this one sets its parts apart best "
        f"(silhouette {silhouettes.max():.2f})."
    )
    centers = choice.centers if k == choice.k else None
    return Verdict(k, reason, is_continuum=True, scores=choice.table), centers
