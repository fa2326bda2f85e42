"""What the compiler is told about a system."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell


class Subject(NamedTuple):
    base: type
    """The System class, whose methods the compiler implements itself."""
    arguments: tuple[str, ...]
    """The cell or resource for each of update's parameters after `self`."""
    required: frozenset[str]
    """The cells that every match has."""
    read_only: bool
    cells: Mapping[str, Cell]
    prefabs: Mapping[str, Prefab]
    """Code may depend only on which cells their nodes have, since a stored translation checks no more."""
    services: frozenset[str]
    """The plugins' services that compiled code may use as attributes of the world."""
    calls: Mapping[Any, Any]
    """What the plugins add to the registry of calls."""
    changed: set[str]
    """The inputs whose size or value was built into code and then changed. Later code assumes neither."""
    has_entity: bool = True
    """False for an `update` with no cells, which runs once, for slot 0."""
    shuffled: bool = False
    """Whether its entities come in a random order."""
    strict: bool = False
    """Whether a line outside the subset refuses the whole system."""
    salt: int = 0
    """The system's part of the random seed."""
