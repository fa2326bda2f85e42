"""Makes the edits that a page asks for, and records each as a step that can be undone."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cellengine.addons.input import INPUT
from cellengine.addons.states import STATE
from cellengine.app.inspection import edits
from cellengine.app.inspection.changes import (
    Kind,
    UserChange,
    change_of,
    elements,
    origin_of,
    references,
    same,
    with_element,
)
from cellengine.app.inspection.patch import difference
from cellengine.app.inspection.recognise import origins_of
from cellengine.app.inspection.system_state import attribute_text, set_attribute
from cellengine.core.errors import CellEngineError, MisfitError, error, show
from cellengine.core.prefab.origins import PrefabInstances
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.world.build import FIRST_RESOURCES
from cellengine.standard.api import World
from cellengine.tools.inspector.history import EditHistory, UndoStep
from cellengine.tools.inspector.parameters import parameter_of

_FIRST_ID = 1
"""A new world's start prefab has the ids from here on, in the order of its nodes."""


class Editor:
    """A mistake raises CellEngineError, and changes nothing. A resource's entity is NO_ENTITY."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._first_resources = world.store.notes.get(FIRST_RESOURCES, {})
        self.history = EditHistory(world)

    def set_fields(
        self, entity: int, cell: str, values: Mapping[str, Any], *, box: int | None = None, join: bool = False
    ) -> None:
        """`box` is the element that was typed, which counts as tuned even if it had that value already."""
        world, change = self._world, self._change("set", entity, cell)
        if entity and not world.has(entity, cell):
            raise error(f"entity {entity} no longer has the cell {show(cell)}")
        before = {field: elements(world, entity, cell, field) for field in values}
        edit = edits.set_fields(world, entity, cell, values)
        changes = [
            replace(change, field=field, box=at, was=was, value=value)
            for field, old in before.items()
            for at, (was, value) in enumerate(zip(old, elements(world, entity, cell, field), strict=True))
            if at == box or len(old) == 1 or not same(was, value)
        ]
        what = (
            "Move" if (cell, [*values]) == ("transform", ["x", "y"]) else f"Set {cell}.{next(iter(values))}"
        )
        whose = f"{' of' * (what != 'Move')} {change.name}" if entity else ""
        self.history.record(self._step(what + whose, changes, edit, [], []), join=join)

    def set_attribute(self, system: str, name: str, text: str) -> None:
        was = attribute_text(self._world, system, name)
        edit = edits.set_attribute(self._world, system, name, text)
        change = UserChange(
            "attribute", NO_ENTITY, system, None, field=f"{system}.{name}", was=was, value=text.strip()
        )
        self.history.record(self._step(f"Set {change.field}", [change], edit, [], []))

    def add_cell(self, entity: int, cell: str) -> None:
        change = self._change("add", entity, cell)
        self._restructure(
            f"Add {cell} to {change.name}", change, lambda: edits.add_cell(self._world, entity, cell)
        )

    def remove_cell(self, entity: int, cell: str) -> None:
        change = self._change("remove", entity, cell)
        label = f"Remove {cell} from {change.name}"
        self._restructure(label, change, lambda: edits.remove_cell(self._world, entity, cell))

    def despawn(self, entity: int) -> None:
        change = self._change("despawn", entity)
        self._restructure(f"Despawn {change.name}", change, lambda: edits.despawn(self._world, entity))

    def spawn(self, prefab: str | None, at: tuple[float, float] | None, scene: Prefab) -> int:
        world, before = self._world, origins_of(self._world).instances()
        edit = edits.spawn(world, prefab, at)
        change = replace(change_of(world, "spawn", edit.entity), was=scene, value=at)
        after = origins_of(world).instances()
        self.history.record(self._step(f"Spawn {change.name}", [change], edit, before, after))
        return edit.entity

    def switch_scene(self, prefab: str | None) -> int:
        """The start scene is also what systems' `start` hooks spawn, so it, or None, takes a new world."""
        world, game = self._world, self._world.game
        if prefab is None or (prefab in game.prefabs and game.prefabs[prefab].name == game.config.start):
            return self.restart()
        edit = edits.switch_scene(world, prefab)
        self.history.record(UndoStep(f"Switch to {prefab}", [], edit.before, edit.after))
        return edit.entity

    def restart(self) -> int:
        """The new world has what was tuned in resources, parameters and the start prefab."""
        world, changes = self._world, [each for each in self.history.changes if not each.outdated]
        fresh = edits.new_world(world, self._resources_for_start(changes))
        for change in changes:
            _tune_again(fresh, change)
            if change.kind == "attribute":
                with suppress(CellEngineError):  # A system's own state starts anew.
                    name = parameter_of(world.game, change)[1]
                    set_attribute(fresh, change.name, name, attribute_text(world, change.name, name))
        edit = edits.replace_all(world, fresh.snapshot())
        self.history.record(UndoStep("Restart", [], edit.before, edit.after))
        return 0

    def _resources_for_start(self, changes: list[UserChange]) -> dict[str, dict[str, Any]]:
        """What the world was first given and what was tuned since, which `start` hooks may read."""
        cells, found = self._world.game.cells, dict[str, dict[str, Any]]()
        for cell, fields in self._first_resources.items():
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

    def _change(self, kind: Kind, entity: int, cell: str = "") -> UserChange:
        if (entity or kind != "set") and not self._world.alive(entity):
            raise error(f"entity {entity} is not alive", "Choose another.")
        return change_of(self._world, kind, entity, cell)

    def _restructure(self, label: str, change: UserChange, work: Callable[[], edits.EditResult]) -> None:
        before = origins_of(self._world).instances()
        edit = work()
        self.history.record(self._step(label, [change], edit, before, origins_of(self._world).instances()))

    def _step(
        self,
        label: str,
        changes: list[UserChange],
        edit: edits.EditResult,
        old: list[PrefabInstances],
        new: list[PrefabInstances],
    ) -> UndoStep:
        undo, redo = difference(edit.after, edit.before, old), difference(edit.before, edit.after, new)
        return UndoStep(label, changes, undo, redo, changes[0].entity if changes else 0)


def _tune_again(fresh: World, change: UserChange) -> None:
    cell, origin = fresh.game.cells.get(change.cell), change.origin
    if change.kind != "set" or cell is None or (field := cell.fields.get(change.field)) is None:
        return
    entity = NO_ENTITY if origin is None else _FIRST_ID + origin.node
    if origin is None:
        found = cell.name not in (INPUT, STATE)
    else:
        found = fresh.has(entity, cell.name) and origin_of(fresh, entity) == origin._replace(root=_FIRST_ID)
    if found and not references(field, change.value):
        values = tuple(elements(fresh, entity, cell.name, field.name))
        column = (fresh.store.table if entity else fresh.store.resource)(cell.name).column(field.name)
        with suppress(MisfitError, IndexError):  # A reload may have changed the field since.
            column.write(entity, with_element(field, values, change.box, change.value))
