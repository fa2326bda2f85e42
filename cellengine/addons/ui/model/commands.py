"""Turns a command from a player's interface into what its widget does to the world.

A command says only which widget was used, and with what value. The simulation finds that widget itself,
tests its conditions, and works out its event, so that a client can do nothing that a widget does not allow.

Its `data` is the JSON of `[verb, address, value, sent]`.
- An address has a step `[screen, key, rows]` for each screen on the way: the first is an entity or a listed
  prefab, and each other was opened by the widget before it. `rows` has `[index, item]` for each list.
- `sent` has the values that the player's side worked out. Only those that the simulation cannot are used.
- An entity is written as `{"entity": n}`, for the nth of the command's `entities`, which the network maps.
"""

import re
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import orjson

from cellengine.addons.ui.model.cells import CONTROLS
from cellengine.addons.ui.model.entities import ancestors, entity_kind, entity_spec, owning_player
from cellengine.addons.ui.model.expressions import expression
from cellengine.addons.ui.model.reading import (
    UNSEEN,
    BindingScope,
    BoundField,
    EntityId,
    PlayerSideError,
    WorldReader,
    as_entity,
    fitted,
)
from cellengine.addons.ui.model.registry import OWN_SOURCES, InterfaceRegistry
from cellengine.addons.ui.model.spec import Given, WidgetSpec, is_number
from cellengine.core.errors import CellEngineError, CellEngineWarning
from cellengine.core.schema.message import escaped, without_messages
from cellengine.core.world.world import BaseWorld

_UNTYPEABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufdd0-\ufdef]")
_CONDITIONS = ("shown", "enabled", "items", "drag", "accepts")
VERBS = {
    "press": ("button", "slot"),
    "change": ("toggle", "slider", "choice", "text_field"),
    "submit": ("text_field",),
    "drop": ("slot",),
}


class _NotAllowedError(Exception):
    """No widget allows the command. An honest player sends one when the world has moved on meanwhile."""


class _TooSoonError(Exception):
    """See `WidgetCommands.carry_out`."""


def _require(condition: object) -> None:
    if not condition:
        raise _NotAllowedError


def typeable(text: str) -> str:
    """A text without what no text field takes: controls, line breaks, and the marks of a message."""
    return _UNTYPEABLE.sub("", text)


def uses_effects(spec: WidgetSpec, verb: str) -> bool:
    """Whether the widget's `emit`, `set`, `do` and `open` happen. A text field waits for Enter."""
    return verb != "drop" and (verb, spec.kind) != ("change", "text_field")


def event_of(spec: WidgetSpec, verb: str) -> str:
    return str(
        spec.values["drop"] if verb == "drop" else spec.values["emit"] if uses_effects(spec, verb) else ""
    )


def pack(command: Any) -> tuple[str, list[int]]:
    """A command's `data` and `entities`."""
    entities: dict[int, int] = {}

    def packed(value: Any) -> Any:
        if type(value) is EntityId:
            return {"entity": entities.setdefault(int(value), len(entities))}
        if isinstance(value, list | tuple):
            return list(map(packed, value))
        if isinstance(value, Mapping):
            return {"entries": {str(key): packed(each) for key, each in value.items()}}
        return value if isinstance(value, str) or is_number(value) else None

    return escaped(orjson.dumps(packed(command)).decode()), list(entities)


def _unpacked(value: Any, entities: list[int], depth: int = 0) -> Any:
    _require(depth < 16)
    match value:
        case list():
            return [_unpacked(each, entities, depth + 1) for each in value]
        case {"entity": int(index)} if 0 <= index < len(entities):
            return as_entity(entities[index])
        case {"entries": dict(entries)}:
            return {key: _unpacked(each, entities, depth + 1) for key, each in entries.items()}
    _require(not isinstance(value, dict))
    return value


def row_key(item: Any) -> Any:
    """What a command says of a row's item, so that the row is found again if the list has shifted."""
    return item if isinstance(item, int) or (isinstance(item, str) and len(item) <= 100) else None


