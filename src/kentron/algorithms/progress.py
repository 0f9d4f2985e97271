"""What a fit tells its user while it runs. The lines are scikit-learn's, which scripts parse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kentron.algorithms.lloyd import NO_ROW_MOVED, SMALL_SHIFT, Run
from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Totals

StepObserver = Callable[[int, Array, float], None]


@dataclass(frozen=True)
class Progress:
    rows: LocalRows
    verbose: bool
    on_step: StepObserver | None

    def begin(self) -> Callable[[int, Array, Totals], None] | None:
        """The `watch` for a new run, or None if nobody is listening."""
        self.say("Initialization complete")
        return self._watch if self.verbose or self.on_step else None

    def end(self, run: Run) -> None:
        if run.ending == NO_ROW_MOVED:
            self.say(f"Converged at iteration {run.n_iter - 1}: strict convergence.")
        elif run.ending == SMALL_SHIFT and self.verbose:
            shift, tolerance = self.rows.outward(self.rows.outward(np.array(run[-2:])))
            self.say(
                f"Converged at iteration {run.n_iter - 1}: center shift {shift} "
                f"within tolerance {tolerance}."
            )

    def say(self, line: str) -> None:
        if self.verbose:
            print(line)

    def _watch(self, step: int, centers: Array, totals: Totals) -> None:
        cost = totals.scatter.sum() + totals.weights @ ((totals.means - centers) ** 2).sum(axis=1)
        inertia = self.rows.outward_cost(float(cost))
        self.say(f"Iteration {step - 1}, inertia {inertia}.")
        if self.on_step:
            self.on_step(step, self.rows.outward(centers.copy()), inertia)
