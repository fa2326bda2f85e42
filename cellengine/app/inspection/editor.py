"""Makes a person's edits to a world between ticks, and records each as a step that can be undone."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from cellengine.addons.input import INPUT
from cellengine.addons.states import STATE
from cellengine.app.inspection import patch
from cellengine.app.inspection.browse import is_editable
from cellengine.app.inspection.changes import (
    UserChange,
    change_of,
    elements,
    origin_of,
    parameter_of,
    references,
    same,
    with_element,
)
from cellengine.app.inspection.recognise import FIRST_ID, origins_of
from cellengine.app.inspection.system_state import attribute_text, set_attribute
from cellengine.app.inspection.undo import UndoHistory, UndoStep, checked_edit
from cellengine.app.inspection.values import from_plain
from cellengine.core.errors import CellEngineError, MisfitError, error, show
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.standard.api import World


class Editor:
    """A mistake raises CellEngineError, and changes nothing. A resource's entity is NO_ENTITY."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.history = UndoHistory(world)

    def set_fields(
        self, entity: int, cell: str, values: Mapping[str, Any], *, box: int | None = None, join: bool = False
    ) -> None:
        """`box` is the element that was typed, which counts as tuned even if it had that value already."""
        world, change = self._world, change_of(self._world, "set", entity, cell)
        if entity and not world.has(entity, cell):
            raise error(f"entity {entity} no longer has the cell {show(cell)}")
        table = world.store.table(cell) if entity else world.store.resource(cell)
        label = f"Set {cell}.{next(iter(values))}" + (f" of {change.name}" if entity else "")
        if (cell, [*values]) == ("transform", ["x", "y"]):
            label = f"Move {change.name}"
        with self._step(label, join=join) as step:
            for name, value in values.items():
                field, old = table.column(name).field, elements(world, entity, cell, name)
                if not is_editable(world, field):
                    raise error(
                        "only the engine may write it", f"Write {STATE}.next instead.", field=field.path
                    )
                table.column(name).write(entity & SLOT_MASK, from_plain(field, value))
                step.changes += [
                    replace(change, field=name, box=at, was=was, value=now)
                    for at, (was, now) in enumerate(
                        zip(old, elements(world, entity, cell, name), strict=True)
                    )
                    if at == box or len(old) == 1 or not same(was, now)
                ]

    def set_attribute(self, system: str, name: str, text: str) -> None:
        """`text` is a Python literal."""
        path, was = f"{system}.{name}", attribute_text(self._world, system, name)
        change = UserChange("attribute", NO_ENTITY, system, None, field=path, was=was, value=text.strip())
        with self._step(f"Set {path}", change):
            set_attribute(self._world, system, name, text)

    def add_cell(self, entity: int, cell: str) -> None:
        change = change_of(self._world, "add", entity, cell)
        with self._step(f"Add {cell} to {change.name}", change, structural=True):
            self._world.add(entity, cell)

    def remove_cell(self, entity: int, cell: str) -> None:
        change = change_of(self._world, "remove", entity, cell)
        with self._step(f"Remove {cell} from {change.name}", change, structural=True):
            self._world.remove(entity, cell)

    def despawn(self, entity: int) -> None:
        change = change_of(self._world, "despawn", entity)
        with self._step(f"Despawn {change.name}", change, structural=True):
            self._world.despawn(entity)

    def spawn(
        self, prefab: str | None = None, at: tuple[float, float] | None = None, scene: Prefab | None = None
    ) -> int:
        """`at` is the local x and y. With no prefab, the entity has a node and a transform."""
        cells: dict[str, Any] = {"node": {}, "transform": {}} if prefab is None else {}
        if at is not None:
            cells["transform"] = {"x": at[0], "y": at[1]}
        with self._step("Spawn", structural=True) as step:
            if not self._world.alive(entity := self._world.spawn(prefab, **cells)):
                cause = f"{show(prefab)} did not live: its pool is full, or a hook despawned it"
                raise error(cause, "Despawn one first, or raise the pool's limit.")
            change = replace(change_of(self._world, "spawn", entity), was=scene, value=at)
            step.label, step.changes = f"Spawn {change.name}", [change]
        return entity

    def switch_scene(self, prefab: str | None) -> int:
        """The start prefab, or None, restarts the game, so that the systems' `start` hooks run too."""
        world, game = self._world, self._world.game
        if prefab is None or (prefab in game.prefabs and game.prefabs[prefab].name == game.config.start):
            self._restart()
            return NO_ENTITY
        with checked_edit(world) as before:
            root = world.switch_scene(prefab)
            step = UndoStep(f"Switch to {prefab}", [], before, world.snapshot())
        self.history.record(step)
        return root

    def _restart(self) -> None:
        """The new world keeps the seed, and what was tuned in resources, parameters and the start prefab."""
        world, changes = self._world, [each for each in self.history.changes if not each.outdated]
        resources = self._resources_for_start(changes)
        fresh = world.game.new_world(
            world.store.seed, resources=resources, services=world.services.given, parameters=world.parameters
        )
        for change in changes:
            if change.kind == "set":
                _tune_again(fresh, change)
            elif change.kind == "attribute":
                with suppress(CellEngineError):  # What is no parameter starts anew.
                    name = parameter_of(world.game, change)[1]
                    set_attribute(fresh, change.name, name, attribute_text(world, change.name, name))
        before = world.snapshot()
        self.history.apply(fresh.snapshot())
        self.history.record(UndoStep("Restart", [], before, world.snapshot()))

    def _resources_for_start(self, changes: list[UserChange]) -> dict[str, dict[str, Any]]:
        """What the world was first given and what was tuned since, which `start` hooks may read."""
        cells, found = self._world.game.cells, dict[str, dict[str, Any]]()
        for cell, fields in self._world.first_resources.items():
            for name, value in fields.items():
                with suppress(CellEngineError):  # A reload may have changed the field since.
                    self._world.store.resource(cell).encode({name: value})
                    found.setdefault(cell, {})[name] = value
        for change in changes:
            if change.kind == "set" and change.origin is None and change.cell not in (INPUT, STATE):
                field = cells[change.cell].fields[change.field]
                if not field.shape and not references(field, change.value):
                    with suppress(MisfitError):
                        found.setdefault(change.cell, {})[field.name] = field.check(change.value)
        return found

    @contextmanager
    def _step(
        self, label: str, *changes: UserChange, structural: bool = False, join: bool = False
    ) -> Iterator[UndoStep]:
        """Record what the block does to the world. In a `structural` one, entities may come and go."""
        world, step = self._world, UndoStep(label, [*changes])
        old_origins = origins_of(world).instances() if structural else []
        with checked_edit(world) as before:
            yield step
            if structural:
                ids = before.data.ids[before.data.ids > 0]
                patch.hold(world.store, ids[world.store.allocator.slots(ids) == 0])
            after = world.snapshot()
        step.undo = patch.difference(after.data, before.data, old_origins)
        step.redo = patch.difference(
            before.data, after.data, origins_of(world).instances() if structural else []
        )
        step.entity = step.changes[0].entity if step.changes else NO_ENTITY
        self.history.record(step, join=join)


def _tune_again(fresh: World, change: UserChange) -> None:
    cell, origin = fresh.game.cells.get(change.cell), change.origin
    if cell is None or (field := cell.fields.get(change.field)) is None:
        return
    entity = NO_ENTITY if origin is None else FIRST_ID + origin.node
    if origin is None:
        found = cell.name not in (INPUT, STATE)
    else:
        found = fresh.has(entity, cell.name) and origin_of(fresh, entity) == origin._replace(root=FIRST_ID)
    if found and not references(field, change.value):
        values = tuple(elements(fresh, entity, cell.name, field.name))
        column = (fresh.store.table if entity else fresh.store.resource)(cell.name).column(field.name)
        with suppress(MisfitError, IndexError):  # A reload may have changed the field since.
            column.write(entity, with_element(field, values, change.box, change.value))
