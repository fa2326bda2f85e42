"""Keeps the size of a game's flattened prefabs within the limits, before the memory is taken."""

from cellengine.core import limits
from cellengine.core.schema.quick_dataclass import dataclass

_FIX = "Lower a count or nest less, and make the rest with spawn_many."


class TooLargeError(Exception):
    """A prefab size limit was passed. It stops all loading of prefabs, since later ones would repeat the
    error.
    """

    def __init__(self, what: str, line: int) -> None:
        self.cause, self.fix, self.line = f"{what}, which is the limit", _FIX, line


@dataclass
class Budget:
    """Counts the nodes and values that the prefabs flattened so far have used."""

    nodes: int = 0
    values: int = 0

    def check(self, nodes: int, values: int, line: int) -> None:
        """Raises TooLargeError if there is no room for a prefab of this size."""
        if nodes > limits.PREFAB_NODES:
            raise TooLargeError(f"the prefab expands to more than {limits.PREFAB_NODES:,} nodes", line)
        if self.nodes + nodes > limits.GAME_NODES:
            raise TooLargeError(f"the game's prefabs expand to more than {limits.GAME_NODES:,} nodes", line)
        if self.values + values > limits.GAME_VALUES:
            raise TooLargeError(f"the game's prefabs expand to more than {limits.GAME_VALUES:,} values", line)

    def spend(self, nodes: int, values: int, line: int) -> None:
        self.check(nodes, values, line)
        self.nodes += nodes
        self.values += values
