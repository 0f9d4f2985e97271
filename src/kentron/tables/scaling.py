"""Put numbers on a common scale: fill gaps, clip wild values, take logarithms, standardize."""

import sys
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kentron.tables.columns import Floats, are_whole

Scale = Literal["standard", "minmax", "robust", "none", "auto"]
Outliers = Literal["clip", "fence", "keep"]

_HUGE = sys.float_info.max
_FEWEST_TO_JUDGE = 8  # In fewer values, nothing can be called skewed or wild.


@dataclass(frozen=True)
class Ruler:
    """A map from a column's own units to the scale on which distances are measured."""

    fill: float
    log_unit: float = 0.0  # x becomes log(1 + x / log_unit), mirrored below zero; 0 for no log.
    wild_below: float = -_HUGE
    wild_above: float = _HUGE
    floor: float = -_HUGE
    ceiling: float = _HUGE
    center: float = 0.0
    spread: float = 1.0

    def is_wild(self, values: Floats) -> NDArray[np.bool_]:
        return (values < self.wild_below) | (values > self.wild_above)

    def clip(self, values: Floats) -> Floats:
        return values.clip(self.floor, self.ceiling)

    def measure(self, values: Floats) -> Floats:
        filled = self.clip(values)
        filled[np.isnan(values)] = self.fill
        measured = _compress(filled, self.log_unit)
        measured -= self.center
        measured /= self.spread
        return measured


def fit_ruler(
    ordered: Floats, *, scale: Scale = "standard", outliers: Outliers = "clip", log: bool = True
) -> Ruler:
    """Fit a ruler to a column's values, sorted and without gaps."""
    median = float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    # Where most rows hold one value, such as no spending, the others show what is usual.
    others = ordered[ordered != median]
    usual = others if len(others) < len(ordered) / 2 else ordered
    ruler = Ruler(fill=median)
    if len(usual) >= _FEWEST_TO_JUDGE:
        # A typo is no tail, and nor are the outliers that the user expects.
        n_trimmed = max(1, len(ordered) // (20 if outliers == "fence" else 100))
        log_unit = _log_unit(ordered, n_trimmed) if log and scale != "none" else 0.0
        # On a scale such as 0 to 10, a rare answer is no typo.
        is_short_scale = ordered[-1] - ordered[0] <= 10 and are_whole(2 * others)
        below, above = _fences(usual, median, log_unit, spares_groups=outliers != "fence")
        below, above = (-_HUGE, _HUGE) if is_short_scale else (below, above)
        ruler = Ruler(median, log_unit, below, above)
        if outliers != "keep":
            # The fence itself is far enough out to earn a cluster; the last tame value is not.
            tame = ordered[~ruler.is_wild(ordered)]
            floor = tame[0] if ordered[0] < below else below
            ceiling = tame[-1] if ordered[-1] > above else above
            ruler = replace(ruler, floor=float(floor), ceiling=float(ceiling))
    if scale == "none":
        if np.abs(ruler.clip(ordered[[0, -1]])).max() > 1e150:
            raise ValueError("Numbers beyond 1e150 need scaling. Leave out --scale none.")
    else:
        center, spread = _center_and_spread(_compress(ruler.clip(ordered), ruler.log_unit), scale)
        ruler = replace(ruler, center=center, spread=spread)
    if outliers == "fence":  # Wild values set no scale, but stay far enough out to be trimmed.
        ruler = replace(ruler, floor=ruler.wild_below, ceiling=ruler.wild_above)
    return ruler


def _compress(values: Floats, log_unit: float) -> Floats:
    return np.copysign(np.log1p(np.abs(values) / log_unit), values) if log_unit else values


def _skew(values: Floats) -> float:
    if values[0] == values[-1]:
        return 0.0
    deviations = (values - values.mean()) / (values[-1] - values[0])
    squares = deviations * deviations
    return float((squares * deviations).mean() / squares.mean() ** 1.5)


def _log_unit(ordered: Floats, n_trimmed: int) -> float:
    """Choose a logarithm for amounts with a long right tail, if it evens them out."""
    body = ordered[n_trimmed : -n_trimmed : 1 + len(ordered) // 5000]
    positive = body[body > 0]
    spans_magnitudes = body[-1] > 5 * max(body[0], 0) and (body < 0).mean() <= 0.2
    if not spans_magnitudes or (skew := _skew(body)) <= 1:
        return 0.0
    # The offset keeps zeros and tiny amounts from becoming a long tail on the left.
    typical = float(np.median(positive))
    least = typical if body[0] < 0 else float(positive[0]) if body[0] == 0 else 0.0
    for share in (0.01, 0.1, 1.0):
        unit = max(share * typical, least)
        if (new_skew := _skew(_compress(body, unit))) > -1:
            break
    return unit if abs(new_skew) < 0.75 * skew else 0.0


def _fences(
    ordered: Floats, median: float, log_unit: float, spares_groups: bool
) -> tuple[float, float]:
    """A value is wild if it lies beyond the middle 90% by more than their whole width."""

    def beyond_all_but(share: float) -> Floats:
        n_out = max(1, int(share * len(ordered)))
        ends = np.array([min(ordered[n_out], median), max(ordered[-1 - n_out], median)])
        low, high = _compress(ends, log_unit)
        margin = (high - low) * (1 + 10 / len(ordered)) or np.inf
        fences = np.array([low - margin, high + margin])
        if log_unit:
            fences = np.copysign(np.expm1(np.minimum(np.abs(fences), 600)) * log_unit, fences)
        return np.clip(fences, -_HUGE, _HUGE)

    near, far = beyond_all_but(0.05), beyond_all_but(0.005)
    fences = []
    for side, outside in enumerate((ordered[ordered < near[0]], ordered[ordered > near[1]])):
        # Many different values out there are a small group. One repeated value is a code, as 9999.
        is_group = len(outside) > max(4, 0.01 * len(ordered)) and len(np.unique(outside)) > 3
        fences.append(float((far if is_group and spares_groups else near)[side]))
    return fences[0], fences[1]


def _center_and_spread(ordered: Floats, scale: Scale) -> tuple[float, float]:
    low, width = float(ordered[0]), float(ordered[-1] - ordered[0])
    if width == 0 or scale == "minmax":
        return low, width or 1.0
    unit_range = (ordered - low) / width  # So that squares cannot overflow.
    center, spread = float(unit_range.mean()), float(unit_range.std())
    least, lower, median, upper, most = unit_range[
        (np.array([0.05, 0.25, 0.5, 0.75, 0.95]) * (len(ordered) - 1)).round().astype(int)
    ]
    if least == most:  # Nearly constant: standardizing would fling the few other rows far out.
        spread = 0.5
    elif scale == "robust":
        center, spread = median, (upper - lower) or spread
    return low + float(center) * width, float(spread) * width