class WidgetCommands:
    """Carries out commands in one world.

    `listed` names the screens that a command may start from, or is None if any prefab will do.
    """

    def __init__(self, world: BaseWorld, registry: InterfaceRegistry, listed: Collection[str] | None) -> None:
        self._world, self._screens, self._listed = world, registry.specs, listed
        self._sources = dict.fromkeys((*OWN_SOURCES, *registry.sources), UNSEEN) | registry.data
        self.emitted: set[int] = set()
        """The players whose widgets have emitted an event that no system has had the chance to read."""

    def carry_out(self, player: int, data: str, entities: list[int]) -> bool:
        """Returns False, having done nothing, if it must wait: the systems have yet to hear of an event that
        may change its widget's conditions, as buying a thing leaves too little gold for another.
        """
        reader = WorldReader(self._world, player, self._sources)
        try:
            match _unpacked(orjson.loads(data), entities):
                case [str(verb), list(address), value, dict(sent)] if verb in VERBS:
                    sent = sent if self._listed is None else without_messages(sent)
                    self._use(reader, verb, address, value, sent)
        except _TooSoonError:
            return False
        except (_NotAllowedError, PlayerSideError, orjson.JSONDecodeError):
            pass
        except CellEngineError as failure:
            # A client could fill a server's log with these. Alone, it is the game's own mistake.
            if self._listed is None:
                warnings.warn(f"a widget did nothing: {failure}", CellEngineWarning, stacklevel=1)
        return True

    def _use(
        self, reader: WorldReader, verb: str, address: list[Any], value: Any, sent: dict[str, Any]
    ) -> None:
        spec, scope = self._find(reader, address)
        _require(spec.kind in VERBS[verb])
        writes: list[tuple[BoundField | None, Any]] = []
        if verb == "drop":
            scope, writes = self._drop(spec, scope, *self._find(reader, value))
        elif verb == "press":
            scope = scope.within(value=_held(spec, scope))
        else:
            scope = scope.within(value=_allowed_value(spec, scope, value))
            writes = [(_seen(spec.place, scope), scope.names["value"])]
        for target, given in spec.given.get("set", {}).items() if uses_effects(spec, verb) else ():
            if (place := _seen(expression(target).place, scope)) is not None:
                writes.append((place, _value(given, scope, sent, f"set {target}")))
        fields = {}
        if event := event_of(spec, verb):
            table = self._world.store.event(event)
            for name, given in spec.event_fields(table.cell, verb == "drop").items():
                if (found := _value(given, scope, sent, name)) is not None:
                    field = table.cell.field(name)
                    fields[name] = field.check(fitted(found, field))
            fields |= {"player": reader.player} if "player" in table.cell.fields else {}
        self._write([(place, each) for place, each in writes if place is not None and place.in_world])
        if event:
            self._world.emit(event, **fields)
            self.emitted.add(reader.player)

    def _write(self, writes: list[tuple[BoundField, Any]]) -> None:
        """All are checked first, so that a swap never copies an item by failing half way."""
        for place, value in writes:
            if (field := place.field) is None:
                raise _NotAllowedError
            field.check(fitted(value, field))
        for place, value in writes:
            place.write(value)

    def _drop(
        self, spec: WidgetSpec, scope: BindingScope, source: WidgetSpec, origin: BindingScope
    ) -> tuple[BindingScope, list[tuple[BoundField | None, Any]]]:
        _require(source.kind == "slot")
        dragged, held = _held(source, origin), _held(spec, scope)
        _require(_may(lambda: source.holds("drag", origin, bool(dragged))))
        scope = scope.within(value=held, dragged=dragged, dragged_index=expression("index").read(origin))
        _require(_may(lambda: spec.holds("accepts", scope)))
        if spec.values["drop"]:
            return scope, []
        there, here = _seen(source.place, origin), _seen(spec.place, scope)
        _require(here and there and here.in_world and there.in_world)
        _require(not held or _may(lambda: source.holds("accepts", origin.within(dragged=held))))
        return scope, [(here, dragged), (there, held)]

    def _find(self, reader: WorldReader, address: Any) -> tuple[WidgetSpec, BindingScope]:
        """The widget at an address, if it and all on the way to it are shown and enabled."""
        _require(isinstance(address, list) and 0 < len(address) <= 16)
        scope, spec = BindingScope(reader, {}), None
        for step in address:
            match step:
                case [None, EntityId() as entity, list(rows)] if spec is None:
                    spec = self._entity(int(entity), scope)
                case [str(screen), int(key), list(rows)] if screen in self._world.game.prefabs:
                    listed = self._listed is None or screen in self._listed
                    _require(listed if spec is None else spec.values.get("open") == screen)
                    spec = self._screens(screen).get(key)
                case _:
                    raise _NotAllowedError
            if spec is None or spec.kind not in CONTROLS:
                raise _NotAllowedError
            # Only a server asks whether the player could still open the screen that is being used.
            for each in spec.chain():
                is_tested = self._listed is not None or step is address[-1]
                if reader.player in self.emitted and not each.bindings.keys().isdisjoint(_CONDITIONS):
                    raise _TooSoonError
                for condition in ("shown", "enabled") if is_tested else ():
                    _require(_may(partial(each.holds, condition, scope)))
                if "items" in each.bindings:
                    _require(rows)
                    scope = _row(each, scope, rows.pop(0))
        assert spec is not None
        return spec, scope

    def _entity(self, entity: int, scope: BindingScope) -> WidgetSpec | None:
        world, specs = self._world, list[WidgetSpec]()
        _require(entity_kind(world, entity) and owning_player(world, entity) in (None, scope.reader.player))
        for each in (entity, *ancestors(world, entity)):
            if kind := entity_kind(world, each):
                specs.append(entity_spec(world, each, kind))
        for child, parent in pairwise(specs):
            child.parent = parent
        scope.names["owner"] = as_entity(next(ancestors(world, specs[-1].key), 0))
        return specs[0]


