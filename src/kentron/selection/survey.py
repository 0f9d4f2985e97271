"""The fits and criteria that a verdict on k rests on."""

from collections.abc import Callable, Sequence

import numpy as np

from kentron.algorithms.search import QUICK, Found, improve
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.selection.gap import compare, principal_sides, uniform_rows
from kentron.selection.indices import criteria
from kentron.selection.knee import LOOK_AHEAD, sharpness
from kentron.selection.stand_in import stand_in
from kentron.selection.sweep import Sweep, outward_log

_N_REFERENCES = 5
_SUSPECT = 1.1


class Survey:
    """Fits the stand-in, and measures the fits on `rows`, which may be a sample of `n_rows`."""

    def __init__(
        self, rows: LocalRows, n_rows: int, random: np.random.RandomState, n_jobs: int | None
    ) -> None:
        self.rows, self._n_rows, self._random = rows, n_rows, random
        self.data = stand_in(rows, random, n_jobs)
        self._sweep = Sweep(self.data.rows, random)
        sides = principal_sides(self.data.rows)
        self._references = [
            Sweep(uniform_rows(self.data.rows, sides, random, n_jobs), random, QUICK)
            for _ in range(_N_REFERENCES)
        ]
        self.fits: dict[int, Found] = {}
        self._reference_logs: dict[int, list[float]] = {}
        self.lines: dict[int, dict[str, float]] = {}

    def add(self, ks: Sequence[int], on_k: Callable[[int], None]) -> None:
        """Add a line to the table for each k. An elbow needs the fits around it too."""
        n = self.rows.shape[0]
        for k in ks:
            for near in range(max(1, k - 1), min(k + LOOK_AHEAD, max(k + 1, n // 2), n) + 1):
                if near not in self.fits:
                    self.fits[near] = self._sweep.fit(near)
                    self._mend(near - 1)
            self.lines[k] = criteria(self.rows, self.fit(k), self._n_rows)
            self._reference_logs[k] = [
                outward_log(sweep.rows, sweep.fit(k).cost) for sweep in self._references
            ]
            on_k(k)

    def _mend(self, k: int) -> None:
        """Where the next center gained more than this one, this fit may have missed a group."""
        if k - 1 in self.fits and k in self.fits and k not in self.lines:
            fewer, found, more = (self.fits[near] for near in (k - 1, k, k + 1))
            if found.cost - more.cost > _SUSPECT * (fewer.cost - found.cost):
                rival = improve(self.data.rows, more.centers, k, self._random, self._sweep.effort)
                self.fits[k] = min(found, rival, key=lambda fit: fit.cost)

    def fit(self, k: int) -> Found:
        """The fit of `rows` that goes with that of the stand-in."""
        found = self.fits[k]
        if self.data.rows is self.rows:
            return found
        return improve(self.rows, self.data.lift(found.centers), k, self._random, QUICK)

    def sharpness(self) -> dict[int, float]:
        ks = np.array(sorted(self.fits))
        # Per degree of freedom, since the error of few rows falls fast as k nears their number.
        variances = [self.fits[k].cost / max(self.rows.shape[0] - k, 1) for k in ks]
        return dict(zip(ks.tolist(), sharpness(ks, np.array(variances)).tolist(), strict=True))

    def gaps(self, ks: list[int]) -> tuple[Array, Array]:
        """The gap statistic and its standard error."""
        log_w = np.array([outward_log(self.data.rows, self.fits[k].cost) for k in ks])
        references = np.array([self._reference_logs[k] for k in ks]).T
        gap, _, se = compare(log_w, references, log_of_mean=False)
        return gap, se

    def table(self) -> dict[str, Array]:
        ks, lines, bends = list(self.lines), self.lines.values(), self.sharpness()
        columns = {name: np.array([line[name] for line in lines]) for name in self.lines[ks[0]]}
        gap, se = self.gaps(ks)
        elbows = np.array([bends[k] or np.nan for k in ks])
        return {"k": np.array(ks), **columns, "gap": gap, "gap_se": se, "elbow": elbows}
