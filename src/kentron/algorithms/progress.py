"""What a fit tells its user while it runs. The lines are scikit-learn's, which scripts parse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kentron.algorithms.lloyd import NO_ROW_MOVED, SMALL_SHIFT, Run, Watch, cost_of, unwatched
from kentron.backends.points import Array, Totals
from kentron.backends.rows import Rows

StepObserver = Callable[[int, Array, float], None]


@dataclass(frozen=True)
class Progress:
    verbose: bool
    on_step: StepObserver | None

    def begin(self, rows: Rows) -> Watch:
        """Announce a run, and return its `watch`."""
        self.say("Initialization complete")
        return partial(self._watch, rows) if self.verbose or self.on_step else unwatched

    def end(self, rows: Rows, run: Run) -> None:
        if run.ending == NO_ROW_MOVED:
            self.say(f"Converged at iteration {run.n_iter - 1}: strict convergence.")
        elif run.ending == SMALL_SHIFT and self.verbose:
            shift, tolerance = rows.outward(rows.outward(np.array(run[-2:])))
            self.say(
                f"Converged at iteration {run.n_iter - 1}: center shift {shift} "
                f"within tolerance {tolerance}."
            )

    def say(self, line: str) -> None:
        if self.verbose:
            print(line)

    def _watch(self, rows: Rows, step: int, centers: Array, totals: Totals) -> None:
        inertia = rows.outward_cost(cost_of(centers, totals))
        self.say(f"Iteration {step - 1}, inertia {inertia}.")
        if self.on_step:
            self.on_step(step, rows.outward(centers.copy()), inertia)


SILENT = Progress(False, None)
