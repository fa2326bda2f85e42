"""A running game's state, and everything that can be asked of it."""

import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.commands.structure import Structure
from cellengine.core.errors import error, show, suggest
from cellengine.core.game.game import BaseGame
from cellengine.core.hooks import Hooks, WorldHooks
from cellengine.core.plugin.code import hook_listener, is_game_code
from cellengine.core.save import prefab_file, transfer
from cellengine.core.save.digest import digest
from cellengine.core.save.disk import as_path, write_save
from cellengine.core.save.snapshot import Snapshot, require_fitting, restore, take_snapshot
from cellengine.core.save.state import live_state
from cellengine.core.save.writer import save_pieces
from cellengine.core.schedule.interrupts import delaying_ctrl_c
from cellengine.core.schedule.runner import SystemReport
from cellengine.core.schedule.schedule import Schedule, Systems
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.services import Services
from cellengine.core.store import by_id
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.events import Events
from cellengine.core.store.hierarchy import Transforms
from cellengine.core.store.parameters import WorldParameters
from cellengine.core.store.query import Query, Terms, names
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.row import absent
from cellengine.core.store.store import Store
from cellengine.core.world.fast_path import with_fast_path
from cellengine.core.world.handles import WorldHandles
from cellengine.core.world.next_scene import NextScene

if TYPE_CHECKING:
    from cellengine.core.schedule.despawning import Despawning
    from cellengine.core.world.restart import Restarter

_LONG_STEP = 30
"""From this many ticks, `step` delays Ctrl-C until a tick ends. Setting that up takes a few microseconds."""


def _living_slot(store: Store, entity: Any) -> int:
    """Raises CellEngineError if the entity is dead."""
    return (type(entity) is int and store.allocator.slot(entity)) or int(by_id.living_slots(store, entity)[0])


