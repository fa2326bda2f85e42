"""Builds text in compiled code."""

import ast

from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Value


def formatted(context: Context, value: Value, conversion: str, spec: Value | None) -> Value:
    """One `{value!conversion:spec}` of an f-string. `conversion` is "", "s", "r" or "a"."""
    raise Unsupported("an f-string cannot be compiled")


def joined(context: Context, pieces: list[Value]) -> Value:
    """An f-string, from its pieces of text."""
    raise Unsupported("an f-string cannot be compiled")


def binary(context: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
    """An operator of which at least one side is text."""
    raise Unsupported("an operator on text cannot be compiled")


def method(
    context: Context, text: Value, name: str, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    """`text.name(...)`."""
    raise Unsupported(f"{name}() of text cannot be compiled")
