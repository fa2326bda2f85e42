"""The methods of `System` and `World` that compile.

Structural changes are written to a buffer as records, each a site's number, an entity and the values of the
site's fields. The schedule applies them when the system ends.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.ir import TRUE, Unsupported, double
from cellengine.compiler.systems.kinds import Choice, Group, Maybe, Value
from cellengine.compiler.systems.layout import Header
from cellengine.core.errors import CellEngineError
from cellengine.core.prefab.spawn import find_prefab
from cellengine.core.schema.cell import find_cell
from cellengine.core.schema.field import FLOAT_TYPES, Field
from cellengine.core.store import random

RECORD_HEAD = 2


@dataclass(frozen=True)
class Site:
    """One call that changes structure. A spawn's record holds an index into the pool instead of an entity."""

    action: Literal["spawn", "despawn", "add", "remove", "emit"]
    prefab: str | None = None
    cells: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()
    own: bool = False
    """Whether it is known to be about the entity whose turn it is."""


class EngineCalls:
    """`system` and `world` map a method's name to what emits it. Their signatures match the real methods."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.body = fields.body
        self.sites: list[Site] = []
        self.counters: dict[Header, str] = {}
        """Variables that are copied to the block once the entity is done."""
        self.uses_random = False
        self._rolls: str | None = None
        self._own_ids: set[str] = set()
        self.system: dict[str, Callable[..., Value]] = {
            "add": lambda entity, cell=None, /, **values: self._add(*self._target(entity, cell), **values),
            "despawn": lambda entity=None: self._despawn(entity or self.eid()),
            "emit": self._emit,
            "get_cell": self._get_cell,
            "random": self._random,
            "remove": lambda entity, cell=None, /: self._remove(*self._target(entity, cell)),
            "spawn": self._spawn,
        }
        self.world: dict[str, Callable[..., Value]] = {
            "add": self._add,
            "alive": lambda entities: kinds.boolean(
                self.body.negate(self.body.same(fields.slot_of(entities), "0"))
            ),
            "despawn": self._despawn,
            "emit": self._emit,
            "get": lambda entity, cell: self.body.present(self._get_cell(cell, entity)),
            "has": self._has,
            "remove": self._remove,
            "resource": lambda name: self._each(name, fields.resource),
            "set_parent": lambda entities, parent: self._add(entities, kinds.constant("node"), parent=parent),
            "spawn": self._spawn,
        }

    def eid(self) -> Value:
        entity = self.fields.entity_at("%slot")
        self._own_ids.add(entity.operand)
        return entity

    def tick(self) -> Value:
        return kinds.integer(self.body.given(Header.TICK))

    def _target(self, entity: Value, cell: Value | None) -> tuple[Value, Value]:
        return (self.eid(), entity) if cell is None else (entity, cell)

    def _each(self, name: Value, emit: Callable[[str], Value]) -> Value:
        """Emit code for each text that a name may be."""
        if not isinstance(name.kind, Choice):
            raise Unsupported("the name of a cell or prefab must be written out, or come from an enum")
        options = name.kind.options

        def case(option: str) -> Value:
            try:
                return emit(option)
            except CellEngineError:
                # An enum often has a value such as "none" that names nothing, and is never used as a name.
                if len(options) == 1:
                    raise
                raise self.body.hand_back() from None

        return self.body.switch(name.operand, [partial(case, option) for option in options])

    def _get_cell(self, name: Value, entity: Value | None = None) -> Value:
        fields = self.fields
        slot = "%slot" if entity is None else fields.slot_of(entity)

        def get(cell: str) -> Value:
            shared = entity is None and getattr(fields.subject.cells.get(cell), "kind", "") == "resource"
            return fields.resource(cell) if shared else fields.row(cell, slot)

        return self._each(name, get)

    def _has(self, entities: Value, cell: Value) -> Value:
        slot = self.fields.slot_of(entities)

        def has(name: str) -> Value:
            row = self.fields.row(name, slot)
            return kinds.boolean(row.parts[0] if isinstance(row.kind, Maybe) else TRUE)

        return self._each(cell, has)

    def _derive(self, key: str, count: str) -> str:
        """`random.derive`."""
        body = self.body

        def stirred(bits: str, shift: int) -> str:
            return body.op(f"xor i64 {bits}, {body.op(f'lshr i64 {bits}, {shift}')}")

        bits = body.op(f"add i64 {key}, {body.op(f'mul i64 {count}, {random.GAMMA - 2**64}')}")
        for shift, factor in random.ROUNDS:
            bits = body.op(f"mul i64 {stirred(bits, shift)}, {factor - 2**64}")
        return stirred(bits, random.LAST_SHIFT)

    def _random(self) -> Value:
        body, self.uses_random = self.body, True
        self._rolls = self._rolls or body.variable("i64", "0")
        rolls = body.op(f"add i64 {body.op(f'load i64, ptr {self._rolls}')}, 1")
        body.do(f"store i64 {rolls}, ptr {self._rolls}")
        bits = self._derive(self._derive(body.given(Header.RANDOM_KEY), self.eid().operand), rolls)
        fraction = body.op(f"sitofp i64 {body.op(f'lshr i64 {bits}, 11')} to double")
        return kinds.real(body.op(f"fmul double {fraction}, {double(2.0**-53)}"))

    def _take(self, used: Header, size: Header, count: int, otherwise: str) -> str:
        """Claim `count` words of a buffer, and return the index of the first."""
        body = self.body
        body.go_alone()
        if used not in self.counters:
            self.counters[used] = body.variable("i64", body.given(used))
        first = body.op(f"load i64, ptr {self.counters[used]}")
        after = body.op(f"add i64 {first}, {count}")
        body.require(body.op(f"icmp sle i64 {after}, {body.given(size)}"), otherwise)
        body.do(f"store i64 {after}, ptr {self.counters[used]}")
        return first

    def _record(self, site: Site, entity: str, values: list[Value]) -> Value:
        body = self.body
        self.fields.require_writable()
        body.go_alone()
        words = [("i64", str(len(self.sites))), ("i64", entity)]
        for field, value in zip(site.fields, values, strict=True):
            if field.shape:
                raise Unsupported(f"{field.path} is an array, which a compiled {site.action} cannot set")
            words.append(("double" if field.type in FLOAT_TYPES else "i64", self.fields.encode(field, value)))
        self.sites.append(replace(site, own=entity in self._own_ids))
        index = self._take(Header.RECORDS_USED, Header.RECORDS_SIZE, 1, "records_full")
        record = body.op(f"getelementptr %record, ptr {body.given(Header.RECORDS, 'ptr')}, i64 {index}")
        for offset, (type, word) in enumerate(words):
            body.do(f"store {type} {word}, ptr {body.op(f'getelementptr i64, ptr {record}, i64 {offset}')}")
        return Value(kinds.NONE)

    def _settings(self, cell: str, values: dict[str, Value], kind: str = "cell") -> dict[Field, Value]:
        find_cell(self.fields.subject.cells, cell, kind)
        return {
            self.fields.field(cell, name): value
            for name, value in values.items()
            if name != "eid" or kind == "event"
        }

    def _spawn(self, prefab: Value | None = None, /, **cells: Value) -> Value:
        body = self.body
        settings: dict[Field, Value] = {}
        for cell, values in cells.items():
            if not isinstance(values.kind, Group) or values.kind.form is not dict:
                raise Unsupported(f"the fields of {cell} must be given as a dict")
            settings |= self._settings(cell, dict(zip(values.kind.keys, values.items(), strict=True)))

        def spawn(name: str | None) -> Value:
            size = len(find_prefab(self.fields.subject.prefabs, name).nodes)
            first = self._take(Header.POOL_USED, Header.POOL_SIZE, size, "pool_empty")
            self._record(Site("spawn", name, tuple(cells), tuple(settings)), first, list(settings.values()))
            address = body.op(f"getelementptr i64, ptr {body.given(Header.POOL, 'ptr')}, i64 {first}")
            return kinds.integer(body.op(f"load i64, ptr {address}"))

        return spawn(None) if prefab is None or prefab.kind == kinds.NONE else self._each(prefab, spawn)

    def _emit(self, event: Value, /, **values: Value) -> Value:
        def emit(name: str) -> Value:
            settings = self._settings(name, values, "event")
            return self._record(Site("emit", None, (name,), tuple(settings)), "0", list(settings.values()))

        return self._each(event, emit)

    def _despawn(self, entities: Value) -> Value:
        return self._record(Site("despawn"), self.fields.as_entity(entities), [])

    def _add(self, entities: Value, cell: Value, /, **values: Value) -> Value:
        entity = self.fields.as_entity(entities)

        def add(name: str) -> Value:
            settings = self._settings(name, values)
            return self._record(Site("add", None, (name,), tuple(settings)), entity, list(settings.values()))

        return self._each(cell, add)

    def _remove(self, entities: Value, cell: Value, /) -> Value:
        entity, cells = self.fields.as_entity(entities), self.fields.subject.cells
        return self._each(
            cell, lambda name: self._record(Site("remove", None, (find_cell(cells, name).name,)), entity, [])
        )
