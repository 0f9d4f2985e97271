"""The course of a fit: try the starts, search on from the best, and end on all the rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kentron.algorithms.descent import Descent, Solution
from kentron.algorithms.intervals import best_intervals
from kentron.algorithms.lloyd import GOING, Stop
from kentron.algorithms.progress import SILENT, Progress
from kentron.algorithms.regroup import is_text, regroup
from kentron.algorithms.rule import Rule
from kentron.algorithms.sample import at_hand, seedbed_for, stand_in
from kentron.algorithms.search import AUTO, LEAST_GAIN, THOROUGH, Effort, improve
from kentron.backends.local import LocalRows
from kentron.backends.points import Array
from kentron.backends.rows import Rows

_AMPLE_STEPS = 100  # a lower `max_iter` may be meant to cut the run short, and the search with it
_ROUNDING = 1e-10  # of an inertia
_VALUES_PER_CLUSTER, _MANY_VALUES = 512, 1_000_000  # in a sample of one column


@dataclass(slots=True)
class Plan:
    """Centers are in the kernels' units."""

    rows: Rows
    k: int
    stop: Stop
    effort: Effort | None  # of the search
    rule: Rule | None
    random: np.random.RandomState
    progress: Progress

    def run_from(self, centers: Array) -> Solution:
        descent = self._descend(self.rows, centers)
        return descent.solution(descent.run.n_iter, renumber=False)

    def run(
        self, seed: Callable[[LocalRows], Array], n_starts: int, is_costly: bool, renumber: bool
    ) -> Solution:
        """`seed` chooses starting centers. It `is_costly` if it reads the rows once for each."""
        rows, k, least = self.rows, self.k, (self.effort or AUTO).sample
        may_sample = self.effort is not None and (self.rule is None or self.rule.can_sample)
        # The starts are tried on `field`. They are chosen, and searched from, on `nearby`.
        field = stand_in(rows, k, least, self.random) if may_sample else rows
        seedbed = nearby = at_hand(field, k, least, self.random)
        if is_costly and (may_sample or nearby is not field):
            seedbed = seedbed_for(nearby, k, self.random)

        best = _best_of(self._descend(field, seed(seedbed)) for _ in range(n_starts))
        n_iter, better = best.run.n_iter, None
        if self.effort and best.run.ending != GOING:
            if self.rule:
                best = self._try_proposals(best, field, nearby, self.rule, self.effort)
            else:
                better = self._search(best, nearby, self.effort)

        if better is not None or field is not rows:
            centers = best.run.totals.means if better is None else better
            del best  # its labels would double the memory
            best = self._descend(rows, centers)
        return best.solution(n_iter if field is rows else best.run.n_iter, renumber)

    def search_first(self, n_starts: int) -> Solution | None:
        """One column and texts have searches of their own, which need no run to start from."""
        if not self.effort or self.stop.max_iter < _AMPLE_STEPS:
            return None
        starts = (one for one in self._searched_starts(self.effort, n_starts) if one is not None)
        if (first := next(starts, None)) is None:
            return None
        best = _best_of(self._descend(self.rows, start) for start in chain([first], starts))
        return best.solution(best.run.n_iter, renumber=True)

    def _searched_starts(self, effort: Effort, n_starts: int) -> Iterator[Array | None]:
        k, d, rule = self.k, self.rows.shape[1], self.rule
        if d == 1 and not rule:
            wanted = _MANY_VALUES if effort.breed else max(effort.sample, _VALUES_PER_CLUSTER * k)
            yield best_intervals(self._sample(min(wanted, _MANY_VALUES)), k, pool=not effort.breed)
        elif not effort.breed and (not rule or rule.follows_means) and is_text(self.rows, k):
            texts = self._sample(max(AUTO.sample, min(d, THOROUGH.sample)))  # more for more words
            yield from (regroup(texts, k, self.random) for _ in range(n_starts))

    def _sample(self, least: int) -> LocalRows:
        return at_hand(stand_in(self.rows, self.k, least, self.random), self.k, least, self.random)

    def _descend(self, rows: Rows, start: Array) -> Descent:
        return Descent(
            rows, start, self.stop, self.progress if rows is self.rows else SILENT, self.rule
        )

    def _search(self, best: Descent, rows: LocalRows, effort: Effort) -> Array | None:
        """Better centers, if there are any to be found."""
        totals = best.run.totals
        found = improve(rows, totals.means, self.k, self.random, effort, self.rows.shape[0])
        if not found.cost < totals.scatter.sum() * (1 - LEAST_GAIN):
            return None
        self.progress.say(f"Search lowered the inertia to {rows.outward_cost(found.cost)}.")
        return found.centers

    def _try_proposals(
        self, best: Descent, field: Rows, nearby: LocalRows, rule: Rule, effort: Effort
    ) -> Descent:
        """The search knows only squared distances. So it proposes, and the rule's cost decides."""

        def search(rows: LocalRows, centers: Array) -> Array:
            k, n = len(centers), self.rows.shape[0]
            sample = stand_in(rows, k, effort.sample, self.random)
            return improve(sample, centers, k, self.random, effort, n).centers

        least = best.inertia()
        for _ in range(rule.most_proposals if least > 0 else 0):
            start = rule.propose(nearby, best.run.totals.means, search, self.random)
            rival = Descent(field, start, self.stop, SILENT, rule)
            gain = least - rival.inertia()
            if gain > 0:
                best, least = rival, least - gain
            if gain <= least * rule.gain_to_go_on:
                break
        return best


def _best_of(runs: Iterator[Descent]) -> Descent:
    """Of two runs to one optimum the first stands, however their sums were rounded."""
    best = next(runs)
    for rival in runs:
        if rival.inertia() < best.inertia() * (1 - _ROUNDING):
            best = rival
        del rival  # or its labels would outlast the next run
    return best
