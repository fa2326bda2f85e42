"""What a compiled system runs in place of the methods of `world.spatial`."""

import math
from collections.abc import Mapping
from typing import Any

from cellengine.addons.collision import distances
from cellengine.addons.collision.bindings import (
    ENTRY,
    REWINDS,
    STATE,
    IndexBinding,
    OwnWorldBinding,
    PairsBinding,
)
from cellengine.addons.collision.compiled_results import FoundIds, FoundPairs, OneRayHit
from cellengine.addons.collision.index.index import COLLIDER_FIELDS, FRAME_FIELDS, PLACE_FIELDS
from cellengine.addons.collision.index.linking import emit_call
from cellengine.addons.collision.index.shortcuts import Shortcuts
from cellengine.addons.collision.index.vectors import LANES
from cellengine.addons.collision.narrow import CIRCLE, NEAREST, RAY, RECTANGLE
from cellengine.addons.collision.spatial import ALL_LAYERS, Spatial
from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, I32, I64, POINTER, Operand, word
from cellengine.compiler.native.types import FLOAT, Typed, tuple_of
from cellengine.compiler.systems import arena, kinds, undo
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Outside, Value
from cellengine.compiler.systems.layout import Bound, Header, PartOf
from cellengine.compiler.systems.records import inline_kernel
from cellengine.core.store.wrapping import WRAP, WRAP_FIELDS, wraps

_ALL, _NOBODY = kinds.integer(ALL_LAYERS), Value(kinds.NONE)
_WATCHED = {"transform": PLACE_FIELDS + FRAME_FIELDS, "collider": COLLIDER_FIELDS}


def _source(context: Context, spatial: Value) -> Outside:
    source = spatial.kind
    if not isinstance(source, Outside) or context.inputs.peek(source).__class__ is not Spatial:
        raise Unsupported("only Python can ask about the past")
    return source


def _bound(context: Context, spatial: Value, number: int, type: ir.MachineType = I64) -> Operand:
    return context.body.given(PartOf(Bound(IndexBinding, 3, (_source(context, spatial),)), number), type)


def _watch(context: Context, fields: Mapping[str, tuple[str, ...]]) -> None:
    for cell, names in fields.items():
        for name in names:
            context.fields.watch(cell, name)
    for name in WRAP_FIELDS if wraps(context.fields.subject.cells) else ():
        context.fields.watch(WRAP, name)
    context.body.go_alone()


def _coordinate(body: Body, value: Value) -> Operand:
    if body.present(value).kind == kinds.BOOL:
        raise body.hand_back("a bool is given as a number")
    return body.real(value)


def _next_place(context: Context) -> list[Operand]:
    """A guess at where the next entity will ask: at the position in the next slot."""
    body, fields = context.body, context.fields
    if "transform" not in fields.subject.required or fields.subject.shuffled:
        return [double(math.nan)] * 2
    slot = body.intrinsic(
        "umin", body.add(body.scope.slot, word(1)), body.subtract(body.given(Header.CAPACITY), word(1))
    )
    axes = [fields.field("transform", name) for name in PLACE_FIELDS]
    return [body.real(fields.load(axis, fields.element(axis, slot))) for axis in axes]


def _ask(
    context: Context, spatial: Value, kind: int, numbers: list[Value], mask: Value, ignore: Value
) -> Value:
    """Emit a call of `search.answer`. Gives the ids for a CIRCLE or a RECTANGLE, and otherwise a slot."""
    body, entry, state = (
        context.body,
        _bound(context, spatial, ENTRY),
        _bound(context, spatial, STATE, POINTER),
    )
    _watch(context, _WATCHED)
    asked = [_coordinate(body, number) for number in [*numbers, kinds.constant(0.0)][:4]]
    layers, skipped = body.whole(mask), context.fields.as_entity(ignore)
    body.require(body.between(-ALL_LAYERS - 1, layers, ALL_LAYERS))
    layers, index = body.bit_and(layers, word(ALL_LAYERS)), Shortcuts(body, state)
    for cell in _WATCHED:
        with body.when(body.nonzero(index.unseen(cell))):
            # If this entity's writes are undone, the index must read those slots again.
            undo.before_write(body, index.place(f"{cell}_seen"), 8)
            if cell == "transform" and kind == CIRCLE:
                index.put_off(layers)

    def call() -> Value:
        succeeded, result = emit_call(
            body, entry, state, word(kind), *asked, layers, skipped, *_next_place(context)
        )
        body.require(succeeded)
        return _copied(body, index, result) if kind <= RECTANGLE else kinds.integer(result)

    if kind != CIRCLE or wraps(context.fields.subject.cells):
        return call()
    nothing = index.finds_nothing(asked[0], asked[1], asked[2], layers)
    return body.fork(nothing, lambda: Value(FoundIds(), (state, word(0))), call)


