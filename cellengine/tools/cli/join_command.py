"""The entry point of `cellengine join`. It imports the engine only when it is run."""

from functools import wraps
from typing import Any

from cellengine.tools.cli.invoke import finish
from cellengine.tools.cli.join_flags import JoinOptions


@wraps(JoinOptions, assigned=(), updated=())  # Typer reads the flags from the dataclass's signature.
def join(**flags: Any) -> None:
    """Play on a server, in a window or headless. A lost connection is resumed if the server allows."""
    from cellengine.tools.cli.join import join_game

    finish(lambda: join_game(JoinOptions(**flags)))
