"""Checks the parsed JSON of a save or an export against the schema it records, and makes a state."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from cellengine.core import limits
from cellengine.core.attributes.frozen import Attributes, Frozen, Key
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.names import normal
from cellengine.core.save.elements import describe, out_of_range, read_column, read_ids
from cellengine.core.save.parser import REPAIR, parse, parse_quickly
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.state import (
    NOBODY,
    RESOURCE_IDS,
    SavedCell,
    SavedColumn,
    State,
    by_row,
)
from cellengine.core.save.writer import EXPORT, FORMAT_VERSION, SAVE
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, ITEM_TYPES, MAX_ID, TYPES, Field
from cellengine.core.store.allocator import RETIRED, SLOT_MASK, Ids
from cellengine.core.store.parameters import WorldParameters
from cellengine.core.version import __version__

_COMMON = ("format", "format_version", "engine", "game", "game_version", "entities", "cells", "resources")
_KEYS = {
    SAVE: (*_COMMON, "tick", "seed", "rolls", "free", "retired", "seen"),
    EXPORT: (*_COMMON, "chosen"),
}
_OPTIONAL = {SAVE: ["events", "systems", "shared", "plugins", "parameters"], EXPORT: ["prefab", "plugins"]}
"""Keys that a file may omit. "prefab" appears only in a server's player records, which are exports."""
_COUNTERS = {"tick": MAX_ID, "seed": 2**64 - 1, "rolls": 2**64 - 1}


def read_save(text: bytes, schema: SaveSchema) -> State:
    """The state as it was saved, not yet migrated. Raises CellEngineError."""
    try:
        return _SaveReader(parse_quickly(text), SAVE, schema).read()
    except CellEngineError:
        pass
    return _SaveReader(parse(text), SAVE, schema).read()


def read_export(document: Any, schema: SaveSchema) -> tuple[State, Ids]:
    """Like `read_save`, for an export. Also returns the ids of the entities that were chosen for export."""
    reader = _SaveReader(document, EXPORT, schema)
    state = reader.read()
    with reader.at("chosen"):
        chosen = reader.living(read_ids(document["chosen"]))
    reader.stop_if_wrong()
    return state, chosen


class _SaveReader:
    def __init__(self, document: Any, kind: str, schema: SaveSchema) -> None:
        _check_head(document, kind, schema)
        self.document, self.kind = _members(document, _KEYS[kind], _OPTIONAL[kind]), kind
        self.state = State(schema.name, document["game_version"], NOBODY, {})
        self.problems: list[Problem] = []
        self.today = schema.cells

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Collect any error in the block as a problem at `place`, so that reading can go on with the next
        part.
        """
        try:
            yield
        except CellEngineError as failure:
            if len(self.problems) >= limits.FILE_PROBLEMS:
                raise CellEngineError(*self.problems) from None
            self.problems += failure.located(field=place[: 3 * limits.NAME_LENGTH]).problems

    def stop_if_wrong(self) -> None:
        if self.problems:
            raise CellEngineError(*self.problems)

    def read(self) -> State:
        document, state = self.document, self.state
        for key, largest in _COUNTERS.items():
            with self.at(key):
                setattr(state, key, _whole(document.get(key, 0), 0, largest))
        with self.at("plugins"):
            state.plugins = _named(document.get("plugins", {}))
            for names in state.plugins.values():
                if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                    raise error(f"expected a list of names, but found {describe(names)}", REPAIR)
        lists = {}
        for key in ("entities", "free", "retired"):
            with self.at(key):
                lists[key] = read_ids(document.get(key, []))
        for key in ("cells", "resources", "seen", "events"):
            with self.at(key):
                _named(document.get(key, {}))
        self.stop_if_wrong()
        state.slots = _slots(**lists)
        for kind in ("cell", "resource"):
            for name, cell in document[f"{kind}s"].items():
                with self.at(name):
                    state.cells[name] = self._cell(name, kind, cell)
        self.stop_if_wrong()
        for key, seen in document.get("seen", {}).items():
            with self.at(f"seen.{key}"):
                self._seen(key, _members(seen, ("ids", "cells")))
        for key, events in document.get("events", {}).items():
            with self.at(f"events.{key}"):
                state.events[key] = {
                    name: self._events(name, saved) for name, saved in _named(events).items()
                }
        with self.at("systems"):
            state.attributes = _attributes(document.get("systems", {}), document.get("shared", {}))
        with self.at("parameters"):
            if given := {key: _named(each) for key, each in _named(document.get("parameters", {})).items()}:
                state.parameters = WorldParameters(given)
        self.stop_if_wrong()
        return state

    def living(self, ids: Ids) -> Ids:
        if not (alive := self.state.alive(ids)).all():
            raise error(f'entity {ids[alive.argmin()]} is not listed under "entities"', REPAIR)
        return ids

    def _cell(self, name: str, kind: str, cell: Any) -> SavedCell:
        if name in self.state.cells:
            raise error("it is both a cell and a resource", REPAIR)
        if kind == "cell":
            ids = self.living(read_ids(_members(cell, ("ids", "fields"))["ids"]))
        else:
            _members(cell, ("fields",))
            ids = RESOURCE_IDS if self.kind == SAVE else NOBODY
        rows = SavedCell(kind, ids, {})
        for key, entry in _named(cell["fields"]).items():
            with self.at(f"{name}.{key}"):
                rows.columns[key] = _column(name, key, entry, ids, self.today.get(name))
        return _in_slot_order(rows)

    def _events(self, name: str, saved: Any) -> SavedCell:
        ticks = read_ids(_members(saved, ("ticks", "fields"))["ticks"])
        if not len(ticks) or (np.diff(ticks, prepend=0, append=self.state.tick) < 0).any() or ticks.min() < 0:
            raise error(f"the ticks of {show(name)} are missing, out of order or in the future", REPAIR)
        nobody = np.zeros_like(ticks)
        columns = {
            key: _column(name, key, entry, nobody, None) for key, entry in _named(saved["fields"]).items()
        }
        return SavedCell("event", ticks, columns)

    def _seen(self, key: str, seen: dict[str, Any]) -> None:
        ids, cells = self.living(read_ids(seen["ids"])), {}
        for name, columns in _named(seen["cells"]).items():
            if name not in self.state.cells or self.state.cells[name].kind != "cell":
                raise error(f'{show(name)} is not listed under "cells"', REPAIR)
            schemas = self.state.cells[name].columns
            _members(columns, schemas)
            values = {
                field: SavedColumn(old.field, read_column(old.field, old.data.shape[1:], columns[field], ids))
                for field, old in schemas.items()
            }
            cells[name] = _in_slot_order(SavedCell("cell", ids, values))
        if cells and len(ids):
            self.state.seen[key] = cells


def _attributes(systems: Any, shared: Any) -> Attributes:
    """The systems' saved attributes. Their values are checked later, when they are thawed."""
    trees, lists = dict[Key, Any](), {"initial": set[Key](), "unnamed": set[Key]()}
    for system, saved in _named(systems).items():
        _members(saved, (), ("attributes", *lists))
        trees |= {(system, name): tree for name, tree in _named(saved.get("attributes", {})).items()}
        for label, keys in lists.items():
            names = saved.get(label, [])
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise error(f"{show(label)} of {show(system)} is not a list of names", REPAIR)
            keys.update((system, name) for name in names)
    group = Frozen(trees, _named(shared))
    try:
        _ = group.text
    except (TypeError, ValueError, RecursionError):
        raise error("an attribute holds a number that is too large, or is nested too deep", REPAIR) from None
    groups = (group,) if trees else ()
    return Attributes(groups, frozenset(lists["initial"]), frozenset(lists["unnamed"]), frozenset(systems))


