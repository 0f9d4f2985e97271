"""Rules that read a k off a gap curve. All but "localmax" are those of `maxSE` in R's cluster."""

import numpy as np

from kentron.backends.points import Array

RULES = ("Tibs2001SEmax", "firstSEmax", "globalSEmax", "firstmax", "globalmax", "localmax")


def pick(rule: str, gap: Array, slack: Array) -> int:
    """A place in `gap`, whose values are each uncertain by their `slack`."""
    if rule == "Tibs2001SEmax":
        return _first(gap[:-1] >= gap[1:] - slack[1:])
    if rule == "localmax":
        return _first((gap[:-1] > gap[1:] + slack[1:]) | (gap[:-1] == np.inf))
    peak = int(gap.argmax()) if rule.startswith("global") else _first(gap[:-1] >= gap[1:])
    return _first(gap[:peak] >= gap[peak] - slack[peak]) if "SE" in rule else peak


def _first(holds: Array) -> int:
    """The first place where it holds, or else the place after the last."""
    return int(np.append(holds, True).argmax())
