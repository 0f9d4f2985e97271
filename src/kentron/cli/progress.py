"""Progress on standard error: a bar on a terminal, and elsewhere a line now and then."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kentron.segmentation.progress import Progress

_SECONDS_PER_LINE = 10
_MOST_STEPS = 300  # The fits' max_iter.
_MANY_ROWS = 100_000


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    if not sys.stderr.isatty():
        yield _Log()
        return

    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        "{task.fields[left]}",
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        clock, task = _Clock(), bar.add_task("", total=None, left="")

        def report(stage: str, done: int, total: int | None) -> None:
            nonlocal task
            if stage != clock.stage:
                bar.remove_task(task)
                task = bar.add_task(stage, total=total, left="")
            left = clock.time_left(stage, done, total)
            text = f"{stage}, step {done}" if done and total is None else stage
            bar.update(task, completed=done, total=total, description=text, left=left)

        yield report


class _Clock:
    def __init__(self) -> None:
        self.stage, self._start, self._done_at_start = "", 0.0, 0

    def time_left(self, stage: str, done: int, total: int | None) -> str:
        """Of this stage, at its pace so far."""
        if stage != self.stage:
            self.stage, self._start, self._done_at_start = stage, monotonic(), done
        if done <= self._done_at_start:
            return ""
        pace = (monotonic() - self._start) / (done - self._done_at_start)
        if stage == "Clustering":  # Most fits settle well before their limit.
            longest = timedelta(seconds=round(pace * max(0, _MOST_STEPS - done)))
            return f"{pace:.1f} s a step, at most {longest} left"
        if total is None:
            return f"{pace:.1f} s a step"
        return f"about {timedelta(seconds=round(pace * (total - done)))} left"


class _Log:
    """For a log file. Only a job on many rows says anything."""

    def __init__(self) -> None:
        self._clock, self._last_line, self._is_large = _Clock(), monotonic(), False

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        left = self._clock.time_left(stage, done, total)
        self._is_large |= (total or 0) >= _MANY_ROWS
        if self._is_large and done and monotonic() - self._last_line >= _SECONDS_PER_LINE:
            self._last_line = monotonic()
            state = f"{done / total:.0%}" if total else f"step {done}"
            print(", ".join(filter(None, [stage, state, left])), file=sys.stderr)