class BaseWorld:
    """The part of a `World` that knows no plugin."""

    game: BaseGame
    """The game that this is a world of. A hot reload replaces it."""
    store: Store
    """Internal: the columns."""
    structure: Structure
    """Internal: applies spawns, despawns, adds and removes."""
    schedule: Schedule
    """Internal: runs the systems."""
    next_scene: NextScene
    """Internal: the scene that `switch_scene` has queued."""
    hooks: WorldHooks
    """Add `Hooks` here to be called around ticks, structural changes and replacements of the state."""
    services: Services
    """Every service that systems may list, by name."""
    plugins_hooks: list[Hooks]
    """Internal: the hooks that plugins added as they attached."""
    plugins_subscribers: list[Inbox]
    """Internal: the subscribers that plugins added as they attached."""
    first_resources: Mapping[str, Mapping[str, Any]] = {}
    """Internal: the `resources` that `new_world` was given."""
    is_replica: ClassVar[bool] = False
    """True for a client's copy of a server's world. The client applies its input and predicts its ticks."""

    def __init__(self, game: BaseGame, store: Store, systems: Systems, services: Mapping[str, Any]) -> None:
        self.assemble(game, store, systems, services, {})

    def assemble(
        self,
        game: BaseGame,
        store: Store,
        systems: Systems,
        given: Mapping[str, Any],
        kept: Mapping[str, Any],
    ) -> None:
        """Internal: make all the world's parts. `kept` are plugins' services that exist already."""
        self.game, self.store, self.hooks = game, store, WorldHooks(partial(hook_listener, store))
        self.services = Services(self, game.services, given)
        self.services.made.update(kept)
        self.structure = Structure(store, game.prefabs, self.hooks)
        self.schedule = Schedule(self.structure, self.hooks)
        self.next_scene = NextScene(self)
        self._despawning: Despawning | None = None
        self._restarter: Restarter | None = None
        store.world = weakref.ref(self)
        game.plugins.attach(self)
        self.plugins_hooks = self.hooks.of(Hooks)
        self.plugins_subscribers = list(store.event_bus.subscribers)
        self.schedule.add_systems(systems, self, WorldHandles(self))
        self.hooks.resume()
        for inbox in store.event_bus.subscribers:
            inbox.outlives_reload = False

    def take_parts(self, other: "BaseWorld") -> None:
        """Internal: use the parts that `assemble` made for a copy of this world, to undo a reload."""
        self.game, self.store, self.hooks = other.game, other.store, other.hooks
        self.services, self.structure = other.services, other.structure
        self.schedule, self.next_scene = other.schedule, other.next_scene
        self.plugins_hooks, self.plugins_subscribers = other.plugins_hooks, other.plugins_subscribers
        self._despawning = self._restarter = None

    # Entities and cells

    @with_fast_path
    def spawn(self, prefab: str | None = None, /, **cells: Any) -> int:
        """Make an entity, or a prefab's whole tree, and return the root's id.

        Each keyword is a cell with a dict of fields, set on top of the prefab's: `spawn("orc", health={"hp":
        5})`. Raises CellEngineError for an unknown prefab, cell or field, or a value that does not fit, and
        then nothing is made. For thousands, `spawn_many` is quicker.
        """
        return self.structure.spawn(prefab, cells)

    def spawn_many(self, prefab: str | None, count: int, /, **cells: Any) -> Ids:
        """Like `count` calls of `spawn`, at array speed. Returns the roots' ids.

        A field takes one value for all, or an array with one for each. Raises as `spawn` does.
        """
        return self.structure.spawn_many(prefab, count, cells).view(ResultArray)

    @with_fast_path
    def despawn(self, entities: Any) -> None:
        """Remove entities and everything below them. Those that are dead already are skipped."""
        self.structure.despawn(entities)

    @with_fast_path
    def add(self, entities: Any, cell: str, /, **fields: Any) -> None:
        """Give entities a cell: `add(ids, "health", hp=5)`. Those that are dead are skipped.

        One that has the cell already gets these fields, and keeps the rest. A field takes one value for all,
        or one for each. Raises CellEngineError for an unknown cell or field, or a value that does not fit,
        and then nothing changes.
        """
        self.structure.add(entities, cell, fields)

    @with_fast_path
    def remove(self, entities: Any, cell: str, /) -> None:
        """Take a cell from those entities that have it. Raises CellEngineError if the cell is unknown."""
        self.structure.remove(entities, cell)

    def switch_scene(self, prefab: str | None, /, **cells: Any) -> int:
        """Despawn all that is not `persistent` or below something that is, then `spawn` a prefab or a map."""
        return self.next_scene.switch(prefab, cells)

    @with_fast_path
    def get(self, entity: int, cell: str) -> Any:
        """An object whose attributes read and write one entity's fields: `get(e, "health").hp -= 1`.

        Raises CellEngineError if the entity is dead or lacks the cell. For many entities, use `query`,
        `gather` or `scatter`.
        """
        table = self.store.table(cell)
        row = table.row_of(entity if type(entity) is int else by_id.as_entity(entity))
        if row is None:
            if (home := self._home(entity)) is not self:
                return home.get(entity, cell)
            raise absent(table, by_id.as_entity(entity))
        return row

    @with_fast_path
    def has(self, entities: Any, cell: str) -> Any:
        """Whether an entity is alive and has the cell; for an array of ids, an array of answers."""
        store = self._store_of(entities)
        table, allocator = store.table(cell), store.allocator
        if type(entities) is not int and by_id.is_many(entities):
            return table.has(allocator.slots(by_id.as_ids(entities)))
        return table.has_one(allocator.slot(entities if type(entities) is int else by_id.as_entity(entities)))

    @with_fast_path
    def alive(self, entities: Any) -> Any:
        """Whether an id names a living entity; for an array of ids, an array of answers."""
        store = self._store_of(entities)
        if type(entities) is not int and by_id.is_many(entities):
            return store.allocator.slots(by_id.as_ids(entities)) != 0
        return store.allocator.slot(entities if type(entities) is int else by_id.as_entity(entities)) != 0

    def despawning(self, entities: Any) -> Any:
        """Whether the running system has despawned an entity, or one above it; for an array of ids, an array.

        Such an entity stays alive, with its cells, until the system ends. It is false for a dead one.
        """
        return self.waiting_despawns().has(entities)

    def waiting_despawns(self) -> "Despawning":
        """Internal: what answers `despawning`."""
        if self._despawning is None:
            from cellengine.core.schedule.despawning import Despawning

            self._despawning = Despawning(self.structure)
        return self._despawning

    def cells_of(self, entity: int) -> tuple[str, ...]:
        """The names of an entity's cells. Raises CellEngineError if it is dead."""
        store = self._store_of(entity)
        slot = int(by_id.living_slots(store, entity)[0])
        return tuple(name for name, table in store.tables.items() if table.has_one(slot))

    def resource(self, name: str) -> Any:
        """The world's one copy of a `$kind: resource` cell, whose attributes read and write its fields.

        Raises CellEngineError if the game has no such resource.
        """
        return self.store.resource(name).row(0, NO_ENTITY)

    def __len__(self) -> int:
        """How many entities are alive."""
        return self.store.allocator.living

    def __bool__(self) -> bool:
        """Always true, even with no entities."""
        return True

    # Many at once

    def query(
        self,
        *cells: str,
        without: Iterable[str] = (),
        optional: Iterable[str] = (),
        any_of: Iterable[str] = (),
        changed: Iterable[str] = (),
    ) -> Query:
        """The entities that have all of `cells`, or with no arguments all of them.

        They lack each cell in `without`, and have at least one in `any_of`. Cells in `optional` can be read
        where they are present. With `changed`, only those match in which one of these cells differs since
        `mark_seen`. The query stays up to date, so keep it. Raises CellEngineError if a cell is unknown.
        """
        for cell in cells:
            self.store.table(cell)
        return Query(self.store, Terms(cells, *map(names, (without, optional, any_of, changed))))

    def gather(self, entities: Any, cell: str, field: str, default: Any = None) -> Any:
        """A copy of one field, as an array with a value for each id.

        An entity that is dead or lacks the cell gives `default`. Without a default, it raises
        CellEngineError.
        """
        store = self._store_of(entities)
        table = store.table(cell)
        return by_id.gather(store, by_id.as_ids(entities), table, table.column(field), default)

    def scatter(self, entities: Any, cell: str, field: str, values: Any) -> None:
        """Write one field at once: one value for all ids, or one for each.

        Entities that are dead or lack the cell are skipped. Raises CellEngineError if a value does not fit.
        """
        store = self._store_of(entities)
        table = store.table(cell)
        by_id.scatter(store, by_id.as_ids(entities), table, table.column(field), values)

    def scatter_add(self, entities: Any, cell: str, field: str, amounts: ArrayLike) -> None:
        """Add to one field, once for each time that an id appears.

        Entities that are dead or lack the cell are skipped. Raises CellEngineError if a sum does not fit.
        """
        store = self._store_of(entities)
        table = store.table(cell)
        by_id.scatter_add(store, by_id.as_ids(entities), table, table.column(field), amounts)

    # Hierarchy

    def set_parent(self, entities: Any, parent: Any) -> None:
        """Make entities children of `parent`, or with None of nothing. Their local transforms stay as they
        are.

        Raises CellEngineError if the parent is dead, or would be below its own child.
        """
        self.structure.add(entities, "node", {"parent": parent})

    def children(self, entity: int) -> Ids:
        """The ids directly below an entity, in slot order. Raises CellEngineError if it is dead."""
        store = self._store_of(entity)
        return store.hierarchy.children(_living_slot(store, entity))

    def find(self, name: str, under: int | None = None) -> int | None:
        """The first entity with this `node.name`, or None. "arm/hand" is a hand whose parent is an arm.

        With `under`, only that entity's descendants are searched. Names are indexed, so it costs by how many
        entities have the name.
        """
        if not isinstance(name, str):
            raise error(f"{show(name)} is not a name", "Pass the text of an entity's node.name.")
        if self.next_scene.latest:
            if under is None and (found := self.next_scene.find(name)):
                return found
            if under is not None and (home := self._home(under)) is not self:
                return home.find(name, under)
        slot = self.store.hierarchy.find(name, 0 if under is None else _living_slot(self.store, under))
        return self.store.allocator.cells[slot] if slot else None

    def transforms(self, entities: Any) -> Transforms:
        """Where entities are in the world now, with their parents' transforms applied.

        Raises CellEngineError if one is dead.
        """
        store = self._store_of(entities)
        return store.hierarchy.transforms(by_id.living_slots(store, entities))

    def world_position(self, entity: int) -> tuple[float, float, float]:
        """One entity's x, y and z in the world. Raises CellEngineError if it is dead. From Python,
        `transforms` is quicker for many.
        """
        store = self._store_of(entity := entity if type(entity) is int else by_id.as_entity(entity))
        return store.hierarchy.position(_living_slot(store, entity))

    def slots_of(self, entities: Any) -> Slots:
        """Internal: the rows of entities in the store's columns. Raises CellEngineError if one is dead."""
        return by_id.living_slots(self.store, entities)

    def _home(self, entities: Any) -> "BaseWorld":
        home: BaseWorld = self.next_scene.home(entities)
        return home

    def _store_of(self, entities: Any) -> Store:
        """The store that holds these ids: the preview's if they belong to a queued scene, or else this
        world's.
        """
        return self.store if self.next_scene.latest is None else self._home(entities).store

    # Events

    def emit(self, event: str, /, **fields: Any) -> None:
        """Send an event to the systems and subscribers that read it. If some fields are arrays, it sends
        several.

        Raises CellEngineError for an unknown event or field, or if more than the event's `$limit` would be
        waiting.
        """
        self.structure.emit(event, fields)

    def subscribe(self, event: str, callback: Callable[[Events], object]) -> Callable[[], None]:
        """Call `callback` with the events of one kind, after each tick in which there were any.

        Returns a function that ends the subscription. Raises CellEngineError if the event is unknown.
        """
        if not callable(callback):
            raise error(f"{show(callback)} is not a function", "Pass one that takes the events.")
        return self.store.event_bus.subscribe(
            self.store.event(event).cell,
            lambda batch: callback(Events(self.store.events[event], batch)),
            outlives_reload=not is_game_code(callback),
        )

    # Time

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self.store.tick

    @property
    def interrupted(self) -> bool:
        """Whether an exception has left a tick half done.

        Such a world can be read and drawn. It refuses to be stepped, saved, copied or hashed until `restore`.
        """
        return bool(self.store.interrupted_by)

    def step(self, ticks: int = 1) -> None:
        """Run the game's tick systems in order, `ticks` times.

        An exception from a system is passed on, and leaves the world `interrupted`. Raises CellEngineError
        inside a system, and in a world that is interrupted.
        """
        if type(ticks) is not int or ticks < 0:
            ticks = by_id.as_count(ticks, "ticks")
        if ticks < _LONG_STEP:
            self.schedule.step(ticks)
            return
        pressed: list[bool] = []
        with delaying_ctrl_c(lambda: pressed.append(True)):
            self.schedule.step(ticks, pressed)

    @overload
    def random(self) -> float: ...
    @overload
    def random(self, count: int) -> NDArray[np.float64]: ...
    def random(self, count: int | None = None) -> Any:
        """The world's next number from 0 up to but not including 1, or an array of the next `count`.

        The stream is saved with the world. In a system, prefer `self.random`.
        """
        return self.store.random(count)

    @property
    def systems(self) -> tuple[SystemReport, ...]:
        """How each system runs and what it has cost: tick systems first, then draw systems."""
        return tuple(runner.report() for runner in self.schedule.runners)

    def system(self, name: str) -> Any:
        """This world's object of a system, by its name in `systems`. Raises CellEngineError if it is unknown.

        From then on, every snapshot and hash copies all that the object keeps, since the caller may change
        any of it.
        """
        objects = {runner.definition.key: runner.system for runner in self.schedule.runners}
        if name not in objects:
            raise error(f"system {show(name)} is not in this game", suggest(name, objects, "systems"))
        if not self.store.busy:
            self.schedule.attributes.open(name)
        return objects[name]

    def call_systems(self, hook: str, *arguments: Any) -> None:
        """For plugins: call one of their `system_hooks` on each active system that defines it, in order.

        Call it from a `Hooks` method of the tick, or between ticks. Raises CellEngineError inside a system.
        """
        if self.store.busy:
            raise error(f"a system cannot have {show(hook)} called", "Emit an event, or call it from a hook.")
        for runner in self.schedule.runners:
            if runner.active and (parameters := runner.definition.methods.get(hook)) is not None:
                runner.call(hook, partial(getattr(runner.system, hook), *arguments[: len(parameters)]))

    # Saves and rollback

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole world as JSON, gzipped if the name ends in .gz. `Game.load_world` reads it.

        Raises CellEngineError if the file cannot be written or a system keeps something that cannot be saved,
        and the old file is then left as it was. It cannot be called inside a system.
        """
        self.schedule.require_savable("save")
        write_save(as_path(path), save_pieces(live_state(self.store, self.game.save_schema)))

    def hash(self) -> str:
        """A digest of all that a save holds. Worlds of one game with equal hashes have the same future.

        It reads the whole state. Raises CellEngineError if the world is `interrupted`.
        """
        return digest(live_state(self.store, self.game.save_schema, unused=False))

    def snapshot(self) -> Snapshot:
        """A copy of the state in memory, transient fields included, for `restore`.

        It costs about what copying the fields does. Raises CellEngineError inside a system, and in a world
        that is `interrupted`.
        """
        self.schedule.require_savable("snapshot")
        return take_snapshot(self.store, self.game.save_schema)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to what a world of this game was at `snapshot`.

        Queries stay valid, and no system's `on_enter` or `on_exit` runs. If the snapshot's world had other
        `parameters`, this one gets them, and its systems are first set up again as for a load. Raises
        CellEngineError inside a system, or if the snapshot is of another game.
        """
        self.schedule.require_idle("restore")
        self.hooks.before_replace()
        self.roll_back(snapshot)
        self.hooks.after_replace()

    def roll_back(self, snapshot: Snapshot) -> None:
        """Internal: `restore` without `before_replace` and `after_replace`, for a change that nobody has
        seen.
        """
        require_fitting(self.game.save_schema, snapshot)
        if not self.is_set_up_with((data := snapshot.data).parameters):
            saved = data.attributes.attributes() if data.attributes else None
            self.restarter().adopt(data.parameters, data.seed, saved)
        restore(self.store, self.game.save_schema, snapshot)
        self.hooks.resume()

    def reset(
        self, seed: int | None = None, *, parameters: Mapping[str, Mapping[str, Any]] | None = None
    ) -> None:
        """Become what `Game.new_world` would give for this seed, with this world's resources and services.

        `seed` and `parameters` stay as they are if they are left out. Queries, systems' objects, and your own
        hooks and subscribers stay valid. Queued input is dropped. The first reset runs the start again, and
        if that drew no random number, later ones cost about a `restore`. Raises CellEngineError inside a
        system, or for a bad seed or parameter, and then nothing changes.
        """
        self.restarter().reset(seed, parameters)

    @property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """A copy of the `parameters` that the world was given, as numbers, text, lists and dicts."""
        from cellengine.core.schedule.parameters import as_given

        return as_given(self.store.parameters.given)  # type: ignore[no-any-return]

    def is_set_up_with(self, parameters: WorldParameters) -> bool:
        """Internal: whether the systems are ready for a state with these. If not, have them `adopt` them."""
        return parameters.same_as(self.store.parameters) and not (self._restarter and self._restarter.failed)

    def restarter(self) -> "Restarter":
        """Internal: what starts this world over."""
        if self._restarter is None:
            from cellengine.core.world.restart import Restarter

            self._restarter = Restarter(self)
        return self._restarter

    def queued_input(self) -> Any:
        """Internal: a copy of the input that has yet to take effect, or None."""

    def set_queued_input(self, queued: Any) -> None:
        """Internal: replace that input with what `queued_input` gave in any world of this game."""

    def export(self, entities: Any) -> dict[str, Any]:
        """Entities and everything below them, as plain data for `import_`.

        References to other entities become NO_ENTITY. Raises CellEngineError if one is dead.
        """
        self.store.require_whole()
        return transfer.export(self.store, self.game.save_schema, self.slots_of(entities))

    def import_(self, data: dict[str, Any]) -> Ids:
        """Spawn what `export` returned, migrated like a save. Returns the new ids of the exported entities.

        Raises CellEngineError if the data is damaged or some would be lost, and then nothing changes.
        """
        return transfer.import_(self.structure, self.game.save_schema, self.game.migrations, data)

    def save_prefab(self, entity: int, path: str | os.PathLike[str]) -> None:
        """Write an entity and everything below it as a prefab's YAML file.

        Raises CellEngineError if it is dead, or the file cannot be written.
        """
        self.store.require_whole()
        slot = self.slots_of(by_id.as_entity(entity))
        prefab_file.save_prefab(self.store, self.game.save_schema, slot, as_path(path))

    def __repr__(self) -> str:
        return f"<World of {self.game.name} at tick {self.tick}: {len(self)} entities>"
