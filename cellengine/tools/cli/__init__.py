"""The `cellengine` command."""

from cellengine.tools.cli.commands import main

__all__ = ["main"]
