"""The command: parse, call, print."""

from kentron.cli.app import main

__all__ = ["main"]
