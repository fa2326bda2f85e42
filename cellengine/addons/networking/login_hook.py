"""Finds the function in a game's systems that `net.authenticate` names."""

import inspect
from collections.abc import Awaitable, Callable

from cellengine.addons.networking.session_options import SessionOptions
from cellengine.core.errors import CellEngineError, show, suggest
from cellengine.core.game.game import BaseGame


def find_login_hook(
    game: BaseGame, options: SessionOptions
) -> Callable[[str, str], bool | Awaitable[bool]] | None:
    """None if game.yaml names none. Raises CellEngineError if it is not there."""
    if options.authenticate is None:
        return None
    path, _, name = options.authenticate.rpartition(".")
    if not path or (module := game.plugins.package.game_module(path)) is None:
        cause = f"{show(options.authenticate)} names no file in systems/"
        fix = "For check in systems/login.py, write login.check."
    elif callable(hook := getattr(module, name, None)):
        return hook  # type: ignore[no-any-return]
    else:
        functions = (key for key, each in vars(module).items() if inspect.isfunction(each))
        cause, fix = f"{path} has no function {show(name)}", suggest(name, functions, "functions")
    raise CellEngineError(options.problem("authenticate", cause, fix))
