"""A progress bar on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple


class Bar(NamedTuple):
    display: Any = None
    task: Any = None

    def advance(self) -> None:
        if self.display is not None:
            self.display.advance(self.task)

    def resize(self, total: int) -> None:
        if self.display is not None:
            self.display.update(self.task, total=total)


@contextmanager
def progress_bar(title: str, total: int, verbose: int) -> Iterator[Bar]:
    """A bar that shows only if `verbose`; Rich is not even imported otherwise."""
    if not verbose:
        yield Bar()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as display:
        yield Bar(display, display.add_task(title, total=total))