def _copied(body: Body, index: Shortcuts, count: Operand) -> Value:
    """A copy of the index's answer, in whole vectors, and at least one."""
    source, vector = index.get("ordered", POINTER), I32.vector(LANES)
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
    return _ask(context, spatial, CIRCLE, [x, y, radius], mask, ignore)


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
    return _ask(context, spatial, RECTANGLE, [left, top, right, bottom], mask, ignore)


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
    slot = _ask(context, spatial, NEAREST, [x, y, radius or kinds.constant(math.inf)], mask, ignore).operand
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
    slot, body = _ask(context, spatial, RAY, [x, y, to_x, to_y], mask, ignore).operand, context.body
    index = Shortcuts(body, _bound(context, spatial, STATE, POINTER))
    names = "hit_x", "hit_y", "hit_distance", "normal_x", "normal_y"
    return Value(OneRayHit(), (_entity(context, slot), *(index.get(name, F64) for name in names)))


def pairs(context: Context, spatial: Value) -> Value:
    body, binding = context.body, Bound(PairsBinding, 1, (_source(context, spatial),))
    _watch(context, _WATCHED)
    _watch(context, {"transform": ("z",), "collider": ("z_height", "mask")})
    found = body.call_c(body.given(PartOf(binding, 0), POINTER), POINTER)
    body.require(body.nonzero(body.reinterpret(found, I64)))
    count = body.convert(body.load(I32, found), I64)
    target = arena.allocate(body, size := body.multiply(count, word(8)))
    body.copy_bytes(target, body.offset(found, word(4)), size)
    return Value(FoundPairs(), (target, count))


def _in_space(context: Context, spatial: Value, kernel: Any, *numbers: Value) -> list[Value]:
    """The results of a kernel of `distances`."""
    body, fields = context.body, context.fields
    body.given(PartOf(Bound(OwnWorldBinding, 1, (_source(context, spatial),)), 0))
    space = [kinds.constant(0.0)] * 4
    if wraps(fields.subject.cells):
        space = [fields.read(fields.resource(WRAP), name) for name in WRAP_FIELDS]
    given = [Typed(FLOAT, (_coordinate(body, number),)) for number in (*numbers, *space)]
    return list(map(kinds.real, inline_kernel(body, kernel, *given[:-4], tuple_of(given[-4:])).parts))


def offset(context: Context, spatial: Value, x: Value, y: Value, to_x: Value, to_y: Value) -> Value:
    return kinds.group(tuple, _in_space(context, spatial, distances.measure, x, y, to_x, to_y)[:2])


def distance(context: Context, spatial: Value, x: Value, y: Value, to_x: Value, to_y: Value) -> Value:
    return _in_space(context, spatial, distances.measure, x, y, to_x, to_y)[2]


def wrap(context: Context, spatial: Value, x: Value, y: Value) -> Value:
    return kinds.group(tuple, _in_space(context, spatial, distances.inside, x, y))


def seen_by(context: Context, spatial: Value, player: Value) -> Value:
    body = context.body
    body.require(body.compare(">=", body.whole(player), word(0)))
    body.require(
        body.same(_bound(context, spatial, REWINDS), word(0)), cause="only Python can ask about the past"
    )
    return spatial
