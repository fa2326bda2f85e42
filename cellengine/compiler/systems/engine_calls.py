"""The methods of `System` and `World` that compile.

Structural changes are written to a buffer as records, each a site's number, an entity and the values of the
site's fields. The schedule applies them when the system ends.
"""

from collections.abc import Callable, Collection
from functools import partial

from cellengine.compiler.codegen.ir import (
    I64,
    POINTER,
    TRUE,
    Operand,
    word,
)
from cellengine.compiler.systems import kinds, undo
from cellengine.compiler.systems.code import derived
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.inputs import Inputs
from cellengine.compiler.systems.kinds import Choice, Group, Maybe, Value
from cellengine.compiler.systems.layout import Bound, FrameWord, Header, PartOf, Status, TextCode
from cellengine.compiler.systems.lazy_kinds import module
from cellengine.compiler.systems.registry import SystemIntrinsic, call_checked
from cellengine.compiler.systems.system_facts import is_declared
from cellengine.compiler.systems.translation import RECORD_HEAD, Site
from cellengine.compiler.systems.world_bindings import MarksBinding
from cellengine.core.errors import CellEngineError
from cellengine.core.prefab.spawn import find_prefab
from cellengine.core.schema.cell import find_cell
from cellengine.core.schema.field import NO_ENTITY, Field

_ENTITY_KEY = "the key of the entity's random numbers"
MAX_NAMES = 256
"""A call whose name is known only when it runs is compiled for each, if there are at most this many."""
ASKS_DESPAWNING = "the system asks what is being despawned"


DESPAWN_MARKS = Bound(MarksBinding, 2)


