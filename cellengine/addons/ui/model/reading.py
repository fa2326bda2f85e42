"""What the names in a binding mean, and how their values are read and written."""

import dataclasses
from collections.abc import Callable, Mapping, MutableMapping
from operator import attrgetter
from typing import Any, NamedTuple

from cellengine.core.errors import error, show
from cellengine.core.schema.color import Color
from cellengine.core.schema.field import INTEGER_TYPES, Field
from cellengine.core.schema.json_value import freeze
from cellengine.core.services import SavedByReference
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.row import Row, table_of
from cellengine.core.world.world import BaseWorld

TABLES = "tables"
WORLD_NAMES = ("state", "tick", "player_number", "avatar")
SCOPE_NAMES = ("item", "index", "value", "dragged", "dragged_index", "owner")
UNSEEN = object()
"""In the simulation, the value of a name that only the player's side can read."""


class EntityId(int):
    """An entity in a binding. Unlike a number it has cells, and another id on each client."""

    __slots__ = ()


class PlayerSideError(Exception):
    """The simulation has come to a part of a binding that only the player's side can read."""


class WorldReader(dict[str, Any]):
    """The values of names for one player, each looked up once until `clear`.

    `sources` has what is outside the world: the game's data, and on the player's side much else.
    """

    def __init__(self, world: BaseWorld, player: int, sources: Mapping[str, Any]) -> None:
        self.world, self.player, self.sources = world, player, sources
        self.avatar: Callable[[], int] = self._owned_avatar
        self.getters: Any = _Getters(world, sources.get(TABLES, {}))
        self._queries: dict[tuple[str, ...], tuple[Any, bytes, list[EntityId]]] = {}

    def __missing__(self, name: str) -> Any:
        world = self.world
        if name in world.store.resources:
            value = world.resource(name)
        elif name in self.sources:
            value = self.sources[name]
        elif name == "state":
            value = world.resource("game_state").current if "game_state" in world.store.resources else None
        elif name in ("tick", "player_number"):
            value = world.tick if name == "tick" else self.player
        elif name in SCOPE_NAMES:
            value = None
        else:
            value = as_entity(self.avatar() if name == "avatar" else world.find(name) or self._holder(name))
        self[name] = value
        return value

    def _holder(self, cell: str) -> int:
        if (table := self.world.store.tables.get(cell)) is None or not table.allocated:
            return 0
        slots = table.holders().slots
        return int(self.world.store.allocator.ids[slots[0]]) if len(slots) else 0

    def _owned_avatar(self) -> int:
        if "net_avatar" not in self.world.game.cells:
            return 0
        avatars = (each for each in self.query("net_avatar", "net_owner"))
        return next((each for each in avatars if self.world.get(each, "net_owner").player == self.player), 0)

    def query(self, *cells: str) -> list[EntityId]:
        """The entities that have these cells. The list stays the same object until they change."""
        query, seen, found = self._queries.get(cells) or (self.world.query(*cells), b"", [])
        ids = query[cells[0]].eid
        if (now := ids.tobytes()) != seen:
            found = list(map(EntityId, ids.tolist()))
        self._queries[cells] = query, now, found
        return found


def as_entity(entity: int | None) -> EntityId | None:
    return EntityId(entity) if entity else None


class _Getters(dict[tuple[type, str], Callable[[Any], Any]]):
    """For a class and a name, the function that reads `value.name`. What is not there reads as None."""

    def __init__(self, world: BaseWorld, tables: Mapping[str, Mapping[str, Any]]) -> None:
        self._world, self._tables = world, tables

    def __missing__(self, key: tuple[type, str]) -> Callable[[Any], Any]:
        kind, name = key
        getter: Callable[[Any], Any]
        if kind is EntityId:
            getter = self._of_entity(name)
        elif issubclass(kind, Row):
            getter = self._of_row(self._world.store.cells[kind.__name__].fields.get(name), name)
        elif issubclass(kind, str) and issubclass(kind, SavedByReference):
            getter = lambda row: vars(row).get(name)  # noqa: E731 - a table's row
        elif issubclass(kind, Mapping):
            getter = lambda value: value.get(name)  # noqa: E731
        elif name in getattr(kind, "_fields", ()) or (
            dataclasses.is_dataclass(kind) and name in {each.name for each in dataclasses.fields(kind)}
        ):
            getter = attrgetter(name)
        else:
            getter = _nothing
        self[key] = getter
        return getter

    def _of_entity(self, name: str) -> Callable[[Any], Any]:
        if name == "eid":
            return lambda entity: entity
        if name not in self._world.store.tables:
            return _nothing
        row_of = self._world.store.tables[name].row_of
        return lambda entity: row_of(int(entity))

    def _of_row(self, field: Field | None, name: str) -> Callable[[Any], Any]:
        read = attrgetter(name)
        if field is None:
            return (lambda row: as_entity(row.eid)) if name == "eid" else _nothing
        if field.type == "json":
            return _json_reader(name)
        if (refers := field.element.refers) and refers.table in self._tables:
            rows = self._tables[refers.table]
            if field.shape or field.item:
                return lambda row: _as_rows(read(row).tolist(), rows)
            return lambda row: _as_rows(read(row), rows)
        if field.element.type == "entity":
            return lambda row: _as_entities(read(row).tolist() if field.shape or field.item else read(row))
        return (lambda row: read(row).tolist()) if field.shape or field.item else read