def _check_head(document: Any, kind: str, schema: SaveSchema) -> None:
    noun = "save" if kind == SAVE else "export"
    found = document.get("format") if isinstance(document, dict) else None
    if not isinstance(found, str) or found not in _KEYS:
        maker = (
            "the file that world.save() wrote" if kind == SAVE else "the dict that world.export() returned"
        )
        raise error(f"this is not a cellengine {noun}", f"Give {maker}.")
    if found != kind:
        fix = "Pass its data to world.import_()." if kind == SAVE else "Open it with game.load_world()."
        raise error(f"this is a {found}, not a {kind}", fix)
    if _head_number(document, "format_version") > FORMAT_VERSION:
        raise error(
            f"the {noun} is from a newer engine, {describe(document.get('engine'))}: it has format "
            f"{document['format_version']}, and cellengine {__version__} reads up to {FORMAT_VERSION}",
            "Upgrade cellengine.",
        )
    for key in ("engine", "game"):
        if not isinstance(document.get(key), str):
            raise error(f"expected text, but found {describe(document.get(key))}", REPAIR, field=key)
    if normal(document["game"]) not in map(normal, (schema.name, *schema.was)):
        raise error(
            f"the {noun} is from another game: {show(document['game'])}, not {show(schema.name)}",
            "Open it with that game. If the game was renamed, give the old name as was in game.yaml.",
        )
    if _head_number(document, "game_version") > schema.version:
        raise error(
            f"the {noun} is from a newer version of the game: {document['game_version']}, "
            f"and this is version {schema.version}",
            "Update the game.",
        )


def _head_number(document: dict[str, Any], key: str) -> int:
    try:
        return _whole(document.get(key), 1, MAX_ID)
    except CellEngineError as failure:
        raise failure.located(field=key) from None


