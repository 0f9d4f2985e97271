"""The process around a command: its streams, its errors and its exit status."""

import _thread
import atexit
import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer

from kentron.cli import printing
from kentron.cli.app import app


def main() -> None:
    """Run the command. A mistake ends in one line on standard error and a non-zero status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Imports make many objects and no garbage: collecting less saves a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # PyArrow's own allocator reserves a gibibyte, which counts against a limit such as ulimit -d.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        with _stoppable(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(str(message))
            message, status = "", app(standalone_mode=False)
            sys.stdout.flush()
    except typer.TyperException as error:
        message, status = error.format_message(), 2
        if message:
            message += " See --help." if message.endswith((".", "?")) else ". See --help."
    except OSError as error:
        message, status = _in_words(error), 1
        with suppress(OSError):  # Or else Python would try the unwritten rest again at its exit.
            if sys.stdout.fileno() == 1:
                sys.stdout.close()
    except MemoryError:
        message, status = "There is not enough memory. Use fewer rows or --columns.", 1
    except (ValueError, ImportError) as error:
        message, status = str(error), 1
    if message:
        _complain(message)
    sys.exit(status)


@contextmanager
def _stoppable() -> Iterator[None]:
    """Ctrl-C and its kin unwind the stack, which removes any drafts, and then exit quietly."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def on_lost_error(lost: Any) -> None:
        # The signal may land in a finalizer or a callback from C, which drops exceptions.
        if received:
            threading.Timer(0.02, _thread.interrupt_main, received[-1:]).start()
        else:
            earlier_hook(lost)

    numbers = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    wanted = (n for n in numbers if n and signal.getsignal(n) != signal.SIG_IGN)  # As under nohup.
    earlier = {number: signal.signal(number, stop) for number in wanted}
    earlier_hook, sys.unraisablehook = sys.unraisablehook, on_lost_error
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_IGN if received else handler)
        sys.unraisablehook = earlier_hook
        if received:  # Whatever error the interrupted library made of it.
            sys.exit(128 + received[0])


def _in_words(error: OSError) -> str:
    if isinstance(error, BrokenPipeError):  # A reader such as head has seen enough.
        return ""
    reason = (error.strerror or str(error)).removesuffix(".")
    return f"{error.filename}: {reason}." if error.filename else f"{reason}."


def _complain(message: str) -> None:
    print(f"kentron: {printing.printable(message)}", file=sys.stderr)
