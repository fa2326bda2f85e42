"""What the compiler is told about a system."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell


@dataclass(frozen=True, eq=False)
class Subject:
    base: type
    """The System class, whose methods the compiler implements itself."""
    arguments: tuple[str, ...]
    """The cell or resource for each of update's parameters after `self`."""
    required: frozenset[str]
    """The cells that every match has."""
    read_only: bool
    cells: Mapping[str, Cell]
    prefabs: Mapping[str, Prefab]
    services: frozenset[str]
    """The plugins' services that compiled code may use as attributes of the world."""
    calls: Mapping[Any, Any]
    """What the plugins add to the registry of calls."""
    has_entity: bool = True
    """False for an `update` with no cells, which runs once, for slot 0."""
    shuffled: bool = False
    """Whether its entities come in a random order."""
    strict: bool = False
    """Whether a line outside the subset refuses the whole system."""
    salt: int = 0
    """The system's part of the random seed."""
