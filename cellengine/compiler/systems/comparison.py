"""Truth, equality and order."""

import ast

from cellengine.compiler.codegen.ir import (
    FALSE,
    TRUE,
    Operand,
    word,
)
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import (
    BOOL,
    INT,
    NONE,
    NUMBERS,
    TEXT,
    Choice,
    Group,
    Maybe,
    Value,
    boolean,
)
from cellengine.core.schema.color import Color, parse_color

_ORDER = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def truth(body: Body, value: Value) -> Operand:
    kind = value.kind
    if isinstance(kind, Maybe):
        return body.both(value.parts[0], truth(body, Value(kind.inner, value.parts[1:])))
    if kind == BOOL:
        return value.operand
    if found := kind.truth(body.context, value):
        return found
    if kind in (*NUMBERS, TEXT):  # The empty string always has the code 0.
        return body.nonzero(value.operand)
    if kind == kinds.IDS or isinstance(kind, kinds.NumberList):
        return body.nonzero(value.parts[-1])
    if isinstance(kind, Choice):
        return body.pick(value.operand, [TRUE if option else FALSE for option in kind.options])
    if kind == NONE or isinstance(kind, Group | kinds.CellRef):
        return FALSE if kind == NONE or (isinstance(kind, Group) and not kind.items) else TRUE
    raise Unsupported(f"{kind.noun} is used as a condition")


def by_kind(body: Body, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
    """A comparison that the kind of either side does itself."""
    context = body.context
    return left.kind.compare(context, op, left, right) or right.kind.compare(context, op, left, right)


def order(body: Body, op: type[ast.cmpop], left: Value, right: Value) -> Operand:
    left, right = body.present(left), body.present(right)
    if found := by_kind(body, op, left, right):
        return truth(body, found)
    left, right = body.number(left), body.number(right)
    if left.kind == right.kind == INT:
        return body.compare(_ORDER[op], left.operand, right.operand)
    return body.compare(_ORDER[op], body.exact(left), body.exact(right))


def identical(body: Body, left: Value, right: Value) -> Operand:
    if left.kind == right.kind == BOOL:
        return body.same(left.operand, right.operand)
    if NONE not in (left.kind, right.kind):
        raise Unsupported("`is` can only be compiled with None, or between bools")
    other = right if left.kind == NONE else left
    if isinstance(other.kind, kinds.Conflict):
        raise Unsupported(f"a value is {other.kind.noun}")
    if isinstance(other.kind, Maybe):
        return body.invert(other.parts[0])
    return TRUE if other.kind == NONE else FALSE


def equal(body: Body, left: Value, right: Value, *, contained: bool = False) -> Operand:
    """Containers compare items by identity first, which for `contained` values matters if one is NaN."""
    for one, other in ((left, right), (right, left)):
        if isinstance(one.kind, Maybe):
            inner = Value(one.kind.inner, one.parts[1:])
            return body.fork(
                one.parts[0],
                lambda: boolean(equal(body, inner, other, contained=contained)),  # noqa: B023 - called at once
                lambda: boolean(identical(body, Value(NONE), other)),  # noqa: B023
            ).operand
    a, b = left.kind, right.kind
    if NONE in (a, b):
        return identical(body, left, right)
    if found := by_kind(body, ast.Eq, left, right):
        return truth(body, found)
    if a in NUMBERS and b in NUMBERS:
        return _equal_numbers(body, body.number(left), body.number(right), contained)
    if kinds.is_text(a) and kinds.is_text(b):
        kind = kinds.unite(a, b)
        return body.same(body.widen(left, kind).operand, body.widen(right, kind).operand)
    if is_color(a) or is_color(b):
        pairs = zip(channels(body, left), channels(body, right), strict=True)
        return body.both(*(body.same(x, y) for x, y in pairs))
    if isinstance(a, Group) and isinstance(b, Group) and a.form == b.form and a.form in (tuple, list):
        if len(a.items) != len(b.items):
            return FALSE
        return body.both(
            *(equal(body, x, y, contained=True) for x, y in zip(left.items(), right.items(), strict=True))
        )
    raise Unsupported(f"{a.noun} is compared with {b.noun}")


def _equal_numbers(body: Body, left: Value, right: Value, contained: bool) -> Operand:
    if left.kind == right.kind == INT:
        return body.same(left.operand, right.operand)
    a, b = body.exact(left), body.exact(right)
    if contained:
        body.require(body.both(body.same(a, a), body.same(b, b)))
    return body.same(a, b)


def is_color(kind: kinds.Kind) -> bool:
    return isinstance(kind, Group) and kind.form is Color


def channels(body: Body, value: Value) -> list[Operand]:
    """Red, green, blue and alpha, of any spelling of a colour. What spells none is handed back."""
    value = body.present(value)
    kind = value.kind
    if isinstance(kind, Choice):
        colors = [parse_color(option) for option in kind.options]
        body.require(body.pick(value.operand, [TRUE if color else FALSE for color in colors]))
        return [
            body.pick(value.operand, [word(color[i] if color else 0) for color in colors]) for i in range(4)
        ]
    if not (isinstance(kind, Group) and issubclass(kind.form, tuple | list) and len(kind.items) in (3, 4)):
        raise Unsupported(f"{kind.noun} is used as a colour")
    found = [body.whole(item) for item in value.items()]
    body.require(body.both(*(body.between(0, channel, 255) for channel in found)))
    return [*found, word(255)][:4]
