"""The world's own random stream, its number of entities, `cells_of`, `teleport`, and despawning several."""

from collections.abc import Callable

from cellengine.compiler.codegen.ir import I8, I64, POINTER, Operand, constant, word
from cellengine.compiler.systems import kinds, loops, undo
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.hierarchy_calls import living_slot
from cellengine.compiler.systems.kinds import Keyed, Value, Visitor
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.world_bindings import (
    LivingBinding,
    StreamBinding,
    TeleportBinding,
    UnobservedBinding,
)


def world_random(context: Context, world: Value, /) -> Value:
    body, key = context.body, Bound(StreamBinding, 2)
    context.fields.require_writable()
    body.go_alone()
    place = body.word_address(PartOf(key, 1))
    undo.store(body, place, rolls := body.add(body.load(I64, place), word(1)))
    return context.engine.number_at(body.given(PartOf(key, 0)), rolls)


def length(context: Context, world: Value, /) -> Value:
    return kinds.integer(context.body.given(PartOf(Bound(LivingBinding, 1), 0)))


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


def teleport(context: Context, entities: Value, *, several: bool) -> Value:
    body, key = context.body, Bound(TeleportBinding, 3)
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


def despawn_each(context: Context, entities: Value) -> Value:
    body = context.body
    context.fields.require_writable()
    unobserved = body.nonzero(body.given(PartOf(Bound(UnobservedBinding, 1), 0)))
    body.require(unobserved, cause="several entities are despawned in one call, in a game with on_exit hooks")
    return _each_id(context, entities, context.engine.despawn)


def _each_id(context: Context, entities: Value, emit: Callable[[Value], object]) -> Value:
    def visit(entity: Value) -> None:
        if getattr(entity.kind, "plain", entity.kind) != kinds.INT:
            raise Unsupported(f"{entity.kind.noun} is among some entities' ids")
        emit(entity)

    loops.each(context, entities, Visitor(visit))
    return Value(kinds.NONE)