def _json_reader(name: str) -> Callable[[Row], Any]:
    """Reads a copy, since the store must watch a json value that it has handed out for writing."""
    last: list[Any] = [None, None]

    def read(row: Row) -> Any:
        frozen = freeze(table_of(row).columns[name].cells[row.eid & SLOT_MASK])
        if frozen.text != last[0]:
            last[:] = frozen.text, frozen.thaw()
        return last[1]

    return read


def _as_entities(value: Any) -> Any:
    return list(map(_as_entities, value)) if isinstance(value, list | tuple) else as_entity(value)


def _as_rows(value: Any, rows: Mapping[str, Any]) -> Any:
    return rows.get(value, value) if isinstance(value, str) else [_as_rows(each, rows) for each in value]


def _nothing(value: Any) -> None:
    return None


class BindingScope:
    """The names that a row, a screen or an action adds, such as `item`."""

    __slots__ = ("names", "parent", "places", "reader")

    def __init__(
        self, reader: WorldReader, names: dict[str, Any], parent: "BindingScope | None" = None
    ) -> None:
        self.reader, self.names, self.parent = reader, names, parent
        self.places: dict[str, Callable[[], BoundField | None]] = {}
        """For those of `names` that can be written, where they are kept."""

    def within(self, **names: Any) -> "BindingScope":
        return BindingScope(self.reader, names, self)

    def flattened(self) -> "BindingScope":
        """A copy that keeps its values when the row that it came from shows another item."""
        copy = self.parent.flattened() if self.parent else BindingScope(self.reader, {})
        copy.names |= self.names
        copy.places |= self.places
        return copy


class BoundField(NamedTuple):
    """Where a binding's value is kept: in a cell or a player-side source, and how far inside it."""

    holder: Any
    name: str
    path: tuple[Any, ...] = ()

    @property
    def in_world(self) -> bool:
        return isinstance(self.holder, Row)

    @property
    def field(self) -> Field | None:
        """What describes the value, or None if it is not in the world."""
        field = table_of(self.holder).cell.fields.get(self.name) if self.in_world else None
        depth = len(self.path)
        if field is not None and field.item and depth:
            field, depth = field.item, depth - 1
        if field is not None and field.shape and depth:
            return dataclasses.replace(field, shape=field.shape[depth:], default=None)
        return field

    def inside(self, key: Any) -> "BoundField":
        return self._replace(path=(*self.path, key))

    def write(self, value: Any) -> None:
        """Raises CellEngineError if the value does not fit, or the place is not there."""
        if (field := self.field) is not None:
            value = fitted(value, field)
        elif not isinstance(self.holder, MutableMapping):
            raise error(f"{show(self.name)} cannot be written")
        if self.in_world and not self.path:
            setattr(self.holder, self.name, value)
            return
        keys = self.path if self.in_world else (self.name, *self.path)
        try:
            inner = getattr(self.holder, self.name) if self.in_world else self.holder
            for key in keys[:-1]:
                inner = inner[key]
            inner[keys[-1]] = value
        except (LookupError, TypeError):
            raise error(f"{show(self.name)} has nothing at {show(list(self.path))}") from None


def fitted(value: Any, field: Field) -> Any:
    """A binding's value, as a field of this type takes it."""
    if isinstance(value, list) and (field.item or field.shape):
        inner = field.item or dataclasses.replace(field, shape=field.shape[1:], default=None)
        return [fitted(each, inner) for each in value]
    if field.type == "entity":
        # A plain number from a client would be a guess at the server's ids.
        if value and type(value) is not EntityId:
            raise error(f"{show(value)} is not an entity", "Bind it to one.", field=field.path)
        return int(value or 0)
    if field.type in INTEGER_TYPES and isinstance(value, float) and abs(value) < 2**64:
        return round(value)
    if field.type == "str":
        return plain_text(value)
    return int(value) if type(value) is EntityId else value


def plain_text(value: Any) -> str:
    """A value as a label shows it. A float has no more digits than an f32 holds, and no ".0"."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e16 else f"{value:.7g}"
    if isinstance(value, list | tuple) and not isinstance(value, Color):
        return ", ".join(map(plain_text, value))
    return "" if value is None else str(value)
