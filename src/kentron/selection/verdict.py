"""One rule for all data: the sharpest elbow with a good silhouette, if the rows thin out there."""

import math
from typing import NamedTuple

import numpy as np

from kentron.selection.knee import CLEAR_ELBOW
from kentron.selection.survey import Survey
from kentron.selection.valleys import Valley, split_score, valley_scores

_N_TESTED = 4  # each further candidate is one more chance for noise to pass
_CLOSE = 0.8  # of the winner's score
_FEW_ROWS = 30  # too few to rule clusters out

# In z-scores. Simulated single clouds of many shapes and sizes rarely pass 3 on any link.
_CLEAR_VALLEY = 3.5
_LIKELY_VALLEY = 1.25  # for the mean of the links
_REAL_SPLIT = 2.0
_NO_RIDGE = -1.5  # for the links pooled
_ENOUGH_SUPPORT = 2.0  # the valleys' pooled z-score, times the elbow's sharpness beyond 1
_ENOUGH_SLOPE = 0.3  # the same for their slopes, which in a single cloud mostly score below zero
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
        depth, slopes = _pooled_valleys(survey, best)
        # Few rows cannot make a valley clear, but likely ones beside a sharp elbow will do.
        likely = depth / math.sqrt(best.k - 1) >= _LIKELY_VALLEY
        support = max(likely * depth / _ENOUGH_SUPPORT, slopes / _ENOUGH_SLOPE, 0)
        support *= best.sharpness - 1
        clear = max(depth, slopes) >= _CLEAR_VALLEY
        touching = not clear and _touching(survey, best, depth)
        if depth == math.inf or support >= 1 or touching:
            finest = _finest(survey, best, candidates)
            rivals = [rival for rival in candidates[place:] if rival is not finest]
            return _clusters(finest, best, rivals, clear, touching)
        most_support = max(most_support, support)

    if data.has_few_values and ks[-1] >= data.n_distinct:
        return _exact_fit(min(k for k in ks if k >= data.n_distinct), data.n_distinct)
    n_rows = len(data.points) / data.repeats
    if ks == [1]:
        why = "No other k was tried" if n_rows > 3 else "There are too few rows to tell"
        return Verdict(1, f"{why}, so the evidence for one cluster is weak.", weak=True)
    unsure = most_support >= 0.5 or n_rows < _FEW_ROWS
    return _one_cloud(ks, candidates[0].k if candidates else None, unsure)


def _finest(survey: Survey, best: Candidate, candidates: list[Candidate]) -> Candidate:
    """Parting the two closest groups gains little, so the sharpest elbow can come before it."""
    by_k, fits = {candidate.k: candidate for candidate in candidates}, survey.fits
    while (finer := by_k.get(best.k + 1)) and split_score(
        survey.data, fits[best.k].centers, fits[finer.k].centers
    ) >= _REAL_SPLIT:
        best = finer
    return best


def _pooled_valleys(survey: Survey, best: Candidate) -> Valley:
    """Stouffer's z-scores for all the links, or infinity as soon as one of them is clear."""
    data, total = survey.data, np.zeros(2)
    # Any yes-or-no column has a valley. Without an elbow, it has to be more than that.
    points = data.points if best.sharpness >= CLEAR_ELBOW else data.blurred
    for valley in valley_scores(data, points, survey.fits[best.k].centers):
        if valley.depth >= _CLEAR_VALLEY:
            return Valley(math.inf, 0.0)
        total += valley
    return Valley(*(total / math.sqrt(best.k - 1)).tolist())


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


def _clusters(
    best: Candidate, coarser: Candidate, rivals: list[Candidate], clear: bool, touching: bool
) -> Verdict:
    k, note = best.k, f"(silhouette {best.silhouette:.2f})"
    shape = "the rows thin out between them" if clear else "they are compact, though they touch"
    doubt = None
    if best.sharpness < CLEAR_ELBOW <= coarser.sharpness:
        doubt = f"the error levels off at {coarser.k}, yet those clusters have separate parts"
    elif best.sharpness < CLEAR_ELBOW:
        doubt = "the rows do form groups, yet no number of them stands out"
    elif not (clear or touching):
        doubt = "the error levels off there, yet there is no clear space between them"
    reason = (
        f"{k} clusters fit best {note}, but the evidence is weak: {doubt}."
        if doubt
        else f"The error falls steeply up to {k} clusters and slowly after that, "
        f"and {shape} {note}."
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
