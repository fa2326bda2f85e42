"""What the methods of `world.spatial` return, as compiled code holds it."""

from dataclasses import fields
from typing import Any

import numpy as np

from cellengine.addons.collision.spatial import RayHit
from cellengine.compiler.codegen.ir import F64, I32, I64, POINTER, TRUE, Operand, word
from cellengine.compiler.systems import kinds, lists, loops
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Group, Keyed, Kind, Place, Value, Visitor, Walk
from cellengine.compiler.systems.lazy_kinds import ReadAsArray, module
from cellengine.compiler.systems.numpy_scalars import NumpyScalar

_HIT_FIELDS = [field.name for field in fields(RayHit)]


class FoundIds(ReadAsArray):
    """The array that `within` gives, kept as the address of 32-bit slots and their number."""

    layout = POINTER, I64
    noun = "an array of ids"
    in_arena = is_result = True
    dtype = np.dtype(np.int64)

    def walk(self, context: Context, value: Value) -> Walk:
        body = context.body

        def entity(index: Operand) -> Value:
            slot = body.load(I32, body.offset(value.operand, index, 4))
            found = context.fields.entity_at(body.convert(slot, I64, signed=False))
            return Value(NumpyScalar(self.dtype), found.parts)

        return Walk(value.parts[1], entity, True)

    def copied(self, context: Context, value: Value) -> Value:
        copy: Value = module(context, "columns").as_result(context, self.walk(context, value))
        return copy

    def item(self, context: Context, value: Value, index: Value) -> Any:
        body, count = context.body, value.parts[1]
        if _is_whole(index.kind):
            return self.walk(context, value).item(position(body, index, count))
        if not kinds.is_slice(index.kind):
            return super().item(context, value, index)
        start, stop, step = index.items()
        if step.kind != kinds.NONE:
            return super().item(context, value, index)
        first, end = _clipped(body, start, word(0), count), _clipped(body, stop, count, count)
        length = body.intrinsic("smax", body.subtract(end, first), word(0))
        return Value(self, (body.offset(value.operand, first, 4), length))

    def item_place(self, context: Context, value: Value, index: Value) -> Place | None:
        """What `random.shuffle` needs."""
        body = context.body

        def write(entity: Value) -> None:
            body.require(body.nonzero(slot := context.fields.slot_of(entity)))
            place = body.offset(value.operand, position(body, index, value.parts[1]), 4)
            body.store(place, body.convert(slot, I32))

        return (lambda: self.item(context, value, index), write) if _is_whole(index.kind) else None

    def attribute(self, context: Context, value: Value, name: str) -> Any:
        length = kinds.integer(value.parts[1])
        if hasattr(self, f"call_{name}"):
            return None
        known = {"size": length, "shape": kinds.group(tuple, [length])}
        return known.get(name) or super().attribute(context, value, name)

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(value.parts[1])

    def call_tolist(self, context: Context, value: Value) -> Value:
        return lists.collected(context, value)

    def call_any(self, context: Context, value: Value) -> Value:
        return kinds.boolean(context.body.nonzero(value.parts[1]))


class FoundPairs(Keyed):
    """The array that `pairs` gives, kept as the address of pairs of 32-bit slots and their number."""

    layout = POINTER, I64
    noun = "an array of pairs"
    in_arena = True

    def walk(self, context: Context, value: Value) -> Walk:
        def pair(index: Operand) -> Value:
            return Value(FoundIds(), (context.body.offset(value.operand, index, 8), word(2)))

        return Walk(value.parts[1], pair, True)

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(value.parts[1])

    def item(self, context: Context, value: Value, index: Value) -> Value | None:
        steps = (
            list(index.items())
            if lists.form_of(index.kind) is tuple and isinstance(index.kind, Group)
            else [index]
        )
        if not 0 < len(steps) <= 2 or any(step.kind != kinds.INT for step in steps):
            return None
        pair = self.walk(context, value).item(position(context.body, steps[0], value.parts[1]))
        return FoundIds().item(context, pair, steps[1]) if steps[1:] else pair

    def call_tolist(self, context: Context, value: Value) -> Value:
        made = lists.new(context)
        loops.each(
            context, value, Visitor(lambda pair: lists.append(context, made, lists.collected(context, pair)))
        )
        return made


def _is_whole(kind: Kind) -> bool:
    inner = kind.inner if isinstance(kind, kinds.Maybe) else kind
    return getattr(inner, "plain", inner) in (kinds.INT, kinds.MIXED)


def _clipped(body: Body, bound: Value, default: Operand, count: Operand) -> Operand:
    if bound.kind == kinds.NONE:
        return default
    at = body.whole(bound)
    from_end = body.intrinsic("smax", body.add(at, count), word(0))
    return body.select(body.compare("<", at, word(0)), from_end, body.intrinsic("smin", at, count))


class OneRayHit(Keyed):
    layout = I64, F64, F64, F64, F64, F64
    noun = "a RayHit"

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        if name not in _HIT_FIELDS:
            return None
        found = value.parts[_HIT_FIELDS.index(name)]
        return context.fields.living(found) if name == "entity" else kinds.real(found)

    def truth(self, context: Context, value: Value) -> Operand:
        return TRUE
