"""Checked changes to a world between ticks. A mistake raises CellEngineError and changes nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from cellengine.addons.states import STATE
from cellengine.app.inspection import patch, system_state
from cellengine.app.inspection.browse import is_editable
from cellengine.app.inspection.recognise import origins_of
from cellengine.app.inspection.tree import slot_of
from cellengine.app.inspection.values import unspelt
from cellengine.core.errors import error, show
from cellengine.core.save.snapshot import Snapshot
from cellengine.core.save.state import NOBODY
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.row import absent
from cellengine.standard.api import World


@dataclass(eq=False)
class EditResult:
    """The world before and after an edit, and the entity that the edit made, if any."""

    before: Snapshot
    after: Snapshot
    entity: int = NO_ENTITY


@contextmanager
def _editing(world: World) -> Iterator[EditResult]:
    """Observers are told as of a load, so a recording keeps the edited world and still replays.

    A game's hook may raise half way through, which only a snapshot can undo.
    """
    edit = EditResult(before := world.snapshot(), before)
    world.hooks.before_replace()
    try:
        yield edit
        _require_no_new_fault(world, before)
        edit.after = world.snapshot()
    except BaseException:
        world.roll_back(before)
        raise
    world.hooks.after_replace()


@contextmanager
def _editing_entities(world: World) -> Iterator[EditResult]:
    """The slots of those that die are held, so that `apply_patch` can bring them back."""
    with _editing(world) as edit:
        yield edit
        ids = edit.before.data.ids[edit.before.data.ids > 0]
        patch.hold(world.store, ids[world.store.allocator.slots(ids) == 0])


def _require_no_new_fault(world: World, before: Snapshot) -> None:
    """A misspelt texture or a tile layer of no map fits its cell, yet would end the run or spoil a save."""
    if (fault := _fault(world)) is None:
        return
    after = world.snapshot()
    world.roll_back(before)
    if _fault(world) is None:
        raise fault
    world.roll_back(after)


def _fault(world: World) -> Exception | None:
    """What loading a save of this world, or drawing it, would raise."""
    try:
        world.hooks.check_loaded()
        world.draw().frame(world.game.view, world.game.assets)
    except Exception as failure:  # A draw system is the game's own code.
        return failure
    return None


def _alive(world: World, entity: int) -> int:
    """Its slot."""
    if not (slot := slot_of(world.store, entity)):
        raise error(f"entity {entity} is not alive", "Choose another.")
    return slot


def set_fields(world: World, entity: int, cell: str, values: Mapping[str, Any]) -> EditResult:
    """For a resource, `entity` is NO_ENTITY."""
    store = world.store
    is_resource = entity == NO_ENTITY
    table = store.resource(cell) if is_resource else store.table(cell)
    with _editing(world) as edit:
        slot = 0 if is_resource else _alive(world, entity)
        if not (is_resource or table.has_one(slot)):
            raise absent(table, entity)
        for name, value in values.items():
            field = (column := table.column(name)).field
            if not is_editable(world, field):
                raise error("only the engine may write it", f"Write {STATE}.next instead.", field=field.path)
            column.write(slot, unspelt(field, value))
    return edit


def set_attribute(world: World, system: str, name: str, text: str) -> EditResult:
    """`text` is a Python literal."""
    with _editing(world) as edit:
        system_state.set_attribute(world, system, name, text)
    return edit


def add_cell(world: World, entity: int, cell: str) -> EditResult:
    with _editing_entities(world) as edit:
        _alive(world, entity)
        world.add(entity, cell)
    return edit


def remove_cell(world: World, entity: int, cell: str) -> EditResult:
    with _editing_entities(world) as edit:
        _alive(world, entity)
        world.remove(entity, cell)
    return edit


def despawn(world: World, entity: int) -> EditResult:
    with _editing_entities(world) as edit:
        _alive(world, entity)
        world.despawn(entity)
    return edit


def spawn(world: World, prefab: str | None = None, at: tuple[float, float] | None = None) -> EditResult:
    """`at` is the local x and y. With no prefab, the entity has a node and a transform."""
    cells: dict[str, Any] = {"node": {}, "transform": {}} if prefab is None else {}
    if at is not None:
        cells["transform"] = {"x": at[0], "y": at[1]}
    with _editing_entities(world) as edit:
        edit.entity = world.spawn(prefab, **cells)
        if not world.alive(edit.entity):
            cause = f"{show(prefab)} did not live: its pool is full, or a hook despawned it"
            raise error(cause, "Despawn one first, or raise the pool's limit.")
    return edit


def switch_scene(world: World, prefab: str) -> EditResult:
    with _editing(world) as edit:
        edit.entity = world.switch_scene(prefab)
    return edit


def new_world(world: World, resources: Mapping[str, Mapping[str, Any]]) -> World:
    """The world's game from its start, with the same seed and services."""
    return world.game.new_world(world.store.seed, resources=resources, services=world.services.given)


def replace_all(world: World, snapshot: Snapshot) -> EditResult:
    """Become the snapshot, at its tick. Keys that are held stay held."""
    with _editing(world) as edit:
        put_back = world.input.remember_controls()
        world.roll_back(snapshot)
        put_back()
    return edit


def apply_patch(world: World, change: patch.Patch) -> None:
    with _editing(world):
        patch.apply(world.store, change)
        world.hooks.resume()
        for instances in change.origins:
            origins_of(world).note(instances)


def erase(world: World, entity: int) -> None:
    """Take an entity and all below it out of the world. No hook runs, as it does not die in the game."""
    store = world.store
    family = store.allocator.ids[store.hierarchy.descendants(world.slots_of(entity))]
    apply_patch(world, patch.Patch(NOBODY, family, [], {}))


def release_slots(world: World, dead: Ids) -> None:
    """Give up bringing these entities back."""
    with _editing(world):
        patch.release(world.store, dead)
