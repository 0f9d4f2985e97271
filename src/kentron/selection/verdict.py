"""One rule for all data: the sharpest elbow with a good silhouette, if the rows thin out there."""

import math
from typing import NamedTuple

from kentron.selection.knee import CLEAR_ELBOW
from kentron.selection.survey import Survey
from kentron.selection.valleys import valley_scores

_N_TESTED = 4  # each further candidate is one more chance for noise to pass
_CLOSE = 0.8  # of the winner's score
_FEW_ROWS = 30  # too few to rule clusters out

# In z-scores. Simulated single clouds of many shapes and sizes rarely pass 3 on any link.
_CLEAR_VALLEY = 3.5
_LIKELY_VALLEY = 1.25  # for the mean of the links
_NO_RIDGE = -1.5  # for the links pooled
_ENOUGH_SUPPORT = 2.0  # the valleys' pooled z-score, times the elbow's sharpness beyond 1
_GOOD_SILHOUETTE = 0.5  # Kaufman and Rousseeuw's "reasonable structure"
_NO_OUTLIERS = 10  # rows in a cluster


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
    candidates, ks, data = rank(survey), list(survey.lines), survey.data
    most_support = 0.0
    for place, best in enumerate(candidates[:_N_TESTED]):
        valleys = _pooled_valleys(survey, best)
        # Few rows cannot make a valley clear, but likely ones beside a sharp elbow will do.
        likely = valleys / math.sqrt(best.k - 1) >= _LIKELY_VALLEY
        support = valleys * (best.sharpness - 1) if likely else 0
        if valleys == math.inf or support >= _ENOUGH_SUPPORT or _touching(survey, best, valleys):
            return _clusters(best, candidates[place + 1 :], valleys >= _CLEAR_VALLEY)
        most_support = max(most_support, support)

    if data.has_few_values and ks[-1] >= data.n_distinct:
        return _exact_fit(min(k for k in ks if k >= data.n_distinct), data.n_distinct)
    n_rows = len(data.points) / data.repeats
    if ks == [1]:
        why = "No other k was tried" if n_rows > 3 else "There are too few rows to tell"
        return Verdict(1, f"{why}, so the evidence for one cluster is weak.", weak=True)
    unsure = most_support >= _ENOUGH_SUPPORT / 2 or n_rows < _FEW_ROWS
    return _one_cloud(ks, candidates[0].k if candidates else None, unsure)


def _pooled_valleys(survey: Survey, best: Candidate) -> float:
    """Stouffer's z-score for all the links, or infinity as soon as one of them is clear."""
    data, total = survey.data, 0.0
    # Any yes-or-no column has a valley. Without an elbow, it has to be more than that.
    points = data.points if best.sharpness >= CLEAR_ELBOW else data.blurred
    for score in valley_scores(data, points, survey.fits[best.k].centers):
        if score >= _CLEAR_VALLEY:
            return math.inf
        total += score
    return total / math.sqrt(best.k - 1)


def _touching(survey: Survey, best: Candidate, valleys: float) -> bool:
    """Whether the classic criteria all agree on groups that have no space between them."""
    gap, se = survey.gaps([best.k])
    repeats = survey.data.repeats
    return bool(
        best.sharpness >= CLEAR_ELBOW
        and best.silhouette >= _GOOD_SILHOUETTE
        and gap[0] > 2 * se[0] * math.sqrt(repeats)
        and valleys > _NO_RIDGE
        and survey.fits[best.k].totals.counts.min() >= _NO_OUTLIERS * repeats
    )


def _clusters(best: Candidate, rivals: list[Candidate], clear_valleys: bool) -> Verdict:
    k, note = best.k, f"(silhouette {best.silhouette:.2f})"
    doubt = None
    if best.sharpness < CLEAR_ELBOW:
        doubt = "the rows do form groups, yet no number of them stands out"
    elif not clear_valleys:
        doubt = "the error levels off there, yet there is no clear space between them"
    reason = (
        f"{k} clusters fit best {note}, but the evidence is weak: {doubt}."
        if doubt
        else f"The error falls steeply up to {k} clusters and slowly after that, "
        f"and the rows thin out between them {note}."
    )
    if rivals and rivals[0].score >= _CLOSE * best.score:
        runner_up = rivals[0].k
        return Verdict(k, f"{reason} A close runner-up is k = {runner_up}.", runner_up, bool(doubt))
    return Verdict(k, reason, weak=bool(doubt))


def _exact_fit(k: int, n_distinct: int) -> Verdict:
    if n_distinct == 1:
        return Verdict(k, "All the rows are the same.")
    return Verdict(k, f"There are only {n_distinct} different rows; {k} clusters fit them exactly.")


def _one_cloud(ks: list[int], best_cut: int | None, unsure: bool) -> Verdict:
    reason = f"No clusters stand apart: up to k = {ks[-1]}, the rows look like one cloud"
    if ks[0] > 1:
        k = best_cut or ks[0]
        reason += f". Of the ks given, {k} is the best cut, on weak evidence."
        return Verdict(k, reason, weak=True)
    reason += ", though the evidence is weak." if unsure else "."
    if best_cut:
        reason += f" If you need groups anyway, k = {best_cut} is the best cut."
    return Verdict(1, reason, best_cut, unsure)
