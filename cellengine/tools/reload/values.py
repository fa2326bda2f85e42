"""Gives a field its edited value in the entities that still hold the old one."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cellengine.addons.input import INPUT
from cellengine.addons.states import STATE
from cellengine.core.errors import MisfitError
from cellengine.core.prefab.outline import without_links
from cellengine.core.prefab.renumbering import may_link
from cellengine.core.save.digest import form_of
from cellengine.core.save.state import RESOURCE_IDS
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.column import Column
from cellengine.standard.api import World
from cellengine.tools.reload.live_state import former_name
from cellengine.tools.reload.set_aside import SetAside


def follow_resources(old: World, world: World, aside: SetAside) -> None:
    """A resource's file is its prefab: a field that still holds the old default takes the new one."""
    for name, table in world.store.resources.items():
        former = former_name(table.cell, old.store.resources, world.game.cells)
        if former is not None and name not in (INPUT, STATE):
            for field, was, now in changes(old.game.cells[former], {}, table.cell, {}):
                if was != now:
                    follow_value(aside, table.columns[field.name], RESOURCE_IDS, was, now)


def follow_routes(old: World, world: World) -> None:
    """Clear a path's copy of a redrawn route's points. It takes the new ones, and keeps its distance."""
    paths = world.query("waypoint_path").waypoint_path
    routes = np.array(paths.route)
    for route in np.unique(routes[old.has(routes, "map_object") & world.has(routes, "map_object")]).tolist():
        before, after = old.get(route, "map_object"), world.get(route, "map_object")
        if (before.shape, before.points) != (after.shape, after.points):
            world.scatter(paths.eid[routes == route], "waypoint_path", "following", "")


def changes(
    old: Cell, before: Mapping[str, Any], new: Cell, after: Mapping[str, Any]
) -> Iterator[tuple[Field, Any, Any]]:
    """Each field whose value the edit has changed, or which is a link, with its old value and its new one."""
    for field in new.fields.values():
        former = former_name(field, old.fields, new.fields)
        was = field.default if former is None else before.get(former, old.fields[former].default)
        now = after.get(field.name, field.default)
        if may_link(field):
            kept = field if former is None else old.fields[former]
            if form_of(kept) == form_of(field) and (not field.item or len(was) <= field.capacity):
                yield field, was, now
        elif was != now:
            try:
                yield field, field.check(was), now
            except MisfitError:
                # Migration has given the default to whatever still held it.
                yield field, field.default, now


def follow_value(
    aside: SetAside, column: Column, ids: Ids, was: Any, now: Any, linked: tuple[Any, Any] | None = None
) -> None:
    """`was` and `now` are checked values. For a link, `linked` is what they stand for in each entity."""
    if not len(ids):
        return
    old, new = linked or (column.stored(was), column.stored(now))
    slots, path = ids & SLOT_MASK, column.field.path
    was, now = without_links(was), without_links(now)
    following = _holds(column, slots, old)
    ahead = ids[_holds(column, slots, new) & ~following]
    following &= ~aside.unmark((path, now, was), ids)
    aside.mark((path, was, now), ahead)
    column.data[slots[following]] = new[following] if linked else new


def _holds(column: Column, slots: Ids, stored: Any) -> Any:
    if column.field.type == "json":
        pairs = zip(column.data[slots], np.broadcast_to(stored, len(slots)), strict=True)
        return np.array([freeze(value) == wanted for value, wanted in pairs], np.bool_)
    same = column.data[slots] == np.asarray(stored, column.field.dtype)
    return same.reshape(len(slots), -1).all(axis=1)
