"""Truth, equality and order."""

import ast
import operator
from collections.abc import Callable
from functools import partial

from cellengine.compiler.codegen.ir import (
    FALSE,
    TRUE,
    Operand,
    word,
)
from cellengine.compiler.systems import kinds, sources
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
    is_color,
)
from cellengine.compiler.systems.lazy_kinds import module
from cellengine.compiler.systems.result_cache import packed_color
from cellengine.core.schema.color import parse_color

_ORDER = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def truth(body: Body, value: Value) -> Operand:
    kind = value.kind
    if isinstance(kind, Maybe):
        flag, inner = value.items()
        if kind.inner in NUMBERS or isinstance(kind.inner, kinds.CellRef):
            return body.both(flag.operand, truth(body, inner))
        return body.fork(flag.operand, lambda: boolean(truth(body, inner)), partial(boolean, FALSE)).operand
    if isinstance(kind, kinds.Either):
        return body.each_case(lambda case: boolean(truth(body, case)), value).operand
    if kind == BOOL:
        return value.operand
    if found := kind.truth(body.context, value):
        return found
    if kind in (*NUMBERS, TEXT):  # The empty string always has the code 0.
        return body.nonzero(value.operand)
    if isinstance(kind, kinds.NumberList):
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
    def emit(left: Value, right: Value) -> Value:
        if found := by_kind(body, op, left, right):
            return boolean(truth(body, found))
        if kinds.is_text(left.kind) and kinds.is_text(right.kind):
            return module(body.context, "text").compare(body.context, op, left, right)  # type: ignore[no-any-return]
        if _is_sequence(left.kind) and _is_sequence(left.kind) is _is_sequence(right.kind):
            return _order_of_items(body, op, list(left.items()), list(right.items()))
        left, right = body.number(left), body.number(right)
        if left.kind == right.kind == INT:
            return boolean(body.compare(_ORDER[op], left.operand, right.operand))
        return boolean(body.compare(_ORDER[op], body.exact(left), body.exact(right)))

    return body.each_case(emit, body.present(left), body.present(right)).operand


def _order_of_items(body: Body, op: type[ast.cmpop], ours: list[Value], theirs: list[Value]) -> Value:
    """The first items that differ decide."""
    if not ours or not theirs:
        return boolean(body.compare(_ORDER[op], word(len(ours)), word(len(theirs))))
    return body.fork(
        equal(body, ours[0], theirs[0], contained=True),
        lambda: _order_of_items(body, op, ours[1:], theirs[1:]),
        lambda: boolean(body.attempt_part(len(ours), order, body, op, ours[0], theirs[0])),
    )


def _is_sequence(kind: kinds.Kind) -> type | None:
    """`tuple` or `list`, for a `Group` that compares as one."""
    if not isinstance(kind, Group):
        return None
    return tuple if issubclass(kind.form, tuple) else list if kind.form is list else None


def identical(body: Body, left: Value, right: Value) -> Operand:
    return body.each_case(lambda a, b: boolean(_identical(body, a, b)), left, right).operand


def _identical(body: Body, left: Value, right: Value) -> Operand:
    for one, other in ((left, right), (right, left)):
        if isinstance(one.kind, kinds.Conflict):
            raise Unsupported(f"a value is {one.kind.noun}")
        if isinstance(one.kind, Maybe):
            return _if_present(body, one, other, partial(identical, body))
    a, b = left.kind, right.kind
    if a == b == BOOL:
        return body.same(left.operand, right.operand)
    if isinstance(a, kinds.Outside) and isinstance(b, kinds.Outside):
        both = kinds.Outside((a.key, "is", b.key), a.label, partial(sources.are_one, a.read, b.read))
        inputs = body.context.inputs
        inputs.expect(both, partial(operator.is_, same := inputs.peek(both)))
        return TRUE if same else FALSE
    if NONE in (a, b) or (BOOL in (a, b) and all(_is_plain(kind) for kind in (a, b))):
        return TRUE if a == b else FALSE
    if found := by_kind(body, ast.Is, left, right) if a.has_identity or b.has_identity else None:
        return found.operand
    if isinstance(a, kinds.CellRef) and isinstance(b, kinds.CellRef):
        # Python may or may not have one object for the same cell of the same entity.
        body.require(body.invert(equal(body, left, right)), cause="a cell is compared with itself by `is`")
        return FALSE
    raise Unsupported(f"`is` between {a.noun} and {b.noun} cannot be compiled")


def _if_present(body: Body, one: Value, other: Value, test: Callable[[Value, Value], Operand]) -> Operand:
    """A test of sameness, where `one` may be None."""
    flag, inner = one.items()
    if other.kind == NONE:
        return body.invert(flag.operand)
    return body.fork(
        flag.operand, lambda: boolean(test(inner, other)), lambda: boolean(test(Value(NONE), other))
    ).operand


def _is_plain(kind: kinds.Kind) -> bool:
    """Whether it equals only values of its own sort: a number, text, a cell or a sequence."""
    is_sequence = _is_sequence(kind) is not None and not is_color(kind)
    return kind in NUMBERS or kinds.is_text(kind) or is_sequence or isinstance(kind, kinds.CellRef)


def equal(body: Body, left: Value, right: Value, *, contained: bool = False) -> Operand:
    """Containers compare items by identity first, which for `contained` values matters if one is NaN."""
    for one, other in ((left, right), (right, left)):
        if other.kind == NONE and any(kind.may_equal_none for kind in (one.kind, *one.kind.held)):
            raise Unsupported(f"== None cannot be compiled for {one.kind.noun}, but `is None` would")
        if isinstance(one.kind, Maybe):
            return _if_present(body, one, other, partial(equal, body, contained=contained))
        if isinstance(one.kind, kinds.Either):
            return body.each_case(
                lambda a, b: boolean(equal(body, a, b, contained=contained)), left, right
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
    if (
        isinstance(a, Group)
        and isinstance(b, Group)
        and _is_sequence(a)
        and _is_sequence(a) is _is_sequence(b)
    ):
        if len(a.items) != len(b.items):
            return FALSE
        return body.both(
            *(equal(body, x, y, contained=True) for x, y in zip(left.items(), right.items(), strict=True))
        )
    if all(
        isinstance(each, kinds.Outside) and type(body.context.inputs.peek(each)) is type for each in (a, b)
    ):
        return identical(body, left, right)
    if isinstance(a, kinds.CellRef) and isinstance(b, kinds.CellRef):
        return body.same(left.operand, right.operand) if a.cell == b.cell else FALSE
    if _is_plain(a) and _is_plain(b):
        return FALSE
    raise Unsupported(f"{a.noun} is compared with {b.noun}")


def _equal_numbers(body: Body, left: Value, right: Value, contained: bool) -> Operand:
    if left.kind == right.kind == INT:
        return body.same(left.operand, right.operand)
    a, b = body.exact(left), body.exact(right)
    if contained:
        body.require(body.both(body.same(a, a), body.same(b, b)))
    return body.same(a, b)


def channels(body: Body, value: Value) -> list[Operand]:
    """Red, green, blue and alpha, of any spelling of a colour. What spells none is handed back."""
    value = body.present(value)
    kind = value.kind
    if kind == TEXT:
        packed = module(body.context, "text").result_of(body.context, packed_color, INT, value).operand
        return [body.bit_and(body.shift_right(packed, word(8 * i)), word(255)) for i in range(4)]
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
