"""What saves need to know of a game."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True)
class SystemFacts:
    """What migration needs to know of a tick system.

    `was` has its former names. `knows` says whether the game's code uses an attribute, and `uses` whether the
    class itself does.
    """

    was: tuple[str, ...]
    caches: Collection[str]
    knows: Callable[[str], bool]
    uses: Callable[[str], bool]


@dataclass(frozen=True, eq=False)
class SaveSchema:
    """What saves need to know of today's game. `watched` has the `changed` cells of each tick system."""

    name: str
    version: int
    cells: Mapping[str, Cell]
    watched: Mapping[str, tuple[str, ...]]
    dropped: frozenset[str]
    was: tuple[str, ...] = ()
    readers: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    """For each system that reads events, the names of those events."""
    standard: Mapping[str, Cell] = dataclasses.field(default_factory=dict)
    """The engine's standard cells. Unless the game overrides one, `cells` holds the same object."""
    systems: Mapping[str, SystemFacts] = dataclasses.field(default_factory=dict)
    prefabs: Mapping[str, Prefab] = dataclasses.field(default_factory=dict)
    plugin_steps: Sequence[Callable[[Any], None]] = ()
    """Migration functions from plugins. Each updates its plugin's part of a saved state."""
    early_steps: Sequence[Callable[[Any], None]] = ()
    """Like `plugin_steps`, but run before the state is fitted to today's cells."""
    plugins: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    """For each listed plugin, the names of its cells, fields and systems, which are discarded if it is
    `dropped`.
    """

    def require_plugins(self, needed: Iterable[str], noun: str) -> None:
        """Raises CellEngineError for each of a file's plugins that the game neither lists nor has dropped."""
        fix = "List it under plugins in game.yaml. To go on without it and its data, add {} to dropped there."
        problems = [
            Problem(f"the {noun} was made with the plugin {name}, which the game lacks", fix.format(name))
            for name in (show(each) for each in needed if each not in (*self.plugins, *self.dropped))
        ]
        if problems:
            raise CellEngineError(*problems[: limits.FILE_PROBLEMS])

    def implies(self, name: str) -> bool:
        """Whether a file may leave this cell out when nobody has it."""
        return (cell := self.cells[name]) is self.standard.get(name) and cell.kind == "cell"

    @cached_property
    def unhashed(self) -> frozenset[str]:
        return frozenset(name for name, cell in self.cells.items() if not cell.hashed)

    @cached_property
    def layout(self) -> tuple[Any, ...]:
        """A key for snapshot compatibility: worlds whose layouts are equal can restore each other's
        snapshots.
        """
        cells = [
            (cell.name, cell.kind, [*map(_layout, cell.fields.values())]) for cell in self.cells.values()
        ]
        return self.name, self.version, cells, self.watched, self.readers


def _layout(field: Field) -> tuple[Any, ...]:
    # A str field's default is part of the layout, because stores give default texts fixed codes.
    element = field.element
    default = field.default if element.type == "str" else None
    kind = element.type, element.shape, element.values, element.min, element.max
    return field.name, *kind, field.capacity, field.transient, default


@dataclass(frozen=True)
class MigrationStep:
    """A file in a game's `migrations` folder. `load` imports it, and returns its `migrate`."""

    version: int
    file: str
    load: Callable[[], Callable[[Any], object]]
