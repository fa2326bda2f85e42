"""Python's operators on values of any kind: each asks the kinds first, and then takes them for numbers."""

import ast
from collections.abc import Callable
from functools import partial

from cellengine.compiler.codegen.ir import Operand
from cellengine.compiler.systems import arithmetic, comparison, containers, kinds, lists, subset_library, text
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import ArrayField, Group, Place, Value, boolean
from cellengine.compiler.systems.storage import in_subset

_BITWISE = ast.BitAnd, ast.BitOr, ast.BitXor


def _as_operand(body: Body, op: type[ast.operator], value: Value) -> Value:
    """Only the bit operators tell a bool from an int."""
    value = body.present(value)
    plain = isinstance(value.kind, kinds.Either) and kinds.is_number(value.kind) and op not in _BITWISE
    return body.number(value) if plain else value


def binary(context: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
    body = context.body

    def emit(left: Value, right: Value) -> Value:
        if kinds.is_text(left.kind):
            return text.binary(context, op, left, right)
        right = body.present(right)
        if found := left.kind.binary(context, op, left, right) or right.kind.binary(context, op, left, right):
            return found
        if kinds.is_text(right.kind):
            return text.binary(context, op, left, right)
        return lists.binary(context, op, left, right) or arithmetic.binary(body, op, left, right)

    left = _as_operand(body, op, left)
    return body.each_case(emit, left, _as_operand(body, op, right) if left.kind in kinds.NUMBERS else right)


def in_place(context: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
    """What `left += right` assigns."""
    body = context.body

    def emit(left: Value, right: Value) -> Value:
        if found := left.kind.in_place(context, op, left, right):
            return found
        if isinstance(left.kind, Group) and left.kind.form in (list, set, dict):
            raise body.changing(left.kind)
        return binary(context, op, left, right)

    left = _as_operand(body, op, left)
    return (
        binary(context, op, left, right) if left.kind in kinds.NUMBERS else body.each_case(emit, left, right)
    )


def unary(context: Context, op: type[ast.unaryop], value: Value) -> Value:
    """`-`, `+` or `~`."""
    body = context.body

    def emit(value: Value) -> Value:
        if found := value.kind.unary(context, op, value):
            return found
        if op is ast.Invert:
            return kinds.integer(body.invert(body.whole(value)))
        return arithmetic.negative(body, value) if op is ast.USub else body.number(value)

    return body.each_case(emit, body.present(value))


def compare(context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value:
    body = context.body

    def emit(left: Value, right: Value) -> Value:
        if op in (ast.Is, ast.IsNot):
            holds = comparison.identical(body, left, right)
        elif op in (ast.In, ast.NotIn):
            holds = _contains(context, body.present(right), left)
        elif found := comparison.by_kind(body, op, left, right):
            return found
        elif op in (ast.Eq, ast.NotEq):
            holds = comparison.equal(body, left, right)
        else:
            holds = comparison.order(body, op, left, right)
        return boolean(body.invert(holds) if op in (ast.NotEq, ast.IsNot, ast.NotIn) else holds)

    return body.each_case(emit, left, right)


def _contains(context: Context, container: Value, item: Value) -> Operand:
    if kinds.is_text(container.kind):
        return text.contains(context, container, item)
    found = containers.contains(context.fields, container, item)
    return found or in_subset(context, subset_library.contains, container, item).operand


def item(context: Context, container: Value, index: Value) -> Value:
    """`container[index]`."""

    def emit(container: Value, index: Value) -> Value:
        kind = container.kind
        if kinds.is_text(kind):
            return text.item(context, container, index)
        if isinstance(kind, Group) and kinds.is_slice(index.kind) and (form := lists.form_of(kind)):
            return lists.sliced(context, container, index, form)
        return containers.subscript(context.fields, container, index)

    return context.body.each_case(emit, context.body.present(container), index)


def in_each_case(body: Body, place: Callable[..., Place], *values: Value) -> Place:
    """A place whose owner, index and new value may each be of several kinds."""

    def write(new: Value) -> None:
        body.each_case(lambda *cases: place(*cases[:-1])[1](cases[-1]), *values, new)

    return partial(body.each_case, lambda *cases: place(*cases)[0](), *values), write


def item_place(context: Context, owner: Value, index: Value) -> Place:
    fields = context.fields
    if found := owner.kind.item_place(context, owner, index):
        return found
    if isinstance(owner.kind, Group):
        raise context.body.changing(owner.kind)
    if not isinstance(owner.kind, ArrayField):
        raise Unsupported(f"assigning to an item of {owner.kind.noun} cannot be compiled")
    *outer, last = containers.array_steps(index)
    if outer:
        owner = containers.subscript(fields, owner, kinds.group(tuple, outer))
    if not isinstance(owner.kind, ArrayField):
        raise context.body.hand_back()
    return partial(fields.read_item, owner, last), partial(fields.write_item, owner, last)


def delete_item(context: Context, owner: Value, index: Value) -> None:
    if isinstance(owner.kind, Group):
        raise context.body.changing(owner.kind)
    if not owner.kind.delete_item(context, owner, index):
        raise Unsupported(f"deleting an item of {owner.kind.noun} cannot be compiled")
