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
