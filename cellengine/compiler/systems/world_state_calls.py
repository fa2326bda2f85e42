"""The world's own random stream, its number of entities, `cells_of`, `teleport`, and despawning several."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import I8, I64, POINTER, Operand, constant, word
from cellengine.compiler.systems import kinds, loops, undo
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.hierarchy_calls import living_slot
from cellengine.compiler.systems.kinds import Keyed, Value, Visitor
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.core.store import random
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store


class _StreamBinding(Binding):
    """The stream's key, and how many numbers it has given."""

    def before(self) -> bool:
        key = random.derive(self.store.seed, 1)
        self.words[0], self.words[1] = key - (key >> 63 << 64), self.store.rolls
        return True

    def after(self) -> None:
        self.store.rolls = self.words[1]


def world_random(context: Context, world: Value, /) -> Value:
    body, key = context.body, Bound(_StreamBinding, 2)
    context.fields.require_writable()
    body.go_alone()
    place = body.word_address(PartOf(key, 1))
    undo.store(body, place, rolls := body.add(body.load(I64, place), word(1)))
    return context.engine.number_at(body.given(PartOf(key, 0)), rolls)


class _LivingBinding(Binding):
    def before(self) -> bool:
        self.words[0] = self.store.allocator.living
        return True


def length(context: Context, world: Value, /) -> Value:
    return kinds.integer(context.body.given(PartOf(Bound(_LivingBinding, 1), 0)))


class _CellNames(Keyed):
    """What `cells_of` gives, by the entity's slot."""

    layout, noun = (I64,), "the names of an entity's cells"

    def contains(self, context: Context, value: Value, item: Value) -> Operand:
        def has(name: str) -> Value:
            if getattr(context.fields.subject.cells.get(name), "kind", "") != "cell":
                return kinds.constant(False)
            return kinds.boolean(context.fields.row(name, value.operand).parts[0])

        return context.engine.each_name(item, has).operand


def cells_of(context: Context, world: Value, /, entity: Value) -> Value:
    return Value(_CellNames(), (living_slot(context, entity),))


class _TeleportBinding(Binding):
    """A flag for each slot, the list of those that are flagged, and its length.

    None of that is undone: an entity that is handed back comes to the same call in Python.
    """

    def __init__(self, store: Store, system: Any, words: Any) -> None:
        super().__init__(store, system, words)
        self._flags, self._slots = np.zeros(0, np.bool_), np.zeros(0, np.int64)

    def before(self) -> bool:
        if len(self._flags) < (capacity := self.store.capacity):
            self._flags, self._slots = np.zeros(capacity, np.bool_), np.empty(capacity, np.int64)
            self._flags[0], self.words[0], self.words[1] = True, address(self._flags), address(self._slots)
        return True

    def after(self) -> None:
        if count := self.words[2]:
            slots = self._slots[:count]
            self._flags[slots], self.words[2] = False, 0
            self.system.world.teleport(self.store.allocator.ids[slots])


def teleport(context: Context, entities: Value, *, several: bool) -> Value:
    body, key = context.body, Bound(_TeleportBinding, 3)
    body.go_alone()

    def one(entity: Value) -> Value:
        slot, used = context.fields.slot_of(entity), body.word_address(PartOf(key, 2))
        flag = body.offset(body.given(PartOf(key, 0), POINTER), slot)
        with body.when(body.invert(body.nonzero(body.load(I8, flag)))):
            count = body.load(I64, used)
            body.store(flag, constant(I8, 1))
            body.store(body.offset(body.given(PartOf(key, 1), POINTER), count, 8), slot)
            body.store(used, body.add(count, word(1)))
        return Value(kinds.NONE)

    return _each_id(context, entities, one) if several else one(entities)


class _UnobservedBinding(Binding):
    """Whether nothing can tell several despawns from one of several entities."""

    def before(self) -> bool:
        structure = self.system.world.structure
        hooks = structure.hooks.refuse_despawn or structure.hooks.before_despawn
        self.words[0] = not (hooks or any(each.leaving for each in structure.observers))
        return True


def despawn_each(context: Context, entities: Value) -> Value:
    body = context.body
    context.fields.require_writable()
    unobserved = body.nonzero(body.given(PartOf(Bound(_UnobservedBinding, 1), 0)))
    body.require(unobserved, cause="several entities are despawned in one call, in a game with on_exit hooks")
    return _each_id(context, entities, context.engine.despawn)


def _each_id(context: Context, entities: Value, emit: Callable[[Value], object]) -> Value:
    def visit(entity: Value) -> None:
        if getattr(entity.kind, "plain", entity.kind) != kinds.INT:
            raise Unsupported(f"{entity.kind.noun} is among some entities' ids")
        emit(entity)

    loops.each(context, entities, Visitor(visit))
    return Value(kinds.NONE)