def _whole(value: Any, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise error(f"expected a whole number from {low} to {high}, but found {describe(value)}", REPAIR)
    return value


def _named(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise error(f"expected an object with names for keys, but found {describe(value)}", REPAIR)
    return value


def _members(value: Any, required: Collection[str], optional: Collection[str] = ()) -> dict[str, Any]:
    """Check that `value` is an object with the required keys and no unknown ones, which might hold state."""
    members = _named(value)
    for key in members:
        if key not in required and key not in optional:
            raise error(f"the key {show(key)} is unknown", suggest(key, [*required, *optional][:100], "keys"))
    for key in required:
        if key not in members:
            raise error(f"the key {show(key)} is missing", REPAIR)
    return members


def _slots(entities: Ids, free: Ids, retired: Ids) -> Ids:
    """The allocator's array of ids, from a save's three lists. Every slot must be in exactly one."""
    slots = np.zeros(1 + len(entities) + len(free) + len(retired), np.int64)
    slots[0] = RETIRED
    for key, ids, low, high in (
        ("entities", entities, 1, MAX_ID),
        ("free", free, SLOT_MASK + 1, MAX_ID),
        ("retired", retired, 1, SLOT_MASK),
    ):
        places = ids & SLOT_MASK
        if (wrong := (ids < low) | (ids > high) | (places == 0)).any():
            raise error(f"{ids[wrong.argmax()]} cannot be listed here", REPAIR, field=key)
        inside = places < len(slots)
        if not inside.all():
            ids, places = ids[inside], places[inside]
        slots[places] = ids if key == "entities" else -ids if key == "free" else RETIRED
    if slots.all():
        return slots
    listed = np.concatenate([entities, free, retired])
    listed = listed[np.argsort(listed & SLOT_MASK, kind="stable")]
    if len(twice := (np.diff(listed & SLOT_MASK) == 0).nonzero()[0]):
        first, second = listed[twice[0] : twice[0] + 2]
        cause = f"id {first} is listed twice" if first == second else f"ids {first} and {second} share a slot"
        raise error(cause, REPAIR, field="entities")
    gap = int((slots == 0).argmax())
    fix = f'To remove the entity that had it, add {gap + SLOT_MASK + 1} to "free".'
    raise error(f'slot {gap} is in none of "entities", "free" and "retired"', fix, field="entities")


def _in_slot_order(rows: SavedCell) -> SavedCell:
    slots = rows.ids & SLOT_MASK
    if (slots[1:] > slots[:-1]).all():
        return rows
    rows = rows.only(np.argsort(slots))
    if (twice := rows.ids[1:] == rows.ids[:-1]).any():
        raise error(f"entity {rows.ids[twice.argmax()]} is listed twice", REPAIR)
    return rows


def _column(cell: str, name: str, entry: Any, ids: Ids, today: Cell | None) -> SavedColumn:
    field, shape = _schema(cell, name, entry)
    if field.type == "json" and today and name in today.fields:
        field = replace(field, json_depth=today.fields[name].json_depth)
    if field.item and today:
        # With today's capacity, a column that has not changed needs no conversion.
        field = replace(field, capacity=today.fields.get(name, field).capacity or 1)
    data = read_column(field, shape, entry["data"], ids)
    excused = read_ids(entry.get("out_of_range", []))
    outside = field.out_of_range(data)
    if outside.any() and (wrong := by_row(outside) & ~np.isin(ids, excused)).any():
        row = int(wrong.argmax())
        raise out_of_range(field, data[row : row + 1][outside[row : row + 1]][0], ids[row])
    return SavedColumn(field, data, excused)


def _schema(cell: str, name: str, entry: Any) -> tuple[Field, tuple[int, ...]]:
    kind = _named(entry).get("type")
    if not isinstance(kind, str) or kind not in TYPES:
        raise error(f"{describe(kind)} is not a type", REPAIR)
    if kind == "list":
        if not isinstance(of := entry.get("of"), str) or of not in ITEM_TYPES:
            raise error(f'"of" is {describe(of)}, which is not a type that a list can hold', REPAIR)
        rest = {key: value for key, value in entry.items() if key != "of"}
        item, item_shape = _schema(cell, name, rest | {"type": of})
        return Field(cell, name, kind, item=replace(item, shape=item_shape), capacity=1), ()
    options = [] if kind == "json" else ["shape"]
    if kind in INTEGER_TYPES + FLOAT_TYPES:
        options += ["min", "max", "out_of_range"]
    if kind == "entity":
        options += ["out_of_range"]
    _members(entry, ("type", "data", "values") if kind == "enum" else ("type", "data"), options)

    shape = entry.get("shape", [])
    if not isinstance(shape, list) or len(shape) > limits.ARRAY_DIMENSIONS:
        raise error(f'"shape" is not a list of at most {limits.ARRAY_DIMENSIONS} lengths', REPAIR)
    if math.prod(_whole(length, 1, limits.RESOURCE_ELEMENTS) for length in shape) > limits.RESOURCE_ELEMENTS:
        raise error(f"the shape is past the limit of {limits.RESOURCE_ELEMENTS:,} elements", REPAIR)
    values = entry.get("values", [])
    if kind == "enum" and (not isinstance(values, list) or set(map(type, values)) != {str}):
        raise error('"values" is not a list of names', REPAIR)
    low, high = (
        _bound(Field(cell, name, kind), entry[key]) if key in entry else None for key in ("min", "max")
    )
    if low is not None and high is not None and low > high:
        raise error(f"min, {low}, is above max, {high}", REPAIR)
    return Field(cell, name, kind, values=tuple(values), min=low, max=high), tuple(shape)


def _bound(plain: Field, value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(plain.check_element(value)):
        raise error(f"{describe(value)} cannot be a min or a max", REPAIR)
    return float(value) if plain.type in FLOAT_TYPES else int(value)
