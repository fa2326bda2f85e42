"""What a networked game declares: `net`, `instances`, their cells, and its systems' sides."""

from typing import Literal

from cellengine.core.game.game import BaseGame
from cellengine.core.parsing.python_source import is_standard
from cellengine.core.schedule.definition import Definition

Side = Literal["server", "client", "shared"]


def side_of(definition: Definition) -> Side:
    """Where a system of a networked game runs."""
    side: Side = definition.options.get("side", "server")
    return side


def predicts(game: BaseGame) -> bool:
    """Unless game.yaml says, a game predicts if one of its own systems is shared. No other reads input."""
    if (chosen := game.settings["net"].prediction.predict) is not None:
        return bool(chosen)
    return any(side_of(each) == "shared" and not is_standard(each.system) for each, _ in game.definitions)
