"""What saves need to know of a game."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field


@dataclass(frozen=True)
class SystemFacts:
    """A tick system's former names, and the attributes that the game, or the class itself, has a use for."""

    was: tuple[str, ...]
    caches: Collection[str]
    knows: Callable[[str], bool]
    uses: Callable[[str], bool]


@dataclass(frozen=True, eq=False)
class SaveSchema:
    """A game as it is today. `watched` gives the `changed` cells of each tick system that has any."""

    name: str
    version: int
    cells: Mapping[str, Cell]
    watched: Mapping[str, tuple[str, ...]]
    dropped: frozenset[str]
    was: tuple[str, ...] = ()
    readers: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    """The events of each system that reads any."""
    standard: Mapping[str, Cell] = dataclasses.field(default_factory=dict)
    """The engine's definitions. One that the game does not override is the very object in `cells`."""
    systems: Mapping[str, SystemFacts] = dataclasses.field(default_factory=dict)
    prefabs: Mapping[str, Prefab] = dataclasses.field(default_factory=dict)
    plugin_steps: Sequence[Callable[[Any], None]] = ()
    """Each brings one plugin's part of a saved state up to date."""

    def implies(self, name: str) -> bool:
        """Whether a file may leave this cell out when nobody has it."""
        return (cell := self.cells[name]) is self.standard.get(name) and cell.kind == "cell"

    @cached_property
    def layout(self) -> tuple[Any, ...]:
        """Equal for two loads of a game whose worlds can take each other's arrays as they are."""
        cells = [
            (cell.name, cell.kind, [*map(_layout, cell.fields.values())]) for cell in self.cells.values()
        ]
        return self.name, self.version, cells, self.watched, self.readers


def _layout(field: Field) -> tuple[Any, ...]:
    # Default texts decide which codes a store pins.
    default = field.default if field.type == "str" else None
    return field.name, field.type, field.shape, field.values, field.min, field.max, field.transient, default


@dataclass(frozen=True)
class MigrationStep:
    """A file in a game's `migrations` folder. `load` imports it, and returns its `migrate`."""

    version: int
    file: str
    load: Callable[[], Callable[[Any], object]]