def _may(condition: Callable[[], bool]) -> bool:
    """A condition that hangs on the player's side is the player's to decide."""
    try:
        return condition()
    except PlayerSideError:
        return True


def _seen(read: Callable[[BindingScope], Any], scope: BindingScope, otherwise: Any = None) -> Any:
    try:
        return read(scope)
    except PlayerSideError:
        return otherwise


def _held(spec: WidgetSpec, scope: BindingScope) -> Any:
    return _seen(spec.bindings["bind"].read, scope, UNSEEN) if "bind" in spec.bindings else None


def _value(given: Given, scope: BindingScope, sent: dict[str, Any], name: str) -> Any:
    value = _seen(given.read, scope, UNSEEN)
    return sent.get(name) if value is UNSEEN else value


def _row(spec: WidgetSpec, scope: BindingScope, row: Any) -> BindingScope:
    _require(isinstance(row, list) and len(row) == 2 and type(row[0]) is int and row[0] >= 0)
    (index, key), inner = row, scope.within()
    if (items := _seen(spec.items, scope)) is None:
        spec.enter_row(inner, index, UNSEEN)
        return inner
    if not (index < len(items) and row_key(items[index]) == key):
        _require(key and key in items)
        index = items.index(key)
    spec.enter_row(inner, index, items[index])
    return inner


def _allowed_value(spec: WidgetSpec, scope: BindingScope, value: Any) -> Any:
    if spec.kind == "toggle":
        _require(isinstance(value, bool))
    elif spec.kind == "text_field":
        _require(isinstance(value, str) and len(value) <= spec.values["limit"] and typeable(value) == value)
    elif spec.kind == "slider":
        _require(is_number(value))
        low, high = spec.values["min"], spec.values["max"]
        with suppress(PlayerSideError):
            return spec.snapped(value, scope)
        _require(not (is_number(low) and value < low) and not (is_number(high) and value > high))
    else:
        with suppress(PlayerSideError):
            options = [option for option, _, _ in spec.options(scope)]
            _require(value in options)
            return options[options.index(value)]
    return value
