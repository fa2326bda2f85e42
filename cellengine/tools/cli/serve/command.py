"""The entry point of `cellengine serve`. It imports the engine only when it is run."""

from functools import wraps
from typing import Any

from cellengine.tools.cli.invoke import finish
from cellengine.tools.cli.serve.flags import ServeOptions


@wraps(ServeOptions, assigned=(), updated=())  # Typer reads the flags from the dataclass's signature.
def serve(**flags: Any) -> None:
    """Run a networked game for others to join. It prints the URL, and needs no GL.

    The world and its players are kept in a database, from which the next start goes on. Ctrl-C or SIGTERM
    drains the server: its players are handed over or saved.
    """
    from cellengine.tools.cli.serve.serve import serve_game

    finish(lambda: serve_game(ServeOptions(**flags)))
