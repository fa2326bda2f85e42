"""Finds the function in a game's systems that `net.authenticate` names."""

import inspect
from collections.abc import Awaitable, Callable

from cellengine.addons.networking.session_options import SessionOptions
from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.game.game import BaseGame

Hook = Callable[[str, str], bool | Awaitable[bool]]


def find_login_hook(game: BaseGame, options: SessionOptions, given: Hook | None = None) -> Hook | None:
    """`given`, or else the function that game.yaml names, or None. Raises CellEngineError if it is none."""
    if given is not None and not callable(given):
        raise error(f"{show(given)} is not a function", "Pass one that takes a name and credentials.")
    if given is not None or options.authenticate is None:
        return given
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
