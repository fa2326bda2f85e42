"""Python's operators on values of any kind: each asks the kinds first, and then takes them for numbers."""

import ast

from cellengine.compiler.systems import arithmetic, comparison, containers, kinds, text
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import Value, boolean


def binary(context: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
    body = context.body
    left = body.present(left)
    if kinds.is_text(left.kind):
        return text.binary(context, op, left, right)
    right = body.present(right)
    if found := left.kind.binary(context, op, left, right) or right.kind.binary(context, op, left, right):
        return found
    if kinds.is_text(right.kind):
        return text.binary(context, op, left, right)
    return arithmetic.binary(body, op, left, right)


def in_place(context: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
    """What `left += right` assigns."""
    left = context.body.present(left)
    return left.kind.in_place(context, op, left, right) or binary(context, op, left, right)


def unary(context: Context, op: type[ast.unaryop], value: Value) -> Value:
    """`-`, `+` or `~`."""
    body = context.body
    value = body.present(value)
    if found := value.kind.unary(context, op, value):
        return found
    if op is ast.Invert:
        return kinds.integer(body.invert(body.whole(value)))
    return arithmetic.negative(body, value) if op is ast.USub else body.number(value)


def compare(context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value:
    body = context.body
    if op in (ast.Is, ast.IsNot):
        holds = comparison.identical(body, left, right)
    elif op in (ast.In, ast.NotIn):
        holds = containers.contains(context.fields, right, left)
    elif found := comparison.by_kind(body, op, left, right):
        return found
    elif op in (ast.Eq, ast.NotEq):
        holds = comparison.equal(body, left, right)
    else:
        holds = comparison.order(body, op, left, right)
    return boolean(body.invert(holds) if op in (ast.NotEq, ast.IsNot, ast.NotIn) else holds)
