"""The class that a game's systems derive from."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from cellengine.core.commands.structure import Structure
from cellengine.core.errors import error
from cellengine.core.store.by_id import as_entity
from cellengine.core.store.events import Events
from cellengine.core.store.store import Store

# The default for "the current entity". It is not None, because a failed `find` returns None, and passing that
# must not act on the current entity.
_CURRENT: Any = object()


class SystemHost(Protocol):
    """What a system object needs of the runner that calls it."""

    store: Store
    structure: Structure
    slot: int

    def eid(self) -> Any: ...
    def random(self, count: int | None) -> Any: ...
    def read(self, event: str) -> Events: ...


class BaseSystem:
    """What the core needs of a system. Games derive from `cellengine.System`, whose `world` is typed."""

    cells: ClassVar[Sequence[str]] = ()
    """The cells that an entity must have. `update` takes each as a parameter."""
    without: ClassVar[Sequence[str]] = ()
    """The cells that an entity must lack."""
    optional: ClassVar[Sequence[str]] = ()
    """Cells that are passed if the entity has them, and are None otherwise."""
    any_of: ClassVar[Sequence[str]] = ()
    """If it is not empty, an entity must have at least one of these cells."""
    changed: ClassVar[Sequence[str]] = ()
    """Match only entities that are new to this system, or in which one of these differs since it last ran."""
    resources: ClassVar[Sequence[str]] = ()
    """The resources that it uses. Each becomes an attribute of `self`."""
    services: ClassVar[Sequence[str]] = ()
    """The services that it uses, from plugins or from `new_world`. Each becomes an attribute of `self`."""
    events: ClassVar[Sequence[str]] = ()
    """Events that it reads, besides those that the class names in a `self.read("name")`."""
    caches: ClassVar[Sequence[str]] = ()
    """Attributes that can be made again at any time. All others are saved, hashed and rolled back."""
    was: ClassVar[Sequence[str]] = ()
    """The class's names in older saves."""
    compiled: ClassVar[bool | None] = None
    """True: it is an error if `update` cannot be compiled. False: always run it as Python."""

    world: Any
    """The world that this object runs in."""
    dt: float
    """Seconds of game time from one run of this system to the next."""
    alpha: float
    """In a draw system, how far the frame lies between the last tick and the next, from 0 to 1."""
    _runner: SystemHost

    @property
    def tick(self) -> int:
        """How many ticks the world has finished: 0 during the first."""
        return self._runner.store.tick

    @property
    def eid(self) -> Any:
        """The current entity's id; in `update_all`, an array of the matches' ids; elsewhere NO_ENTITY."""
        return self._runner.eid()

    def _entity(self, entity: Any) -> Any:
        if entity is not _CURRENT:
            return entity
        if not self._runner.slot:
            raise error("there is no current entity outside update, on_enter and on_exit", "Pass an id.")
        return self.eid

    def get_cell(self, name: str, entity: Any = _CURRENT) -> Any:
        """A cell of the current entity or of another, or None if that is dead or lacks it.

        Given a resource's name, it returns the resource. Raises CellEngineError if the name is unknown.
        """
        store = self._runner.store
        if entity is _CURRENT and name in store.resources:
            return self.world.resource(name)
        return store.table(name).row_of(as_entity(self._entity(entity)))

    @overload
    def random(self) -> float: ...
    @overload
    def random(self, count: int) -> NDArray[np.float64]: ...
    def random(self, count: int | None = None) -> Any:
        """A number from 0 up to but not including 1, or an array of `count`. The same on every replay."""
        return self._runner.random(count)

    def spawn(self, prefab: str | None = None, /, **cells: Any) -> int:
        """Like `World.spawn`. The id is final at once, and the entity comes to life when this system ends."""
        return self._runner.structure.spawn(prefab, cells)

    def despawn(self, entity: Any = _CURRENT) -> None:
        """When this system ends, remove the current entity, or those given, with their children.

        Raises CellEngineError if none is given and there is no current entity.
        """
        self._runner.structure.despawn(self._entity(entity))

    def despawning(self, entity: Any = _CURRENT) -> Any:
        """Whether this system has already despawned the current entity, or the one given, in this run.

        It is also true for an entity below one that was despawned. Either stays alive until the system ends.
        """
        return self.world.despawning(self._entity(entity))

    def add(self, entity: Any, cell: str | None = None, /, **fields: Any) -> None:
        """Like `World.add`, when this system ends: `add(entity, "frozen")`, or `add("frozen")` for the
        current one.
        """
        self._runner.structure.add(*self._target(entity, cell), fields)

    def remove(self, entity: Any, cell: str | None = None, /) -> None:
        """Like `World.remove`, when this system ends. Without an entity, it means the current one."""
        self._runner.structure.remove(*self._target(entity, cell))

    def emit(self, event: str, /, **fields: Any) -> None:
        """Send an event when this system ends; or several, if some fields are arrays."""
        self._runner.structure.emit(event, fields)

    def read(self, event: str) -> Events:
        """Every event of a kind that this system has not seen in an earlier run.

        Raises CellEngineError outside `update` and `update_all`, or if the name is neither written out in the
        call nor listed in `events`.
        """
        return self._runner.read(event)

    def _target(self, entity: Any, cell: str | None) -> tuple[Any, str]:
        return (self._entity(_CURRENT), entity) if cell is None else (entity, cell)

    def __repr__(self) -> str:
        return f"<system {type(self).__name__}>"


def attach_host(system: BaseSystem, world: Any, host: SystemHost) -> None:
    """Give a new system object its world, and the runner that calls it."""
    system.world, system._runner = world, host
