"""The process around a command: its streams, its errors and its exit status."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from contextlib import suppress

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
    for name in ("SIGTERM", "SIGHUP"):  # Like Ctrl-C, these must leave no draft behind.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(str(message))
            message, status = "", app(standalone_mode=False)
            sys.stdout.flush()
    except KeyboardInterrupt:
        message, status = "", 130
    except typer.TyperException as error:
        message, status = error.format_message(), 2
        message += " See --help." if message else ""
    except OSError as error:
        reason = error.strerror or str(error)
        message, status = f"{error.filename}: {reason}." if error.filename else reason, 1
        message = "" if isinstance(error, BrokenPipeError) else message  # As after head.
        with suppress(OSError):  # Or else Python would try the rest again at its exit.
            if sys.stdout.fileno() == 1:
                sys.stdout.close()
    except MemoryError:
        message, status = "There is not enough memory. Use fewer rows or --columns.", 1
    except (ValueError, ImportError) as error:
        message, status = str(error), 1
    if message:
        _complain(message)
    sys.exit(status)


def _complain(message: str) -> None:
    print(f"kentron: {printing.printable(message)}", file=sys.stderr)
