"""Put numbers on a common scale: fill gaps, clip wild values, take logarithms, standardize."""

import math
import sys
from bisect import bisect_left, bisect_right
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kentron.tables.columns import Floats, are_whole

Scale = Literal["standard", "minmax", "robust", "none", "auto"]
Outliers = Literal["clip", "fence", "keep"]

_HUGE = sys.float_info.max
_FEWEST_TO_JUDGE = 8  # In fewer values, nothing can be called skewed or wild.


class Ruler(NamedTuple):
    """A map from a column's own units to the scale on which distances are measured.

    The fields are floats. A `stacked` ruler holds one for each line of the values that it takes.
    """

    fill: Any
    log_unit: Any = 0.0  # x becomes log(1 + x / log_unit), mirrored below zero; 0 for no log.
    wild_below: Any = -_HUGE
    wild_above: Any = _HUGE
    floor: Any = -_HUGE
    ceiling: Any = _HUGE
    center: Any = 0.0
    spread: Any = 1.0

    @classmethod
    def stacked(cls, rulers: Floats | list["Ruler"]) -> "Ruler":
        return cls(*np.asarray(rulers).T[:, :, None])

    def is_sound(self) -> bool:
        return bool(np.all((self.log_unit >= 0) & (self.floor <= self.ceiling) & (self.spread > 0)))

    def is_wild(self, values: Floats) -> NDArray[np.bool_]:
        return (values < self.wild_below) | (values > self.wild_above)

    def clip(self, values: Floats) -> Floats:
        return values.clip(self.floor, self.ceiling)

    def leaves_alone(self, values: Floats) -> NDArray[np.bool_]:
        """Whether a value is tame, and needs nothing but its center and spread."""
        return (self.clip(values) == values) & ~self.is_wild(values) & (self.log_unit == 0)

    def mend(self, values: Floats) -> Floats:
        """Clip, fill the gaps and take the logarithm."""
        filled = self.clip(values)
        if (is_gap := np.isnan(filled)).any():
            np.copyto(filled, self.fill, where=is_gap)
        lines = filled.reshape(np.size(self.log_unit), -1)
        for line in np.flatnonzero(self.log_unit):
            lines[line] = _compress(lines[line], np.ravel(self.log_unit)[line])
        return lines.reshape(values.shape)

    def standardize(self, mended: Floats) -> Floats:
        """In place."""
        mended -= self.center
        mended /= self.spread
        return mended

    def measure(self, values: Floats) -> Floats:
        return self.standardize(self.mend(values))


