"""What a person changed, in the terms of the prefabs that the entities came from."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import orjson

from cellengine.app.inspection.recognise import origins_of
from cellengine.core.errors import error
from cellengine.core.parsing.python_source import attributes_used, own_classes
from cellengine.core.prefab.origins import Origin
from cellengine.core.prefab.outline import Template
from cellengine.core.prefab.pairing import pair_nodes
from cellengine.core.prefab.template import Prefab
from cellengine.core.schedule.definition import Definition
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import MAX_ID, NO_ENTITY, Field
from cellengine.core.schema.json_ids import LinkedJson, convert_ids, is_id
from cellengine.core.schema.json_value import FrozenJson, freeze
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.standard.api import Game, World

NO_PREFAB = Prefab("", ({},))

Kind = Literal["set", "add", "remove", "spawn", "despawn", "attribute"]
_OPPOSITES: dict[Kind, Kind] = {"add": "remove", "remove": "add", "spawn": "despawn", "despawn": "spawn"}


@dataclass(frozen=True, eq=False)
class UserChange:
    """One change that a person made. It outlives its entity. `origin` is None for a resource.

    A "set" is of one element, the `box`th of its field, or of a whole list. Values are in checked form, with
    an Origin for an id.
    An "attribute" is a system's: `name` is the system, `field` its dotted name, and the values are texts.
    For a "spawn", `was` is the scene that was being played, and `value` the x and y, if any were given.
    """

    kind: Kind
    entity: int
    name: str
    origin: Origin | None
    cell: str = ""
    field: str = ""
    box: int = 0
    was: Any = None
    value: Any = None
    outdated: bool = False
    """Whether an edit of a file has given the field another value since."""

    def reversed(self) -> "UserChange":
        if self.kind not in _OPPOSITES:
            return replace(self, was=self.value, value=self.was)
        return replace(self, kind=_OPPOSITES[self.kind])


def origin_of(world: World, entity: int) -> Origin:
    """An entity that came from no prefab is the root of NO_PREFAB."""
    origin = origins_of(world).of(entity)
    return (origin and followed(origin, world.game.cells, world.game)) or Origin(NO_PREFAB, 0, entity)


def followed(origin: Origin, cells: Mapping[str, Cell], game: Game) -> Origin | None:
    """The same node in the game's prefab as it is today, if it is still there. `cells` are the origin's."""
    if (prefab := game.prefabs.get(origin.prefab.name)) is None:
        return None
    if prefab is origin.prefab:
        return origin if origin.node < len(prefab.nodes) else None
    node = _successors(Template(origin.prefab, cells), Template(prefab, game.cells)).get(origin.node)
    return None if node is None else Origin(prefab, node, origin.root)


@lru_cache(maxsize=16)
def _successors(old: Template, new: Template) -> dict[int, int]:
    return {was: now for now, was in pair_nodes(old, new).items()}


def name_of(world: World, entity: int) -> str:
    """What the tree calls a living entity."""
    name, origin = str(world.gather([entity], "node", "name", "")[0]), origin_of(world, entity)
    return name or (origin.node == 0 and origin.prefab.name) or f"#{entity}"


def change_of(world: World, kind: Kind, entity: int, cell: str = "") -> UserChange:
    """Raises CellEngineError if the entity is dead."""
    if entity == NO_ENTITY and kind == "set":
        return UserChange(kind, entity, "", None, cell)
    if not world.alive(entity):
        raise error(f"entity {entity} is not alive", "Choose another.")
    return UserChange(kind, entity, name_of(world, entity), origin_of(world, entity), cell)


def parameter_of(game: Game, change: UserChange) -> tuple[Definition, str]:
    """The system and the parameter that an "attribute" change sets. Raises CellEngineError if it is none."""
    name = change.field.rpartition(".")[2]
    for definition in (each for each, _ in game.definitions if each.key == change.name):
        declared = any(name in inspect.get_annotations(base) for base in own_classes(definition.system))
        assigned = any(attributes_used(definition.system, each).get(name) for each in ("__init__", "start"))
        if declared and not assigned and not name.startswith("_"):
            return definition, name
    raise error("it is the system's own state, and not a parameter", "Change it in the code.")


def elements(world: World, entity: int, cell: str, field: str) -> list[Any]:
    """A field's value as a UserChange holds it, box by box."""
    store = world.store
    column = (store.table(cell) if entity else store.resource(cell)).column(field)
    stored = column.data[entity & SLOT_MASK]
    if column.field.type == "json":
        values = [freeze(stored)]
    elif column.field.item:
        values = [column.decode(stored)]
    else:
        values = [column.decode(each) for each in np.ravel(stored).tolist()]

    def living(entity: int) -> Origin | None:
        return origin_of(world, entity) if entity <= MAX_ID and world.alive(entity) else None

    return [relinked(column.field, value, living) for value in values]


def relinked(field: Field, value: Any, new: Callable[[Any], Any]) -> Any:
    """A checked value or element, with `new(reference)`, which may be None, for each of its references."""
    if field.element.type == "entity" and type(value) is tuple:
        return tuple(relinked(field.element, each, new) for each in value)
    if field.type == "entity":
        return (value and new(value)) or NO_ENTITY
    if not field.ids:
        return value
    links: list[Any] = []

    def number(item: Any) -> Any:
        if not is_id(item):
            return item
        if (target := new(value.links[item - 1] if isinstance(value, LinkedJson) else item)) is None:
            return None
        links.append(target)
        return len(links)

    old = orjson.loads(value.layout if isinstance(value, LinkedJson) else value.text)
    layout = orjson.dumps(convert_ids(old, field.ids, number))
    return LinkedJson(layout, layout, tuple(links)) if links else FrozenJson(layout)


def references(field: Field, value: Any) -> list[Any]:
    """The references in a checked value or element: ids, NodeLinks or Origins, as the value has them."""
    found: list[Any] = []
    relinked(field, value, found.append)
    return found


def _flat(value: Any) -> list[Any]:
    return [each for part in value for each in _flat(part)] if type(value) is tuple else [value]


def element_at(field: Field, value: Any, box: int) -> Any:
    """One of a checked value's elements."""
    return value if field.item else _flat(value)[box]


def with_element(field: Field, value: Any, box: int, element: Any) -> Any:
    """A checked value with one element replaced."""
    parts = [value] if field.item else _flat(value)
    parts[box] = element
    for size in reversed(field.shape):
        parts = [tuple(parts[start : start + size]) for start in range(0, len(parts), size)]
    return parts[0]


def same(a: Any, b: Any) -> bool:
    """Whether two checked values are equal. NaN equals NaN."""
    a, b = _flat(a), _flat(b)
    return len(a) == len(b) and all(x == y or (x != x and y != y) for x, y in zip(a, b, strict=True))
