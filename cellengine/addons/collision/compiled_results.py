"""What the methods of `world.spatial` return, as compiled code holds it."""

from dataclasses import fields

from cellengine.addons.collision.spatial import RayHit
from cellengine.compiler.codegen.ir import F64, I32, I64, POINTER, TRUE, Operand, word
from cellengine.compiler.systems import kinds, lists, loops
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Group, Keyed, Value, Visitor, Walk

_HIT_FIELDS = [field.name for field in fields(RayHit)]


class FoundIds(Keyed):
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
        if not (isinstance(index.kind, Group) and index.kind.form is slice):
            if index.kind == kinds.BOOL or isinstance(index.kind, Group):  # A mask, or several axes.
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
