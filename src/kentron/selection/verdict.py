"""One rule for all data: the sharpest elbow with a good silhouette, if the rows thin out there."""

import math
from typing import NamedTuple

import numpy as np

from kentron.selection.knee import CLEAR_ELBOW
from kentron.selection.survey import Survey
from kentron.selection.valleys import valley_scores

_N_TESTED = 4  # each further candidate is one more chance for noise to pass
_CLEAR_VALLEY = 4.0  # a z-score that one link in a single cloud does not reach
# Few rows cannot make a valley clear. Then a sharp elbow and all the links together must do.
_SHARP_ELBOW, _LIKELY_VALLEYS = 2.0, 2.0
_CLOSE = 0.8  # of the winner's score


class Verdict(NamedTuple):
    k: int
    reason: str
    runner_up: int | None = None
    weak: bool = False


class Candidate(NamedTuple):
    score: float
    k: int
    sharpness: float
    silhouette: float


def rank(survey: Survey) -> list[Candidate]:
    """The ks of the table that split the rows without fitting them exactly, the best first."""
    bends = survey.sharpness()
    candidates = [
        Candidate(bends[k] * line["silhouette"], k, bends[k], line["silhouette"])
        for k, line in survey.lines.items()
        if 0 < bends[k] < math.inf and line["silhouette"] > 0
    ]
    return sorted(candidates, reverse=True)


def decide(survey: Survey) -> Verdict:
    candidates, ks = rank(survey), list(survey.lines)
    for place, best in enumerate(candidates[:_N_TESTED]):
        highest, pooled = _valleys(survey, best.k)
        clear = highest >= _CLEAR_VALLEY
        if clear or (best.sharpness >= _SHARP_ELBOW and pooled >= _LIKELY_VALLEYS):
            close = [
                rival for rival in candidates[place + 1 :] if rival.score >= _CLOSE * best.score
            ]
            return _found(best, close[0].k if close else None, clear or pooled >= _CLEAR_VALLEY)

    n_rows, n_distinct = survey.data.rows.shape[0], survey.data.n_distinct
    # Few values, each seen many times, are groups. Many values seen twice are a table copied twice.
    if n_distinct * max(4, n_distinct) <= 2 * n_rows and survey.costs.get(n_distinct) == 0:
        k = next((k for k in ks if k >= n_distinct), None)
        if k == 1:
            return Verdict(1, "All the rows are the same.")
        if k is not None:
            return Verdict(
                k, f"There are only {n_distinct} different rows; {k} clusters fit them exactly."
            )
    return _not_found(ks, candidates[0].k if candidates else None, n_rows)


def _valleys(survey: Survey, k: int) -> tuple[float, float]:
    """The highest z-score among the links, and Stouffer's for all. A clear one ends the search."""
    scores = []
    for score in valley_scores(survey.data, survey.centers[k]):
        scores.append(score)
        if score >= _CLEAR_VALLEY:
            break
    return max(scores), float(np.sum(scores)) / math.sqrt(len(scores))


def _found(best: Candidate, runner_up: int | None, clear_valleys: bool) -> Verdict:
    k, note = best.k, f"(silhouette {best.silhouette:.2f})"
    if best.sharpness < CLEAR_ELBOW:
        reason = (
            f"{k} clusters fit best {note}, but the evidence is weak: the rows do form groups, "
            "yet no number of them stands out."
        )
    elif not clear_valleys:
        reason = (
            f"{k} clusters fit best {note}, but the evidence is weak: the error levels off there, "
            "yet the sparse space between them could be chance."
        )
    else:
        reason = (
            f"The error falls steeply up to {k} clusters and slowly after that, "
            f"and the rows thin out between them {note}."
        )
    if runner_up is not None:
        reason += f" The runner-up is k = {runner_up}."
    return Verdict(k, reason, runner_up, best.sharpness < CLEAR_ELBOW or not clear_valleys)


def _not_found(ks: list[int], best_cut: int | None, n_rows: int) -> Verdict:
    if best_cut is None:
        why = "No other k was tried" if n_rows > 3 else "There are too few rows to show clusters"
        return Verdict(ks[0], f"{why}, so the evidence for k = {ks[0]} is weak.", weak=True)
    reason = f"No clusters stand apart: up to k = {ks[-1]}, the rows do not thin out between them."
    if ks[0] > 1:
        return Verdict(
            best_cut,
            f"{reason} Of the ks given, {best_cut} is the best cut, on weak evidence.",
            1,
            True,
        )
    return Verdict(
        1, f"{reason} If you need groups anyway, k = {best_cut} is the best cut.", best_cut
    )