class EngineCalls:
    """Emits the methods. Where one has a real method's name, it has that one's parameters."""

    def __init__(self, fields: Fields, inputs: Inputs) -> None:
        self.fields, self.body, self.inputs = fields, fields.body, inputs
        self.sites: list[Site] = []
        self.record_width = Operand(I64, RECORD_HEAD)
        """The words in a record. This constant is changed in place, since any later site may need more."""
        self._own_ids: set[Operand] = set()

    def own(self) -> Value:
        """The entity that a call without one is about. Python raises if the system has none."""
        if not self.fields.subject.has_entity:
            raise self.body.hand_back()
        return self.eid()

    def eid(self) -> Value:
        if not self.fields.subject.has_entity:
            return kinds.integer(NO_ENTITY)
        entity = self.fields.entity_at(self.body.scope.slot)
        self._own_ids.add(entity.operand)
        return entity

    def tick(self) -> Value:
        return kinds.integer(self.body.given(Header.TICK))

    def target(self, entity: Value, cell: Value | None) -> tuple[Value, Value]:
        """The first arguments of a system's `add` or `remove`, where the entity may be left out."""
        return (self.own(), entity) if cell is None else (entity, cell)

    def alive(self, entities: Value) -> Value:
        return kinds.boolean(self.body.nonzero(self.fields.slot_of(entities)))

    def resource(self, name: Value) -> Value:
        return self.each_name(name, self.fields.resource, self._names("resource"))

    def each_name(self, name: Value, emit: Callable[[str], Value], known: Collection[str] = ()) -> Value:
        """Emit code for each text that a name may be. One from a `str` field is looked for among `known`."""
        body, name = self.body, self.body.present(name)
        name = name.kind.text(body.context, name) or name
        if name.kind == kinds.TEXT and 0 < len(known) <= MAX_NAMES:
            index = word(-1)
            for number, text in enumerate(known):
                index = body.select(body.same(name.operand, body.given(TextCode(text))), word(number), index)
            name = Value(Choice(tuple(known)), (index,))
        if not isinstance(name.kind, Choice):
            raise Unsupported("a name must be written out, or come from an enum")
        options = name.kind.options

        def case(option: str) -> Value:
            try:
                return emit(option)
            except CellEngineError:
                # An enum often has a value such as "none" that names nothing, and is never used as a name.
                if len(options) == 1:
                    raise
                raise self.body.hand_back() from None

        return self.body.dispatch(name.operand, [partial(case, option) for option in options])

    def _names(self, kind: str) -> list[str]:
        return [name for name, cell in self.fields.subject.cells.items() if cell.kind == kind]

    def get_cell(self, name: Value, entity: Value | None = None) -> Value:
        fields = self.fields
        slot = None if entity is None else fields.slot_of(entity)

        def get(cell: str) -> Value:
            shared = entity is None and getattr(fields.subject.cells.get(cell), "kind", "") == "resource"
            if entity is None and not shared:
                self.own()
            return fields.resource(cell) if shared else fields.row(cell, slot)

        return self.each_name(name, get, [*self._names("cell"), *self._names("resource")])

    def has(self, entities: Value, cell: Value) -> Value:
        slot = self.fields.slot_of(entities)

        def has(name: str) -> Value:
            row = self.fields.row(name, slot)
            return kinds.boolean(row.parts[0] if isinstance(row.kind, Maybe) else TRUE)

        return self.each_name(cell, has, self._names("cell"))

    def random(self) -> Value:
        return self.number_at(self._entity_key(), self.body.count(FrameWord.ROLLS, 1))

    def bits_at(self, count: Operand) -> Operand:
        """The 64 bits at a position of the entity's stream. The float there has the top 53."""
        return derived(self.body, self._entity_key(), count)

    def _entity_key(self) -> Operand:
        body = self.body
        if _ENTITY_KEY not in body.scope.loaded:
            with body.at(body.entry):
                key = derived(body, body.given(Header.RANDOM_KEY), self.eid().operand)
                if body.in_update and self.fields.subject.has_entity:
                    key, body.uses_given_key = body.select(body.scope.careful, body.given_key, key), True
                body.scope.loaded[_ENTITY_KEY] = key
        return body.scope.loaded[_ENTITY_KEY]

    def number_at(self, key: Operand, count: Operand) -> Value:
        """The float at a position of a random stream."""
        body, bits = self.body, derived(self.body, key, count)
        return kinds.real(body.drawn(body.shift_right(bits, word(11), signed=False)))

    def _take(self, used: FrameWord, size: Header, count: int, otherwise: Status) -> Operand:
        """Claim `count` places in a buffer, and return the index of the first."""
        body = self.body
        body.go_alone()
        after = body.count(used, count)
        body.require(body.compare("<=", after, body.given(size)), otherwise)
        return body.subtract(after, word(count))

    def _record(self, site: Site, entity: Operand, values: list[Value]) -> Value:
        body = self.body
        self.fields.require_writable()
        body.go_alone()
        words = [word(len(self.sites)), entity]
        for field, value in zip(site.fields, values, strict=True):
            if field.item:
                words += module(body.context, "list fields").as_words(body.context, field, value)
            elif field.shape:
                words += self.fields.encode_all(field, value)
            else:
                words.append(self.fields.encode(field, value))
        self.sites.append(site._replace(own=entity in self._own_ids))
        self.record_width.constant = max(self.record_width.constant, len(words))
        index = self._take(FrameWord.RECORDS_USED, Header.RECORDS_SIZE, 1, Status.RECORDS_FULL)
        record = body.offset(body.given(Header.RECORDS, POINTER), body.multiply(index, self.record_width), 8)
        for number, each in enumerate(words):
            body.store(body.offset(record, word(number), 8), each)
        return Value(kinds.NONE)

    def _settings(self, cell: str, values: dict[str, Value], kind: str = "cell") -> dict[Field, Value]:
        find_cell(self.fields.subject.cells, cell, kind)
        return {
            self.fields.field(cell, name): value
            for name, value in values.items()
            if name != "eid" or kind == "event"
        }

    def spawn(self, prefab: Value | None = None, /, **cells: Value) -> Value:
        body = self.body
        settings: dict[Field, Value] = {}
        for cell, values in cells.items():
            if not isinstance(values.kind, Group) or values.kind.form is not dict:
                raise Unsupported(f"the fields of {cell} must be given as a dict")
            settings |= self._settings(cell, dict(zip(values.kind.keys, values.items(), strict=True)))

        def spawn(name: str | None) -> Value:
            size = len(find_prefab(self.fields.subject.prefabs, name).nodes)
            first = self._take(FrameWord.POOL_USED, Header.POOL_SIZE, size, Status.POOL_EMPTY)
            self._record(Site("spawn", name, tuple(cells), tuple(settings)), first, list(settings.values()))
            return kinds.integer(body.load(I64, body.offset(body.given(Header.POOL, POINTER), first, 8)))

        return (
            spawn(None)
            if prefab is None or prefab.kind == kinds.NONE
            else self.each_name(prefab, spawn, self.fields.subject.prefabs)
        )

    def emit(self, event: Value, /, **values: Value) -> Value:
        def emit(name: str) -> Value:
            settings = self._settings(name, values, "event")
            return self._record(
                Site("emit", None, (name,), tuple(settings)), word(0), list(settings.values())
            )

        return self.each_name(event, emit, self._names("event"))

    def despawn(self, entities: Value) -> Value:
        body, done = self.body, self._record(Site("despawn"), self.fields.as_entity(entities), [])
        if is_declared(body, ASKS_DESPAWNING):
            place = body.offset(
                body.given(PartOf(DESPAWN_MARKS, 0), POINTER), slot := self.fields.slot_of(entities), 8
            )
            with body.when(body.nonzero(slot)):
                undo.store(body, place, body.given(PartOf(DESPAWN_MARKS, 1)), "despawning")
        return done

    def add(self, entities: Value, cell: Value, /, **values: Value) -> Value:
        entity = self.fields.as_entity(entities)

        def add(name: str) -> Value:
            settings = self._settings(name, values)
            return self._record(Site("add", None, (name,), tuple(settings)), entity, list(settings.values()))

        return self.each_name(cell, add, self._names("cell"))

    def remove(self, entities: Value, cell: Value, /) -> Value:
        entity, cells = self.fields.as_entity(entities), self.fields.subject.cells
        return self.each_name(
            cell,
            lambda name: self._record(Site("remove", None, (find_cell(cells, name).name,)), entity, []),
            self._names("cell"),
        )


_METHODS: dict[str, Callable[..., Value]] = {
    "System.add": lambda engine, entity, cell=None, /, **values: engine.add(
        *engine.target(entity, cell), **values
    ),
    "System.eid": EngineCalls.eid,
    "System.emit": EngineCalls.emit,
    "System.get_cell": EngineCalls.get_cell,
    "System.random": EngineCalls.random,
    "System.remove": lambda engine, entity, cell=None, /: engine.remove(*engine.target(entity, cell)),
    "System.spawn": EngineCalls.spawn,
    "System.tick": EngineCalls.tick,
    "World.add": EngineCalls.add,
    "World.emit": EngineCalls.emit,
    "World.get": lambda engine, entity, cell: engine.body.present(engine.get_cell(cell, entity)),
    "World.remove": EngineCalls.remove,
    "World.resource": EngineCalls.resource,
    "World.set_parent": lambda engine, entities, parent: engine.add(
        entities, kinds.constant("node"), parent=parent
    ),
    "World.spawn": EngineCalls.spawn,
}


def _intrinsic(emit: Callable[..., Value]) -> SystemIntrinsic:
    return SystemIntrinsic(
        lambda context, _, /, *given, **named: call_checked(emit, context.engine, *given, **named)
    )


CALLS = {name: _intrinsic(emit) for name, emit in _METHODS.items()}