def fit_ruler(
    ordered: Floats, *, scale: Scale = "standard", outliers: Outliers = "clip", log: bool = True
) -> Ruler:
    """Fit a ruler to a column's values, sorted and without gaps."""
    items, n = ordered.data, len(ordered)  # A memory view gives plain floats, which are quicker.
    median = _median(ordered)
    # Where most rows hold one value, such as no spending, the others show what is usual.
    is_sparse = bisect_right(items, median) - bisect_left(items, median) > n / 2
    usual = ordered[ordered != median] if is_sparse else ordered
    ruler = Ruler(fill=median)
    if len(usual) >= _FEWEST_TO_JUDGE:
        # A typo is no tail, and nor are the outliers that the user expects.
        n_trimmed = max(1, n // (20 if outliers == "fence" else 100))
        log_unit = _log_unit(ordered, n_trimmed) if log and scale != "none" else 0.0
        below, above = floor, ceiling = -_HUGE, _HUGE
        if not _is_short_scale(ordered, median):
            below, above = _fences(usual, median, log_unit, spares_groups=outliers != "fence")
        if outliers != "keep":
            # The fence itself is far enough out to earn a cluster; the last tame value is not.
            floor = items[bisect_left(items, below)] if items[0] < below else below
            ceiling = items[bisect_right(items, above) - 1] if items[-1] > above else above
        ruler = Ruler(median, log_unit, below, above, floor, ceiling)
    tame = ruler.clip(ordered) if items[0] < ruler.floor or items[-1] > ruler.ceiling else ordered
    if scale != "none":
        ruler = Ruler(*ruler[:-2], *_center_and_spread(_compress(tame, ruler.log_unit), scale))
    elif max(-tame[0], tame[-1]) > 1e150:
        raise ValueError("Numbers beyond 1e150 need scaling. Leave out --scale none.")
    if outliers == "fence":  # Wild values set no scale, but stay far enough out to be trimmed.
        ruler = ruler._replace(floor=ruler.wild_below, ceiling=ruler.wild_above)
    return ruler


def _median(ordered: Floats) -> float:
    return (ordered.item((len(ordered) - 1) // 2) + ordered.item(len(ordered) // 2)) / 2


def _is_short_scale(ordered: Floats, median: float) -> bool:
    """On a scale such as 0 to 10, a rare answer is no typo."""
    low, high = ordered.item(0), ordered.item(-1)
    if high - low > 10 or (low != median and 2 * low % 1):  # The first value settles most columns.
        return False
    return are_whole(2 * ordered[ordered != median])


def _compress(values: Floats, log_unit: float) -> Floats:
    return np.copysign(np.log1p(np.abs(values) / log_unit), values) if log_unit else values


def _skew(values: Floats) -> float:
    if values[0] == values[-1]:
        return 0.0
    n = len(values)
    deviations = (values - values.sum() / n) / (values[-1] - values[0])
    squares = deviations * deviations
    return float((squares * deviations).sum() / n / (squares.sum() / n) ** 1.5)


def _log_unit(ordered: Floats, n_trimmed: int) -> float:
    """Choose a logarithm for amounts with a long right tail, if it evens them out."""
    body = ordered[n_trimmed : -n_trimmed : 1 + len(ordered) // 5000]
    spans_magnitudes = body[len(body) // 5] >= 0 and body[-1] > 5 * max(body[0], 0)
    if not spans_magnitudes or (skew := _skew(body)) <= 1:
        return 0.0
    # The offset keeps zeros and tiny amounts from becoming a long tail on the left.
    positive = body[body > 0]
    typical = _median(positive)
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
    n = len(ordered)

    def beyond_all_but(share: float) -> tuple[float, float]:
        n_out = max(1, int(share * n))
        low, high = min(ordered.item(n_out), median), max(ordered.item(-1 - n_out), median)
        if log_unit:
            low, high = _compress(np.array([low, high]), log_unit).tolist()
        margin = (high - low) * (1 + 10 / n) or math.inf
        low, high = low - margin, high + margin
        if log_unit:
            sizes = np.expm1(np.minimum(np.abs([low, high]), 600)) * log_unit
            low, high = np.copysign(sizes, [low, high]).tolist()
        return max(low, -_HUGE), min(high, _HUGE)

    def is_group(outside: Floats) -> bool:
        # Many different values out there are a small group. One repeated value is a code, as 9999.
        return spares_groups and len(outside) > max(4, 0.01 * n) and len(np.unique(outside)) > 3

    below, above = beyond_all_but(0.05)
    if is_group(ordered[: bisect_left(ordered.data, below)]):
        below = beyond_all_but(0.005)[0]
    if is_group(ordered[bisect_right(ordered.data, above) :]):
        above = beyond_all_but(0.005)[1]
    return below, above


def _center_and_spread(ordered: Floats, scale: Scale) -> tuple[float, float]:
    n, low = len(ordered), ordered.item(0)
    width = ordered.item(-1) - low
    if width == 0 or scale == "minmax":
        return low, width or 1.0
    unit_range = (ordered - low) / width  # So that squares cannot overflow.
    least, lower, median, upper, most = (
        unit_range.item(round(share * (n - 1))) for share in (0.05, 0.25, 0.5, 0.75, 0.95)
    )
    center = float(unit_range.sum()) / n
    spread = math.sqrt(np.square(unit_range - center, out=unit_range).sum() / n)
    if least == most:  # Nearly constant: standardizing would fling the few other rows far out.
        spread = 0.5
    elif scale == "robust":
        center, spread = median, (upper - lower) or spread
    return low + center * width, spread * width
