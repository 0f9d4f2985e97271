"""The fits and criteria that a verdict on k rests on."""

from collections.abc import Callable, Sequence

import numpy as np

from kentron.algorithms.search import AUTO, QUICK, Found, improve
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.selection.knee import LOOK_AHEAD, sharpness
from kentron.selection.gap import compare, principal_sides, uniform_rows
from kentron.selection.indices import criteria
from kentron.selection.stand_in import stand_in
from kentron.selection.sweep import Sweep, outward_log

_N_REFERENCES = 5
_STRIDE = 2**0.5  # from one k of the scouting to the next
_FARTHEST_SCOUT = 400
_BEND = 1.4  # a fall in the scouted curve's slope that is worth a closer look


class Survey:
    """Fits the stand-in, and measures the fits on `rows`, which may be a sample of `n_rows`."""

    def __init__(
        self, rows: LocalRows, n_rows: int, random: np.random.RandomState, n_jobs: int | None
    ) -> None:
        self.rows, self._n_rows, self._random = rows, n_rows, random
        self.data = stand_in(rows, random, n_jobs)
        self._sweep = Sweep(self.data.rows, random, AUTO)
        sides = principal_sides(self.data.rows)
        self._references = [
            Sweep(uniform_rows(self.data.rows, sides, random, n_jobs), random, QUICK)
            for _ in range(_N_REFERENCES)
        ]
        self._fits: dict[int, Found] = {}
        self._reference_logs: dict[int, list[float]] = {}
        self.lines: dict[int, dict[str, float]] = {}

    @property
    def costs(self) -> dict[int, float]:
        return {k: found.cost for k, found in sorted(self._fits.items())}

    @property
    def centers(self) -> dict[int, Array]:
        return {k: found.centers for k, found in self._fits.items()}

    def add(self, ks: Sequence[int], on_k: Callable[[int], None]) -> None:
        """Add a line to the table for each k. An elbow needs the fits around it too."""
        n = self.rows.shape[0]
        for k in ks:
            for near in range(max(1, k - 1), min(k + LOOK_AHEAD, max(k + 1, n // 2), n) + 1):
                if near not in self._fits:
                    self._fits[near] = self._sweep.fit(near)
            self.lines[k] = criteria(self.rows, self.fit(k), self._n_rows)
            self._reference_logs[k] = [
                outward_log(sweep.rows, sweep.fit(k).cost) for sweep in self._references
            ]
            on_k(k)

    def fit(self, k: int) -> Found:
        """The fit of `rows` that goes with that of the stand-in."""
        found = self._fits[k]
        if self.data.rows is self.rows:
            return found
        return improve(self.rows, self.data.lift(found.centers), k, self._random, QUICK)

    def sharpness(self) -> dict[int, float]:
        costs = self.costs
        bends = sharpness(np.array(list(costs)), np.array(list(costs.values())))
        return dict(zip(costs, bends.tolist(), strict=True))

    def scout(self) -> int:
        """Stride far beyond the table with rough fits, and return how far it should reach.

        Fifty clusters look like one cloud at k = 10. They show as a slope that drops later on.
        """
        k = start = max(self._fits)
        sweep = Sweep(self.data.rows, self._random, QUICK, self._fits[k].centers)
        earlier = round(k / _STRIDE)
        ks, costs = [earlier, k], [self._fits[earlier].cost, self._fits[k].cost]
        while costs[-1] > 0 and (k := round(k * _STRIDE)) <= min(
            self.rows.shape[0] // 2, _FARTHEST_SCOUT
        ):
            ks.append(k)
            costs.append(sweep.fit(k).cost)
        if costs[-1] == 0:
            if self.data.n_distinct**2 <= 2 * self.rows.shape[0]:
                return self.data.n_distinct
            del ks[-1], costs[-1]
        if len(ks) < 3:
            return 0
        slopes = -np.diff(np.log(costs)) / np.diff(np.log(ks)) + 0.1
        # The stride that holds the elbow has a slope in between, so look one further as well.
        later = np.minimum(slopes[1:], np.append(slopes[2:], np.inf))
        bends = slopes[:-1] / later
        best = int(bends.argmax())
        return ks[best + 2] if bends[best] >= _BEND else 0

    def table(self) -> dict[str, Array]:
        ks, lines = list(self.lines), self.lines.values()
        columns = {name: np.array([line[name] for line in lines]) for name in self.lines[ks[0]]}
        log_w = np.array([outward_log(self.data.rows, self._fits[k].cost) for k in ks])
        gap, _, se = compare(log_w, np.array([*self._reference_logs.values()]).T, log_of_mean=False)
        bends = self.sharpness()
        elbows = np.array([bends[k] or np.nan for k in ks])
        return {"k": np.array(ks), **columns, "gap": gap, "gap_se": se, "elbow": elbows}
