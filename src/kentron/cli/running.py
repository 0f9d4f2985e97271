"""The process around a command: its streams, its errors and its exit status."""

import atexit
import gc
import io
import signal
import sys
import warnings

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
    if hasattr(signal, "SIGPIPE"):  # End quietly when a reader such as head has seen enough.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(str(message))
            sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        message, status = error.format_message(), 2
        message += " See --help." if message else ""
    except OSError as error:
        message, status = (
            f"{error.filename}: {error.strerror}." if error.filename else str(error),
            1,
        )
    except MemoryError:
        message, status = "There is not enough memory. Use fewer rows or --columns.", 1
    except ValueError as error:
        message, status = str(error), 1
    if message:
        _complain(message)
    sys.exit(status)


def _complain(message: str) -> None:
    print(f"kentron: {printing.printable(message)}", file=sys.stderr)
