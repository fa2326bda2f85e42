"""What a compiled system runs in place of the methods of `world.spatial`."""

import math
from dataclasses import dataclass, fields
from typing import Any

from cellengine.addons.collision.index.index import COLLIDER_FIELDS, FRAME_FIELDS, PLACE_FIELDS
from cellengine.addons.collision.index.linking import emit_call
from cellengine.addons.collision.index.state import offset_of
from cellengine.addons.collision.index.vectors import LANES
from cellengine.addons.collision.narrow import CIRCLE, NEAREST, RAY, RECTANGLE
from cellengine.addons.collision.spatial import ALL_LAYERS, RayHit, Spatial
from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, I32, I64, POINTER, TRUE, Operand, word
from cellengine.compiler.systems import arena, kinds, undo
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Kind, Outside, Value, Walk
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.core.store.store import Store

_ENTRY, _STATE, _REWINDS = range(3)
_ALL, _NOBODY = kinds.integer(ALL_LAYERS), Value(kinds.NONE)
_HIT_FIELDS = [field.name for field in fields(RayHit)]
_WATCHED = {"transform": PLACE_FIELDS + FRAME_FIELDS, "collider": COLLIDER_FIELDS}


class IndexBinding(Binding):
    """Gives a loop the index of the `Spatial` that it calls."""

    def __init__(self, store: Store, system: Any, words: Any, source: Outside) -> None:
        super().__init__(store, system, words)
        self._read = source.read

    def before(self) -> bool:
        spatial, words = self._read(self.system), self.words
        index = spatial.current_index()
        words[_ENTRY], words[_STATE], words[_REWINDS] = index.entry, index.address, spatial.rewind is not None
        return bool(index.store is self.store)


@dataclass(frozen=True)
class FoundIds(Kind):
    """The array that `within` gives, kept as the address of 32-bit slots and their number."""

    layout = POINTER, I64
    noun = "an array of ids"
    in_arena = True

    def walk(self, context: Context, value: Value) -> Walk:
        body = context.body

        def entity(index: Operand) -> Value:
            slot = body.load(I32, body.offset(value.operand, index, 4))
            return context.fields.entity_at(body.convert(slot, I64, signed=False))

        return Walk(value.parts[1], entity, True)

    def item(self, context: Context, value: Value, index: Value) -> Value | None:
        body, count = context.body, value.parts[1]
        if not (isinstance(index.kind, kinds.Group) and index.kind.form is slice):
            if index.kind == kinds.BOOL:
                return None
            return self.walk(context, value).item(position(body, index, count))
        start, stop, step = index.items()
        if step.kind != kinds.NONE:
            return None
        first, end = _clipped(body, start, word(0), count), _clipped(body, stop, count, count)
        length = body.intrinsic("smax", body.subtract(end, first), word(0))
        return Value(self, (body.offset(value.operand, first, 4), length))

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        length = kinds.integer(value.parts[1])
        return {"size": length, "shape": kinds.group(tuple, [length])}.get(name)

    def truth(self, context: Context, value: Value) -> Operand:
        context.body.require(
            context.body.same(value.parts[1], word(1)), cause="an array is used as a condition"
        )
        return TRUE

    def call_any(self, context: Context, value: Value) -> Value:
        return kinds.boolean(context.body.nonzero(value.parts[1]))


def _clipped(body: Body, bound: Value, default: Operand, count: Operand) -> Operand:
    if bound.kind == kinds.NONE:
        return default
    at = body.whole(bound)
    from_end = body.intrinsic("smax", body.add(at, count), word(0))
    return body.select(body.compare("<", at, word(0)), from_end, body.intrinsic("smin", at, count))


@dataclass(frozen=True)
class OneRayHit(Kind):
    layout = I64, F64, F64, F64, F64, F64
    noun = "a RayHit"

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        if name not in _HIT_FIELDS:
            return None
        found = value.parts[_HIT_FIELDS.index(name)]
        return context.fields.living(found) if name == "entity" else kinds.real(found)

    def truth(self, context: Context, value: Value) -> Operand:
        return TRUE


def _bound(context: Context, spatial: Value, number: int, type: ir.MachineType = I64) -> Operand:
    source = spatial.kind
    if not isinstance(source, Outside) or context.inputs.peek(source).__class__ is not Spatial:
        raise Unsupported("only Python can ask about the past")
    return context.body.given(PartOf(Bound(IndexBinding, 3, (source,)), number), type)


