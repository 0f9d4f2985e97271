"""The command: parse, call, print."""

from kentron.cli.running import main

__all__ = ["main"]
