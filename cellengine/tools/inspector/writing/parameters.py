"""Writes a system's tuned parameter into its entry in game.yaml."""

import ast
import json
from typing import Any

from cellengine.app.inspection.changes import UserChange, parameter_of
from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.game.data import GameData
from cellengine.core.parsing.yaml_data import Data, as_dict, as_list, text_of, with_value
from cellengine.core.schedule.definition import Definition, define
from cellengine.standard.api import Game
from cellengine.tools.inspector.writing.listings import json_data


def with_parameter(game: Game, data: Data, change: UserChange) -> Data:
    """The `data` of game.yaml, with the change's value under `with`."""
    definition, name = parameter_of(game, change)
    entries = [each if isinstance(each, dict) else {"system": each} for each in as_list(data.get("systems"))]
    at = _position(definition, [text_of(each.get("system")) for each in entries])
    entry = with_value(entries[at], ("with",), as_dict(entries[at].get("with")) | {name: _as_yaml(change)})
    return with_value(data, ("systems", at), entry)


def require_parameter(game: Game, loaded: GameData, change: UserChange) -> None:
    """Raises CellEngineError unless the system accepts its entry in the loaded data."""
    old, problems = parameter_of(game, change)[0], list[Problem]()
    entry = loaded.config.systems[_position(old, [each.system for each in loaded.config.systems])]
    hooks = loaded.plugins.collect("system hook", "system_hooks", problems)
    define(old.system, entry, old.key, "tick", loaded.cells, loaded.broken_cells, hooks, problems)
    if problems:
        causes = (Problem(each.cause, each.fix, field=each.field) for each in problems)
        raise CellEngineError(Problem("nothing was written, as the game would not load"), *causes)


def _position(definition: Definition, names: list[str]) -> int:
    """A class may be listed several times, and `Think#2` is the second."""
    name, _, number = definition.key.partition("#")
    found = [at for at, each in enumerate(names) if each == name][int(number or 1) - 1 :]
    if not found:
        raise error(f"game.yaml does not list {show(definition.key)} under systems", "Leave its values out.")
    return found[0]


def _as_yaml(change: UserChange) -> Data:
    try:
        value: Any = json.loads(json.dumps(ast.literal_eval(change.value), allow_nan=False))
    except (TypeError, ValueError):
        cause = f"game.yaml cannot hold {show(change.value)}"
        raise error(cause, "Use numbers, text, lists and dicts.", field=change.field) from None
    return json_data(value)