def _field(body: Body, state: Operand, name: str) -> Operand:
    return body.offset(state, word(offset_of(name)))


def _coordinate(body: Body, value: Value) -> Operand:
    if body.present(value).kind == kinds.BOOL:
        raise body.hand_back("a bool is given as a number")
    return body.real(value)


def _ask(
    context: Context, spatial: Value, kind: int, numbers: list[Value], mask: Value, ignore: Value
) -> Operand:
    """Emit a call of `search.answer`."""
    body, entry, state = (
        context.body,
        _bound(context, spatial, _ENTRY),
        _bound(context, spatial, _STATE, POINTER),
    )
    for cell, names in _WATCHED.items():
        for name in names:
            context.fields.watch(cell, name)
    body.go_alone()
    asked = [_coordinate(body, number) for number in [*numbers, kinds.constant(0.0)][:4]]
    layers, skipped = body.whole(mask), context.fields.as_entity(ignore)
    body.require(body.between(-ALL_LAYERS - 1, layers, ALL_LAYERS))
    for cell in _WATCHED:
        # If this entity's writes are undone, the index must read those slots again.
        seen = _field(body, state, f"{cell}_seen")
        written = body.load(I64, body.load(POINTER, _field(body, state, f"{cell}_log")))
        with body.when(body.compare("!=", written, body.load(I64, seen))):
            undo.before_write(body, seen, 8)
    succeeded, result = emit_call(
        body, entry, state, word(kind), *asked, body.bit_and(layers, word(ALL_LAYERS)), skipped
    )
    body.require(succeeded)
    return result


def _found(context: Context, spatial: Value, count: Operand) -> Value:
    """A copy of the index's answer, in whole vectors, and at least one."""
    body, vector = context.body, I32.vector(LANES)
    source = body.load(POINTER, _field(body, _bound(context, spatial, _STATE, POINTER), "ordered"))
    more = body.shift_right(count, word(LANES.bit_length() - 1))
    target = arena.allocate(body, body.multiply(body.add(more, word(1)), word(vector.size)))

    def copy(number: Operand) -> None:
        lanes = body.load(vector, body.offset(source, number, vector.size), align=4)
        body.store(body.offset(target, number, vector.size), lanes, align=4)

    copy(more)
    body.repeat(more, copy, ir.LoopHints(unroll=False))
    return Value(FoundIds(), (target, count))


def within(
    context: Context,
    spatial: Value,
    x: Value,
    y: Value,
    radius: Value,
    *,
    mask: Value = _ALL,
    ignore: Value = _NOBODY,
) -> Value:
    return _found(context, spatial, _ask(context, spatial, CIRCLE, [x, y, radius], mask, ignore))


def in_rectangle(
    context: Context,
    spatial: Value,
    left: Value,
    top: Value,
    right: Value,
    bottom: Value,
    *,
    mask: Value = _ALL,
    ignore: Value = _NOBODY,
) -> Value:
    return _found(
        context, spatial, _ask(context, spatial, RECTANGLE, [left, top, right, bottom], mask, ignore)
    )


def _entity(context: Context, slot: Operand) -> Operand:
    return context.body.select(context.body.nonzero(slot), context.fields.entity_at(slot).operand, word(0))


def nearest(
    context: Context,
    spatial: Value,
    x: Value,
    y: Value,
    radius: Value | None = None,
    *,
    mask: Value = _ALL,
    ignore: Value = _NOBODY,
) -> Value:
    slot = _ask(context, spatial, NEAREST, [x, y, radius or kinds.constant(math.inf)], mask, ignore)
    return context.fields.living(_entity(context, slot))


def ray(
    context: Context,
    spatial: Value,
    x: Value,
    y: Value,
    to_x: Value,
    to_y: Value,
    *,
    mask: Value = _ALL,
    ignore: Value = _NOBODY,
) -> Value:
    slot, body = _ask(context, spatial, RAY, [x, y, to_x, to_y], mask, ignore), context.body
    state, names = (
        _bound(context, spatial, _STATE, POINTER),
        ("hit_x", "hit_y", "hit_distance", "normal_x", "normal_y"),
    )
    return Value(
        OneRayHit(), (_entity(context, slot), *(body.load(F64, _field(body, state, name)) for name in names))
    )


def seen_by(context: Context, spatial: Value, player: Value) -> Value:
    body = context.body
    body.require(body.compare(">=", body.whole(player), word(0)))
    body.require(
        body.same(_bound(context, spatial, _REWINDS), word(0)), cause="only Python can ask about the past"
    )
    return spatial
